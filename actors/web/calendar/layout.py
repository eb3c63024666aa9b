"""Splits events into days, and lays them out on a grid in the owner's local time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from protocol.agenda import CalendarEvent, Invited
from protocol.calendar_pages import Stretch

#: calendar.css has a class for each step of an hour, and for each lane.
_STEP_MINUTES, MOST_LANES = 5, 4
#: Room for a line of text.
_LEAST_MINUTES = 30
_DAY_MINUTES = 24 * 60


@dataclass
class Piece:
    """An event's part of one day."""

    event: CalendarEvent
    #: The approval it is waiting for, if it is not in the calendar yet.
    approval: int | None
    #: Empty if it takes the whole day.
    hours: str = ""
    began_before: bool = False
    goes_on: bool = False
    #: In minutes from midnight.
    top: int = 0
    bottom: int = 0
    #: Its column among overlapping events. Columns beyond MOST_LANES are not drawn.
    lane: int = 0
    lanes: int = 1


class Day(NamedTuple):
    date: date
    all_day: list[Piece]
    timed: list[Piece]
    #: How far the clocks go forward during it.
    clock_change: timedelta


def midnight(day: date, zone: tzinfo) -> datetime:
    """Return the day's start in UTC, since Python compares same-zone times by wall clock."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def days(stretch: Stretch, first: date, count: int, zone: tzinfo) -> list[Day]:
    listed: list[tuple[CalendarEvent, int | None]] = [(it, None) for it in stretch.agenda.events]
    listed += [(it.event, it.approval) for it in stretch.awaited]
    listed.sort(key=lambda it: (it[0].start, it[0].start - it[0].end))
    return [_day(listed, first + timedelta(ahead), zone) for ahead in range(count)]


def arrange(week: Sequence[Day], working: tuple[time, time]) -> range:
    """Assign lanes, and return the hours to show: working hours plus any with events."""
    pieces = [it for day in week for it in day.timed]
    # For overnight events, show only an hour on each side of midnight.
    tops = (max(it.bottom - 60, 0) if it.began_before else it.top for it in pieces)
    bottoms = (min(it.top + 60, _DAY_MINUTES) if it.goes_on else it.bottom for it in pieces)
    opens = min([_minutes(working[0]), *tops]) // 60
    closes = -(-max([_minutes(working[1]), *bottoms]) // 60)
    for it in pieces:
        it.top, it.bottom = max(it.top, opens * 60), min(it.bottom, closes * 60)
    for day in week:
        _give_lanes(day.timed)
    return range(opens, closes)


def when(event: CalendarEvent | Invited, zone: tzinfo) -> str:
    """Describe an event's dates and times in words."""
    if event.all_day:
        first, last = map(_spelt, dates_of(event, zone))
        return f"{first}{f' to {last}' * (last != first)}, all day"
    start, end = event.start.astimezone(zone), event.end.astimezone(zone)
    opens, closes = _clocks(start, end)
    if start.date() != end.date():
        return f"{_spelt(start)}, {opens} to {_spelt(end)}, {closes}"
    return f"{_spelt(start)}, {opens}{f'–{closes}' * (event.end > event.start)}"


def dates_of(event: CalendarEvent | Invited, zone: tzinfo) -> tuple[date, date]:
    """Return an event's first and last dates. An all-day event's are the same in any zone."""
    start, end = event.start, max(event.start, event.end - timedelta.resolution)
    if not event.all_day:
        start, end = start.astimezone(zone), end.astimezone(zone)
    return start.date(), end.date()


def _day(listed: Iterable[tuple[CalendarEvent, int | None]], day: date, zone: tzinfo) -> Day:
    opens, closes = midnight(day, zone), midnight(day + timedelta(1), zone)
    found = Day(day, [], [], timedelta(1) - (closes - opens))
    for event, approval in listed:
        first, last = dates_of(event, zone)
        if not first <= day <= last:
            continue
        piece = Piece(event, approval, began_before=first < day, goes_on=last > day)
        if event.all_day or (event.start <= opens and event.end >= closes):
            found.all_day.append(piece)
        else:
            found.timed.append(_timed(piece, zone, ends_the_day=event.end >= closes))
    return found


def _timed(piece: Piece, zone: tzinfo, *, ends_the_day: bool) -> Piece:
    start, end = piece.event.start.astimezone(zone), piece.event.end.astimezone(zone)
    opens, closes = _clocks(start, end)
    if piece.began_before or piece.goes_on:
        piece.hours = f"Until {closes}" if piece.began_before else f"From {opens}"
    else:
        piece.hours = opens + f"–{closes}" * (piece.event.end > piece.event.start)
    top = 0 if piece.began_before else _minutes(start.time())
    piece.top = min(top, _DAY_MINUTES - _LEAST_MINUTES)
    piece.bottom = max(
        _DAY_MINUTES if ends_the_day else _minutes(end.time()), piece.top + _LEAST_MINUTES
    )
    return piece


def _give_lanes(pieces: Sequence[Piece]) -> None:
    """Assign lanes so that events overlapping, directly or via others, share the day's width."""
    group: list[Piece] = []
    bottoms: list[int] = []
    for piece in sorted(pieces, key=lambda it: it.top):
        if all(it <= piece.top for it in bottoms):
            group, bottoms = [], []
        free = (lane for lane, it in enumerate(bottoms) if it <= piece.top)
        piece.lane = next(free, len(bottoms))
        bottoms[piece.lane : piece.lane + 1] = [piece.bottom]
        group.append(piece)
        for it in group:
            it.lanes = min(len(bottoms), MOST_LANES)


def _clocks(start: datetime, end: datetime) -> tuple[str, str]:
    """Format two times, with zones if the clocks change between them or either is ambiguous."""
    offsets = {it.replace(fold=fold).utcoffset() for it in (start, end) for fold in (0, 1)}
    form = "%H:%M %Z" if len(offsets) > 1 else "%H:%M"
    return format(start, form), format(end, form)


def _minutes(clock: time) -> int:
    return clock.hour * 60 + clock.minute // _STEP_MINUTES * _STEP_MINUTES


def _spelt(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"
