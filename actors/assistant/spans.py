"""Stretches of time: reading "Thursday 2-3pm" or "half an hour", and finding what is free."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from msgspec import Struct

from actors.assistant import dates
from protocol.agenda import CalendarEvent
from protocol.errors import Code, HiroError

DEFAULT_LENGTH = timedelta(hours=1)
#: The hours in which Hiro looks for a free time by itself.
WORKING_HOURS = (time(9), time(18))

_LONGEST = timedelta(days=31)
_NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10}
_NUMBERS |= {"fifteen": 15, "twenty": 20, "thirty": 30, "forty-five": 45, "sixty": 60, "ninety": 90}
_AMOUNT = rf"(-?\d{{1,5}}(?:\.\d+)?|{'|'.join(_NUMBERS)})"
LENGTH = re.compile(
    rf"""(?<![\w:.])(?<!\bin\ )(?:(half\ an\ hour|half[ -]hour)
    |{_AMOUNT}[ -]?(?:hours?|hrs?|h)\b(?:(\ and\ a\ half)|(?:\ and)?\ (\d\d?)\ ?min\w*)?
    |{_AMOUNT}[ -]?(?:minutes?|mins?)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOCK = r"(\d{1,2}(?::\d\d)?)\ ?([ap]m)?"
_RANGE = re.compile(
    rf"(?<![\d/:-])(?:(?:from|between|at)\ )?{_CLOCK}\ ?(?:-|–|to|until|and)\ ?{_CLOCK}(?![\d/-])",
    re.IGNORECASE | re.VERBOSE,
)


class Span(Struct, frozen=True):
    day: date
    length: timedelta
    #: None if only the day was named.
    start: datetime | None = None


def resolve(when: str, duration: str | None, now: datetime) -> Span:
    if len(when) + len(duration or "") > 400:
        raise HiroError(Code.INVALID, "That is too long to be a time. Give a day and a time.")
    inside = LENGTH.search(when)
    when = re.sub(r"\bfor\s*$", "", LENGTH.sub("", when).strip(" ,"))
    length = _length(duration or inside[0]) if inside else _length(duration) if duration else None
    ranges = (it for it in _RANGE.finditer(when) if it[4] or ":" in it[3])
    if found := next(ranges, None):
        first, last = _ends(found, f"{when[: found.start()]} {when[found.end() :]}", now)
        start, length = first, last.astimezone(UTC) - first.astimezone(UTC)
        span = Span(start.date(), length, start)
    else:
        due = dates.resolve(when, now)
        span = Span(due.day, DEFAULT_LENGTH if length is None else length, due.at)
    if not timedelta(0) < span.length <= _LONGEST:
        raise HiroError(Code.INVALID, "An event must end after it starts, and within 31 days.")
    return span


def after(start: datetime, length: timedelta) -> datetime:
    """By way of UTC, so that an hour is an hour when the clocks change."""
    return (start.astimezone(UTC) + length).astimezone(start.tzinfo)


def whole_day(day: date, zone: tzinfo | None) -> tuple[datetime, datetime]:
    return datetime.combine(day, time(), zone), datetime.combine(day + timedelta(1), time(), zone)


def free_times(
    day: date, events: Sequence[CalendarEvent], now: datetime
) -> list[tuple[datetime, datetime]]:
    """The gaps in that day's working hours that are still to come."""
    opens, closes = (datetime.combine(day, hour, now.tzinfo) for hour in WORKING_HOURS)
    next_half_hour = now.replace(second=0, microsecond=0) + timedelta(minutes=-now.minute % 30)
    cursor, gaps = max(opens, next_half_hour), []
    for event in events:
        gaps.append((cursor, min(event.start.astimezone(now.tzinfo), closes)))
        cursor = max(cursor, event.end.astimezone(now.tzinfo))
    return [(start, end) for start, end in (*gaps, (cursor, closes)) if start < end]


def describe(start: datetime, end: datetime, zone: tzinfo | None) -> str:
    start, end = start.astimezone(zone), end.astimezone(zone)
    until = f"{end:%H:%M}" if end.date() == start.date() else dates.describe(end.date(), end)
    return f"{dates.describe(start.date())} from {start:%H:%M} to {until}"


def _length(phrase: str) -> timedelta:
    if re.fullmatch(r"-?\d{1,5}", phrase.strip()):
        return timedelta(minutes=int(phrase))
    if (found := LENGTH.search(phrase)) is None:
        raise HiroError(Code.INVALID, f"I cannot read {phrase!r} as a length. Try 45 minutes.")
    half, hours, and_a_half, more, minutes = found.groups()
    return timedelta(
        hours=_amount(hours) + 0.5 * bool(half or and_a_half), minutes=_amount(more or minutes)
    )


def _amount(word: str | None) -> float:
    return float(_NUMBERS.get(word.lower(), word)) if word else 0.0


def _ends(found: re.Match[str], day: str, now: datetime) -> tuple[datetime, datetime]:
    def moment(clock: str, half: str | None) -> datetime:
        at = dates.resolve(f"{day.strip() or 'today'} at {clock}{half or ''}", now).at
        assert at is not None
        return at

    last = moment(found[3], found[4])
    first = moment(found[1], found[2] or found[4])
    # In "11-1pm", the start is in the other half of the day.
    crosses_noon = first >= last and not found[2] and (found[4] or "").lower() == "pm"
    morning = moment(found[1], "am") if crosses_noon else first
    return morning if morning.time() >= time(7) else first, last
