"""Records an outcome on its approval, in the history and in the audit log, in one transaction."""

from actors.assistant.rules import approvals
from actors.assistant.rules.tables import require
from protocol.approvals import Approval, Outcome, RecordOutcome
from protocol.client import new_request_id
from store.assistant.tables import StoredTables

_TITLES = {"done": "Done", "failed": "Not done", "unknown": "Outcome unknown"}


def record(
    tables: StoredTables, approval_id: int, outcome: Outcome, *, tells: bool = False
) -> Approval:
    """Record the outcome. Set `tells` to add a notification, when no caller is waiting for it."""
    was = require(tables, Approval, approval_id, "approval", "approvals list")
    if was.status == "approved" and outcome.state == "working":
        approval = approvals.spend(tables, was, outcome)
    else:
        approval = approvals.conclude(tables, approval_id, outcome)
    tables.remember(new_request_id(), RecordOutcome(approval_id), approval)
    if approval.account is not None:
        refused = f"{len(outcome.refused)} refused. " if outcome.refused else ""
        detail = f"{refused}{outcome.detail}".strip()
        tables.accounts.audit(approval.account, approval.action, outcome.state, approval_id, detail)
    if tells:
        refusals = (f"{it.address} was refused: {it.reason}." for it in outcome.refused)
        text = " ".join([f"You asked to {approval.summary}.", *refusals, outcome.detail]).strip()
        partly = outcome.refused and outcome.state == "done"
        title = "Sent only to some" if partly else _TITLES[outcome.state]
        key = f"outcome:{approval_id}:{outcome.state}"
        tables.notifications.add(key, "outcome", title, text, approval_id)
    return approval
