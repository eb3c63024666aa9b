"""Builds the calendar pages' views: events with their clashes and pending approvals."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.approvals.calendar import CalendarKind
from actors.assistant.approvals.registry import kind_of
from actors.assistant.rules.tables import Tables, require
from actors.assistant.time.clashes import Clashes
from actors.model_agent.accounts.world import ConnectedWorld
from protocol.agenda import CalendarEvent, ListEvents, Reversal
from protocol.approvals import Approval, RecentApprovals
from protocol.calendar_pages import MAX_EVENTS, Awaited, Stretch, ViewedEvent, ViewStretch
from protocol.cancel import Cancel

_LATEST_APPROVALS = 25


def view_stretch(world: ConnectedWorld, request: ViewStretch, cancel: Cancel) -> Stretch:
    asked = ListEvents(request.start, request.end)
    agenda = world.calendars.agenda(asked, cancel, asks_server=False)
    with world.connectors.reading() as tables:
        waiting = list(_waiting(tables))
    events = tuple(map(_brief, agenda.events[:MAX_EVENTS]))
    awaited = [
        Awaited(approval.id, replace(_brief(kind.after), start=start, end=end))
        for approval, kind in waiting
        if _takes_a_new_time(kind)
        for start, end in kind.times
        if start < request.end and end > request.start
    ]
    return Stretch(
        replace(agenda, events=events, unreadable=agenda.unreadable[:MAX_EVENTS]),
        len(agenda.events) - len(events),
        frozenset(it.id for it in Clashes(agenda.events).events()),
        frozenset(it.id for it in events if any(_touches(kind, it) for _, kind in waiting)),
        tuple(awaited[:MAX_EVENTS]),
    )


def view_event(world: ConnectedWorld, event_id: int) -> ViewedEvent:
    with world.connectors.reading() as tables:
        event = require(tables, CalendarEvent, event_id, "event", "calendar list")
        waiting = tuple(it for it, kind in _waiting(tables) if _touches(kind, event))
        latest = tables.recent_approvals(RecentApprovals(limit=_LATEST_APPROVALS))
        last = next((it for it in latest if _has_changed(it, event)), None)
        return ViewedEvent(event, _clashes(tables, event), waiting, last)


def _waiting(tables: Tables) -> Iterator[tuple[Approval, CalendarKind[Any]]]:
    for approval in states.still_open(tables):
        if isinstance(kind := kind_of(approval.scope), CalendarKind):
            yield approval, kind


def _takes_a_new_time(kind: CalendarKind[Any]) -> bool:
    before, after = kind.before, kind.after
    if isinstance(kind.scope, Reversal):
        return kind.scope.act in ("move", "reinstate")
    return before is None or (before.start, before.end) != (after.start, after.end)


def _touches(kind: CalendarKind[Any], event: CalendarEvent) -> bool:
    if (before := kind.before) is None:
        return False
    is_of_all = getattr(kind.scope, "whole_series", False) and before.entry is not None
    return before.entry == event.entry if is_of_all else before.id == event.id


def _has_changed(approval: Approval, event: CalendarEvent) -> bool:
    kind, outcome = kind_of(approval.scope), approval.outcome
    if not isinstance(kind, CalendarKind) or outcome is None or outcome.state != "done":
        return False
    return outcome.record == event.id or _touches(kind, event)


def _clashes(tables: Tables, event: CalendarEvent) -> tuple[CalendarEvent, ...]:
    if event.status != "confirmed" or event.all_day:
        return ()
    there = (it for it in tables.events_between(event.start, event.end) if it.id != event.id)
    found = (it for it in there if it.status == "confirmed" and Clashes((event, it)).count())
    return tuple(map(_brief, sorted(found, key=lambda it: it.start)[:MAX_EVENTS]))


def _brief(event: CalendarEvent) -> CalendarEvent:
    return replace(event, description="", attendees=(), attendee_names=())
