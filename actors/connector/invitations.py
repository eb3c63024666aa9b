"""Describes the calendar events attached to a mail as readable text."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any

import icalendar
from msgspec.structs import replace

from actors.connector import ics_details, ics_identity, ics_text
from actors.connector.ics_text import Block
from protocol.agenda import DESCRIPTION_CHARACTERS, Invited

_MAX_EVENTS = 5
_MAX_CHARACTERS = 1_000_000
_KINDS = {"VEVENT": "Event", "VTODO": "To-do", "VJOURNAL": "Note"}
_HEADINGS = {
    "REQUEST": "Invitation",
    "CANCEL": "Cancelled",
    "REPLY": "Answer to an invitation",
    "COUNTER": "Proposed new time",
}
#: Clocks change once a year. Any other rule could keep the library counting for hours.
_YEARLY = re.compile(
    r"(?i)RRULE:(?=.*FREQ=YEARLY)(?:(?:FREQ=YEARLY|INTERVAL=1|(?:BY(?:MONTH|DAY|MONTHDAY)"
    r"|UNTIL|COUNT|WKST)=[\w,+-]{1,30})(?:;|$))+"
)
_MAX_ZONE_RULES = 4


def in_words(calendar: str, zone: tzinfo) -> tuple[str, str]:
    """Return (summary, descriptions) separately, since the body often repeats the latter."""
    events = (it for it in ics_text.blocks(calendar) if it.kind in _KINDS)
    # A zone may be defined after its event, so the whole calendar is read first.
    shown, more = list(islice(events, _MAX_EVENTS)), sum(1 for _ in events)
    told = [_told(it, zone) for it in shown] + [(f"And {more:,} more events.", "")] * bool(more)
    particulars, descriptions = (dict.fromkeys(it[at] for it in told) for at in (0, 1))
    return "\n\n".join(particulars), "\n\n".join(filter(None, descriptions))


def invited(calendar: str, zone: tzinfo) -> Invited | None:
    """Return the first event, or None if the calendar is unreadable or has only replies."""
    if len(calendar) > _MAX_CHARACTERS:
        return None
    try:
        uid, (block, *_) = next(
            iter(ics_identity.group_by_uid(list(ics_text.blocks(calendar))).items())
        )
        event = _parsed(block)
        # A cancellation need give no start.
        start = event.decoded(
            "DTSTART" if "DTSTART" in event or not block.is_cancelled else "DTSTAMP"
        )
        all_day = not isinstance(start, datetime)
        end = event.decoded("DTEND", start + event.decoded("DURATION", timedelta(all_day)))
        organizers = map(ics_details.address_of, ics_details.listed(event, "ORGANIZER"))
        title, place = (
            " ".join(str(event.get(it, "")).split())[:1000] for it in ("SUMMARY", "LOCATION")
        )
        return Invited(
            *(uid, title or "(no title)", _moment(start, zone), _moment(end, zone)),
            *(all_day, place, next(organizers, ""), block.is_cancelled),
        )
    except Exception:  # The library raises all kinds, and the mail must not be lost.
        return None


def _moment(value: date, zone: tzinfo) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    if not 1900 < moment.year < 8000:
        raise ValueError(moment.year)
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _told(block: Block, zone: tzinfo) -> tuple[str, str]:
    method = block.settings.get("METHOD", "").upper()
    if method != "REPLY" and (block.value("STATUS") or "").upper() == "CANCELLED":
        method = "CANCEL"
    heading = _HEADINGS.get(method, _KINDS[block.kind])
    try:
        event = _parsed(block)
        people = ics_details.others(event, ())
        fields = {
            heading: str(event.get("SUMMARY") or "(no title)"),
            "When": _when(event, zone) if "DTSTART" in event else "",
            "Repeats": block.value("RRULE") or "",
            "Where": str(event.get("LOCATION", "")),
            "Link": str(event.get("URL", "")),
            "With": ", ".join(f"{name} <{it}>" if name else it for it, name in people.items()),
            "Answer": _answers(event) if method == "REPLY" else "",
            "Comment": " ".join(map(str, ics_details.listed(event, "COMMENT"))),
        }
        lines = (f"{name}: {' '.join(it.split())}" for name, it in fields.items() if it)
        return "\n".join(lines), ics_details.description(event)
    except Exception:  # The library raises all kinds, and the mail must not be lost.
        return f"{heading}, which could not be read.", block.text[:DESCRIPTION_CHARACTERS].strip()


def _parsed(block: Block) -> Any:
    # The library keeps the first zone of each name, and Outlook gives several one name.
    icalendar.timezone.tzp.use_zoneinfo()
    sound = {name: it for name, it in block.zones.items() if _is_yearly(it)}
    text = ics_text.calendar_of([replace(block.bare(), zones=sound)])
    event: Any = icalendar.Calendar.from_ical(text).walk(block.kind)[0]
    if "DUE" in event:
        event.setdefault("DTSTART", event["DUE"])
    if "RECURRENCE-ID" in event:  # Or one date's cancellation would read as the series'.
        event.setdefault("DTSTART", event["RECURRENCE-ID"])
    return event


def _is_yearly(zone: str) -> bool:
    rules = re.findall(r"(?im)^(?:R|EX)RULE.*", zone)
    return len(rules) <= _MAX_ZONE_RULES and all(map(_YEARLY.fullmatch, rules))


def _when(event: Any, zone: tzinfo) -> str:
    # The library's own `start` and `end` refuse an event whose end is odd, as after a day.
    start: date = event.decoded("DTSTART")
    end: date = event.decoded("DTEND", start + event.decoded("DURATION", timedelta()))
    if not isinstance(start, datetime):
        ends_within_a_day = isinstance(end, datetime) and end.time() != time.min
        last = date(end.year, end.month, end.day) - timedelta(not ends_within_a_day)
        return _day(start) + f" to {_day(last)}" * (last > start) + ", all day"
    # A zone that is not defined is named as it was written.
    name = event["DTSTART"].params.get("TZID", "")
    if start.tzinfo:
        start = start.astimezone(zone)
        name = start.tzname()
    told = f"{_day(start)} at {start:%H:%M} {name}".strip()
    if (
        not isinstance(end, datetime)
        or (end := end.astimezone(zone) if end.tzinfo else end) == start
    ):
        return told
    return f"{told}, until " + f"{_day(end)} at " * (end.date() != start.date()) + f"{end:%H:%M}"


def _day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def _answers(event: Any) -> str:
    answers = (it.params.get("PARTSTAT", "") for it in ics_details.listed(event, "ATTENDEE"))
    return ", ".join(filter(None, answers)).lower()
