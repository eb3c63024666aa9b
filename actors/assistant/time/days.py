"""Parses day phrases into every date that they could mean, or raises ValueError."""

import calendar
import re
from collections.abc import Callable
from datetime import date, timedelta

from dateutil.easter import easter

from actors.assistant.time.names import FILLER, MONTH, MONTHS, UNIT, WEEKDAY, WEEKDAYS

_ONE_DAY = timedelta(days=1)
_WEEKDAY, _MONTH = f"({WEEKDAY})", f"({MONTH})"
_DAY = r"(\d{1,2})(?:th)?"
_YEAR = r"(?: (\d{4}))?"
_SPAN = rf"(\d{{1,4}}|an?) ({UNIT})s?"
_FIXED = {
    "new years?(?: day)?": (1, 1),
    "(?:st |saint )?valentines(?: day)?": (2, 14),
    "(?:st|saint) patricks day": (3, 17),
    "halloween": (10, 31),
    "christmas eve": (12, 24),
    "christmas(?: day)?": (12, 25),
    "boxing day": (12, 26),
    "new years eve|nye": (12, 31),
}
_MOVABLE: dict[str, Callable[[int], date]] = {
    "good friday": lambda year: easter(year) - 2 * _ONE_DAY,
    "easter(?: sunday| day)?": easter,
    "easter monday": lambda year: easter(year) + _ONE_DAY,
    "thanksgiving(?: day)?": lambda year: _coming("thursday", date(year, 11, 22)),
    "black friday": lambda year: _coming("friday", date(year, 11, 23)),
}
FIXED_HOLIDAY, MOVABLE_HOLIDAY = "|".join(_FIXED), "|".join(_MOVABLE)


def read(text: str, today: date) -> list[date]:
    text = bare(text)
    for pattern, rule in _COMPILED:
        if match := pattern.fullmatch(text):
            found = rule(match, today)
            days = found if isinstance(found, list) else [found]
            if days and all(1000 < it.year < 9000 for it in days):
                return days
            break
    raise ValueError(text)


def bare(text: str) -> str:
    words = " ".join(it for it in text.split() if it not in FILLER)
    return re.sub(r"^before\b ?| before$", "", words)


def period(text: str, today: date) -> tuple[date, date] | None:
    """Return the first and last day of a period such as "next week". "This week" starts today."""
    text = bare(text).replace("weekahead", "next 8 days").removeprefix("rest ")
    if run := re.fullmatch(rf"(?:in |over )?(next|this|last|past) (\d\d?) ({UNIT})s?", text):
        if run[1] in ("last", "past"):
            return shift(today, -int(run[2]), run[3]), today
        return today, max(today, shift(today, int(run[2]), run[3]) - _ONE_DAY)
    text = re.sub("^(?:in|during|over|at) ", "", text)
    if named := re.fullmatch(rf"(?:(this|next|last) )?{_MONTH}{_YEAR}", text):
        month = _month(named[2])
        year = today.year + (month < today.month + (named[1] == "next"))
        year = today.year - (month >= today.month) if named[1] == "last" else year
        first = date(int(named[3] or year), month, 1)
        return first, _month_end(first)
    if re.fullmatch(r"(?:19|20)\d\d", text):
        return date(int(text), 1, 1), date(int(text), 12, 31)
    if not (near := re.fullmatch(r"(?:(this|next|last) )?(weekend|week|month|year)", text)):
        return None
    first = today if near[1] in ("this", None) and near[2] != "weekend" else read(text, today)[0]
    ends = {"month": _month_end(first), "year": date(first.year, 12, 31)}
    return first, ends.get(near[2], _coming("sunday", first))


def shift(day: date, count: int, unit: str) -> date:
    if size := {"day": 1, "week": 7, "fortnight": 14}.get(unit):
        return day + timedelta(days=count * size)
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def count(word: str | None) -> int:
    return int(word) if word and word.isdigit() else 1


def _coming(weekday: str, today: date) -> date:
    """Return the next such weekday, which may be today."""
    return today + timedelta(days=(WEEKDAYS.index(weekday) - today.weekday()) % 7)


def _in_week(weekday: str, today: date, ahead: int = 1) -> date:
    return today + timedelta(days=7 * ahead - today.weekday() + WEEKDAYS.index(weekday))


def _beside(weekday: str, way: str, day: date) -> date:
    return _coming(weekday, day + timedelta(1 if way == "after" else -7))


def _month(name: str) -> int:
    return MONTHS.index(name) + 1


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


def _in_figures(match: re.Match[str], today: date) -> list[date]:
    first, second, year = match.groups()
    orders = [(day, month) for day, month in ((first, second), (second, first)) if int(month) <= 12]
    return sorted({_calendar_day(day, int(month), year, today) for day, month in orders})


def _weekday_and_date(match: re.Match[str], today: date) -> list[date]:
    """Parse a weekday with a date. If they disagree, return both, as either may be the mistake."""
    days = read(match[2], today)
    if agreeing := [it for it in days if WEEKDAYS[it.weekday()] == match[1]]:
        return agreeing
    nearest = _coming(match[1], days[0] - 3 * _ONE_DAY)
    return [*days, _coming(match[1], today) if nearest < today <= days[0] else nearest]


def _offset(match: re.Match[str], today: date) -> list[date]:
    steps = count(match[1]) * (-1 if match[3] == "before" else 1)
    return [shift(it, steps, match[2]) for it in read(match[4].replace("now", "today"), today)]


def _in_a_month(match: re.Match[str], today: date) -> date:
    """Parse a phrase such as "the last Friday of March". With no year, take the next one."""
    for start in (today, _month_end(today) + _ONE_DAY):
        if (month := period(match[3], start)) is None:
            break
        every = [month[1].replace(day=it + 1) for it in range(month[1].day)]
        fitting = [it for it in every if match[2] in ("day", WEEKDAYS[it.weekday()])]
        place = int(match[1]) if match[1] else len(fitting)
        if not 0 < place <= len(fitting):
            break
        if fitting[place - 1] >= today or re.search(r"\d|this|last", match[3]):
            return fitting[place - 1]
    raise ValueError(match[0])


def _holiday(match: re.Match[str], today: date) -> date:
    def in_year(year: int) -> date:
        fixed = [date(year, *day) for name, day in _FIXED.items() if re.fullmatch(name, match[2])]
        moving = [rule(year) for name, rule in _MOVABLE.items() if re.fullmatch(name, match[2])]
        return (fixed + moving)[0]

    if match[3]:
        return in_year(int(match[3]))
    return in_year(today.year + (in_year(today.year) < today) - (match[1] == "last"))


def _in_year(match: re.Match[str], today: date) -> list[date]:
    return read(f"{match[1]} {today.year + _AHEAD[match[2]]}", today)


_AHEAD = {"last": -1, "this": 0, "next": 1}
_RULES: tuple[tuple[str, Callable[[re.Match[str], date], date | list[date]]], ...] = (
    ("today|end day", lambda m, today: today),
    ("tomorrow", lambda m, today: today + _ONE_DAY),
    ("yesterday", lambda m, today: today - _ONE_DAY),
    # On a Friday, "Friday" is a week away: one says "today" for today.
    (_WEEKDAY, lambda m, today: _beside(m[1], "after", today)),
    (f"this {_WEEKDAY}", lambda m, today: _coming(m[1], today)),
    (f"{_WEEKDAY} this week|this week {_WEEKDAY}", lambda m, today: _coming(m[1] or m[2], today)),
    (f"next {_WEEKDAY}", lambda m, today: [_beside(m[1], "after", today), _in_week(m[1], today)]),
    (f"(?:last|this past) {_WEEKDAY}", lambda m, today: _beside(m[1], "before", today)),
    (f"{_WEEKDAY} (next|last) week", lambda m, today: _in_week(m[1], today, _AHEAD[m[2]])),
    (f"(next|last) week {_WEEKDAY}", lambda m, today: _in_week(m[2], today, _AHEAD[m[1]])),
    (
        "(?:this |at |over )?weekend",
        lambda m, today: max(today, _coming("sunday", today) - _ONE_DAY),
    ),
    ("(next|last) weekend", lambda m, today: _in_week("saturday", today, _AHEAD[m[1]])),
    ("this week|end (?:this )?week", lambda m, today: _coming("sunday", today)),
    ("end next week", lambda m, today: _in_week("sunday", today)),
    ("(?:start )?(next|last) week", lambda m, today: _in_week("monday", today, _AHEAD[m[1]])),
    ("week after next", lambda m, today: _in_week("monday", today, 2)),
    ("weekahead", lambda m, today: today + 7 * _ONE_DAY),
    ("this month|end (?:this )?month", lambda m, today: _month_end(today)),
    ("end next month", lambda m, today: _month_end(shift(today, 1, "month"))),
    (
        "(?:start )?(next|last) month",
        lambda m, today: shift(today.replace(day=1), _AHEAD[m[1]], "month"),
    ),
    ("this year|end (?:this )?year", lambda m, today: date(today.year, 12, 31)),
    ("(?:start )?(next|last) year", lambda m, today: date(today.year + _AHEAD[m[1]], 1, 1)),
    (
        f"end {_MONTH}{_YEAR}",
        lambda m, today: _month_end(_calendar_day("1", _month(m[1]), m[2], today.replace(day=1))),
    ),
    (f"(?:in |within )?{_SPAN}", lambda m, today: shift(today, count(m[1]), m[2])),
    ("(?:in |within )?fortnight", lambda m, today: shift(today, 1, "fortnight")),
    (f"{_SPAN} ago", lambda m, today: shift(today, -count(m[1]), m[2])),
    (rf"(?:in )?(?:(\d{{1,4}}|an?) )?({UNIT})s? (from|after|before) (.+)", _offset),
    (r"(an?) (week|fortnight)( )(today|tomorrow)", _offset),
    (
        f"{_WEEKDAY} (before|after) (.+)",
        lambda m, today: [_beside(m[1], m[2], it) for it in read(m[3], today)],
    ),
    (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m, today: date(*map(int, m.groups()))),
    (r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d))?", _in_figures),
    (f"{_DAY} {_MONTH}{_YEAR}", lambda m, today: _calendar_day(m[1], _month(m[2]), m[3], today)),
    (f"{_MONTH} {_DAY}{_YEAR}", lambda m, today: _calendar_day(m[2], _month(m[1]), m[3], today)),
    (r"(\d\d?)th", _day_of_month),
    (
        r"(\d\d?)th (this|next|last) month",
        lambda m, today: shift(today, _AHEAD[m[2]], "month").replace(day=int(m[1])),
    ),
    (f"(?:at |(this|next|last) )?({FIXED_HOLIDAY}|{MOVABLE_HOLIDAY}){_YEAR}", _holiday),
    ("(.+) (this|next|last) year", _in_year),
    (
        rf"(?:(\d)th|last) ({WEEKDAY}|day) (?:in )?((?:this |next |last )?month|{MONTH}(?: \d+)?)",
        _in_a_month,
    ),
    (f"(?:this |next )?{_WEEKDAY} (.+)", _weekday_and_date),
)
_COMPILED = [(re.compile(pattern), rule) for pattern, rule in _RULES]
