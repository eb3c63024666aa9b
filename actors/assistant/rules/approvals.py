"""Rules for requesting, deciding and performing approvals.
Nothing is changed or sent unless the owner approved exactly that, and each approval works once."""

from msgspec.structs import replace

from actors.assistant.approvals import receipts, states
from actors.assistant.approvals.registry import kind_of
from actors.assistant.rules.tables import Tables
from protocol.approvals import (
    Approval,
    Decide,
    GetApproval,
    ListApprovals,
    Outcome,
    Perform,
    Performed,
    RequestApproval,
    Withdraw,
)
from protocol.lists import PAGE_ROWS

_STORED = ("pending", "approved", "rejected", "revoked", "used")


def request_approval(tables: Tables, request: RequestApproval, key: str) -> Approval:
    if request.replaces is not None:
        old = states.find(tables, request.replaces)
        # One that was carried out cannot be revoked, and so the request fails.
        if old.status == "used" or (states.is_open(old) and old.scope != request.scope):
            decide(tables, Decide(old.id, "revoked"))
    kind = kind_of(request.scope)
    terms = kind.terms(tables, request, key)
    for rival in terms.supersedes:
        decide(tables, Decide(rival, "revoked"))
    for waiting in states.still_open(tables):
        if (waiting.scope, waiting.account) == (terms.scope, terms.outlet.account):
            return waiting
    latest = tables.now + states.LIFETIME
    return tables.save(
        Approval(
            id=0,
            action=kind.action,
            scope=terms.scope,
            status="pending",
            expires_at=min(latest, terms.deadline or latest),
            subject=terms.subject,
            turn=states.turn_of(key),
            warnings=tuple(dict.fromkeys((*terms.warnings, *request.warnings))),
            summary=terms.summary,
            account=terms.outlet.account,
            via=terms.outlet.via,
        )
    )


def get_approval(tables: Tables, request: GetApproval, key: str) -> Approval:
    return shown(tables, states.find(tables, request.id))


def list_approvals(tables: Tables, request: ListApprovals, key: str) -> list[Approval]:
    if request.only_open:
        found = [it for it in states.still_open(tables) if it.id > request.after][:PAGE_ROWS]
    else:
        found = tables.page(Approval, _STORED, request.after)
    return [shown(tables, it) for it in found]


def shown(tables: Tables, approval: Approval) -> Approval:
    """Return the approval with its card.
    Use only for reads: a write's reply is stored permanently."""
    approval = states.as_of_now(tables, approval)
    return replace(approval, card=kind_of(approval.scope).describe(tables, approval))


def decide(tables: Tables, request: Decide) -> list[Approval]:
    approval = states.find(tables, request.approval)
    if (approval.status, request.decision) in ((request.decision,) * 2, ("used", "approved")):
        return [approval]  # As from a double click.
    if request.decision == "approved":
        return [states.move(tables, approval, "approved")]
    return _reconciled(tables, states.end(tables, approval, request.decision))


def withdraw(tables: Tables, request: Withdraw, key: str) -> list[Approval]:
    if request.reason and states.find(tables, request.approval).status == "approved":
        failed = Outcome("failed", tables.now, request.reason)
        return _reconciled(tables, states.set_outcome(tables, request.approval, failed))
    return decide(tables, Decide(request.approval, "revoked"))


def perform(tables: Tables, request: Perform, key: str) -> Performed:
    """Perform an approval in the local tables.
    Those with a connector pass the same checks elsewhere."""
    if (approval := tables.get(Approval, request.approval)) and approval.status == "used":
        return receipts.what_became_of(approval)
    approval = states.require_yes(tables, request.approval)
    kind = kind_of(approval.scope)
    if kind.needs_a_connector(approval):
        states.deny(f"approval {approval.id} needs a connector")
    kind.recheck(tables, approval)
    record = kind.carry_out(tables, approval, key)
    done = Outcome("done", tables.now, record=getattr(record, "id", None))
    return receipts.performed(tables, spend(tables, approval, done), record)


def spend(tables: Tables, approval: Approval, outcome: Outcome) -> Approval:
    return _reconciled(tables, states.move(tables, replace(approval, outcome=outcome), "used"))[0]


def conclude(tables: Tables, approval_id: int, outcome: Outcome) -> Approval:
    """Record a later outcome, reported by a server or caused by an undo."""
    return _reconciled(tables, states.set_outcome(tables, approval_id, outcome))[0]


def _reconciled(tables: Tables, approval: Approval) -> list[Approval]:
    return [approval, *kind_of(approval.scope).reconcile(tables, approval)]
