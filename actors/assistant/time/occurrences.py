"""Computes the next occurrence of a repeat rule."""

from datetime import date, datetime, time, timedelta
from typing import Any

from dateutil import rrule

from actors.assistant.time import days, moments, zones
from protocol.reminders import Repeat

_FREQUENCIES: dict[str, Any] = {"day": rrule.DAILY, "week": rrule.WEEKLY, "month": rrule.MONTHLY}


def following(repeat: Repeat, moment: datetime) -> datetime | None:
    """Return the first occurrence after `moment`, in its zone.
    A time that daylight saving skips comes an hour later, and one that it repeats comes once."""
    local = moment.astimezone(zones.stored(repeat.zone)) if repeat.zone else moment
    found = _by_the_minute(repeat, local) if repeat.unit == "minute" else _by_day(repeat, local)
    if found is None or found.date() > (repeat.until or date.max):
        return None
    return found.astimezone(moment.tzinfo)


def _by_the_minute(repeat: Repeat, moment: datetime) -> datetime:
    """Step by elapsed time, since an rrule would count wall-clock time."""
    origin, step = moments.at(repeat.since, repeat.at, moment), timedelta(minutes=repeat.every)
    steps = (moment.timestamp() - origin.timestamp()) // step.total_seconds() + 1
    return moments.after(origin, step * max(steps, 0))


def _by_day(repeat: Repeat, moment: datetime) -> datetime | None:
    # Yesterday's may be still to come, if the clocks skipped it into today.
    first = max(repeat.since, moment.date() - timedelta(1))
    found = []
    for rule in _rules(repeat, first):
        dates = rule.xafter(datetime.combine(first, time()), inc=True)
        times = (moments.at(it.date(), repeat.at, moment) for it in dates)
        found.append(next((it for it in times if it.timestamp() > moment.timestamp()), None))
    return min(filter(None, found), default=None)


def _rules(repeat: Repeat, first: date) -> list[rrule.rrule]:
    """Build rrules starting at the period that holds `first`,
    since an rrule iterates from its start."""
    since = repeat.since
    if repeat.unit == "month":
        since = since.replace(day=1)
        passed = (first.year - since.year) * 12 + first.month - since.month
    elif repeat.unit == "week":
        since -= timedelta(since.weekday())
        passed = (first - since).days // 7
    else:
        passed = (first - since).days
    start = days.shift(since, passed - passed % repeat.every, repeat.unit)
    frequency = _FREQUENCIES[repeat.unit]
    return [
        rrule.rrule(frequency, start, repeat.every, rrule.MO, **it) for it in _selections(repeat)
    ]


def _selections(repeat: Repeat) -> list[dict[str, Any]]:
    if repeat.unit != "month":
        return [{"byweekday": repeat.weekdays}] if repeat.unit == "week" else [{}]
    if repeat.weekdays and repeat.places:
        each = [rrule.weekday(day, place) for day in repeat.weekdays for place in repeat.places]
        return [{"byweekday": each}]
    if repeat.weekdays:
        return [{"byweekday": repeat.weekdays, "bysetpos": repeat.place or 1}]
    # In a short month, the 31st is its last day.
    return [
        {"bymonthday": range(min(place, 28), place + 1), "bysetpos": -1}
        for place in repeat.places or (repeat.place or 1,)
    ]
