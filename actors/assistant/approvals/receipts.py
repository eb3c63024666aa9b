"""Builds the reply to Perform, whether the tables or a connector carried the action out."""

from actors.assistant.approvals.registry import kind_of
from actors.assistant.rules.tables import Tables
from protocol.approvals import Approval, Performed, Verify
from protocol.codec import plain
from protocol.records import Record

_ENDED = {
    "working": "is being carried out",
    "failed": "could not be carried out",
    "unknown": "may or may not have been carried out",
    "cancelled": "was cancelled",
    "undone": "was carried out, and taken back",
    "queued": "is queued",
    "done": "has been carried out already",
}


def performed(tables: Tables, approval: Approval, record: object) -> Performed:
    proof: Record = approval
    # A fact is not a record, and the copy of a server's calendar drops what was cancelled.
    if isinstance(record, Record) and (not record.id or tables.get(type(record), record.id)):
        proof = record
    text = kind_of(approval.scope).receipt(approval, record, tables.now)
    return Performed(text, plain(record), True, Verify(type(proof).__name__, proof.id))


def what_became_of(approval: Approval) -> Performed:
    outcome = approval.outcome
    state, detail = (outcome.state, outcome.detail) if outcome else ("done", "")
    text = f"Approval {approval.id} {_ENDED[state]}. {detail}".strip()
    return Performed(text, plain(approval), False)
