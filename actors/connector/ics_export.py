"""Exports the whole calendar as one .ics file. Unreadable entries are written back unchanged."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import icalendar

from actors.connector import ics_text
from actors.connector.ics_edit import created
from actors.connector.ics_text import Block, known_zone
from protocol.calendar_jobs import Export, Text
from protocol.connector import Order, Report

_UNZONED = re.compile(r"(?im)^(DTSTART|DTEND|RDATE|EXDATE|RECURRENCE-ID):(\d{8}T[\dTZ,]+)$")


def export(order: Order, job: Export) -> Iterator[Report]:
    zones: dict[str, str] = {}
    events = []
    for text in (*job.texts, *map(created, job.own)):
        found = [it for it in ics_text.blocks(text) if it.kind == "VEVENT"]
        for block in filter(_is_an_event, found):
            event = _in_its_zone(block, recurs="\nRRULE" in text.upper())
            for name in set(ics_text.zones_in(event)):
                definition = block.zones.get(name, "")
                if (
                    definition
                    and zones.get(name) not in (None, "", definition)
                    and not known_zone(name)
                ):
                    other = f"{name} {ics_text.digest(definition)[:6]}"
                    event, definition = (it.replace(name, other) for it in (event, definition))
                    name = other
                zones[name] = zones.get(name) or definition
            events.append(event if block.is_whole else f"{event}END:VEVENT\n")
    definitions = (text or _definition(name) for name, text in zones.items())
    for piece in (ics_text.HEAD, *definitions, *events, ics_text.TAIL):
        yield Text(ics_text.folded(piece))


def _is_an_event(block: Block) -> bool:
    """False for placeholders, and for bare cancellations, which make clients reject the file."""
    is_bare = block.is_cancelled and not block.value("DTSTART")
    return not (is_bare or block.value(ics_text.UNREADABLE))


def _in_its_zone(block: Block, *, recurs: bool) -> str:
    """Add an explicit TZID to each time, since X-WR-TIMEZONE would apply to the whole export."""
    name = block.settings.get("X-WR-TIMEZONE", "")

    def zoned(line: re.Match[str]) -> str:
        if line[2].endswith("Z") and not recurs:
            return line[0]
        moments = (datetime.fromisoformat(it) for it in line[2].split(","))
        local = (it.astimezone(ZoneInfo(name)) if it.tzinfo else it for it in moments)
        return f"{line[1]};TZID={name}:{','.join(f'{it:%Y%m%dT%H%M%S}' for it in local)}"

    with suppress(ValueError):
        return _UNZONED.sub(zoned, block.text) if known_zone(name) else block.text
    return block.text


def _definition(name: str) -> str:
    return (
        ics_text.as_text(icalendar.Timezone.from_tzid(name).to_ical()) if known_zone(name) else ""
    )
