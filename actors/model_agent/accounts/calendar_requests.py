"""Handles the calendar's commands and web routes: approval requests,
event details and free times."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import cast

from msgspec.structs import asdict

from actors.assistant.rules import approvals, names
from actors.assistant.rules.tables import once, require
from actors.assistant.time import moments, recurrence, rescheduling, series, spans
from actors.model_agent.accounts.world import ConnectedWorld
from protocol.agenda import (
    DESCRIPTION_CHARACTERS,
    Amendment,
    CalendarEvent,
    Cancellation,
    ListEvents,
    Move,
    Response,
    Slot,
)
from protocol.approvals import Approval, EventScope, RequestApproval
from protocol.booking import (
    Asking,
    AskToBook,
    AskToCancel,
    AskToChange,
    AskToMove,
    FreeTime,
    ListFreeTimes,
    ShownEvent,
)
from protocol.calendar_jobs import FindStanding, Standing
from protocol.cancel import Cancel
from protocol.codec import checked
from protocol.errors import Code, HiroError
from store.assistant.actions import has_happened


def ask(world: ConnectedWorld, request: Asking, key: str, cancel: Cancel) -> Approval:
    # A repeated request gets its first reply, however the calendar has changed since.
    is_new = not has_happened(world.connectors.database, key)
    asking = _prepared(world, request, cancel) if is_new else None
    with world.connectors.writing() as tables:
        make = partial(approvals.request_approval, tables, cast(RequestApproval, asking), key)
        approval = approvals.shown(tables, once(tables, key, request, make).value)
    world.connectors.wake_chores()
    return approval


def find_event(world: ConnectedWorld, event_id: int) -> CalendarEvent:
    with world.connectors.reading() as tables:
        return require(tables, CalendarEvent, event_id, "event", "calendar list")


def show_event(world: ConnectedWorld, event_id: int, cancel: Cancel) -> ShownEvent:
    with world.connectors.reading() as tables:
        event = require(tables, CalendarEvent, event_id, "event", "calendar list")
        job, found = None, Standing()
        if event.entry is not None and event.status == "confirmed":
            accounts = (it.account for it in tables.accounts.listed("calendar"))
            owner = next((it.addresses for it in accounts if it.name == event.account), ())
            ics = tables.calendar.entry(event.entry).ics
            job = FindStanding(ics, tables.calendar.key_of(event.id), owner)
    if job and (event.recurs or event.attendees):
        # An entry that can be listed but not taken apart is still shown.
        with suppress(HiroError):
            found = world.connectors.result(Standing, job, None, cancel)
        cancel.check()
    return ShownEvent(**asdict(event), repeat=found.rule, answer=found.answer)


def free_times(world: ConnectedWorld, request: ListFreeTimes, cancel: Cancel) -> list[FreeTime]:
    now = world.connectors.now()
    days = spans.days_of(request.days, now)
    first, end = spans.whole_day(days[0], now.tzinfo)[0], spans.whole_day(days[-1], now.tzinfo)[1]
    agenda = world.calendars.agenda(ListEvents(first, end), cancel)
    if agenda.stale:
        raise HiroError(Code.UNAVAILABLE, f"I cannot tell when you are free. {agenda.trouble}")
    taken, hours = (*agenda.events, *agenda.unreadable), agenda.working_hours
    return [FreeTime(*it) for day in days for it in spans.free_times(day, taken, now, hours)]


def _prepared(world: ConnectedWorld, request: Asking, cancel: Cancel) -> RequestApproval:
    scope = _scope(world, request)
    anyway = isinstance(request, AskToBook | AskToMove) and request.anyway
    if isinstance(scope, Slot) or (isinstance(scope, Move) and scope.event.busy):
        own = scope.event.id if isinstance(scope, Move) else None
        for it in world.calendars.agenda(ListEvents(scope.start, scope.end), cancel).events:
            if it.id != own and it.takes(scope.start, scope.end) and not anyway:
                when = spans.describe_event(it, world.connectors.zone)
                raise HiroError(
                    Code.CONFLICT,
                    f'You have "{it.title}" on {when}. Choose another time, or add --anyway.',
                )
    return world.completed(checked(RequestApproval(scope, anyway=anyway)), cancel)


def _scope(world: ConnectedWorld, request: Asking) -> EventScope:
    now = world.connectors.now()
    if isinstance(request, AskToBook):
        return _slot(world, request, now)
    event = find_event(world, request.id)
    if isinstance(request, AskToMove):
        return Move(event.title, *rescheduling.new_times(request.when, event, now), event)
    if isinstance(request, AskToCancel):
        return Cancellation(event.title, event, request.series)
    if isinstance(request, AskToChange):
        return Amendment(
            *(event.title, event, request.series),
            new_title=request.title and _title(request.title),
            location=request.location and " ".join(request.location.split()),
            description=request.description and _description(request.description),
            invite=_guests(world, request.invite),
            uninvite=_guests(world, request.uninvite),
        )
    return Response(event.title, event, request.answer, request.series)


def _slot(world: ConnectedWorld, request: AskToBook, now: datetime) -> Slot:
    if recurrence.repeats(request.when) and not request.repeat:
        span, repeat = series.resolve(request.when, None, now)
    else:
        span, repeat = spans.resolve(request.when, None, now), None
    if (start := span.start) is None or start < now:
        raise HiroError(Code.INVALID, "Give a day and a time to come, such as 'Friday 2-3pm'.")
    if request.repeat:
        start, repeat = series.starting(start, request.repeat)
    return Slot(
        *(_title(request.title), start, moments.after(start, span.length)),
        location=" ".join(request.location.split()),
        description=_description(request.description),
        invitees=_guests(world, request.invite),
        repeat=repeat,
    )


def _title(given: str) -> str:
    if not given.split():
        raise HiroError(Code.INVALID, "The title is blank. Give the event a name.")
    return " ".join(given.split())


def _description(given: str) -> str:
    if len(given.strip()) > DESCRIPTION_CHARACTERS:
        message = f"A description can have {DESCRIPTION_CHARACTERS:,} characters. Shorten it."
        raise HiroError(Code.TOO_LARGE, message)
    return given.strip()


def _guests(world: ConnectedWorld, typed: tuple[str, ...]) -> tuple[str, ...]:
    if not all(it.strip(" ,;") for it in typed):
        raise HiroError(Code.INVALID, "A guest is blank. Give a name or an address.")
    with world.connectors.reading() as tables:
        return names.recipients(tables, typed)
