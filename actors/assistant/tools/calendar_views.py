"""Tools that read the calendar. Code works out each clash, gap and interval."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import product
from typing import ClassVar

from actors.assistant.answering.cards import card
from actors.assistant.policy.decision import Effect
from actors.assistant.search import grouping
from actors.assistant.time import dates, moments, spans
from actors.assistant.time.clashes import Clashes
from actors.assistant.time.spans import Span
from actors.assistant.tools import tasks
from actors.assistant.tools.calendar_day import Day, describe, doubt, period, span_of, start_of
from actors.assistant.tools.event_lookup import events_like, telling_words
from actors.assistant.tools.tool import Context, Found, QuestionError, Tool, listing
from protocol import agenda
from protocol.agenda import CalendarEvent
from protocol.lists import Task

_IN_FULL = 3
_CLASHES = 20
#: A gap of more days than this is reported in calendar days.
_IN_HOURS = 1


class ListEvents(Tool, frozen=True):
    """Show a day or a week: events, clashes and what is due. about: only events with these words.
    clashes: only those."""

    name: ClassVar[str] = "list_events"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when",)
    when: str | None = None
    about: str | None = None
    clashes: bool | None = None

    def run(self, context: Context) -> Found:
        now, has_words = context.now, bool(telling_words(self.about or ""))
        first, last = period(self.when or (None if has_words else "the next 7 days"), now)
        days = first.date(), (last - timedelta(seconds=1)).date()
        if self.when and not has_words and days[0] == days[1] and start_of(self.when, now):
            return CheckAvailability(self.when).run(context)  # A time of day asks if it is free.
        found = context.read(agenda.ListEvents(first, last))
        events = events_like(self.about or "", found.events, context) if has_words else found.events
        wanted = set(events)
        pairs = [it for it in Clashes(found.events).pairs(_CLASHES) if not wanted.isdisjoint(it)]
        heading = f"On {dates.describe(days[0])}"
        if days[0] != days[1]:
            heading = f"From {dates.describe(days[0])} to {dates.describe(days[1])}"
        clashes = [_clash(*it, now) for it in pairs[:_CLASHES]]
        if self.clashes:
            events = list(dict.fromkeys(it for pair in pairs for it in pair))
            lines, none = clashes, "no clashes"
        elif has_words:
            events = events if self.when else _next_of_each(events, now)
            show = card if len(events) <= _IN_FULL else describe
            lines, none = [show(it, now) for it in events], f'no events like "{self.about}"'
        else:
            one_day = days[0] if days[0] == days[1] else None
            lines, none = [_line(it, one_day, now) for it in events], "no events"
        none += " that I can read" * bool(found.unreadable)
        heading += " you have:" if lines else f" you have {none}."
        parts = [listing(heading, lines, "hiro calendar list"), doubt(found.unreadable)]
        due: list[Task] = []
        if not (self.clashes or has_words):
            text, due = tasks.due_within(*days, context)
            parts += [*clashes, text]
        shown = [*events, *found.unreadable, *due]
        return Found("\n".join(filter(None, parts)), shown, announce=bool(found.unreadable))


class CheckAvailability(Tool, frozen=True):
    """See whether the user is free at a time, or when they are free on a day."""

    name: ClassVar[str] = "check_availability"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "duration")
    questions: ClassVar[dict[str, str]] = {"when": "For which day and time?"}
    when: str
    duration: str | None = None

    def run(self, context: Context) -> Found:
        dated = spans.days_of(self.when, context.now)
        span = span_of(self.when, self.duration, context.now) if len(dated) == 1 else None
        if span is None or span.start is None:
            least = spans.length_of(self.duration) if self.duration else timedelta(0)
            days = [Day(context, Span(it, spans.DEFAULT_LENGTH)) for it in dated]
            text = "\n".join(
                day.free(least, spans.part_of_day(self.when, day.working_hours)) for day in days
            )
            return Found(text, [it for day in days for it in day.unreadable], announce=True)
        day = Day(context, span)
        if self.duration and (least := spans.length_of(self.duration)) < span.length:
            within = span.start.time(), moments.after(span.start, span.length).time()
            return Found(day.free(least, within), day.unreadable, announce=True)
        if day.clashes():
            text, shown = f"{day.busy()} {day.free()}", [*day.clashes(), *day.unreadable]
        elif shown := day.doubts():
            text = f"I cannot tell about {day.asked()}. {doubt(shown)}"
        else:
            text = f"You are free on {day.asked()}."
        return Found(text, shown, announce=True)


class TimeBetween(Tool, frozen=True):
    """How long there is between two events. first, second: words from their titles."""

    name: ClassVar[str] = "time_between"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = dict.fromkeys(
        ("first", "second"), "Between which events?"
    )
    times: ClassVar[tuple[str, ...]] = ("day",)
    first: str
    second: str
    day: str | None = None

    def run(self, context: Context) -> Found:
        now = context.now
        events = context.read(agenda.ListEvents(*period(self.day, now))).events
        both = [events_like(it, events, context) for it in (self.first, self.second)]
        for said in (
            it for it, found in zip((self.first, self.second), both, strict=True) if not found
        ):
            raise QuestionError(f'I found no event like "{said}" in your calendar.')
        pairs = [
            sorted(it, key=_start) for it in product(*(it[:60] for it in both)) if it[0] != it[1]
        ]
        if not pairs:
            raise QuestionError(
                f"Both seem to be {describe(both[0][0], now)}. Which two do you mean?"
            )
        # Of two series, the next occurrences that are nearest to each other.
        one, other = min(pairs, key=lambda it: ((it[1].start - it[0].start).days, _start(it[0])))
        days = [
            (it.start if it.all_day else it.start.astimezone(now.tzinfo)).date()
            for it in (one, other)
        ]
        if (apart := (days[1] - days[0]).days) > _IN_HOURS or one.all_day or other.all_day:
            gap = f"{_count(apart, 'day')} from"
        elif (seconds := _start(other) - one.end.timestamp()) >= 0:
            gap = f"{_length(seconds)} from the end of"
        else:
            return Found(_clash(one, other, now), [one, other], announce=True)
        text = f"You have {gap} {describe(one, now)} to {describe(other, now)}."
        return Found(text, [one, other], announce=True)


def _clash(one: CalendarEvent, other: CalendarEvent, now: datetime) -> str:
    day = other.start.astimezone(now.tzinfo).date()
    first, second = (f'"{it.title}" ({spans.hours(it, day, now.tzinfo)})' for it in (one, other))
    return f"Clash on {dates.describe(day)}: {first} overlaps {second}."


def _line(event: CalendarEvent, day: date | None, now: datetime) -> str:
    if day is None:
        return describe(event, now)
    place = f", at {' '.join(event.location.split())[:100]}" * bool(event.location)
    return f'"{event.title}" ({spans.hours(event, day, now.tzinfo)}){place}'


def _next_of_each(events: Sequence[CalendarEvent], now: datetime) -> list[CalendarEvent]:
    first: dict[object, CalendarEvent] = {}
    for it in sorted(events, key=lambda it: grouping.nearness(it, now)):
        first.setdefault(grouping.series_of(it), it)
    return list(first.values())


def _start(event: CalendarEvent) -> float:
    return event.start.timestamp()


def _length(seconds: float) -> str:
    hours, minutes = divmod(total := int(seconds // 60), 60)
    parts = zip((*divmod(hours, 24), minutes), ("day", "hour", "minute"), strict=True)
    spelt = " ".join(_count(*it) for it in parts if it[0]) or "no time"
    return spelt + f" ({total} minutes)" * (60 < total < 300 and minutes > 0)


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'s' * (number != 1)}"
