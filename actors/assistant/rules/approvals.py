"""Nothing is created or sent unless the owner approved exactly that. Each yes works once."""

from datetime import timedelta
from typing import NoReturn

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables, require
from protocol.agenda import CalendarEvent, Draft, Letter, Mail, Proposal, Slot
from protocol.approvals import (
    Approval,
    ApprovalState,
    CreateEvent,
    Decide,
    GetApproval,
    ListApprovals,
    RequestApproval,
    SendMail,
    Withdraw,
)
from protocol.errors import Code, HiroError
from protocol.records import every_page

LIFETIME = timedelta(hours=24)
#: Expiry is not stored: it follows from the time.
TRANSITIONS: dict[ApprovalState, tuple[ApprovalState, ...]] = {
    "pending": ("approved", "rejected", "revoked"),
    "approved": ("used", "revoked"),
}
_STORED = ("pending", "approved", "rejected", "revoked", "used")


def request_approval(tables: Tables, request: RequestApproval, key: str) -> Approval:
    scope = _scope(tables, request.action, request.subject)
    if scope is None:
        raise HiroError(Code.NOT_FOUND, "That was sent, booked or withdrawn already.")
    if isinstance(scope, Letter) and not tables.can_send:
        raise HiroError(
            Code.DENIED, "I cannot send mail, as no mail account is connected. It stays a draft."
        )
    for waiting in _open(tables):
        if waiting.scope == scope:
            return waiting
    expires_at = tables.now + LIFETIME
    if isinstance(scope, Slot):
        expires_at = min(expires_at, scope.end)
    strangers = _strangers(tables, scope, request.typed) if isinstance(scope, Letter) else []
    warnings = tuple(
        f"{address} did not come from you, but from text that someone else wrote. Check it."
        for address in strangers
    )
    turn = key.partition(".")[0]
    warnings += tuple(
        f"It may tell of the event in approval {it.id}. Decide that one first."
        for it in _open(tables)
        if isinstance(scope, Letter) and (it.turn, it.action) == (turn, "create_event")
    )
    approval = Approval(0, request.action, scope, "pending", expires_at, request.subject, turn)
    return tables.save(replace(approval, warnings=warnings))


def get_approval(tables: Tables, request: GetApproval, key: str = "") -> Approval:
    return _as_of_now(tables, require(tables, Approval, request.id, "approval", "approvals list"))


def list_approvals(tables: Tables, request: ListApprovals, key: str) -> list[Approval]:
    return [_as_of_now(tables, it) for it in tables.page(Approval, _STORED, request.after)]


def decide(tables: Tables, request: Decide) -> list[Approval]:
    approval = get_approval(tables, GetApproval(request.approval))
    if (approval.status, request.decision) in ((request.decision,) * 2, ("used", "approved")):
        return [approval]  # As from a double click.
    decided = _move(tables, approval, request.decision)
    return [decided, *(() if decided.status == "approved" else _compensate(tables, decided))]


def withdraw(tables: Tables, request: Withdraw, key: str) -> list[Approval]:
    return decide(tables, Decide(request.approval, "revoked"))


def revoke_for_draft(tables: Tables, draft_id: int) -> None:
    for approval in _open(tables):
        if (approval.action, approval.subject) == ("send_email", draft_id):
            _move(tables, approval, "revoked")


def create_event(tables: Tables, request: CreateEvent, key: str) -> CalendarEvent:
    slot = request.slot
    approval = _spend(tables, request.approval, slot)
    # The approval covers the event, but not what others have put in the calendar since.
    if clashes := tables.events_between(slot.start, slot.end):
        raise HiroError(
            Code.CONFLICT, f'"{clashes[0].title}" is now in your calendar at that time.'
        )
    tables.save(Proposal(approval.subject, slot, "booked"))
    return tables.save(CalendarEvent(0, slot.title, slot.start, slot.end))


def send_mail(tables: Tables, request: SendMail, key: str) -> Mail:
    letter = request.letter
    approval = _spend(tables, request.approval, letter)
    tables.save(Draft(approval.subject, letter, "sent"))
    return tables.save(Mail(0, "me", letter.to, letter.subject, letter.body, tables.now, "sent"))


def _spend(tables: Tables, approval_id: int, scope: Slot | Letter) -> Approval:
    if (approval := tables.get(Approval, approval_id)) is None:
        _deny("there is no approval for it")
    approval = _as_of_now(tables, approval)
    if approval.status != "approved":
        _deny(f"approval {approval.id} is {approval.status}")
    if not approval.scope == scope == _scope(tables, approval.action, approval.subject):
        _deny(f"it is not what approval {approval.id} is for")
    return _move(tables, approval, "used")


def _deny(reason: str) -> NoReturn:
    raise HiroError(Code.DENIED, f"Nothing was done: {reason}.")


def _move(tables: Tables, approval: Approval, to: ApprovalState) -> Approval:
    if to not in TRANSITIONS.get(approval.status, ()):
        raise HiroError(
            Code.CONFLICT,
            f"Approval {approval.id} is {approval.status}, and that cannot be changed. To have it "
            "done, ask again.",
        )
    return tables.save(replace(approval, status=to))


def _compensate(tables: Tables, ended: Approval) -> list[Approval]:
    """A mail prepared in the same turn would tell of an event that is not to be."""
    if not isinstance(ended.scope, Slot):
        return []
    tables.save(Proposal(ended.subject, ended.scope, "withdrawn"))
    mails = (it for it in _open(tables) if (it.turn, it.action) == (ended.turn, "send_email"))
    return [_move(tables, approval, "revoked") for approval in mails]


def _scope(tables: Tables, action: str, subject: int) -> Slot | Letter | None:
    if action == "create_event":
        proposal = tables.get(Proposal, subject)
        return proposal.slot if proposal and proposal.status == "open" else None
    draft = tables.get(Draft, subject)
    return draft.letter if draft and draft.status == "draft" else None


def _strangers(tables: Tables, letter: Letter, typed: tuple[str, ...]) -> list[str]:
    sent = (it for mail in tables.mail_with(letter.to) if mail.status == "sent" for it in mail.to)
    known = {address.lower() for address in (*typed, *sent)}
    return [address for address in letter.to if address.lower() not in known]


def _open(tables: Tables) -> list[Approval]:
    stored = every_page(lambda after: tables.page(Approval, tuple(TRANSITIONS), after))
    return [it for it in stored if _as_of_now(tables, it).status != "expired"]


def _as_of_now(tables: Tables, approval: Approval) -> Approval:
    expired = approval.status in TRANSITIONS and tables.now >= approval.expires_at
    return replace(approval, status="expired") if expired else approval
