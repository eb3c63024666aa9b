"""Turn "Friday at 5pm" into a date, in code. What could mean two things is an error naming both."""

import calendar
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta

from protocol.errors import Code, HiroError
from protocol.lists import Due

_MAX_CHARACTERS = 200
_MAX_WORDS = 8
_ONE_DAY = timedelta(days=1)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_COUNTS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen"),
)
_SYNONYMS = {
    **{name[:length]: name for name in (*_WEEKDAYS, *_MONTHS) for length in (3, 4, 5)},
    **{word: str(number) for number, word in enumerate(_COUNTS, 1)},
    "weds": "wednesday",
    "tmrw": "tomorrow",
    "tmr": "tomorrow",
    "coming": "this",
    "eod": "today",
    "tonight": "today night",
    "noon": "12pm",
    "midday": "12pm",
    "midnight": "23:59",
    "twenty": "20",
    "thirty": "30",
    "fortnight": "2 weeks",
}
_FILLER = {"due", "by", "on", "the", "of", "for", "before", "until", "till", "to", "later"}

_WEEKDAY = f"({'|'.join(_WEEKDAYS)})"
_MONTH = f"({'|'.join(_MONTHS)})"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?: (\d{4}))?"
_SPAN = r"(\d{1,4}|an?) (day|week|month|year)s?"
_PART_OF_DAY = re.compile(r"(?:\b(?:in|this|at) )?\b(morning|afternoon|evening|night)\b")
_CLOCK = re.compile(
    r"(?:\bat )?(?<![\d/.-])(\d{1,2})(?:[:.](\d\d))? ?([ap])m\b"
    r"|(?:\bat )?(?<![\d/.-])(\d{1,2}):(\d\d)\b"
    r"|\bat (\d{1,2})(?:\.(\d\d))?(?: o'?clock)?(?![\d/.-])\b"
)
COMING_WEEK = r"\b(?:(?:this|the) )?(?:(?:up)?coming week|week ahead)\b"
_SOON = re.compile(r"in (\d{1,4}|an?|half an) (minute|min|hour|hr)s?")


def resolve(phrase: str, now: datetime) -> Due:
    """`now` is in the owner's zone. A day with no year is its next occurrence."""
    try:
        if len(phrase) > _MAX_CHARACTERS:
            raise ValueError(phrase)
        due = _resolve(phrase.strip(), now)
        if not 1000 < due.day.year < 9000:
            raise ValueError(phrase)
        return due
    except (ValueError, OverflowError):
        raise HiroError(
            Code.INVALID,
            f"I cannot read {phrase[:_MAX_CHARACTERS]!r} as a date. Try a form such as "
            f"tomorrow, Friday at 5pm, in 2 weeks, 3 March or {now:%Y-%m-%d}.",
        ) from None


def mentions(text: str, now: datetime) -> list[str]:
    """The longest runs of words in `text` that name a time, ambiguous ones included."""
    found = []
    for sentence in re.split(r"[!?;\n]|(?<![ap]\.m)\.(?:\s|$)", text):
        words, start = [word.strip("\"'()") for word in sentence.split()], 0
        while start < len(words):
            ends = range(min(start + _MAX_WORDS, len(words)), start, -1)
            end = next((it for it in ends if _names_a_time(words[start:it], now)), None)
            if end is not None:
                found.append(" ".join(words[start:end]).rstrip(","))
            start = end or start + 1
    return found


def same_phrase(first: str, second: str) -> bool:
    return _plain(first) == _plain(second)


def _names_a_time(words: list[str], now: datetime) -> bool:
    if words[0].lower() in _FILLER or words[-1].lower() in _FILLER:
        return False
    try:
        resolve(" ".join(words), now)
    except HiroError as error:
        return error.code is Code.AMBIGUOUS
    return True


def describe(day: date, at: datetime | None = None) -> str:
    """Spelt out in full, so that the owner notices a wrong guess."""
    weekday, month = _WEEKDAYS[day.weekday()].title(), _MONTHS[day.month - 1].title()
    return f"{weekday} {day.day} {month} {day.year}" + (f" at {at:%H:%M}" if at else "")


def _resolve(phrase: str, now: datetime) -> Due:
    if re.match(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(?!.*m\.?$)", phrase, re.IGNORECASE):
        moment = datetime.fromisoformat(phrase.upper())
        return _at(moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo), now)
    text = _plain(phrase)
    if soon := _SOON.fullmatch(text):
        count = 0.5 if soon[1] == "half an" else _count(soon[1])
        return _at(
            now.astimezone(UTC) + timedelta(hours=count / (60 if "m" in soon[2] else 1)), now
        )
    part = _PART_OF_DAY.search(text)
    text = _PART_OF_DAY.sub("", text)
    clock = _CLOCK.search(text)
    rest = " ".join(_CLOCK.sub("", text, count=1).split())
    if not (rest or clock or part):
        raise ValueError(phrase)
    day = _day(rest or "today", now.date())
    if clock is None:
        return Due(day)
    moment = datetime.combine(day, _time(clock, part[1] if part else ""), now.tzinfo)
    small_hours = bool(part) and "night" in phrase.lower() and moment.hour < 5
    return _at(moment + timedelta(days=small_hours or (not (rest or part) and moment <= now)), now)


def _at(moment: datetime, now: datetime) -> Due:
    # By way of UTC, so that a time that daylight saving skips becomes one that exists.
    local = moment.astimezone(UTC).astimezone(now.tzinfo).replace(second=0, microsecond=0)
    return Due(local.date(), local)


def _plain(phrase: str) -> str:
    text = re.sub(r"([ap])\.m\b\.?", r"\1m", phrase.lower().replace("’", "'"))
    text = re.sub(r"\b(a fortnight|a couple of)\b", lambda it: it[1][2:], text)
    text = re.sub(COMING_WEEK, "within 7 days", text)
    text = text.replace("couple of", "2").replace("from now", "from today")
    text = re.sub(r"[,!?]|\.(?!\d)|(?<=\d)-(?=[a-z])|(?<=[a-z])-|'? time$", " ", text)
    words = [_SYNONYMS.get(word, word) for word in text.split() if word not in _FILLER]
    return " ".join(words).replace("this this", "this").replace("12 12pm", "12pm")


def _time(clock: re.Match[str], part_of_day: str) -> time:
    written = clock[1] or clock[4] or clock[6]
    hour, minute = int(written), int(clock[2] or clock[5] or clock[7] or 0)
    half = clock[3] or {"": "", "morning": "a"}.get(part_of_day, "p")
    if part_of_day == "night" and not clock[3] and hour % 12 < 5:
        half = "a"
    if clock[3] and not 1 <= hour <= 12:
        raise ValueError(clock[0])
    if hour > 12 or (written.startswith("0") and not clock[3]):
        return time(hour, minute)
    if half:
        return time(hour % 12 + (12 if half == "p" else 0), minute)
    if clock[4] and hour >= 7:
        return time(hour, minute)  # With minutes, 7:00 and later read as the 24-hour clock.
    raise _either(clock[0], f"{hour}:{minute:02}am", f"{hour}:{minute:02}pm")


def _day(text: str, today: date) -> date:
    for pattern, rule in _RULES:
        if match := re.fullmatch(pattern, text):
            return rule(match, today)
    raise ValueError(text)


def _count(word: str) -> int:
    return int(word) if word.isdigit() else 1


def shift(day: date, count: int, unit: str) -> date:
    if unit in ("day", "week"):
        return day + timedelta(days=count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _coming(weekday: str, today: date) -> date:
    """Today counts."""
    return today + timedelta(days=(_WEEKDAYS.index(weekday) - today.weekday()) % 7)


def _in_next_week(weekday: str, today: date) -> date:
    return today + timedelta(days=7 - today.weekday() + _WEEKDAYS.index(weekday))


def _bare_weekday(match: re.Match[str], today: date) -> date:
    """On a Friday, "Friday" is a week away: one says "today" for today."""
    return _coming(match[1], today + _ONE_DAY)


def _next_weekday(match: re.Match[str], today: date) -> date:
    first, following = _bare_weekday(match, today), _in_next_week(match[1], today)
    if first != following:
        raise _either(match[0], describe(first), describe(following))
    return first


def _month_end(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _calendar_day(day: str, month: int, year: str | None, today: date) -> date:
    if year:
        return date(int(year) + (2000 if len(year) == 2 else 0), month, int(day))
    for candidate in range(today.year, today.year + 9):  # Far enough for 29 February.
        if int(day) <= calendar.monthrange(candidate, month)[1]:
            found = date(candidate, month, int(day))
            if found >= today:
                return found
    raise ValueError(day)


def _day_of_month(match: re.Match[str], today: date) -> date:
    for ahead in range(3):
        end = _month_end(shift(today, ahead, "month"))
        if int(match[1]) <= end.day and end.replace(day=int(match[1])) >= today:
            return end.replace(day=int(match[1]))
    raise ValueError(match[0])


def _in_figures(match: re.Match[str], today: date) -> date:
    first, second, year = match.groups()
    orders = [(day, month) for day, month in ((first, second), (second, first)) if int(month) <= 12]
    readings = sorted({_calendar_day(day, int(month), year, today) for day, month in orders})
    if len(readings) > 1:
        raise _either(match[0], *map(describe, readings))
    if not readings:
        raise ValueError(match[0])
    return readings[0]


def _weekday_and_date(match: re.Match[str], today: date) -> date:
    day = _day(match[2], today)
    if _WEEKDAYS[day.weekday()] != match[1]:
        raise _either(match[0], describe(day), f"a {match[1].title()}")
    return day


def _month(name: str) -> int:
    return _MONTHS.index(name) + 1


def _either(phrase: str, first: str, second: str) -> HiroError:
    return HiroError(Code.AMBIGUOUS, f"Does {phrase!r} mean {first} or {second}? Please say which.")


_RULES: tuple[tuple[str, Callable[[re.Match[str], date], date]], ...] = (
    ("today|end day", lambda m, today: today),
    ("tomorrow", lambda m, today: today + _ONE_DAY),
    ("yesterday", lambda m, today: today - _ONE_DAY),
    ("day after tomorrow", lambda m, today: today + timedelta(days=2)),
    (_WEEKDAY, _bare_weekday),
    (f"this {_WEEKDAY}", lambda m, today: _coming(m[1], today)),
    (f"{_WEEKDAY} this week", lambda m, today: _coming(m[1], today)),
    (f"next {_WEEKDAY}", _next_weekday),
    (f"{_WEEKDAY} next week", lambda m, today: _in_next_week(m[1], today)),
    (f"next week {_WEEKDAY}", lambda m, today: _in_next_week(m[1], today)),
    (
        "(?:this |at |over )?weekend",
        lambda m, today: max(today, _coming("sunday", today) - _ONE_DAY),
    ),
    ("next weekend", lambda m, today: _in_next_week("saturday", today)),
    ("this week|end (?:this )?week", lambda m, today: _coming("sunday", today)),
    ("end next week", lambda m, today: _in_next_week("sunday", today)),
    ("next week", lambda m, today: _in_next_week("monday", today)),
    ("this month|end (?:this )?month", lambda m, today: _month_end(today)),
    ("end next month", lambda m, today: _month_end(shift(today, 1, "month"))),
    ("(?:start )?next month", lambda m, today: _month_end(today) + _ONE_DAY),
    ("this year|end (?:this )?year", lambda m, today: date(today.year, 12, 31)),
    (
        f"end {_MONTH}",
        lambda m, today: _month_end(_calendar_day("1", _month(m[1]), None, today.replace(day=1))),
    ),
    (f"(?:in |within )?{_SPAN}", lambda m, today: shift(today, _count(m[1]), m[2])),
    (
        f"{_SPAN} (?:from|after) (.+)",
        lambda m, today: shift(_day(m[3], today), _count(m[1]), m[2]),
    ),
    (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m, today: date(*map(int, m.groups()))),
    (r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d))?", _in_figures),
    (f"{_DAY} {_MONTH}{_YEAR}", lambda m, today: _calendar_day(m[1], _month(m[2]), m[3], today)),
    (f"{_MONTH} {_DAY}{_YEAR}", lambda m, today: _calendar_day(m[2], _month(m[1]), m[3], today)),
    (r"(\d\d?)(?:st|nd|rd|th)", _day_of_month),
    (f"(?:this |next )?{_WEEKDAY} (.+)", _weekday_and_date),
)
