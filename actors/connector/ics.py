"""Expands iCalendar events into occurrences, marking time it cannot work out as unreadable."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events
from msgspec.structs import replace

from actors.connector import ics_cost_limits, ics_details, ics_identity, ics_text
from actors.connector.ics_details import listed
from actors.connector.ics_text import Block
from actors.connector.ics_versions import in_force
from launcher.settings import AssistantSettings
from launcher.zone import owner_zone
from protocol.calendar_jobs import DOUBT, Entry, Expand, Occurrence
from protocol.connector import Order, Report

#: Description budget for a whole series, since each occurrence stores its own copy.
_SERIES_CHARACTERS = 4_000_000
#: A margin of one day on each side covers every time zone.
_ANY_ZONE = timedelta(days=1)
_ALWAYS = (datetime(1001, 1, 1, tzinfo=UTC), datetime(8999, 1, 1, tzinfo=UTC))


def expand(order: Order, job: Expand) -> Iterator[Report]:
    reader = Reader(order)
    for text, addresses in zip(job.texts, job.owners, strict=True):
        reader.addresses = addresses
        yield reader.whole(text)


class Reader:
    def __init__(self, order: Order) -> None:
        self.zone = _zone(order.zone)
        years = sorted(order.years)
        firsts = [date(it, 1, 1) for it in years if it - 1 not in years]
        lasts = [date(it + 1, 1, 1) for it in years if it + 1 not in years]
        self._windows = list(zip(firsts, lasts, strict=True))
        self.addresses = order.account.addresses if order.account else ()
        self._zones: dict[str, str] = {}
        icalendar.timezone.tzp.use_zoneinfo()

    def whole(self, text: str) -> Entry:
        """Parse a text that forms a single entry, from the store or from a server."""
        found = list(ics_text.blocks(text))
        entries = [self.entry(uid, parts) for uid, parts in ics_identity.by_uid(found).items()]
        if not found:
            reason = "it is not iCalendar"
            doubt = Occurrence("", "(no title)", *_ALWAYS, unreadable=reason)
            return Entry("", text, ics_text.digest(text), (doubt,), problem=reason)
        if len(entries) == 1:
            return entries[0]
        each = (replace(it, key=f"{one.uid} {it.key}") for one in entries for it in one.occurrences)
        return Entry("", text, ics_text.digest(text), tuple(each), recurs=bool(entries))

    def entry(self, uid: str, parts: list[Block]) -> Entry:
        recurs = any(it.value("RRULE") or it.value("RDATE") for it in parts)
        live = [it for it in in_force(parts) if not it.is_cancelled]
        try:
            occurrences = self._occurrences(in_force(parts), recurs) if live else []
        except Exception as error:  # The libraries raise anything; isolate the bad series.
            reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            occurrences = [self._unreadable_placeholder(live, reason)]
        unread = (it for it in occurrences if it.unreadable)
        problem = next((f'"{it.title}" could not be read: {it.unreadable}.' for it in unread), None)
        text, digest = (
            ics_text.calendar_of(parts),
            ics_text.digest("".join(it.text for it in parts)),
        )
        return Entry(uid, text, digest, tuple(occurrences), recurs, problem)

    def parse(self, parts: list[Block]) -> Any:
        """Parse the blocks, resetting the library's zone cache when needed: it keeps the first zone
        of each name, and Outlook reuses names."""
        zones = ics_text.zones_of(parts)
        if any(self._zones.get(name, text) != text for name, text in zones.items()):
            icalendar.timezone.tzp.use_zoneinfo()
            self._zones.clear()
        self._zones |= zones
        return icalendar.Calendar.from_ical(ics_text.calendar_of(parts))

    def query(self, calendar: Any) -> Any:
        """Build a recurrence query for `calendar`, repairing its events in place."""
        try:
            usual = ZoneInfo(str(calendar.get("X-WR-TIMEZONE", "")))
        except (KeyError, ValueError, OSError):
            usual = None
            calendar.pop("X-WR-TIMEZONE", None)
        for event in calendar.events:
            _end_with_a_day(event)
            _include_last_day(event, usual)
        return recurring_ical_events.of(calendar)

    def moment(self, value: date) -> datetime:
        """Convert to UTC, reading dates and naive times in the owner's zone."""
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        aware = moment if moment.tzinfo else moment.replace(tzinfo=self.zone)
        return min(max(aware, _ALWAYS[0]), _ALWAYS[1]).astimezone(UTC)

    def _occurrences(self, parts: list[Block], recurs: bool) -> list[Occurrence]:
        if reason := parts[0].value(ics_text.UNREADABLE):
            raise ValueError(reason)
        if not all(it.is_whole for it in parts):
            raise ValueError("it is cut short")
        for name, definition in ics_text.zones_of(parts).items():
            if not (ics_text.known_zone(name) or ics_cost_limits.is_modest_zone(definition)):
                raise ValueError(f"the rules of its time zone {name!r} are past working out")
        calendar = self.parse([it.bare() for it in parts])
        for event, block in zip(calendar.events, parts, strict=True):
            self._require_sound(event, block)
        names = (name for it in parts for name in ics_text.zones_in(it.text))
        unknown = next((it for it in names if icalendar.timezone.tzp.timezone(it) is None), None)
        me = ics_details.owner_in(calendar, self.addresses)
        query, found = self.query(calendar), dict[str, Occurrence]()
        has_keys = recurs or len(parts) > 1 or not parts[0].is_main
        for first, last in self._windows if recurs else [(_ALWAYS[0].date(), _ALWAYS[1].date())]:
            try:
                if recurs:
                    ics_cost_limits.check_expansion_cost(calendar, first, last)
            except ics_cost_limits.TooMuchError as error:
                found |= _by_year(
                    self._unreadable_placeholder(parts, str(error)), range(first.year, last.year)
                )
                continue
            for event in query.between(first - 2 * _ANY_ZONE, last + 2 * _ANY_ZONE):
                if str(event.get("STATUS", "")).upper() != "CANCELLED":
                    key = key_of(event) if has_keys else ""
                    found[key] = self._occurrence(event, key, me, unknown)
        room = _SERIES_CHARACTERS // max(len(found), 1)
        return [replace(it, description=it.description[:room]) for it in found.values()]

    def _require_sound(self, event: Any, block: Block) -> None:
        broken = {str(name).upper() for name, _ in event.errors}
        for name in ics_text.TIMES.split("|"):
            written = block.value(name)
            if written == "" and name in ("RRULE", "RDATE", "EXDATE"):
                event.pop(name, None)
            elif name in broken or (name not in event and written is not None):
                raise ValueError(f"its {name} is {written!r}")
        if not all("FREQ" in rule for rule in listed(event, "RRULE")):
            raise ValueError(f"its RRULE is {block.value('RRULE')!r}")
        if "DTSTART" not in event:
            raise ValueError("it has no start")
        _end_with_a_day(event)
        start = self.moment(event["DTSTART"].dt)
        if "DTEND" in event and self.moment(event["DTEND"].dt) < start:
            raise ValueError("it ends before it starts")

    def _occurrence(self, event: Any, key: str, me: set[str], unknown: str | None) -> Occurrence:
        first, last = event["DTSTART"].dt, event["DTEND"].dt
        if all_day := not isinstance(first, datetime) and not isinstance(last, datetime):
            last = max(last, first + timedelta(1))
        elif str(event.get("X-MICROSOFT-CDO-ALLDAYEVENT", "")).upper() == "TRUE":
            all_day = first < last and first.time() == last.time() == time()
            first, last = (first.date(), last.date()) if all_day else (first, last)
        start, end = self.moment(first), self.moment(last)
        title = _text(event, "SUMMARY") or "(no title)"
        if unknown is not None and not all_day:
            reason = f"its time zone {unknown!r} is not defined"
            return Occurrence(key, title, start - _ANY_ZONE, end + _ANY_ZONE, unreadable=reason)
        free = (
            _text(event, "TRANSP").upper() == "TRANSPARENT"
            or _text(event, "X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"
            or ics_details.has_declined(event, me)
        )
        others = ics_details.others(event, me)
        return Occurrence(
            *(key, title, start, max(start, end), all_day, not free),
            *(_text(event, "LOCATION"), tuple(others)),
            description=ics_details.description(event),
            attendee_names=tuple(others.values()) if any(others.values()) else (),
        )

    def _unreadable_placeholder(self, parts: list[Block], reason: str) -> Occurrence:
        """Return a placeholder covering all the time that an unreadable event might occupy."""
        starts, ends = [], []
        for block in parts:
            start, end = (_day_in(block.value(name)) for name in ("DTSTART", "DTEND"))
            days = [it for it in (start, end) if it]
            starts.append(min(days) - _ANY_ZONE if days else _ALWAYS[0])
            ends.append(max(days) + 2 * _ANY_ZONE if days else _ALWAYS[1])
            if days and (length := re.match(r"P(\d{1,4})([DW])", block.value("DURATION") or "")):
                ends.append(ends[-1] + timedelta(int(length[1]) * (7 if length[2] == "W" else 1)))
            if rule := block.value("RRULE") or block.value("RDATE"):
                until = _day_in(rule.partition("UNTIL=")[2])
                ends.append(until + (ends[-1] - starts[-1]) if until and days else _ALWAYS[1])
        return Occurrence(DOUBT, parts[0].title, min(starts), max(ends), unreadable=reason)


def key_of(event: Any) -> str:
    place = event["RECURRENCE-ID"].dt
    return str((place.astimezone(UTC) if getattr(place, "tzinfo", None) else place).isoformat())


def _text(event: Any, name: str) -> str:
    return " ".join(str(next(iter(listed(event, name)), "")).split())[:1000]


def _by_year(doubt: Occurrence, years: range) -> dict[str, Occurrence]:
    """Split a placeholder by year, so a failure in a distant year does not affect the others."""
    found = {}
    for year in years:
        start = max(doubt.start, datetime(year, 1, 1, tzinfo=UTC) - _ANY_ZONE)
        end = min(doubt.end, datetime(year + 1, 1, 1, tzinfo=UTC) + _ANY_ZONE)
        if start < end:
            found[f"{DOUBT}{year}"] = replace(doubt, key=f"{DOUBT}{year}", start=start, end=end)
    return found


def _end_with_a_day(event: Any) -> None:
    """Give an all-day event a date as its end, or the library would start it in its end's zone."""
    if isinstance(start := event["DTSTART"].dt, datetime):
        return
    if "DTEND" in event:
        end = event["DTEND"].dt
    elif "DURATION" in event:
        end = datetime.combine(start, time()) + event["DURATION"].dt
    else:
        return
    if isinstance(end, datetime):
        # A UTC time stands for midnight in some zone, so round to the nearest day.
        late = end.hour >= 12 if end.tzname() == "UTC" else end.time() > time()
        event.pop("DURATION", None)
        event["DTEND"] = icalendar.vDDDTypes(end.date() + timedelta(late))


def _include_last_day(event: Any, usual: tzinfo | None) -> None:
    """Make UNTIL include its last day: the library reads dates as 00:00 and naive times as UTC."""
    start = event["DTSTART"].dt
    for rule in listed(event, "RRULE") if isinstance(start, datetime) else ():
        for until in rule.get("UNTIL", [])[:1]:
            if not isinstance(until, datetime):
                until = datetime.combine(until, time(23, 59, 59))
            if until.tzinfo is None and (zone := start.tzinfo or usual):
                until = min(until, datetime.combine(_ALWAYS[1], time()))
                until = until.replace(tzinfo=zone).astimezone(UTC)
            rule["UNTIL"] = [until]


def _day_in(text: str | None) -> datetime | None:
    """Parse a leading YYYYMMDD, rolling an impossible day such as 30 February forward."""
    with suppress(ValueError):
        if found := re.match(r"([1-8]\d{3})(\d\d)([0-3]\d)", text or ""):
            month = datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC)
            return month + timedelta(int(found[3]) - 1)
    return None


def _zone(name: str | None) -> tzinfo:
    with suppress(KeyError, ValueError):
        return ZoneInfo(name or "")
    return owner_zone(AssistantSettings())
