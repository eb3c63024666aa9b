"""View functions for the calendar's pages."""

from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from actors.web.calendar import layout, repeats
from actors.web.calendar.operations import details_version
from actors.web.observatory import View
from actors.web.views import One, Page, Reader
from protocol.agenda import Invitation, Move, Reversal, Slot
from protocol.approvals import EventScope, GetApproval, ListApprovals
from protocol.booking import ShowEvent
from protocol.calendar_pages import Stretch, ViewEvent, ViewStretch
from protocol.errors import Code, HiroError
from protocol.lists import Clock

_DAYS = {"week": 7, "agenda": 14}
_YEARS = range(1900, 3000)


class Period(Struct, frozen=True):
    view: Literal["week", "agenda"] = "week"
    day: date | None = None


class Start(Struct, frozen=True):
    day: date | None = None
    start: Clock | None = None


def calendar(hiro: Reader, query: Period) -> View:
    day = query.day or datetime.now(hiro.zone).date()
    if day.year not in _YEARS:
        raise HiroError(Code.INVALID, f"Choose a day in the years {_YEARS[0]} to {_YEARS[-1]}.")
    first = day - timedelta(day.weekday()) if query.view == "week" else day
    length = timedelta(_DAYS[query.view])
    stretch, days = _days(hiro, first, length.days)
    hours = layout.arrange(days, stretch.agenda.working_hours)
    return {
        "stretch": stretch,
        "days": days,
        "query": query,
        "day": day,
        "earlier": day - length,
        "later": day + length,
        "hours": hours,
        "most_lanes": layout.MOST_LANES,
    }


def event(hiro: Reader, query: One) -> View:
    try:
        viewed = hiro.ask(ViewEvent(query.id))
    except HiroError as error:
        if error.code is not Code.NOT_FOUND:
            raise
        gone = "There is no such event. It may have been cancelled, or removed from its calendar."
        raise HiroError(error.code, gone) from None
    # The repeat rule and RSVP need a connector job, which is too slow for every refresh.
    standing = None if hiro.has_already("standing") else hiro.ask(ShowEvent(query.id))
    return {
        "viewed": viewed,
        "event": viewed.event,
        "version": details_version(viewed.event),
        "day": layout.dates_of(viewed.event, hiro.zone)[0],
        "standing": standing,
        "repeats": standing and repeats.in_words(standing.repeat, hiro.zone),
    }


def new(hiro: Reader, query: Start) -> View:
    soon = datetime.now(hiro.zone) + timedelta(hours=1)
    day = query.day or soon.date()
    return {
        "day": day,
        "start": query.start or (f"{soon:%H}:00" if day == soon.date() else "09:00"),
    }


def approval(hiro: Reader, query: One) -> View:
    """Show an approval's card next to the day it concerns."""
    found = hiro.ask(GetApproval(query.id))
    if not isinstance(found.scope, EventScope):
        raise HiroError(
            Code.NOT_FOUND, "That is not about the calendar. See `hiro approvals list`."
        )
    waiting = hiro.ask(ListApprovals(only_open=True))
    undoing = [it for it in waiting if isinstance(it.scope, Reversal) and it.subject == found.id]
    day = _day_of(found.scope, hiro)
    stretch, days = _days(hiro, day, 1)
    return {"approval": found, "undoing": undoing, "day": day, "stretch": stretch, "days": days}


def _day_of(scope: EventScope, hiro: Reader) -> date:
    if isinstance(scope, Reversal):
        return _day_of(scope.change, hiro)
    if isinstance(scope, Slot | Move):
        return scope.start.astimezone(hiro.zone).date()
    if isinstance(scope, Invitation) and scope.event is None:
        return datetime.now(hiro.zone).date()
    assert scope.event is not None
    return layout.dates_of(scope.event, hiro.zone)[0]


def _days(hiro: Reader, first: date, count: int) -> tuple[Stretch, list[layout.Day]]:
    start, end = (layout.midnight(first + timedelta(it), hiro.zone) for it in (0, count))
    stretch = hiro.ask(ViewStretch(start, end))
    return stretch, layout.days(stretch, first, count, hiro.zone)


PAGES = {
    "/calendar": Page("calendar/days", calendar, Period),
    "/calendar/event": Page("calendar/event", event, One),
    "/calendar/new": Page("calendar/new", new, Start),
    "/calendar/approval": Page("calendar/approval", approval, One),
}
