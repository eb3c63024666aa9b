"""When a calendar's events happen. Time that cannot be worked out is reported as such."""

import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events
from msgspec.structs import replace

from actors.connector import ics_details, ics_text
from actors.connector.ics_details import address_of, listed
from actors.connector.ics_text import Block
from actors.connector.patience import within
from launcher.files import read_bytes
from launcher.settings import AssistantSettings
from launcher.zone import owner_zone
from protocol.connector import Entry, Expand, Occurrence, Order, ReadCalendars, Report, Skipped
from protocol.errors import Code, HiroError

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_YEARLY_OCCURRENCES = 10_000
_SERIES_SECONDS = 5.0
#: Each occurrence has its own copy of the description, so those of a series share this much.
_SERIES_CHARACTERS = 4_000_000
#: A day, on either side, holds any time zone.
_ANY_ZONE = timedelta(days=1)
_ALWAYS = (datetime(1001, 1, 1, tzinfo=UTC), datetime(8999, 1, 1, tzinfo=UTC))
_NOT_EVENTS = {"VTODO": "to-dos", "VJOURNAL": "notes", "VFREEBUSY": "lists of busy times"}


def read_files(order: Order, job: ReadCalendars) -> Iterator[Report]:
    reader, found = Reader(order), list[Block]()
    for name, data in _files(Path(job.path)):
        text = ics_text.as_text(data)
        if re.search(r"(?im)^\W*BEGIN: ?(?:VCALENDAR|VEVENT)", text):
            found += ics_text.blocks(text)
        elif name == job.path:
            raise HiroError(
                Code.INVALID, f"{name} is not an iCalendar file. Export the calendar as .ics."
            )
        else:
            yield Skipped(f"{name} could not be read as an iCalendar file.")
    for kind, count in Counter(it.kind for it in found if it.kind in _NOT_EVENTS).items():
        yield Skipped(f"Left out {count} {_NOT_EVENTS[kind]}: only events are imported.")
    for uid, parts in ics_text.by_uid(found).items():
        yield reader.entry(uid, parts)


def expand(order: Order, job: Expand) -> Iterator[Report]:
    reader = Reader(order)
    for text, addresses in zip(job.texts, job.owners, strict=True):
        reader.addresses = addresses
        yield reader.whole(text)


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    """Google exports a zip file, and Apple keeps a folder."""
    if path.is_dir():
        if not (files := sorted(it for it in path.rglob("*") if it.suffix.lower() == ".ics")):
            raise HiroError(Code.INVALID, f"There is no .ics file in {path}.")
        for file in files:
            data = b""
            with suppress(HiroError):  # It is reported, as any file with no calendar in it is.
                data = read_bytes(file, MAX_FILE_BYTES)
            yield os.fsencode(file).decode(errors="replace"), data
    elif not zipfile.is_zipfile(path):
        yield str(path), read_bytes(path, MAX_FILE_BYTES)
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                members = [it for it in archive.infolist() if it.filename.lower().endswith(".ics")]
                if not members or sum(it.file_size for it in members) > MAX_FILE_BYTES:
                    raise zipfile.BadZipFile(f"it needs .ics files, up to {MAX_FILE_BYTES:,} bytes")
                yield from ((it.filename, archive.read(it)) for it in members)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise HiroError(Code.INVALID, f"Cannot read {path}: {error}. Unpack it.") from None


class Reader:
    def __init__(self, order: Order) -> None:
        self.zone = _zone(order.zone)
        years = sorted(order.years)
        firsts = [date(it, 1, 1) for it in years if it - 1 not in years]
        lasts = [date(it + 1, 1, 1) for it in years if it + 1 not in years]
        self._windows = list(zip(firsts, lasts, strict=True))
        self._seconds = _SERIES_SECONDS * (1 + len(years) // 10)
        self.addresses = order.account.addresses if order.account else ()
        self._zones: dict[str, str] = {}
        icalendar.timezone.tzp.use_zoneinfo()

    def whole(self, text: str) -> Entry:
        """A text that is one entry: a stored one, or a server's."""
        found = list(ics_text.blocks(text))
        entries = [self.entry(uid, parts) for uid, parts in ics_text.by_uid(found).items()]
        if not found:
            reason = "it is not iCalendar"
            doubt = Occurrence("", "(no title)", *_ALWAYS, unreadable=reason)
            return Entry("", text, ics_text.digest(text), 0, (doubt,), problem=reason)
        if len(entries) == 1:
            return entries[0]
        each = (replace(it, key=f"{one.uid} {it.key}") for one in entries for it in one.occurrences)
        return Entry("", text, ics_text.digest(text), 0, tuple(each), recurs=bool(entries))

    def entry(self, uid: str, parts: list[Block]) -> Entry:
        text = ics_text.calendar_of(parts)
        main = next((it for it in parts if it.value("RECURRENCE-ID") is None), None)
        recurs = any(it.value("RRULE") or it.value("RDATE") for it in parts)
        try:
            with within(self._seconds):
                occurrences = self._occurrences(parts, main, recurs)
        except Exception as error:  # The libraries raise all kinds, and one series must not matter.
            reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__

            live = [it for it in parts if (it.value("STATUS") or "").upper() != "CANCELLED"]
            occurrences = [self._doubt(live, reason)] if live else []
        unread = (it for it in occurrences if it.unreadable)
        problem = next((f'"{it.title}" could not be read: {it.unreadable}.' for it in unread), None)
        sequence = (main or parts[0]).sequence
        digest = ics_text.digest("".join(it.text for it in parts))
        entry = Entry(uid, text, digest, sequence, tuple(occurrences), recurs, not main, problem)
        return replace(entry, modified=max(it.value("LAST-MODIFIED") or "" for it in parts))

    def parse(self, parts: list[Block]) -> Any:
        """The library keeps the first zone of each name, and Outlook gives several one name."""
        zones = {name: text for it in parts for name, text in it.zones.items()}
        used = {name for it in parts for name in ics_text.zones_in(it.text)} & set(zones)
        if any(self._zones.get(name, zones[name]) != zones[name] for name in used):
            icalendar.timezone.tzp.use_zoneinfo()
            self._zones.clear()
        self._zones |= {name: zones[name] for name in used}
        return icalendar.Calendar.from_ical(ics_text.calendar_of(parts))

    def query(self, calendar: Any) -> Any:
        """It mends the calendar that it is given."""
        try:
            usual = ZoneInfo(str(calendar.get("X-WR-TIMEZONE", "")))
        except (KeyError, ValueError, OSError):
            usual = None
            calendar.pop("X-WR-TIMEZONE", None)
        for event in calendar.events:
            _include_last_day(event, usual)
        return recurring_ical_events.of(calendar)

    def moment(self, value: date) -> datetime:
        """A day, and a time with no zone, are the owner's."""
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        aware = moment if moment.tzinfo else moment.replace(tzinfo=self.zone)
        return min(max(aware, _ALWAYS[0]), _ALWAYS[1]).astimezone(UTC)

    def _occurrences(
        self, parts: list[Block], main: Block | None, recurs: bool
    ) -> list[Occurrence]:
        if main is not None and (main.value("STATUS") or "").upper() == "CANCELLED":
            return []
        if not all(it.is_whole for it in parts):
            raise ValueError("it is cut short")
        calendar = self.parse([it.bare() for it in parts])
        for event, block in zip(calendar.events, parts, strict=True):
            self._require_sound(event, block)
        names = (name for it in parts for name in ics_text.zones_in(it.text))
        unknown = next((it for it in names if icalendar.timezone.tzp.timezone(it) is None), None)
        # Google names an exported calendar by its owner's address.
        me = {it.lower() for it in (*self.addresses, str(calendar.get("X-WR-CALNAME", "")))}
        query, found = self.query(calendar), {}
        for first, last in self._windows if recurs else [(_ALWAYS[0].date(), _ALWAYS[1].date())]:
            events = query.between(first - 2 * _ANY_ZONE, last + 2 * _ANY_ZONE)
            if len(events) > MAX_YEARLY_OCCURRENCES * (last.year - first.year):
                raise ValueError(f"it happens over {MAX_YEARLY_OCCURRENCES:,} times a year")
            for event in events:
                if str(event.get("STATUS", "")).upper() != "CANCELLED":
                    key = key_of(event) if recurs or len(parts) > 1 or not main else ""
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
        people = {address_of(it): it for it in listed(event, "ATTENDEE")}
        free = (
            _text(event, "TRANSP").upper() == "TRANSPARENT"
            or _text(event, "X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"
            or any(people[it].params.get("PARTSTAT") == "DECLINED" for it in me & set(people))
        )
        others = ics_details.others(event, me)
        return Occurrence(
            *(key, title, start, max(start, end), all_day, not free),
            *(_text(event, "LOCATION"), tuple(others)),
            description=ics_details.description(event),
            attendee_names=tuple(others.values()) if any(others.values()) else (),
        )

    def _doubt(self, parts: list[Block], reason: str) -> Occurrence:
        """All the time in which it may fall, by whatever dates can be made out."""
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
        title = re.sub(r"\\(.)", r"\1", parts[0].value("SUMMARY") or "(no title)")[:1000]
        return Occurrence("?", title, min(starts), max(ends), unreadable=reason)


def key_of(event: Any) -> str:
    place = event["RECURRENCE-ID"].dt
    return str((place.astimezone(UTC) if getattr(place, "tzinfo", None) else place).isoformat())


def _text(event: Any, name: str) -> str:
    return " ".join(str(next(iter(listed(event, name)), "")).split())[:1000]


def _include_last_day(event: Any, usual: tzinfo | None) -> None:
    """The library reads an UNTIL with no time as its first instant, and one with no zone as UTC."""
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
    """The nearest real day, for one such as 30 February."""
    with suppress(ValueError):
        if found := re.match(r"([1-8]\d{3})(\d\d)([0-3]\d)", text or ""):
            month = datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC)
            return month + timedelta(int(found[3]) - 1)
    return None


def _zone(name: str | None) -> tzinfo:
    with suppress(KeyError, ValueError):
        return ZoneInfo(name or "")
    return owner_zone(AssistantSettings())
