"""One day of the calendar: what clashes with a time, and what is free."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import TypeVar

from actors.assistant.time import dates, moments, spans
from actors.assistant.time.spans import Span
from actors.assistant.tools.tool import Context, QuestionError
from protocol import agenda
from protocol.agenda import CalendarEvent, Slot

T = TypeVar("T")

_BY_DAY = range(10, 19)
_AHEAD = timedelta(days=120)


class Day:
    """The current calendar for the day of a span."""

    def __init__(self, context: Context, span: Span, but: int | None = None) -> None:
        self.span = span
        self._now = context.now
        first, last = spans.whole_day(span.day, context.now.tzinfo)
        self._start = span.start or first
        self._end = moments.after(self._start, span.length)
        found = context.read(agenda.ListEvents(first, max(last, self._end)))
        self.events: list[CalendarEvent] = [it for it in found.events if it.id != but]
        self.unreadable: tuple[CalendarEvent, ...] = found.unreadable
        self.working_hours: tuple[time, time] = found.working_hours

    def clashes(self) -> list[CalendarEvent]:
        timed = self.events if self.span.start else ()
        return [it for it in timed if it.takes(self._start, self._end)]

    def doubts(self) -> list[CalendarEvent]:
        return [it for it in self.unreadable if it.takes(self._start, self._end)]

    def nearest_free(self) -> datetime:
        if self.span.start is not None and not self.clashes():
            return self.span.start
        length = self.span.length
        gaps = [gap for gap in self._gaps() if gap[1] - gap[0] >= length]
        later = [start for start, _ in gaps if start >= self._start]
        if not gaps:
            day = dates.describe(self.span.day)
            why = doubt(self.unreadable) or f"There is no room on {day}."
            raise QuestionError(f"{why} Which day and time would you like?", self.unreadable)
        return later[0] if later else gaps[-1][1] - length

    def label(self, event: CalendarEvent) -> str:
        return f'"{event.title}" ({spans.hours(event, self.span.day, self._now.tzinfo)})'

    def asked(self) -> str:
        return spans.describe(self._start, self._end, self._now.tzinfo)

    def busy(self) -> str:
        return (
            f"You are busy on {self.asked()}, with {' and '.join(map(self.label, self.clashes()))}."
        )

    def taken(self) -> QuestionError:
        text = f"{self.busy()} {self.free()} Which time would you like?"
        return QuestionError(text, [*self.clashes(), *self.unreadable])

    def free(self, least: timedelta = timedelta(0), within: tuple[time, time] | None = None) -> str:
        long_enough = (it for it in self._gaps(within) if it[1] - it[0] >= least)
        gaps = ", ".join(f"{start:%H:%M} to {end:%H:%M}" for start, end in long_enough)
        hours = f"Free working hours on {dates.describe(self.span.day)}: {gaps or 'none'}"
        return (
            f"{hours} that I am sure of. {doubt(self.unreadable)}"
            if self.unreadable
            else f"{hours}."
        )

    def _gaps(self, within: tuple[time, time] | None = None) -> list[tuple[datetime, datetime]]:
        taken = [*self.events, *self.unreadable]
        return spans.free_times(self.span.day, taken, self._now, within or self.working_hours)


def doubt(unreadable: Sequence[CalendarEvent]) -> str:
    titles = " and ".join(dict.fromkeys(f'"{it.title}"' for it in unreadable[:5]))
    return titles and f"{titles} could not be read, and may be then."


def describe(slot: Slot | CalendarEvent, now: datetime) -> str:
    if isinstance(slot, CalendarEvent):
        return f'"{slot.title}" on {spans.describe_event(slot, now.tzinfo)}'
    return f'"{slot.title}" on {spans.describe(slot.start, slot.end, now.tzinfo)}'


def period(when: str | None, now: datetime) -> tuple[datetime, datetime]:
    if not when:
        return spans.whole_day(now.date(), now.tzinfo)[0], now + _AHEAD
    days = spans.days_of(when, now)
    return spans.whole_day(days[0], now.tzinfo)[0], spans.whole_day(days[-1], now.tzinfo)[1]


def start_of(when: str, now: datetime) -> datetime | None:
    return span_of(when, None, now).start


def span_of(when: str, duration: str | None, now: datetime) -> Span:
    return by_day(lambda it: spans.resolve(it, duration, now), when)


def by_day(read: Callable[[str], T], when: str) -> T:
    """Parse `when`, taking "at 11" or "at 2" as daytime. "At 8" stays ambiguous."""
    try:
        return read(when)
    except dates.AmbiguousTimeError as error:
        days = {re.split(r" at | from ", it)[0] for it in error.readings}
        hours = [re.search(r"(\d\d):\d\d", it) for it in error.readings]
        fitting = [it.string for it in hours if it and int(it[1]) in _BY_DAY]
        if len(fitting) != 1 or len(days) > 1:
            raise
        return read(fitting[0])
