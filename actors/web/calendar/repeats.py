"""Describes an iCalendar RRULE in words, with a generic phrase for unsupported rules."""

from calendar import day_name, month_name
from datetime import datetime, tzinfo

from protocol.repeats import PLACE_WORDS

_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_DAYS = dict(zip(("MO", "TU", "WE", "TH", "FR", "SA", "SU"), day_name, strict=True))
_TOLD = {"FREQ", "INTERVAL", "WKST", "BYDAY", "BYMONTHDAY", "BYMONTH", "BYSETPOS", "COUNT", "UNTIL"}
_UNTOLD = "On dates of its own"


def in_words(rule: str | None, zone: tzinfo) -> str:
    parts = dict(it.partition("=")[::2] for it in (rule or "").upper().split(";") if it)
    try:
        return _in_words(parts, zone) if parts.keys() <= _TOLD else _UNTOLD
    except (LookupError, ValueError, OverflowError):
        return _UNTOLD


def _in_words(parts: dict[str, str], zone: tzinfo) -> str:
    def listed(name: str) -> list[str]:
        return parts[name].split(",") if name in parts else []

    unit, every = _UNITS[parts["FREQ"]], int(parts.get("INTERVAL", 1))
    words = f"Every {unit}" if every == 1 else f"Every {every} {unit}s"
    days = [_weekday(it) for it in listed("BYDAY")]
    dates = [
        "the last day" if it == "-1" else f"day {_positive(it)}" for it in listed("BYMONTHDAY")
    ]
    if days and dates:
        return _UNTOLD
    if places := [PLACE_WORDS[int(it)] for it in listed("BYSETPOS")]:
        among = days or dates
        words += f" on the {_joined(places)} {'of ' * (len(among) > 1)}{_joined(among)}"
    elif days or dates:
        is_weekdays = set(days) == set(day_name[:5])
        words += f" on {'weekdays' if is_weekdays else _joined(days or dates)}"
    if months := [month_name[_positive(it)] for it in listed("BYMONTH")]:
        words += f" in {_joined(months)}"
    if "UNTIL" in parts:
        last = datetime.fromisoformat(parts["UNTIL"])
        last = last.astimezone(zone) if last.tzinfo else last
        words += f", until {last.day} {last:%B %Y}"
    return words + (f", {int(parts['COUNT'])} times" if "COUNT" in parts else "")


def _weekday(code: str) -> str:
    place, name = code[:-2], _DAYS[code[-2:]]
    return f"the {PLACE_WORDS[int(place)]} {name}" if place else name


def _positive(number: str) -> int:
    if int(number) < 1:
        raise ValueError(number)
    return int(number)


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
