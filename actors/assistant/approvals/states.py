"""The approval state machine, shared by every kind of action."""

from datetime import timedelta
from typing import NoReturn

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables, require
from protocol.approvals import Approval, ApprovalState, Outcome, OutcomeState
from protocol.errors import Code, HiroError

#: Expiry is not stored: it follows from the time.
TRANSITIONS: dict[ApprovalState, tuple[ApprovalState, ...]] = {
    "pending": ("approved", "rejected", "revoked"),
    "approved": ("used", "revoked"),
}
#: How long an approval stays open.
LIFETIME = timedelta(hours=24)
#: Outcomes where a server has, or may have, the request but has not said what it did.
UNSETTLED: tuple[OutcomeState, ...] = ("working", "unknown")


def find(tables: Tables, approval_id: int) -> Approval:
    return as_of_now(tables, _stored(tables, approval_id))


def as_of_now(tables: Tables, approval: Approval) -> Approval:
    expired = is_open(approval) and tables.now >= approval.expires_at
    return replace(approval, status="expired") if expired else approval


def still_open(tables: Tables) -> list[Approval]:
    return tables.unexpired(tuple(TRANSITIONS))


def is_open(approval: Approval) -> bool:
    return approval.status in TRANSITIONS


def has_outcome(approval: Approval, *states: OutcomeState) -> bool:
    return approval.outcome is not None and approval.outcome.state in states


def require_yes(tables: Tables, approval_id: int) -> Approval:
    if (approval := tables.get(Approval, approval_id)) is None:
        deny("there is no approval for it")
    approval = as_of_now(tables, approval)
    if approval.status != "approved":
        deny(f"approval {approval.id} is {approval.status}")
    return approval


def move(tables: Tables, approval: Approval, to: ApprovalState) -> Approval:
    if to not in TRANSITIONS.get(approval.status, ()):
        raise HiroError(
            Code.CONFLICT,
            f"Approval {approval.id} is {approval.status}, and that cannot be changed. To have it "
            "done, ask again.",
        )
    return tables.save(replace(approval, status=to))


def end(tables: Tables, approval: Approval, to: ApprovalState) -> Approval:
    if has_outcome(approval, "queued"):
        return set_outcome(tables, approval.id, Outcome("cancelled", tables.now))
    return move(tables, approval, to)


def set_outcome(tables: Tables, approval_id: int, outcome: Outcome) -> Approval:
    approval = _stored(tables, approval_id)
    never_began = approval.status == "approved" and outcome.state != "queued"
    status = "revoked" if never_began else approval.status
    return tables.save(replace(approval, status=status, outcome=outcome))


def deny(reason: str) -> NoReturn:
    raise HiroError(Code.DENIED, f"Nothing was done: {reason}.")


def turn_of(key: str) -> str:
    return key.partition(".")[0]


def _stored(tables: Tables, approval_id: int) -> Approval:
    return require(tables, Approval, approval_id, "approval", "approvals list")
