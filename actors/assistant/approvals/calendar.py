"""Base class and helpers for calendar approvals, each of which creates or changes one event."""

import re
from abc import abstractmethod
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import replace

from actors.assistant.approvals import drafts, event_clashes, people_told, states
from actors.assistant.approvals.kind import Kind, Terms
from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import spans
from protocol.agenda import Alteration, CalendarEvent
from protocol.approvals import Approval, Card, EventScope, Field, Outlet, Scope
from protocol.calendar_jobs import Edit
from protocol.errors import Code, HiroError

E = TypeVar("E", bound=EventScope)


class CalendarKind(Kind[E]):
    through = "calendar"

    @property
    @abstractmethod
    def before(self) -> CalendarEvent | None: ...

    @property
    @abstractmethod
    def after(self) -> CalendarEvent:
        """The event after the change. A new one has the id 0."""

    @property
    def times(self) -> list[tuple[datetime, datetime]]:
        """The start and end of each period that the event will occupy."""
        return [(self.after.start, self.after.end)]

    def span(self, now: datetime) -> tuple[datetime, datetime]:
        """Return the whole period that is checked for clashes."""
        times = self.times
        return times[0][0], times[-1][1]

    @abstractmethod
    def edit(self, given: str) -> Edit:
        """Build the connector's edit.
        `given` is a new UID, an occurrence key or text to restore."""

    def recheck(self, tables: Tables, approval: Approval) -> None:
        """Raise CONFLICT if the event changed, or a new clash appeared,
        since the owner was asked."""
        self._require_unchanged(tables)
        there = self._in_the_way(tables)
        for warning, event in event_clashes.warnings(there, tables.now).items():
            if warning not in approval.warnings:
                raise taken_by(event)
        for it in (it for it in there if it.status == "unreadable"):
            if _doubt_about(it) not in approval.warnings:
                raise HiroError(Code.CONFLICT, _doubt_about(it))

    def carry_out(self, tables: Tables, approval: Approval, key: str) -> CalendarEvent:
        return tables.save(self.after)

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        """If the change fell through, revoke the same turn's mails, which would announce it."""
        return drafts.revoke_for_turn(tables, approval.turn) if fell_through(approval) else []

    def lasting_cause(self, conflict: HiroError) -> str:
        return re.sub(r'(?s)".*"', "An event", conflict.message)

    def needs_a_connector(self, approval: Approval) -> bool:
        has_text = self.before is not None and self.before.entry is not None
        return has_text or approval.account is not None

    def undo(self, tables: Tables, event_id: int) -> None:
        """Undo the change in the local tables, for a calendar that has no connector."""
        left = replace(self.after, id=event_id)
        if require(tables, CalendarEvent, event_id, "event", "calendar list") != left:
            raise HiroError(Code.CONFLICT, "It has changed again since, and is left as it is.")
        self.require_undoable(tables)
        tables.save(self.before or replace(left, status="cancelled"))

    def require_undoable(self, tables: Tables) -> None:
        """Raise CONFLICT if the named occurrence's old slot has been taken since."""
        if (was := self.before) is None or not was.busy:
            return
        for it in tables.events_between(was.start, was.end):
            is_other = it.id != was.id and (was.entry is None or it.entry != was.entry)
            if is_other and it.status == "confirmed" and it.takes(was.start, was.end):
                raise taken_by(it)

    def _require_unchanged(self, tables: Tables) -> None:
        if (was := self.before) and not is_unchanged(tables.get(CalendarEvent, was.id), was):
            raise HiroError(Code.CONFLICT, f'"{was.title}" has changed since you were asked.')

    def _in_the_way(self, tables: Tables) -> list[CalendarEvent]:
        takes_time = self.after.status != "cancelled" and self.after.busy
        return event_clashes.in_the_way(tables, self.times, self.after.id) if takes_time else []

    def _allowed_clashes(self, tables: Tables, *, anyway: bool) -> dict[str, CalendarEvent]:
        """Return the clashes to warn of. Those after the first occurrence are always allowed, since
        a long series is bound to have some."""
        first = self.after.start, self.after.end
        there = [it for it in self._in_the_way(tables) if anyway or not it.takes(*first)]
        return event_clashes.warnings(there, tables.now)

    def _unaware_of(self, tables: Tables, scope: Scope, clashes: Collection[str]) -> list[Approval]:
        """Return open approvals of the same scope that would fail on a clash they
        do not warn of."""
        same = (it for it in states.still_open(tables) if it.scope == scope)
        return [it for it in same if not set(clashes) <= set(it.warnings)]

    def _doubts(self, tables: Tables) -> tuple[str, ...]:
        times = self.times
        there = tables.events_between(times[0][0], times[-1][1])
        return tuple(_doubt_about(it) for it in there if it.status == "unreadable")

    def _card(self, heading: str, approval: Approval, *fields: Field) -> Card:
        place = ", ".join(filter(None, (approval.account, approval.via))) or "On this machine"
        attendees = self.before.attendees if self.before else ()
        others = [Field("Attendees", attendees)] if attendees else []
        title = Field("Title", self.scope.title)
        return Card(heading, (title, *fields, *others, Field("Calendar", place)))


def terms_to_change(
    tables: Tables, change: Alteration, summary: str, rivals: tuple[type[Alteration], ...] = ()
) -> Terms:
    """Build the terms for changing an event, superseding open approvals of the `rivals` types."""
    event = require(tables, CalendarEvent, change.event.id, "event", "calendar list")
    if event.status != "confirmed":
        raise HiroError(Code.NOT_FOUND, f"Event {event.id} is {event.status}.")
    if not is_unchanged(event, change.event):
        raise HiroError(Code.CONFLICT, f'"{event.title}" has just changed. Look, and ask again.')
    if event.account and tables.outlet("calendar", event.account) is None:
        raise HiroError(
            Code.DENIED,
            f"I may not write with the account {event.account}. See `hiro accounts list`.",
        )
    # An approval is never erased, so it keeps no more of an entry's text than it shows.
    kept = event if event.entry is None else replace(event, description="", attendee_names=())
    change = replace(change, event=kept)
    ended = tuple(
        it.id
        for it in states.still_open(tables)
        if isinstance(it.scope, rivals) and it.subject == event.id and it.scope != change
    )
    warnings = people_told.warnings(change.audience, change.act)
    return Terms(change, summary, event.id, Outlet(event.account), warnings, supersedes=ended)


def is_unchanged(event: CalendarEvent | None, was: CalendarEvent) -> bool:
    """Compare two events. An entry's version covers its text, which may be only partly stored."""
    if event is None:
        return False
    attendees = event.attendees if event.entry is None else was.attendees
    details = {"description": was.description, "attendee_names": was.attendee_names}
    return replace(event, attendees=attendees, **details) == was


def fell_through(approval: Approval) -> bool:
    ended = approval.status in ("rejected", "revoked")
    return ended or states.has_outcome(approval, "failed", "undone")


def named(event: CalendarEvent, now: datetime) -> str:
    return f'"{event.title}" on {spans.describe_event(event, now.tzinfo)}'


def extent(event: CalendarEvent, whole_series: bool, now: datetime) -> str:
    rest = "with all its series" if whole_series else "and no other of its series"
    return named(event, now) + f", {rest}" * event.recurs


def exact_times(event: CalendarEvent, now: datetime) -> str:
    start, end = event.start.astimezone(now.tzinfo), event.end.astimezone(now.tzinfo)
    if event.all_day:  # It ends at the midnight after its last day.
        start, end = event.start, max(event.start, event.end - timedelta(1))
    first, last = (f"{it:%a} {it.day} {it:%b %Y}" for it in (start, end))
    if event.all_day:
        return f"{first}{f' to {last}' * (last != first)}, all day"
    return f"{first}, {start:%H:%M} to {f'{last}, ' * (last != first)}{end:%H:%M} {start:%Z}"


def taken_by(event: CalendarEvent) -> HiroError:
    return HiroError(Code.CONFLICT, f'"{event.title}" is now in your calendar at that time.')


def _doubt_about(event: CalendarEvent) -> str:
    return f'"{event.title}" could not be read, and may be at that time.'
