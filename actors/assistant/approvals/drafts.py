"""Keeps a draft and its approval to send consistent, whichever of them changes."""

from collections.abc import Iterable

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.rules.tables import Tables
from protocol.agenda import Draft, OutgoingMail
from protocol.approvals import Approval


def revoke_for_draft(tables: Tables, draft_id: int) -> None:
    # One that waits for another try is queued, but no longer open.
    unsent = {it.id: it for it in (*states.still_open(tables), *tables.with_outcome("queued"))}
    _revoke(tables, (it for it in unsent.values() if it.subject == draft_id))


def revoke_for_turn(tables: Tables, turn: str) -> list[Approval]:
    return _revoke(tables, (it for it in states.still_open(tables) if it.turn == turn))


def follow(tables: Tables, approval: Approval, letter: OutgoingMail) -> None:
    """Update the draft's status. Once handed over, it counts as sent until known to have failed."""
    if approval.status != "used" or (draft := tables.get(Draft, approval.subject)) is None:
        return
    if states.has_outcome(approval, "queued", "working", "done"):
        tables.save(replace(draft, letter=letter, status="sent"))
    elif draft.status == "sent":
        tables.save(replace(draft, status="draft"))


def _revoke(tables: Tables, approvals: Iterable[Approval]) -> list[Approval]:
    ended = []
    for approval in approvals:
        if isinstance(approval.scope, OutgoingMail):
            ended.append(states.end(tables, approval, "revoked"))
            follow(tables, ended[-1], approval.scope)
    return ended
