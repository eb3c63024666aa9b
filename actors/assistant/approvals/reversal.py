"""The approval to undo a change to an event, needed when a server would notify people."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from actors.assistant.approvals import people_told, states
from actors.assistant.approvals.calendar import CalendarKind, exact_times
from actors.assistant.approvals.details import AnswerInvitationKind, ChangeEventKind
from actors.assistant.approvals.events import CancelEventKind, CreateEventKind, MoveEventKind
from actors.assistant.approvals.invitation import AddInvitationKind
from actors.assistant.approvals.kind import Terms
from actors.assistant.rules.tables import Tables
from protocol.agenda import (
    Amendment,
    CalendarEvent,
    Cancellation,
    Invitation,
    Move,
    Response,
    Reversal,
    Slot,
)
from protocol.approvals import Approval, Card, Field, Outlet, RequestApproval, Scope
from protocol.calendar_jobs import Edit, Restore
from protocol.errors import Code, HiroError

REVERSIBLE_KINDS: dict[type[Scope], type[CalendarKind[Any]]] = {
    Slot: CreateEventKind,
    Move: MoveEventKind,
    Cancellation: CancelEventKind,
    Amendment: ChangeEventKind,
    Response: AnswerInvitationKind,
    Invitation: AddInvitationKind,
}
_LABELS = {"move": "Back to", "cancel": "Cancels", "reinstate": "Restores"}


class UndoEventKind(CalendarKind[Reversal]):
    action = "undo_event"

    @property
    def before(self) -> None:
        """None: the write itself is conditional on the event being as the change left it."""
        return None

    @property
    def after(self) -> CalendarEvent:
        return self._change.before or replace(self._change.after, status="cancelled")

    @property
    def _change(self) -> CalendarKind[Any]:
        return REVERSIBLE_KINDS[type(self.scope.change)](self.scope.change)

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        done = self._done(tables)
        summary = f"take back approval {done.id}, to {done.summary}"
        warnings = people_told.warnings(self.scope.audience, self.scope.act)
        return Terms(self.scope, summary, done.id, Outlet(done.account), warnings)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        change, when = self.scope.change, exact_times(self.after, tables.now)
        is_whole = (
            change.repeat if isinstance(change, Slot) else getattr(change, "whole_series", False)
        )
        is_whole = is_whole or (isinstance(change, Invitation) and change.repeats)
        fields = [
            Field(
                _LABELS.get(self.scope.act, "When"),
                when + ", and its whole series" * bool(is_whole),
            )
        ]
        if isinstance(change, Amendment | Response):
            fields.append(Field("Undoes", states.find(tables, self.scope.approval).summary))
        return self._card(
            "Take a change back", approval, *fields, *people_told.fields(self.scope.audience)
        )

    def recheck(self, tables: Tables, approval: Approval) -> None:
        self._done(tables)
        self._change.require_undoable(tables)

    def edit(self, given: str) -> Edit:
        return Restore(given or None)

    def receipt(self, approval: Approval, record: CalendarEvent, now: datetime) -> str:
        return (
            f"Took back approval {self.scope.approval}.{people_told.receipt(self.scope.audience)}"
        )

    def _done(self, tables: Tables) -> Approval:
        done = states.find(tables, self.scope.approval)
        if done.scope != self.scope.change or not states.has_outcome(done, "done"):
            raise HiroError(Code.CONFLICT, f"Approval {done.id} has nothing left to take back.")
        return done
