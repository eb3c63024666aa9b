"""When a reminder is due: "Friday at 9", "in 20 minutes", "every other Monday at 7:30"."""

import calendar
import re
from datetime import UTC, date, datetime, time, timedelta

from msgspec.structs import replace

from actors.assistant.time import dates, spans
from protocol.errors import Code, HiroError
from protocol.reminders import Repeat

#: For a day with no time, and for a part of one.
_USUAL = {"": 9, "morning": 9, "afternoon": 14, "evening": 18, "night": 20}
_SHORTEST_MINUTES = 5
_FURTHEST_DAYS = 3700
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS = {"weekday": (0, 1, 2, 3, 4), "workday": (0, 1, 2, 3, 4), "weekend": (5, 6)}
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
_COUNTS = {"other": 2, "second": 2, "two": 2, "three": 3, "third": 3, "four": 4, "six": 6}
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
_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|weekday|workday|weekend"
_PART = "morning|afternoon|evening|night"
_UNIT = "|".join(_UNITS)
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
RECURRING = re.compile(
    rf"""\b(?:(?:every|each)\ (?:(?:{_COUNT}|half\ an|half)\ )?(?:{_UNIT}|{_DAY}|{_PART})s?
    |{"|".join(_ADVERBS)}|(?:\w+day|weekend)s(?<!holidays)(?<!birthdays))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMING = re.compile(r"\b(?:the|my|our|your|an?|his|her|their) $", re.IGNORECASE)
_LOOSE_ENDS = {"the", "of", "in", "and"}
_CLOCK = re.compile(
    r"\b(?:at )?(?:\d{1,2}(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\d{1,2}:\d\d\b|noon|midday|midnight)"
    r"|\bat \d{1,2}(?:\.\d\d)?(?: o'?clock)?\b"
)


def resolve(phrase: str, now: datetime) -> tuple[datetime, Repeat | None]:
    """The first time, in the owner's zone, and how it repeats."""
    text = " ".join(phrase.lower().replace("’", "'").strip(" .!").split())
    if not RECURRING.search(text):
        due = _once(text, now)
        if due.timestamp() <= now.timestamp():
            passed = dates.describe(due.date(), due)
            raise HiroError(Code.AMBIGUOUS, f"{passed} has passed. When should I remind you?")
        return due, None
    repeat = _repeat(text, now)
    if (first := following(replace(repeat, every=1) if _floats(repeat) else repeat, now)) is None:
        raise HiroError(Code.INVALID, f"{phrase!r} never comes. Give a later last day.")
    return first, replace(repeat, since=first.date()) if _floats(repeat) else repeat


def has_a_time(phrase: str) -> bool:
    return bool(re.search(rf"{_CLOCK.pattern}|{_PART}|\b(?:min\w*|hours?|hrs?)\b", phrase.lower()))


def mentioned(sentence: str, now: datetime, answer: str = "") -> str | None:
    """The longest run of words that names a repeating time. `answer` may have its time of day."""
    # In "the weekly report", nothing says to repeat.
    found = (
        it
        for it in RECURRING.finditer(sentence[:2000])
        if not _NAMING.search(sentence[: it.start()])
    )
    if (first := next(found, None)) is None:
        return None
    words, place = sentence.rstrip(" .!?").split(), len(sentence[: first.start()].split())
    runs = (
        words[start:end]
        for start in range(max(place - 7, 0), place + 1)
        for end in range(place + 1, min(place + 16, len(words)) + 1)
    )
    for run in sorted(runs, key=len, reverse=True):
        when = " ".join(run).strip(",")
        if RECURRING.search(when) and not {run[0].lower(), run[-1].lower()} & _LOOSE_ENDS:
            if answer and (clock := _CLOCK.search(answer.lower())):
                when = f"{_CLOCK.sub('', when.lower())} {clock[0]}"
            elif not _CLOCK.search(when.lower()) and (clock := _CLOCK.search(sentence.lower())):
                when = f"{when} {clock[0]}"  # As in "every Monday, call Jo at 5pm".
            try:
                resolve(when, now)
            except HiroError as error:
                if error.code is Code.INVALID:
                    continue
            return when
    return None


def following(repeat: Repeat, moment: datetime) -> datetime | None:
    """The first time after `moment`, in its zone. A time that the clocks skip comes an hour on,
    and one that they repeat comes once."""
    if repeat.unit == "minute":
        origin, step = _on(repeat.since, repeat.at, moment), timedelta(minutes=repeat.every)
        steps = (moment.timestamp() - origin.timestamp()) // step.total_seconds() + 1
        found = spans.after(origin, step * max(steps, 0))
        return found if found.date() <= (repeat.until or date.max) else None
    first = max(repeat.since, moment.date() - timedelta(1))
    for day in (first + timedelta(ahead) for ahead in range(_FURTHEST_DAYS)):
        if day > (repeat.until or date.max):
            break
        if _falls_on(repeat, day):
            found = _on(day, repeat.at, moment)
            if found.timestamp() > moment.timestamp():
                return found
    return None


def describe(first: datetime, repeat: Repeat | None) -> str:
    """Spelt out in full, so that the owner notices a wrong guess."""
    once = f"{dates.describe(first.date(), first)} {first:%Z}"
    if repeat is None:
        return f"on {once}"
    unit, count = str(repeat.unit), repeat.every
    for small, size, large in (("minute", 60, "hour"), ("month", 12, "year")):
        unit, count = (
            (large, count // size) if unit == small and not count % size else (unit, count)
        )
    words = f"every {unit}" if count == 1 else f"every {count} {unit}s"
    days = ", ".join(_DAYS[it].title() for it in repeat.weekdays)
    if repeat.unit == "month":
        named = {number: word for word, number in _PLACES.items()}
        by_name = days or repeat.place == -1
        day = (
            f"the {named[repeat.place or 1]} {days or 'day'}" if by_name else f"day {repeat.place}"
        )
        words += f" on {day}"
    elif days:
        words += f" on {days}"
    words += "" if repeat.unit == "minute" else f" at {repeat.at:%H:%M}"
    words += f" until {dates.describe(repeat.until)}" if repeat.until else ""
    return f"{words}, from {once}"


def _once(text: str, now: datetime) -> datetime:
    if soon := re.fullmatch(r"(?:in )?(\d{1,5}) ?(?:s|secs?|seconds?)", text):
        return spans.after(now, timedelta(seconds=int(soon[1])))
    if length := spans.LENGTH.fullmatch(re.sub(r"^in | from now$", "", text)):
        return spans.after(now, spans.length_of(length[0]))
    if re.fullmatch(r"\d{4}-\d\d-\d\dt\d\d:\d\d:\d\d\S*", text):
        due = dates.resolve(text, now).at
        assert due is not None
        return spans.after(due, timedelta(seconds=int(text[17:19])))
    if (hour := re.fullmatch(r"(?:today )?at ([1-9]|1[01])", text)) and now.hour < int(
        hour[1]
    ) + 12:
        # With no other day named, it is the next time that the clock shows that hour.
        return _on(now.date(), time(int(hour[1]) + 12 * (now.hour >= int(hour[1]))), now)
    due_on = dates.resolve(_by_day(text), now)
    part = re.search(_PART, text)
    return due_on.at or _on(due_on.day, time(_USUAL[part[0] if part else ""]), now)


def _by_day(text: str) -> str:
    """A reminder "at 9" is for the morning, and the receipt says so. "At 5" is asked about."""
    if re.search(_PART, text):
        return text
    return re.sub(
        r"\bat (7|8|9|1[012])(?:\.(\d\d))?(?: o'?clock)?\b(?![:.]\d| ?[ap]\.?m| noon)",
        lambda it: f"at {it[1]}:{it[2] or '00'}",
        text,
    )


def _repeat(text: str, now: datetime) -> Repeat:
    """Each part is taken out as it is read, so that nothing is silently left unread."""
    rest = re.sub(rf"\b({'|'.join(_ADVERBS)})\b", lambda it: f"every {_ADVERBS[it[1]]}", text)
    rest = re.sub(r"half (?:an )?hour", "30 minutes", rest)

    def take(pattern: str) -> re.Match[str] | None:
        nonlocal rest
        if found := re.search(pattern, rest):
            rest = f"{rest[: found.start()]} {rest[found.end() :]}"
        return found

    clock, part = take(_CLOCK.pattern), take(rf"\b({_PART})s?\b")
    last = take(r"\b(?:until|till) (.+?)(?= starting| from|$)")
    begins = take(r"\b(?:starting|beginning|from)(?: on| from)? (?!\w+day to )(.+)")
    # They bound the days. There is no rule for a window of hours.
    if any(it and (not it[1].strip() or _CLOCK.search(it[1])) for it in (last, begins)):
        raise _unreadable(text)
    at = time(_USUAL[part[1] if part else ""])
    if clock:
        said = _by_day(f"{clock[0]} {part[1] if part else ''}")
        at = (dates.resolve(f"2 january 2001 {said}", now).at or now).time()
    unit_word = take(rf"\b(?:every|each|the) (?:({_COUNT}) )?({_UNIT})s?\b")
    in_months = bool(unit_word and _UNITS[unit_word[2]][0] == "month")
    place = take(rf"\b({'|'.join(_PLACES)})(?: day)?\b") if in_months else None
    count = unit_word[1] if unit_word else (it := take(rf"\b({_COUNT})\b")) and it[1]
    weekdays: set[int] = set()
    while day := take(rf"\b({_DAY})s?(?:(?: to | through | ?- ?)({_DAY})s?)?\b"):
        weekdays |= _weekdays(day[1], day[2])
    unit, size = _UNITS[unit_word[2]] if unit_word else ("week" if weekdays else "day", 1)
    every = size * (_COUNTS.get(count) or int(count) if count else 1)
    since = dates.resolve(begins[1], now).day if begins else now.date()
    rest = " ".join(re.sub(r"\b(?:every|each|on|the|of|in|at|and)\b|[,&]", " ", rest).split())
    number = _PLACES[place[1]] if place else None
    if in_months and (nth := take(r"^(?:day )?([1-9]|[12]\d|3[01])(?:st|nd|rd|th)?$")):
        number = int(nth[1])
    elif in_months and rest and not begins:
        since, rest = dates.resolve(rest, now).day, ""
    fits = {
        "minute": not weekdays and _SHORTEST_MINUTES <= every <= 1440,
        "day": not weekdays and 0 < every <= 366,
        "week": 0 < every <= 104,
        "month": 0 < every <= 120 and (not weekdays or number in _PLACES.values()),
    }[unit]
    if rest.strip() or not fits or (number in (2, 3, 4) and len(weekdays) > 1):
        raise _unreadable(text)
    if unit == "minute" and part and not clock:
        raise _unreadable(text)
    if unit == "minute" and not clock:
        at = now.time().replace(second=0, microsecond=0, fold=0)
    return Repeat(
        unit,  # type: ignore[arg-type]
        every,
        at,
        since,
        dates.resolve(last[1], now).day if last else None,
        tuple(sorted(weekdays or ({since.weekday()} if unit == "week" else ()))),
        (number or since.day) if in_months else None,
    )


def _unreadable(text: str) -> HiroError:
    return HiroError(
        Code.INVALID,
        f"I cannot read {text!r} as a repeating time. Try every day at 8am, every Monday and "
        f"Friday at 17:30, or every month on the 1st. The least is {_SHORTEST_MINUTES} min.",
    )


def _weekdays(first: str, last: str | None) -> set[int]:
    if first in _GROUPS:
        return set(_GROUPS[first])
    names = [it[:3] for it in _DAYS]
    start, end = (names.index(it[:3]) if it[:3] in names else 4 for it in (first, last or first))
    return {(start + ahead) % 7 for ahead in range((end - start) % 7 + 1)}


def _floats(repeat: Repeat) -> bool:
    """ "Every other Monday" counts from the first Monday to come."""
    return repeat.unit != "minute" and not (repeat.unit == "month" and repeat.every % 12 == 0)


def _falls_on(repeat: Repeat, day: date) -> bool:
    since = repeat.since
    if repeat.unit == "day":
        return (day - since).days % repeat.every == 0
    if repeat.unit == "week":
        weeks = ((day - since).days + since.weekday()) // 7
        return weeks % repeat.every == 0 and day.weekday() in repeat.weekdays
    if ((day.year - since.year) * 12 + day.month - since.month) % repeat.every:
        return False
    month = [day.replace(day=it + 1) for it in range(calendar.monthrange(day.year, day.month)[1])]
    fitting = [it for it in month if not repeat.weekdays or it.weekday() in repeat.weekdays]
    place = repeat.place or 1
    # In a short month, the 31st is its last day.
    return day == fitting[min(place, len(fitting)) - 1 if place > 0 else -1]


def _on(day: date, at: time, now: datetime) -> datetime:
    return datetime.combine(day, at, now.tzinfo).astimezone(UTC).astimezone(now.tzinfo)
