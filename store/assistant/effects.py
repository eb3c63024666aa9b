"""Look up in the history which records a turn created or changed."""

from collections.abc import Sequence
from typing import TypeVar

from sqlmodel import Session, col, select

from protocol.agenda import Draft
from protocol.approvals import Change, Undo, Undone
from protocol.effects import Effects
from protocol.lists import Task
from protocol.memory import WriteClaim, Written
from protocol.reminders import Reminder
from store.assistant.actions import EventRow
from store.assistant.notes import NOTE
from store.assistant.tables import StoredTables
from store.columns import from_json

# The limit per kind of record, since one call can change hundreds.
_MOST = 10

T = TypeVar("T", Task, Reminder, Draft)


def effects_of(session: Session, tables: StoredTables, turn: str) -> Effects:
    events = session.exec(select(EventRow).where(EventRow.turn == turn).order_by(col(EventRow.id)))
    changes: list[Change] = []
    facts: list[int] = []
    undone = None
    for event in events.all():
        if event.type == Undo.__name__:
            undone = from_json(event.result, Undone)
        elif event.type == WriteClaim.__name__:
            facts.append(from_json(event.result, Written).id)
        else:
            changes += event.action().changes
    jotted = [it.after for it in changes if it.kind == NOTE][:_MOST]
    can_undo = bool(changes) and undone is None and bool(tables.undoable(turn))
    return Effects(
        "possible" if can_undo else ("left" if undone.left else "done") if undone else "impossible",
        _as_they_stand(tables, Task, changes),
        _as_they_stand(tables, Reminder, changes),
        _as_they_stand(tables, Draft, changes),
        tuple(it.key for it in tables.claims.numbered(facts[:_MOST])),
        tuple(it["title"] for it in jotted if tables.notes.show(it["id"])),
    )


def _as_they_stand(tables: StoredTables, kind: type[T], changes: Sequence[Change]) -> tuple[T, ...]:
    ids = sorted({it.after["id"] for it in changes if it.kind == kind.__name__})
    return tuple(it for number in ids[:_MOST] if (it := tables.get(kind, number)))
