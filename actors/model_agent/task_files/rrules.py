"""Converts between iCalendar's RRULE and a task's repeat."""

from datetime import UTC, datetime, time, tzinfo
from typing import Any

from actors.assistant.time.names import MONTHS, WEEKDAYS
from actors.model_agent.task_files.foreign import due_of
from protocol.lists import Due
from protocol.repeats import PLACE_WORDS, Repeat

_UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_CODES = [it[:2].upper() for it in WEEKDAYS]
_GROUPS = {(0, 1, 2, 3, 4): "weekday", (5, 6): "weekend day"}
_KNOWN = {"FREQ", "INTERVAL", "UNTIL", "COUNT", "WKST", "BYDAY", "BYMONTHDAY", "BYSETPOS"}


def in_words(rule: dict[str, list[Any]], due: Due | None, zone: tzinfo | None) -> str:
    """Word an RRULE, ignoring COUNT. Raise ValueError or LookupError if a task cannot repeat so."""
    unit, every = _UNITS[rule["FREQ"][0]], rule.get("INTERVAL", [1])[0]
    months = rule.get("BYMONTH", [])
    has_days = "BYDAY" in rule or "BYMONTHDAY" in rule
    in_its_month = (
        unit == "year" and len(months) == 1 and (has_days or (due and months == [due.day.month]))
    )
    if set(rule) - _KNOWN - ({"BYMONTH"} if in_its_month else set()):
        raise ValueError(rule)
    days = sorted({_CODES.index(it[-2:]) for it in rule.get("BYDAY", ())})
    numbered = {(int(it[:-2]), it[-2:]) for it in rule.get("BYDAY", ()) if it[:-2]}
    places, dates = sorted({place for place, _ in numbered}), rule.get("BYMONTHDAY", [])
    on = " and ".join(WEEKDAYS[it] for it in days)
    if "BYSETPOS" in rule and days and not places:
        places, on = rule["BYSETPOS"], _GROUPS[tuple(days)] if days[1:] else on
    elif "BYSETPOS" in rule or len(numbered) != len(places) * len(days):
        raise ValueError(rule)
    if unit in ("day", "week") and not (places or dates):
        unit = "week" if days and every == 1 else unit
    elif (unit == "month" or in_its_month) and places and not dates:
        on = f"the {' and '.join(PLACE_WORDS[it] for it in places)} {on}"
    elif (unit == "month" or in_its_month) and dates and not days and min(dates) >= -1:
        on = " and ".join(f"day {it}" if it > 0 else "the last day" for it in dates)
    elif days or dates:
        raise ValueError(rule)
    on += f" of {MONTHS[int(months[0]) - 1]}" if on and in_its_month else ""
    until = f" until {due_of(rule['UNTIL'][0], zone).day}" if "UNTIL" in rule else ""
    return f"every {every} {unit}s{f' on {on}' if on else ''}{until}"


def of(repeat: Repeat, zone: tzinfo | None, *, timed: bool) -> dict[str, object]:
    rule: dict[str, object] = {"INTERVAL": repeat.every}
    rule["FREQ"] = next(name for name, it in _UNITS.items() if it == repeat.unit)
    days, places = [_CODES[it] for it in repeat.weekdays], repeat.places or (repeat.place or 1,)
    if repeat.unit != "month":
        rule |= {"BYDAY": days} if days else {}
    elif not days:
        # In a short month the 31st is its last day, where an RRULE would skip the month.
        rule["BYMONTHDAY"] = [-1 if it == 31 else it for it in places]
    elif repeat.places or len(days) == 1:
        rule["BYDAY"] = [f"{place}{day}" for day in days for place in places]
    else:
        rule |= {"BYDAY": days, "BYSETPOS": repeat.place or 1}
    if repeat.unit == "month" and repeat.every % 12 == 0:
        rule |= {"FREQ": "YEARLY", "INTERVAL": repeat.every // 12, "BYMONTH": repeat.since.month}
    if repeat.until:
        end = datetime.combine(repeat.until, time(23, 59, 59), zone)
        rule["UNTIL"] = end.astimezone(UTC) if timed else repeat.until
    return rule
