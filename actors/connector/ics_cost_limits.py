"""Limits the work spent on a recurrence rule, counting steps so machine speed is irrelevant.

The rule library has no limit and can search forever without yielding a date. So each rule is first
run here, alone and without a zone, and stopped if it takes too many steps.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import icalendar
from dateutil.rrule import rrulestr

from actors.connector.ics_details import listed

MAX_YEARLY_OCCURRENCES = 10_000
#: A step is a call or a return. A daily series takes about 4,000 a year.
MAX_STEPS = 10_000_000
_MAX_YEARLY_CLOCK_CHANGES = 12


class TooMuchError(ValueError):
    """A rule exceeds the limits in the requested years. Other years may be within them."""


def check_expansion_cost(calendar: Any, first: date, last: date) -> None:
    """Raise TooMuchError if the series is too costly to expand from `first` up to `last`."""
    # The library also expands occurrences that start earlier, or that an override moves in range.
    longest = max(map(_length, calendar.events))
    moves = (
        abs(_naive(it["RECURRENCE-ID"].dt) - _start(it))
        for it in calendar.events
        if "RECURRENCE-ID" in it and "RANGE" in it["RECURRENCE-ID"].params
    )
    margin = max(moves, default=timedelta())
    begins = _naive(first) - min(longest + margin, _naive(first) - _naive(date.min))
    ends = _naive(last) + min(margin, _naive(date.max) - _naive(last))
    room = MAX_YEARLY_OCCURRENCES * (last.year - first.year)
    with _counted():
        for event in (it for it in calendar.events if "RECURRENCE-ID" not in it):
            for rule in listed(event, "RRULE"):
                room -= sum(it >= begins for it in _dates(rule, _start(event), ends))
    if room < 0:
        raise TooMuchError(f"it happens over {MAX_YEARLY_OCCURRENCES:,} times a year")


@lru_cache(maxsize=64)
def is_modest_zone(definition: str) -> bool:
    """Whether a VTIMEZONE's rules are cheap enough to search for every time in that zone."""
    try:
        with _counted():
            for part in icalendar.Timezone.from_ical(definition).subcomponents:
                start = _start(part)
                ends = _naive(date(min(max(start.year, 2000) + 200, 9999), 1, 1))
                room = _MAX_YEARLY_CLOCK_CHANGES * (ends.year - start.year)
                if sum(1 for it in listed(part, "RRULE") for _ in _dates(it, start, ends)) > room:
                    return False
    except TooMuchError:
        return False
    return True


def _dates(rule: Any, start: datetime, end: datetime) -> Iterator[datetime]:
    for until in rule.get("UNTIL", [])[:1]:
        end = min(end - timedelta(1), _naive(until)) + timedelta(1)
    text = re.sub(r";(?:UNTIL=|COUNT=-)[^;]*", "", rule.to_ical().decode())
    for moment in rrulestr(text, dtstart=start):
        if moment > end:
            return
        yield moment


@contextmanager
def _counted() -> Iterator[None]:
    left = MAX_STEPS

    def step(*_: object) -> None:
        nonlocal left
        if (left := left - 1) < 0:
            raise TooMuchError(f"its rule takes over {MAX_STEPS:,} steps to work out")

    before = sys.getprofile()
    sys.setprofile(step)
    try:
        yield
    finally:
        sys.setprofile(before)


def _start(component: Any) -> datetime:
    return _naive(component["DTSTART"].dt)


def _length(event: Any) -> timedelta:
    """Return the duration. The library's `end` rejects a start and end of different types."""
    if "DTEND" in event:
        return abs(_naive(event["DTEND"].dt) - _start(event))
    return abs(event["DURATION"].dt) if "DURATION" in event else timedelta()


def _naive(value: date) -> datetime:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return datetime.combine(value, time())
