"""Parses times of day into every moment that they could mean, or raises ValueError."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from actors.assistant.time import days, zones
from actors.assistant.time.names import PART
from protocol.lists import Due

CLOCK = re.compile(
    r"(?:\bat |(?<![\w/.:+-])(?=\d\d?(?:[:.]\d\d)?[ap]m\b|\d\d?:\d\d\b))"
    r"(\d\d?(?:[:.]\d\d)?(?:[ap]m)?)(?::00)?(?![\w/.:-])"
)
PART_OF_DAY = re.compile(rf"(?:\b(?:in the|in|this|at) )?\b({PART})\b")
#: The default hour for a day with no time, and for each part of a day.
USUAL = {"": 9, "morning": 9, "afternoon": 14, "evening": 18, "night": 20}
LENGTH = r"(-?\d+(?:\.\d+)?) (minutes|seconds)"

_HOUR = r"(\d\d?(?:[:.]\d\d)?(?:[ap]m)?)"
_RANGE = re.compile(
    rf"(?<![\w/:.+-])(?:(from|between|at) )?{_HOUR} ?(?:-|to|until|and) ?{_HOUR}(?![\w/:.-])"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d[\d:.z+ -]*")
_DAYTIME = time(7)


def read(text: str, now: datetime, on: date | None = None) -> list[Due]:
    """Return every meaning. A time with no day is `on` that day, or else its next occurrence."""
    text, zone = zones.take(text, now)
    return _read(text.removesuffix(" time"), zone, now, on)


def stretches(text: str, now: datetime, on: date | None = None) -> list[tuple[datetime, datetime]]:
    """Parse a time range into (start, end) pairs. With no day, it is `on` that day or today."""
    text, zone = zones.take(text, now)
    part = part_of(text)
    for found in _RANGE.finditer(text):
        with suppress(ValueError):
            rest, hours = without(found), _hours(found[2], found[3], part)
            starts, ends = (
                _read(f"{rest} {_in_full(it)}", zone, now, on or now.date()) for it in hours
            )
            pairs = zip(_times(starts), _times(ends), strict=True)
            return [(start, _overnight(start, end, hours)) for start, end in pairs]
    if both := re.fullmatch(r"(?:from )?(.+?) (?:to|until|-) (.+)", text):
        return [
            (start, end)
            for start in _times(_read(both[1], zone, now, on))
            for end in _times(_read(both[2], zone, start - timedelta(minutes=1), start.date()))
        ]
    raise ValueError(text)


def is_surely_a_range(text: str) -> bool:
    """Whether `text` is clearly a range: "9-11" may be a date, and "8am and 8pm" is two times."""
    if " and " in text and "between" not in text:
        return False
    return bool(re.search(r"\d[ap]m|:|\b(?:from|between)\b", text))


def times_of(clock: str, part: str) -> list[time]:
    written, _, minutes = clock.rstrip("apm").replace(".", ":").partition(":")
    hour, minute, half = int(written), int(minutes or 0), clock.lstrip("0123456789:.")
    if half and not 1 <= hour <= 12:
        raise ValueError(clock)
    if hour > 12 or (written.startswith("0") and not half):
        return [time(hour, minute)]
    if part and not half:
        half = "am" if part == "morning" or (part == "night" and hour % 12 < 5) else "pm"
    if not half and ":" in clock and hour >= 7:
        return [time(hour, minute)]  # With minutes, 7:00 and later read as the 24-hour clock.
    return [time(hour % 12 + add, minute) for add in {"am": [0], "pm": [12]}.get(half, [0, 12])]


def by_day(text: str) -> str:
    """Rewrite a bare "at 7" to "at 12" as daytime; the receipt shows it. "At 5" stays ambiguous."""
    if part_of(text):
        return text
    pattern = r"\bat (7|8|9|1[012])(?:\.(\d\d))?(?![\w:./-])"
    return re.sub(pattern, lambda it: f"at {it[1]}:{it[2] or '00'}", text)


def part_of(text: str) -> str:
    return found[1] if (found := PART_OF_DAY.search(text)) else ""


def length(amount: str, unit: str) -> timedelta:
    return timedelta(seconds=float(amount) * (60 if unit == "minutes" else 1))


def without(found: re.Match[str]) -> str:
    return " ".join(f"{found.string[: found.start()]} {found.string[found.end() :]}".split())


def after(start: datetime, length: timedelta) -> datetime:
    """Add elapsed time by way of UTC, so that daylight saving changes do not distort it."""
    return (start.astimezone(UTC) + length).astimezone(start.tzinfo)


def at(day: date, clock: time, now: datetime) -> datetime:
    """Combine a day and a time in `now`'s zone, moving a time that daylight saving skips."""
    return after(datetime.combine(day, clock, now.tzinfo), timedelta())


def due(moment: datetime, now: datetime) -> Due:
    local = moment.astimezone(UTC).astimezone(now.tzinfo)
    if not 1000 < local.year < 9000:
        raise ValueError(moment)
    return Due(local.date(), local)


def _read(text: str, zone: str, now: datetime, on: date | None) -> list[Due]:
    if _ISO.fullmatch(text) and not zone:
        moment = datetime.fromisoformat(text.upper())
        return [due(moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo), now)]
    if (bare := days.bare(text)) == "now" and not zone:
        return [due(now, now)]
    for pattern, sign in (("(?:in|within) {}", 1), ("(?:in )?{} from now", 1), ("{} ago", -1)):
        if (soon := re.fullmatch(pattern.format(LENGTH), bare)) and not zone and "-" not in bare:
            return [due(after(now, sign * length(soon[1], soon[2])), now)]
    if offset := re.search(rf"(?<!\S){LENGTH} (before|after)\b", text):
        size = length(offset[1], offset[2]) * (1 if offset[3] == "after" else -1)
        bases = _times(_read(without(offset), zone, now, on))
        return [due(after(it, size), now) for it in bases]
    return _day_and_time(text, zone, now, on)


def _day_and_time(text: str, zone: str, now: datetime, on: date | None) -> list[Due]:
    text = re.sub(rf"\blast (?={PART})", "yesterday ", text)
    text = re.sub(
        rf"\b({PART}) (?=before|after)(?!\w+ (?:at )?\d\S*(?:m|:\d\d)\b)", r"\1 day ", text
    )
    text = re.sub(r"(?<=\d)t(?=\d)|\b(?:from|starting) (?=(?:at )?\d\S*(?:m|:\d\d)\b)", " ", text)
    text = re.sub(r"\bbefore (?=(?:at )?\d\S*(?:[ap]m|:\d\d)\b)| all day$", "", text)
    if "night" in text.split():  # As in "tonight at 8 in the evening".
        text = (
            re.sub(r"(?:in the |at )?(?:evening|night|(?<=\d )in the morning)", "", text) + " night"
        )
    if part := part_of(text):
        on = now.date() if on is None or f"this {part}" in text else on
    text = days.bare(PART_OF_DAY.sub("", text, count=1))
    clock = CLOCK.search(text)
    rest = days.bare(without(clock) if clock else text)
    if not (rest or clock or part) or (zone and not clock):
        raise ValueError(text)
    named = days.read(rest, now.date()) if rest else [on or now.date()]
    if clock is None:
        return [Due(it) for it in named]
    found = []
    for day, hour in ((day, hour) for day in named for hour in times_of(clock[1], part)):
        small_hours = timedelta(part == "night" and hour.hour < 5)
        wall = datetime.combine(day + small_hours, hour, now.tzinfo)
        for place in zones.meant(zone, wall):
            moment = wall.replace(tzinfo=place)
            if not (rest or on):
                moment = datetime.combine(now.astimezone(place).date(), hour, place)
                moment += timedelta(moment <= now)
            found.append(due(moment, now))
    return found


def _in_full(clock: time) -> str:
    return f"{clock:%I:%M}{'am' if clock.hour < 12 else 'pm'}"


def _times(found: list[Due]) -> list[datetime]:
    if not all(it.at for it in found):
        raise ValueError(found)
    return [it.at for it in found if it.at]


def _hours(first: str, last: str, part: str) -> tuple[time, time]:
    """Resolve a range's two clock times, assuming daytime where am or pm is missing."""
    last = "00:00" if last in ("24", "24:00") else last
    is_open = (
        first[-1] != "m"
        and not first.startswith("0")
        and len(times_of(first[:2].strip(":."), "")) > 1
    )
    if last[-1] == "m":
        end = times_of(last, "")[0]
        start = times_of(first + last[-2:] * is_open, "")[0]
        # In "11-1pm", the start is in the other half of the day.
        if is_open and start >= end and start.hour >= 19:
            start = start.replace(hour=start.hour - 12)
        return start, end
    start = next((it for it in times_of(first, part) if it >= _DAYTIME), times_of(first, part)[0])
    ends = times_of(last.replace(":", "."), "")
    return start, next((it for it in ends if it > start), ends[0])


def _overnight(start: datetime, end: datetime, hours: tuple[time, time]) -> datetime:
    """Move the end to the next day for "10pm to 1am", but not for a mistake like "3pm to 2pm"."""
    return end + timedelta(end < start and hours[0].hour - hours[1].hour >= 12)
