"""Stretches of time: reading "Thursday 2-3pm" or "half an hour", and finding what is free."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from msgspec import Struct

from actors.assistant.time import dates
from protocol.agenda import CalendarEvent
from protocol.errors import Code, HiroError

DEFAULT_LENGTH = timedelta(hours=1)
#: The hours in which Hiro looks for a free time by itself.
WORKING_HOURS = (time(9), time(18))

_LONGEST = timedelta(days=31)
_UNITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TENS = ("ten", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS = {"a": 1, "an": 1, "eleven": 11, "twelve": 12, "fifteen": 15}
_NUMBERS |= {word: count for count, word in enumerate(_UNITS, 1)}
_NUMBERS |= {word: 10 * count for count, word in enumerate(_TENS, 1)}
_FRACTIONS = {"half": 30, "a quarter": 15, "quarter": 15, "three quarters": 45}
_AMOUNT = rf"""(-?\d{{1,5}}(?:\.\d+)?
    |(?:(?:{"|".join(_TENS)})[ -])?(?:{"|".join(_UNITS)})|{"|".join(_NUMBERS)})"""
LENGTH = re.compile(
    rf"""(?<![\w:.])(?<!\bin\ )(?:(half|(?:a\ )?quarter|three\ quarters)(?:\ of)?(?:\ an)?[ -]hour
    |{_AMOUNT}(\ and\ a\ half)?[ -]?(?:hours?|hrs?|h)\b
        (?:(\ and\ a\ half)|(?:\ and)?\ {_AMOUNT}\ ?min\w*)?
    |{_AMOUNT}[ -]?(?:minutes?|mins?)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_AROUND_A_LENGTH = re.compile(r"\b(?:for|about|around|roughly|lasting|long)\b", re.IGNORECASE)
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
    length = (
        length_of(duration or inside[0]) if inside else length_of(duration) if duration else None
    )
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


def days_of(when: str, now: datetime) -> list[date]:
    """As a deadline "this week" is its last day. To look at it is to look at all of them."""
    today, plain = now.date(), when.lower().strip(" ?.")
    plain = re.sub(dates.COMING_WEEK, "next 8 days", plain)
    if coming := re.fullmatch(r"(?:the )?(?:next|coming) (\d\d?) days", plain):
        return [today + timedelta(ahead) for ahead in range(max(int(coming[1]), 1))]
    first = last = resolve(when, None, now).day
    period = re.fullmatch(r"(?:on |for |over )?(?:(this|the|next) )?(weekend|week|month)", plain)
    if period and period[2] != "weekend" and period[1] != "next":
        first = today
    elif period:
        ending = "end of next month" if period[2] == "month" else None
        last = dates.resolve(ending, now).day if ending else first + timedelta(6 - first.weekday())
    return [first + timedelta(ahead) for ahead in range((last - first).days + 1)]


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
    """Its part of that day."""
    first, last = whole_day(day, zone)
    if event.all_day or (event.start <= first and event.end >= last):
        return "all day"
    start, end = max(event.start, first).astimezone(zone), event.end.astimezone(zone)
    return f"{start:%H:%M} to {'24:00' if event.end >= last else format(end, '%H:%M')}"


def is_only_a_time(phrase: str) -> bool:
    clock = r"(?:noon|midday|\d\d?(?:[:.]\d\d)? ?(?:[ap]\.?m\.?)?)"
    return bool(
        re.fullmatch(rf"(?i)(?:at |from )?{clock}(?: ?(?:-|–|to) ?{clock})?", phrase.strip())
    )


def moved(event: CalendarEvent, when: str, now: datetime) -> tuple[datetime, datetime]:
    """What `when` leaves out, of the day, the time and the length, stays as it is."""
    was = event.start.astimezone(now.tzinfo)
    if is_only_a_time(when):
        when = f"{was.date()} at {when.strip().removeprefix('at ').removeprefix('from ')}"
    span = resolve(when, None, now)
    if span.start is None and event.all_day:
        last = span.day + (event.end.date() - event.start.date())
        return whole_day(span.day, now.tzinfo)[0], whole_day(last, now.tzinfo)[0]
    start = span.start or datetime.combine(span.day, was.time(), now.tzinfo)
    # With no length said, the one that is given here comes back.
    keeps_length = resolve(when, "1", now).length != span.length and not LENGTH.search(when)
    length = event.end.astimezone(UTC) - event.start.astimezone(UTC)
    return start, after(
        start, length if keeps_length and length and not event.all_day else span.length
    )


def length_of(phrase: str) -> timedelta:
    if re.fullmatch(r"-?\d{1,5}", phrase.strip()):
        return timedelta(minutes=int(phrase))
    if (found := LENGTH.fullmatch(_AROUND_A_LENGTH.sub("", phrase).strip(" ."))) is None:
        raise HiroError(Code.INVALID, f"I cannot read {phrase!r} as a length. Try 45 minutes.")
    fraction, hours, half, half_after, more, minutes = found.groups()
    return timedelta(
        hours=_amount(hours) + 0.5 * bool(half or half_after),
        minutes=_FRACTIONS[fraction.lower()] if fraction else _amount(more or minutes),
    )


def _amount(words: str | None) -> float:
    if words is None or words[-1].isdigit():
        return float(words or 0)
    return sum(_NUMBERS[word] for word in re.split("[ -]", words.lower()))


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
