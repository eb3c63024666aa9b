"""Parses time ranges and durations ("Thursday 2-3pm", "half an hour"), and finds free time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from msgspec import Struct

from actors.assistant.time import dates, days, extraction, lengths, moments, normalisation
from actors.assistant.time.names import WEEKDAYS
from protocol.agenda import WORKING_HOURS, CalendarEvent
from protocol.errors import Code, HiroError
from protocol.lists import Due

DEFAULT_LENGTH = timedelta(hours=1)

_LONGEST = timedelta(days=31)
_MOST_DAYS = 366
_CURRENT = {"day": "today", "week": "this week"}
_PARTS = {
    "morning": (time(9), time(12)),
    "afternoon": (time(12), time(18)),
    "evening": (time(18), time(22)),
    "night": (time(18), time(23)),
}
LENGTH = re.compile(rf"(?<!\bin\ ){lengths.PATTERN}", re.IGNORECASE | re.VERBOSE)
#: An event's duration, but not the offset in "in 2 hours" or "an hour before noon".
_LASTING = re.compile(
    rf"\b(?:for|lasting) {moments.LENGTH}(?: long)?"
    rf"|(?<!in )(?<!\S){moments.LENGTH}(?! before| after| ago| from now)(?: long)?"
)


class Span(Struct, frozen=True):
    day: date
    length: timedelta
    #: None if only the day was named.
    start: datetime | None = None


class _Said(NamedTuple):
    due: Due
    length: timedelta | None
    #: The phrase gave the end, which no length can overrule.
    is_a_range: bool = False


def resolve(when: str, duration: str | None, now: datetime) -> Span:
    if len(when) + len(duration or "") > 400:
        raise HiroError(Code.INVALID, "That is too long to be a time. Give a day and a time.")
    said = dates.choose(when, dates.read(when, now, lambda text: _read(text, now)), _spell)
    length = length_of(duration) if duration and not said.is_a_range else said.length
    return Span(said.due.day, checked(DEFAULT_LENGTH if length is None else length), said.due.at)


def mentions(text: str, now: datetime) -> list[str]:
    """The runs of words in `text` that name a start and an end."""

    def one_range(run: str) -> None:
        if not all(it.is_a_range for it in _read(run, now)):
            raise ValueError(run)

    return extraction.runs(text, one_range)


def days_of(when: str, now: datetime) -> list[date]:
    """Return every day that the phrase covers. ("This week" as a deadline is only its last day.)"""
    first, last = dates.choose(
        when,
        dates.read(when, now, lambda text: _periods(text, now)),
        lambda it: " to ".join(map(dates.describe, dict.fromkeys(it))),
    )
    return [first + timedelta(ahead) for ahead in range((last - first).days + 1)]


def part_of_day(
    phrase: str, working: tuple[time, time] = WORKING_HOURS
) -> tuple[time, time] | None:
    """Return the hours of the part of day named, if any. Daytime parts follow the working hours."""
    part = next(filter(None, map(moments.part_of, normalisation.wordings(phrase))), "")
    (opens, closes), (noon, dusk) = working, _PARTS["afternoon"]
    own = {
        "morning": (opens, min(noon, closes)),
        "afternoon": (max(noon, opens), min(dusk, closes)),
    }
    return own[part] if part in own and own[part][0] < own[part][1] else _PARTS.get(part)


def whole_day(day: date, zone: tzinfo | None) -> tuple[datetime, datetime]:
    return datetime.combine(day, time(), zone), datetime.combine(day + timedelta(1), time(), zone)


def free_times(
    day: date,
    events: Sequence[CalendarEvent],
    now: datetime,
    within: tuple[time, time],
) -> list[tuple[datetime, datetime]]:
    """The gaps `within` those hours of that day that are still to come."""
    opens, closes = (datetime.combine(day, hour, now.tzinfo) for hour in within)
    next_half_hour = now.replace(second=0, microsecond=0) + timedelta(minutes=-now.minute % 30)
    cursor, gaps = max(opens, next_half_hour), []
    for event in sorted((it for it in events if it.busy), key=lambda it: it.start.timestamp()):
        gaps.append((cursor, min(event.start.astimezone(now.tzinfo), closes)))
        cursor = max(cursor, event.end.astimezone(now.tzinfo))
    return [(start, end) for start, end in (*gaps, (cursor, closes)) if start < end]


def describe(start: datetime, end: datetime, zone: tzinfo | None) -> str:
    start, end = start.astimezone(zone), end.astimezone(zone)
    until = f"{end:%H:%M}" if end.date() == start.date() else dates.describe(end.date(), end)
    return f"{dates.describe(start.date())} from {start:%H:%M} to {until}"


def describe_event(event: CalendarEvent, zone: tzinfo | None) -> str:
    if not event.all_day:
        return describe(event.start, event.end, zone)
    first, last = event.start.date(), event.end.date() - timedelta(1)
    return (
        dates.describe(first)
        + (f" to {dates.describe(last)}" if last > first else "")
        + ", all day"
    )


def hours(event: CalendarEvent, day: date, zone: tzinfo | None) -> str:
    """Format the event's hours on that day."""
    first, last = whole_day(day, zone)
    if event.all_day or (event.start <= first and event.end >= last):
        return "all day"
    start, end = max(event.start, first).astimezone(zone), event.end.astimezone(zone)
    return f"{start:%H:%M} to {'24:00' if event.end >= last else format(end, '%H:%M')}"


def moved(event: CalendarEvent, when: str, now: datetime) -> tuple[datetime, datetime]:
    """Return the new start and end, keeping the day, time or length if `when` omits it."""
    was = event.start.astimezone(now.tzinfo)

    def read(text: str) -> list[_Said]:
        found = _read(
            text := moving(text), now, event.start.date() if event.all_day else was.date()
        )
        return (
            found if event.all_day else [it._replace(due=kept(it.due, text, was)) for it in found]
        )

    due, said, _ = dates.choose(when, dates.read(when, now, read), _spell)
    if due.at is None:
        last = due.day + (event.end.date() - event.start.date())
        return whole_day(due.day, now.tzinfo)[0], whole_day(last, now.tzinfo)[0]
    had = None if event.all_day else _between(event.start, event.end)
    return due.at, moments.after(due.at, (had or DEFAULT_LENGTH) if said is None else checked(said))


def moving(text: str) -> str:
    """Normalise a phrase for a move: a bare number is an hour, and "same time" is dropped."""
    text = " ".join(re.sub(r"\b(?:at )?(?:the )?same (?:time|day)\b", "", text).split())
    return re.sub(r"^(?:to |from )?(\d\d?(?:\.\d\d)?)$", r"at \1", text)


def kept(due: Due, text: str, was: datetime) -> Due:
    """A new day keeps the old time, unless that is outside the part of the day that is named."""
    if due.at:
        return due
    clock, part = was.time(), moments.part_of(text)
    if part and part not in parts_at(clock):
        clock = time(moments.USUAL[part])
    return Due(due.day, moments.at(due.day, clock, was))


def parts_at(clock: time) -> list[str]:
    """The parts of the day that hold this time. The morning begins at midnight."""
    return [
        part
        for part, (start, end) in _PARTS.items()
        if (part == "morning" or start <= clock) and clock < end
    ]


def length_of(phrase: str) -> timedelta:
    def read(text: str) -> timedelta:
        text = re.sub(r"\b(?:for|at|about|around|roughly|lasting|long)\b", "", text).strip()
        if (found := re.fullmatch(moments.LENGTH, text)) is None:
            raise ValueError(text)
        return moments.length(found[1], found[2])

    if re.fullmatch(r"-?\d{1,5}", phrase.strip()):
        return timedelta(minutes=int(phrase))
    try:
        return normalisation.read(re.sub(r"(?<=\dh\d\d)$", "m", phrase.strip()), read)
    except ValueError:
        unread = phrase[: normalisation.MAX_CHARACTERS]
        raise HiroError(
            Code.INVALID, f"I cannot read {unread!r} as a length. Try 45 minutes."
        ) from None


def _read(text: str, now: datetime, on: date | None = None) -> list[_Said]:
    length = None
    if inside := _LASTING.search(text):
        text, length = moments.without(inside), moments.length(*filter(None, inside.groups()))
    try:
        ranges = [
            _Said(moments.due(start, now), _between(start, end), True)
            for start, end in moments.stretches(text, now, on)
        ]
    except ValueError:
        return [_Said(it, length) for it in dates.dues(text, now, on)]
    if pair := re.fullmatch(r"(\d\d?)-(\d\d?)", days.bare(text)):
        with suppress(ValueError):
            # "9-17" is a date too, and "20-12" is nothing else. "9-11" would be no clear date.
            if len(named := set(days.read(text, now.date()))) == 1:
                daytime = ranges if 7 <= int(pair[1]) < int(pair[2]) else []
                return [*daytime, _Said(Due(named.pop()), length)]
    return ranges


def _periods(text: str, now: datetime) -> list[tuple[date, date]]:
    text = re.sub(r"^(?:my|the) (day|week)$", lambda it: _CURRENT[it[1]], text)
    if not re.match("(?:due|by|before|until) ", text) and (period := days.period(text, now.date())):
        return [period]
    if both := re.fullmatch(
        r"(?:from |between )?(.+?) (?:to|until|and|-) (.+?)(?: all day)?", text
    ):
        with suppress(ValueError):
            found = [
                (first, last)
                for first in days.read(both[1], now.date())
                for last in days.read(both[2], first if both[2] in WEEKDAYS else now.date())
                if 0 <= (last - first).days < _MOST_DAYS
            ]
            # "Monday and Friday" are not the days between them.
            if found and (" and " not in text or text.startswith("between")):
                return found
    return [(it.due.day, it.due.day) for it in _read(text, now)]


def _spell(said: _Said) -> str:
    start = said.due.at
    if said.length is None:
        return dates.spell(said.due)
    if start and said.is_a_range:
        return describe(start, moments.after(start, said.length), start.tzinfo)
    return f"{dates.spell(said.due)} for {said.length / timedelta(minutes=1):g} minutes"


def _between(start: datetime, end: datetime) -> timedelta:
    return end.astimezone(UTC) - start.astimezone(UTC)


def checked(length: timedelta) -> timedelta:
    if not timedelta(0) < length <= _LONGEST:
        raise HiroError(Code.INVALID, "An event must end after it starts, and within 31 days.")
    return length
