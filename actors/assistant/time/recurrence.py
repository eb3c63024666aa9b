"""Parses one-off and recurring schedules: "in 20 minutes", "every other Monday at 7:30"."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import product

from msgspec.structs import replace

from actors.assistant.time import dates, days, moments, normalisation, zones
from actors.assistant.time.names import MONTH, MONTHS, PART, UNIT, WEEKDAY, WEEKDAYS
from actors.assistant.time.occurrences import following
from protocol.errors import Code, HiroError
from protocol.reminders import Repeat
from protocol.repeats import PLACE_WORDS

__all__ = [
    "describe",
    "following",
    "in_words",
    "mention",
    "names_a_time",
    "repeats",
    "resolve",
    "still_to_come",
]

_SHORTEST_MINUTES = 5
_SCANNED_WORDS, _PHRASE_WORDS = 60, 10
_GROUPS = {"weekday": (0, 1, 2, 3, 4), "workday": (0, 1, 2, 3, 4), "weekend": (5, 6)}
_UNITS = {
    "minute": ("minute", 1),
    "min": ("minute", 1),
    "hour": ("minute", 60),
    "day": ("day", 1),
    "week": ("week", 1),
    "fortnight": ("week", 2),
    "month": ("month", 1),
    "quarter": ("month", 3),
    "year": ("month", 12),
}
_ADVERBS = {
    "hourly": "hour",
    "daily": "day",
    "everyday": "day",
    "nightly": "night",
    "weekly": "week",
    "fortnightly": "fortnight",
    "monthly": "month",
    "quarterly": "quarter",
    "yearly": "year",
    "annually": "year",
}
_DAY = f"{WEEKDAY}|{'|'.join(_GROUPS)}"
_UNIT = "|".join(_UNITS)
_COUNT = r"\d{1,4}(?:th)?|other"
_NTH = r"(?:\d\d?th|last)"
_RECURRING = re.compile(
    rf"\b(?:every|{'|'.join(_ADVERBS)}|(?:{_DAY})s|(?:once|twice|times) (?:an?|per) (?:{_UNIT}))\b"
)


def resolve(phrase: str, now: datetime) -> tuple[datetime, Repeat | None]:
    """Return the first time, in the owner's zone, and the repeat rule if any."""
    if not repeats(phrase):
        return still_to_come(phrase, dates.read(phrase, now, lambda it: _once(it, now)), now), None
    try:
        meanings = normalisation.read(phrase, lambda it: _meanings(it, now))
    except ValueError:
        raise HiroError(
            Code.INVALID,
            f"I cannot read {phrase!r} as a repeating time. Try every day at 8am, every Monday and "
            f"Friday at 17:30, or every month on the 1st. The least is {_SHORTEST_MINUTES} min.",
        ) from None
    if not meanings:
        raise HiroError(Code.INVALID, f"{phrase!r} never comes. Give a later last day.")
    return dates.choose(phrase, meanings, lambda it: _spell(it[1]))


def repeats(phrase: str) -> bool:
    """Whether it asks for more than one time, even in a way that `resolve` refuses."""
    return any(map(_RECURRING.search, normalisation.wordings(phrase)))


def mention(text: str, now: datetime) -> str | None:
    """Return the longest phrase in `text` that parses as a recurrence, or None."""
    words = [it.strip(",.!?") for it in text.split()[:_SCANNED_WORDS]]
    for start in (at for at, it in enumerate(words) if repeats(it)):
        for end in range(min(start + _PHRASE_WORDS, len(words)), start, -1):
            with suppress(HiroError):
                resolve(phrase := " ".join(words[start:end]), now)
                return phrase
    return None


def names_a_time(phrase: str) -> bool:
    """Whether a repeat has a time of day."""
    return any(map(moments.CLOCK.search, normalisation.wordings(phrase)))


def still_to_come(phrase: str, meanings: list[datetime], now: datetime) -> datetime:
    """Choose among the future meanings. Raise if all have passed, or several remain."""
    if not (ahead := [it for it in meanings if it.timestamp() > now.timestamp()]):
        passed = dates.describe(meanings[-1].date(), meanings[-1])
        raise HiroError(Code.AMBIGUOUS, f"{passed} has passed. When should I remind you?")
    return dates.choose(phrase, ahead, lambda it: dates.describe(it.date(), it))


def describe(first: datetime, repeat: Repeat | None) -> str:
    """Describe a schedule in full, so that the owner notices a wrong guess."""
    once = f"{dates.describe(first.date(), first)} {first:%Z}"
    return f"on {once}" if repeat is None else f"{in_words(repeat)}, from {once}"


def in_words(repeat: Repeat, *, with_clock: bool = True) -> str:
    unit, count = str(repeat.unit), repeat.every
    for small, size, large in (("minute", 60, "hour"), ("month", 12, "year")):
        if unit == small and not count % size:
            unit, count = large, count // size
    words = f"every {unit}" if count == 1 else f"every {count} {unit}s"
    named = [WEEKDAYS[it].title() for it in repeat.weekdays]
    places = repeat.places or (repeat.place or 1,)
    if repeat.unit == "month" and named:
        group = next((name for name, it in _GROUPS.items() if it == repeat.weekdays), None)
        which = " and ".join(named) if repeat.places else group or " or ".join(named)
        words += f" on the {' and '.join(PLACE_WORDS[it] for it in places)} {which}"
    elif repeat.unit == "month":
        words += " on " + " and ".join(f"day {it}" if it > 0 else "the last day" for it in places)
    elif named:
        words += f" on {', '.join(named)}"
    words += f" of {MONTHS[repeat.since.month - 1].title()}" if _is_yearly(repeat) else ""
    words += f" at {_clock(repeat)}" if with_clock and repeat.unit != "minute" else ""
    return words + (f" until {dates.describe(repeat.until)}" if repeat.until else "")


def _clock(repeat: Repeat) -> str:
    return f"{repeat.at:%H:%M} {repeat.zone or ''}".strip()


def _spell(repeat: Repeat) -> str:
    clock = f" at {_clock(repeat)}" if repeat.unit == "minute" else ""
    return f"{in_words(repeat)} starting {dates.describe(repeat.since)}{clock}"


def _once(text: str, now: datetime) -> list[datetime]:
    text = re.sub(rf"^({moments.LENGTH})(?: later)?$", r"in \1", text)
    text = "in 1 seconds" if text == "now" else text
    hour = re.fullmatch(r"(?:today )?at ([1-9]|1[01])", text)
    if hour and now.hour < int(hour[1]) + 12:
        # With no other day named, it is the next time that the clock shows that hour.
        return [moments.at(now.date(), time(int(hour[1]) + 12 * (now.hour >= int(hour[1]))), now)]
    try:
        found = moments.read(moments.by_day(text), now)  # Keeps the seconds.
    except ValueError:
        found = dates.dues(text, now)
    usual = time(moments.USUAL[moments.part_of(text)])
    return [it.at or moments.at(it.day, usual, now) for it in found]


def _meanings(text: str, now: datetime) -> list[tuple[datetime, Repeat]]:
    if not _RECURRING.search(text):
        raise ValueError(text)
    text = re.sub(rf"\b({'|'.join(_ADVERBS)})\b", lambda it: f"every {_ADVERBS[it[1]]}", text)
    text = re.sub(r"\bonce (?:an?|per)\b", "every", text)
    text = re.sub(r"\b(?:work(?:ing)?|business) day", "workday", text)
    text = re.sub(r" ?\b(?:from now(?: on(?:wards?)?)?|going forward)\b", "", text).strip()
    texts = [text]
    if not re.search(rf"\b(?:{_UNIT})s?\b", text):
        monthly = f"every month {text}"
        if re.search(
            rf"every (?:{MONTH} \d|\d+(?:th)? (?:of )?{MONTH}|{days.FIXED_HOLIDAY})", text
        ):
            texts = [f"every year {text}"]
        elif re.search(rf"every [45]th {WEEKDAY}", text):
            texts = [text, monthly]
        elif re.search(rf"every (?![23]th (?:{_DAY}|{PART})){_NTH}", text):
            texts = [monthly]  # But "every second Monday" is every other one.
    repeats = (repeat for it in texts for repeat in _read(it, now))
    return [(first, it) for it in repeats if (first := following(it, now))]


def _anchored(repeat: Repeat, start: datetime) -> Repeat:
    """Anchor the interval: "every other Monday" counts from the first Monday after `start`."""
    if repeat.unit == "minute" or _is_yearly(repeat):
        return repeat
    if not (first := following(replace(repeat, every=1), start)):
        return repeat
    there = first.astimezone(zones.stored(repeat.zone)) if repeat.zone else first
    return replace(repeat, since=there.date())


def _is_yearly(repeat: Repeat) -> bool:
    return repeat.unit == "month" and repeat.every % 12 == 0


class _Rest:
    """The unparsed rest of a phrase.
    Parts are removed as they are read, so leftovers get noticed."""

    def __init__(self, text: str) -> None:
        self.text = text

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.search(pattern, self.text):
            self.text = moments.without(found)
        return found


def _read(text: str, now: datetime) -> list[Repeat]:
    # "Until" and "from" bound the days. There is no rule for a window of hours.
    if re.search(rf"\buntil {moments.CLOCK.pattern}", text):
        raise ValueError(text)
    text, zone = zones.take(text, now)
    rest, today = _Rest(text), now.date()
    clock, part = rest.take(moments.CLOCK), rest.take(rf"\b({PART})s?\b")
    if clock:
        rest.take(rf"{re.escape(clock[0])}$")  # A receipt says it twice.
    lasts = rest.take(rf"\bfor (?:the next )?(\d{{1,3}}|an?) ({UNIT})s?\b")
    last = None if lasts else rest.take(r"\buntil (.+?)(?= starting| from|$)")
    begins = rest.take(r"\b(?:starting|beginning|from)(?: on| from)? (?!\w+day to )(.+)")
    names_a_month = re.search(rf"\b{MONTH}\b", rest.text)
    shape = _shape(rest, today, bool(begins))
    named = part[1] if part else ""
    if not clock and (zone or (shape.unit == "minute" and part)):
        raise ValueError(text)
    if clock:
        hours = moments.times_of(clock[1] if part else moments.by_day(f"at {clock[1]}")[3:], named)
    elif shape.unit == "minute":
        hours = [now.time().replace(second=0, microsecond=0, fold=0)]
    else:
        hours = [time(moments.USUAL[named])]
    found = []
    for since, until, at, place in product(
        days.read(begins[1], today) if begins else [shape.since],
        days.read(last[1], today) if last else [None],
        hours,
        zones.meant(zone, now, lasting=True),
    ):
        if begins and names_a_month and since.month != (month := shape.since.month):
            since = date(since.year + (month < since.month), month, 1)
        repeat = replace(
            shape,
            at=at,
            since=since,
            until=until,
            weekdays=shape.weekdays or ((since.weekday(),) if shape.unit == "week" else ()),
            place=(shape.place or since.day) if shape.unit == "month" else None,
            zone=None if place is now.tzinfo else str(place),
        )
        # An explicit start anchors the interval, even if it has passed.
        start = datetime.combine(since, time(), place) - timedelta(seconds=1) if begins else now
        repeat = _anchored(repeat, start)
        if lasts and (first := following(repeat, start)):
            end = days.shift(first.date(), days.count(lasts[1]), lasts[2])
            repeat = replace(repeat, until=end - timedelta(1))
        found.append(repeat)
    return found


def _shape(rest: _Rest, since: date, has_a_start: bool) -> Repeat:
    """Parse which days the repeat falls on."""
    unit_word = rest.take(rf"\b(?:every|the) (?!{_NTH} day .*month)(?:({_COUNT}) )?({_UNIT})s?\b")
    count = unit_word[1] if unit_word else (it := rest.take(rf"\b({_COUNT})\b")) and it[1]
    is_a_group = bool(re.search("|".join(_GROUPS), rest.text))
    # In "the 1st Monday and the 3rd Friday", each has its own place, which a Repeat cannot hold.
    is_paired = bool(re.search(rf"{_NTH} (?:{_DAY}) .*{_NTH} (?:{_DAY})", rest.text))
    weekdays: set[int] = set()
    while day := rest.take(rf"\b(?:from )?({_DAY})s?(?: to ({WEEKDAY})s?)?\b"):
        weekdays |= _weekdays(day[1], day[2])
    unit, size = _UNITS[unit_word[2]] if unit_word else ("week" if weekdays else "day", 1)
    every = size * (2 if count == "other" else int((count or "1").removesuffix("th")))
    left = " ".join(re.sub(r"\b(?:every|on|the|of|in|at|and)\b", " ", rest.text).split())
    places: tuple[int, ...] = ()
    if unit == "month":
        listed = re.fullmatch(
            rf"((?:(?:day )?(?:\d\d?(?:th)?|last)(?: day)?\b ?)+)({MONTH})?", left
        )
        if listed and not (listed[2] and has_a_start and every % 12):
            said = re.findall(r"\d+|last", listed[1])
            places, left = tuple(dict.fromkeys(-1 if it == "last" else int(it) for it in said)), ""
            if listed[2]:
                is_a_date = len(places) == 1 and places[0] > 0 and not weekdays
                # "Day 29 of February" comes in a short month too, and waits for no leap year.
                is_a_date &= not (places[0] > 28 and listed[1].startswith("day"))
                day_one = days.read(
                    f"{places[0] if is_a_date else 1} {listed[2]}",
                    since if is_a_date else since.replace(day=1),
                )
                since = day_one[0]
        elif left and not has_a_start and not re.search(days.MOVABLE_HOLIDAY, left):
            named = set(days.read(left, since))
            since, left = min(named), left if len(named) > 1 else ""
    fits = {
        "minute": not weekdays and _SHORTEST_MINUTES <= every <= 1440,
        "day": not weekdays and 0 < every <= 366,
        "week": 0 < every <= 104,
        "month": 0 < every <= 120
        and all(it in PLACE_WORDS if weekdays else it and it <= 31 for it in places)
        and not (weekdays and not places)
        and not (is_a_group and places not in ((1,), (-1,)))
        and not (is_paired and len(places) > 1 and len(weekdays) > 1),
    }[unit]
    if left or not fits:
        raise ValueError(rest.text)
    is_several = len(places) > 1 or (not is_a_group and (len(weekdays) > 1 or places == (5,)))
    return Repeat(
        unit,  # type: ignore[arg-type]
        every,
        time(),
        since,
        weekdays=tuple(sorted(weekdays)),
        place=places[0] if places else None,
        places=places if is_several and (weekdays or len(places) > 1) else (),
    )


def _weekdays(first: str, last: str | None) -> set[int]:
    if first in _GROUPS:
        return set(_GROUPS[first])
    start, end = WEEKDAYS.index(first), WEEKDAYS.index(last or first)
    return {(start + ahead) % 7 for ahead in range((end - start) % 7 + 1)}
