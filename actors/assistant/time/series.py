"""Converts phrases such as "every other Friday" to iCalendar rules, and expands those to times."""

import re
from datetime import UTC, datetime, time, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr
from msgspec.structs import replace

from actors.assistant.time import moments, normalisation, recurrence, spans, zones
from actors.assistant.time.dates import AmbiguousTimeError
from actors.assistant.time.spans import Span
from protocol.agenda import Series, Slot
from protocol.errors import Code, HiroError
from protocol.reminders import Repeat

#: How much of a series is checked for clashes.
_CHECKED = timedelta(days=366)
_MOST_CHECKED = 100 * _CHECKED
_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_COUNT = re.compile(r"(?i),? (?:for )?([1-9]\d{0,2}) (?:times|occurrences)\s*$")
_HOUR = r"(?:\d\d?(?:[:.]\d\d)? ?(?:[ap]m)?|noon)"
_HOURS = re.compile(
    rf"(?i)(?<![\w/:.-])(?<!every )(?:from |at )?{_HOUR} ?(?:-|to) ?{_HOUR}(?![\w/:-])"
)
_BARE_HOUR = re.compile(r"(?i)\bat \d\d?\b(?![:.]\d| ?[ap]\.?m)")


def starting(start: datetime, rule: str) -> tuple[datetime, Series]:
    """Return the series and its first occurrence from `start` on, at `start`'s time of day."""
    rule, count = _without_count(rule)
    _, repeat = _read(rule, spans.whole_day(start.date(), start.tzinfo)[0])
    if recurrence.names_a_time(rule) and (repeat.at != start.time() or repeat.zone):
        raise HiroError(
            Code.INVALID, f"{rule!r} has another time of day. Leave the time out of it."
        )
    return _series(replace(repeat, at=start.time()), count, start - timedelta(seconds=1))


def resolve(when: str, duration: str | None, now: datetime) -> tuple[Span, Series]:
    """Parse a time and a rule given in one phrase, such as "every Tuesday 2-3pm until June"."""
    rule, count = _without_count(when)
    length = spans.length_of(duration) if duration else spans.DEFAULT_LENGTH
    for it in spans.LENGTH.finditer(rule):
        if (said := spans.length_of(it[0])) < timedelta(1) and f"for {it[0]}" in rule:
            rule, length = rule.replace(f"for {it[0]}", ""), said
    if hours := _HOURS.search(rule):
        span = _as_one_event(hours[0], when, now)
        rule, length = rule.replace(hours[0], f" at {span.start:%H:%M} "), span.length
    elif hour := _BARE_HOUR.search(rule):
        rule = rule.replace(hour[0], f"at {_as_one_event(hour[0], when, now).start:%H:%M}")
    try:
        _, repeat = _read(rule, now)
    except AmbiguousTimeError as error:
        rest = f" for {length // timedelta(minutes=1)} minutes" + f", {count} times" * bool(count)
        raise AmbiguousTimeError(error.message, tuple(it + rest for it in error.readings)) from None
    if not recurrence.names_a_time(rule):
        raise HiroError(Code.AMBIGUOUS, f"At what time of day is it, {rule.strip()}?")
    first, series = _series(repeat, count, now)
    return Span(first.date(), spans.checked(length), first), series


def times(slot: Slot) -> list[tuple[datetime, datetime]]:
    """Return the slot's start and end, or those of each occurrence in a series' first year."""
    if slot.repeat is None:
        return [(slot.start, slot.end)]
    first = slot.start.astimezone(ZoneInfo(slot.repeat.zone))
    length = slot.end.astimezone(UTC) - slot.start.astimezone(UTC)
    starts = takewhile(lambda it: it - first < _CHECKED, rrulestr(slot.repeat.rule, dtstart=first))
    return [(it, moments.after(it, length)) for it in starts]


def still_to_come(named: datetime, now: datetime) -> tuple[datetime, datetime]:
    """Return the window to check for clashes: to a year after now or `named`,
    whichever is later."""
    last = max(now, named) + _CHECKED
    return max(now, last - _MOST_CHECKED), last


def _as_one_event(hours: str, when: str, now: datetime) -> Span:
    """Parse the hours as for a single event, where "at 7" is ambiguous, unlike for a reminder."""
    part = next(filter(None, map(moments.part_of, normalisation.wordings(when))), "")
    try:
        return spans.resolve(f"tomorrow {part} {hours}", None, now)
    except AmbiguousTimeError as error:
        clocks = (" to ".join(re.findall(r"\d\d:\d\d", it)) for it in error.readings)
        exact = [f"{'from' if ' to ' in it else 'at'} {it}" for it in clocks]
        readings = tuple(when.replace(hours, it) for it in exact)
        raise AmbiguousTimeError(f"Do you mean {' or '.join(readings)}?", readings) from None


def _without_count(phrase: str) -> tuple[str, int | None]:
    found = _COUNT.search(phrase)
    return (phrase[: found.start()], int(found[1])) if found else (phrase, None)


def _read(phrase: str, now: datetime) -> tuple[datetime, Repeat]:
    try:
        first, repeat = recurrence.resolve(phrase, now)
    except HiroError as error:
        if error.code is not Code.INVALID and recurrence.repeats(phrase):
            raise
        repeat = None
    if repeat is None or repeat.unit == "minute":
        raise HiroError(
            Code.INVALID,
            f"I cannot repeat an event {phrase.strip()[:200]!r}. Try every weekday, every other "
            "Friday until 1 June, or every month on the 15th, with any last day after the first.",
        )
    return first, repeat


def _series(repeat: Repeat, count: int | None, after: datetime) -> tuple[datetime, Series]:
    zone = zones.stored(repeat.zone) if repeat.zone else after.tzinfo
    if not isinstance(zone, ZoneInfo):
        raise HiroError(
            Code.INVALID,
            f"An event cannot repeat by the clock of {zone}. Name a zone such as Europe/Lisbon, "
            "or set [assistant] timezone.",
        )
    if (first := recurrence.following(repeat, after)) is None:
        raise HiroError(Code.INVALID, "That series ends before it starts. Give a later last day.")
    local = first.astimezone(zone)
    if local.time() != repeat.at:  # Later occurrences would inherit the shifted hour.
        raise HiroError(Code.INVALID, "The clocks skip its first time. Start it on another day.")
    if count:
        *_, last = islice(rrulestr(_rule(repeat, local), dtstart=local), count)
        repeat = replace(repeat, until=last.date())
    words = recurrence.describe(first, repeat).rpartition(", from ")[0]
    return first, Series(words, _rule(repeat, local), zone.key)


def _rule(repeat: Repeat, first: datetime) -> str:
    days = [_WEEKDAYS[it] for it in repeat.weekdays]
    parts: dict[str, object] = {"FREQ": "DAILY", "INTERVAL": repeat.every}
    if repeat.unit == "week":
        parts |= {"FREQ": "WEEKLY", "BYDAY": ",".join(days), "WKST": "MO"}
    elif repeat.unit == "month":
        parts |= {"FREQ": "MONTHLY", **_within_a_month(repeat, days)}
        if repeat.every % 12 == 0:
            parts |= {"FREQ": "YEARLY", "INTERVAL": repeat.every // 12, "BYMONTH": first.month}
    if repeat.until:
        last = datetime.combine(repeat.until, time(23, 59, 59), first.tzinfo)
        parts["UNTIL"] = f"{last.astimezone(UTC):%Y%m%dT%H%M%SZ}"
    return ";".join(f"{name}={it}" for name, it in parts.items())


def _within_a_month(repeat: Repeat, days: list[str]) -> dict[str, object]:
    places = repeat.places or (repeat.place or 1,)
    if len(days) > 1 and not repeat.places:
        return {"BYDAY": ",".join(days), "BYSETPOS": places[0]}
    if days:
        return {"BYDAY": ",".join(f"{place}{day}" for day in days for place in places)}
    # In a short month, the 30th and the 31st are its last day.
    if places in ((29,), (30,)):
        return {"BYMONTHDAY": ",".join(map(str, range(28, places[0] + 1))), "BYSETPOS": -1}
    return {"BYMONTHDAY": ",".join(str(-1 if it == 31 else it) for it in places)}
