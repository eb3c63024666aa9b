"""The live World, which applies the shared rules to the store, for turns and commands alike."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo

import msgspec

from actors.assistant.approvals.drafts import revoke_for_draft
from actors.assistant.rules import approvals
from actors.assistant.rules.dispatch import apply
from actors.assistant.rules.tables import once
from actors.assistant.world import Result
from protocol.agenda import Draft
from protocol.approvals import Approval, Change, Decide, Undo, Undone
from protocol.chat import RenameConversation
from protocol.effects import Effects, ListEffects
from protocol.errors import Code, HiroError
from protocol.message import R, Request
from protocol.people import LAST_CHANGE
from protocol.records import KINDS
from store.assistant.contact_imports import CONTACT_IMPORT
from store.assistant.contacts import CONTACT
from store.assistant.effects import effects_of
from store.assistant.notes import NOTE
from store.assistant.tables import StoredTables, transaction
from store.assistant.task_imports import TASK_IMPORT
from store.database import Database

#: Kinds of change that their own store undoes. Each function returns whether it could.
_KEPT_APART: dict[str, Callable[[StoredTables, Change], bool]] = {
    NOTE: lambda tables, it: tables.notes.take_back(it.after["id"]),
    TASK_IMPORT: lambda tables, it: tables.task_imports.take_back(it.after["id"]),
    CONTACT: lambda tables, it: tables.contacts.take_back(it),
    CONTACT_IMPORT: lambda tables, it: tables.cards.take_back(it.after["id"]),
}


class LiveWorld:
    def __init__(
        self,
        database: Database,
        zone: tzinfo,
        is_a_service: Callable[[], bool] = lambda: False,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        self._database = database
        self._is_a_service = is_a_service
        self._now = clock or (lambda: datetime.now(zone))
        #: Called once a change to the notes has committed.
        self.on_notes: Callable[[], object] = lambda: None

    def call(self, request: Request[R], key: str) -> Result[R]:
        with self._transaction(writes=request.work) as tables:
            return apply(tables, request, key)

    def decide(self, request: Decide, key: str) -> list[Approval]:
        return self._once(request, key, lambda tables: approvals.decide(tables, request))

    def undo(self, request: Undo, key: str) -> Undone:
        return self._once(request, key, lambda tables: _undo(tables, request.turn))

    def rename(self, request: RenameConversation, key: str) -> int:
        names = request.name, " ".join(request.new_name.split())
        return self._once(request, key, lambda tables: tables.rename_conversation(*names))

    def effects(self, request: ListEffects) -> list[Effects]:
        with self._database.read() as session:
            tables = StoredTables(session, self._now(), self._is_a_service)
            return [effects_of(session, tables, it) for it in request.turns]

    def _once(self, request: Request[R], key: str, change: Callable[[StoredTables], R]) -> R:
        with self._transaction(writes=True) as tables:
            return once(tables, key, request, lambda: change(tables)).value

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[StoredTables]:
        with transaction(
            self._database, self._now(), writes=writes, is_a_service=self._is_a_service
        ) as tables:
            yield tables
        if tables.notes.have_changed:
            self.on_notes()


def _undo(tables: StoredTables, turn: str | None) -> Undone:
    if not (actions := tables.undoable(turn)):
        if turn == LAST_CHANGE:
            raise HiroError(Code.NOT_FOUND, "There is no change to contacts to take back.")
        raise HiroError(Code.NOT_FOUND, "There is no such turn to take back. See `hiro history`.")
    taken_back: list[Change] = []
    left: list[Change] = []
    for change in (change for action in reversed(actions) for change in action.changes):
        if take_back := _KEPT_APART.get(change.kind):
            (taken_back if take_back(tables, change) else left).append(change)
            continue
        if (kind := KINDS[change.kind]) is Approval:
            continue  # One that went with a discarded draft stays revoked.
        made = msgspec.convert(change.after, kind)
        if tables.get(kind, made.id) != made:
            left.append(change)
            continue
        tables.save(msgspec.convert(change.before or {**change.after, "status": "removed"}, kind))
        taken_back.append(change)
        if kind is Draft:
            revoke_for_draft(tables, made.id)
    return Undone(str(actions[0].turn), tuple(taken_back), tuple(left))
