"""Applies an edit to an entry's iCalendar text, preserving everything it does not touch."""

import copy
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import icalendar

from actors.connector import ics_adoption, ics_identity, ics_people, ics_text
from actors.connector.ics import Reader, key_of
from actors.connector.ics_details import MARKUP, address_of, answer_in, listed, owner_in
from protocol.calendar_jobs import Adopt, Amend, Create, Edit, Remove, Respond, Restore, Shift
from protocol.errors import Code, HiroError

_OF_A_SERIES = ("RRULE", "RDATE", "EXDATE")
_TEXTS = ("SUMMARY", "LOCATION", "DESCRIPTION")
#: Alternative properties that other clients would show instead of the new text.
_OTHER_FORMS = {"LOCATION": ("X-APPLE-STRUCTURED-LOCATION", "GEO"), "DESCRIPTION": ("X-ALT-DESC",)}
#: Years of zone transitions to embed in a new series, for clients that do not know the zone.
_ZONE_YEARS = 20
#: Control characters that iCalendar cannot represent.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class _Text(icalendar.vText):
    """Escapes text correctly: the library would turn the "\\N" of "C:\\Notes" into a newline."""

    def to_ical(self) -> bytes:
        escaped = re.sub(r"[\\;,]", r"\\\g<0>", _CONTROLS.sub(" ", self))
        return re.sub(r"\r\n?|\n", r"\\n", escaped).encode()


def edited(reader: Reader, ics: str | None, edit: Edit, *, deletes: bool) -> str | None:
    """Return the edited text, or None if the entry is deleted. Without `deletes`, a removed entry
    is kept and marked cancelled."""
    if isinstance(edit, Create):
        return created(edit)
    if isinstance(edit, Adopt):
        return ics_adoption.adopted(ics, edit)
    if isinstance(edit, Restore):
        return edit.ics and _restored(reader, edit.ics, ics) if deletes else edit.ics
    calendar = parsed(reader, ics or "")
    main = next((it for it in calendar.events if "RECURRENCE-ID" not in it), None)
    if not edit.key:
        changed = calendar.events
        if isinstance(edit, Remove) and deletes:
            return None
    else:
        changed = [event := _exception(reader, calendar, main, edit)]
        if isinstance(edit, Remove) and main is not None:
            calendar.subcomponents = [it for it in calendar.subcomponents if it is not event]
            place = event["RECURRENCE-ID"]
            main.add("EXDATE", place.dt, parameters=dict(place.params))
            _revise(reader, main)
            return _text(calendar)
    if isinstance(edit, Amend):
        _amend(calendar, changed, edit)
    elif isinstance(edit, Respond):
        me = owner_in(calendar, reader.addresses)
        ics_people.answer(changed, me, edit.answer, on_a_server=deletes)
    for event in changed:
        if isinstance(edit, Shift):
            _shift(reader, event, edit, (event if main is None else main)["DTSTART"])
        elif isinstance(edit, Remove):
            event["STATUS"] = "CANCELLED"
        _revise(reader, event)
    return _text(calendar)


def created(edit: Create) -> str:
    event, slot = icalendar.Event(), edit.slot
    event.add("UID", edit.uid)
    event.add("DTSTAMP", datetime.now(UTC))
    for name, text in zip(_TEXTS, (slot.title, slot.location, slot.description), strict=True):
        _write(event, name, text)
    # Use local time for a series, so it keeps its hour across daylight saving changes.
    zone = ZoneInfo(slot.repeat.zone) if slot.repeat else UTC
    event.add("DTSTART", slot.start.astimezone(zone))
    event.add("DTEND", slot.end.astimezone(zone))
    definition = ""
    if slot.repeat:
        event.add("RRULE", icalendar.vRecur.from_ical(slot.repeat.rule))
    if "TZID" in event["DTSTART"].params:
        first, last = (date(slot.start.year + it, 1, 1) for it in (-1, _ZONE_YEARS))
        definition = _text(icalendar.Timezone.from_tzinfo(zone, str(zone), first, last))
    ics_people.organize(event, slot.organizer)
    ics_people.invite(event, slot.invitees, tells=bool(slot.organizer))
    return f"{ics_text.HEAD}{definition}{_text(event)}{ics_text.TAIL}"


def _amend(calendar: Any, events: list[Any], edit: Amend) -> None:
    texts = zip(_TEXTS, (edit.title, edit.location, edit.description), strict=True)
    for name, text in ((name, text) for name, text in texts if text is not None):
        for event in events:
            _write(event, name, text)
    # Servers refuse a series of which only a part has an organizer.
    for event in calendar.events if edit.invite else ():
        ics_people.organize(event, edit.organizer)
    for event in events:
        ics_people.uninvite(event, edit.uninvite)
        ics_people.invite(event, edit.invite, tells=bool(edit.organizer))


def _write(event: Any, name: str, text: str) -> None:
    for it in (name, *_OTHER_FORMS.get(name, ())):
        event.pop(it, None)
    if text:
        is_like_html = name == "DESCRIPTION" and MARKUP.search(text)
        event.add(name, text, parameters={"FMTTYPE": "text/plain"} if is_like_html else {})


def alike(reader: Reader, one: str | None, other: str | None) -> bool:
    """Compare two entries by meaning, since servers rewrite the text."""
    if one is None or other is None:
        return one is other
    try:
        return _meaning(reader, one) == _meaning(reader, other)
    except (ValueError, KeyError, HiroError):
        return False


def _meaning(reader: Reader, ics: str) -> set[object]:
    """Return the fields to compare. Only the owner's answer counts: servers fill in the others."""
    me = {it.lower() for it in reader.addresses}
    return {
        (
            key_of(it) if "RECURRENCE-ID" in it else "",
            *(reader.moment(moment) for moment in (it.start, it.end)),
            *(tuple(str(it.get(name, "")).split()) for name in _TEXTS),
            frozenset(map(address_of, listed(it, "ATTENDEE"))) - {address_of(it.get("ORGANIZER"))},
            str(it.get("STATUS", "")).upper() == "CANCELLED",
            address_of(it.get("ORGANIZER")) in me or answer_in(it, me),
            frozenset(rule.to_ical() for rule in listed(it, "RRULE")),
            frozenset(map(reader.moment, it.exdates)),
        )
        for it in parsed(reader, ics).events
    }


def parsed(reader: Reader, ics: str) -> Any:
    series = list(ics_identity.by_uid(ics_text.blocks(ics)).values())
    if len(series) != 1:
        raise HiroError(Code.DENIED, "It is stored together with others. Change it where it is.")
    try:
        return reader.parse(series[0])
    except ValueError:
        raise HiroError(
            Code.DENIED, "A part of it cannot be read. Change it where it is."
        ) from None


def _exception(
    reader: Reader, calendar: Any, main: Any, edit: Shift | Remove | Amend | Respond
) -> Any:
    """Return the override component for one occurrence, creating it if needed."""
    around = (edit.was - timedelta(2), edit.was + timedelta(2))
    near = reader.query(copy.deepcopy(calendar)).between(*around)
    if (event := next((it for it in near if key_of(it) == edit.key), None)) is None:
        raise HiroError(Code.CONFLICT, "That occurrence is no longer in its series.")
    place = event["RECURRENCE-ID"].dt
    for existing in (it for it in calendar.events if "RECURRENCE-ID" in it):
        if _as(existing["RECURRENCE-ID"].dt, place) == existing["RECURRENCE-ID"].dt:
            if "RANGE" in existing["RECURRENCE-ID"].params:
                raise HiroError(Code.DENIED, "Later occurrences hang on it. Change it where it is.")
            return existing
    for name in (*_OF_A_SERIES, "RECURRENCE-ID"):
        event.pop(name, None)
    _put(event, "RECURRENCE-ID", _as(main["DTSTART"].dt, place), main["DTSTART"])
    calendar.add_component(event)
    return event


def _as(model: date, value: date) -> date:
    """Convert `value` to the form of `model`: a date, a naive time, or a time in its zone."""
    if not isinstance(value, datetime):
        return value
    if not isinstance(model, datetime):
        return value.date()
    return (
        value.astimezone(model.tzinfo)
        if model.tzinfo and value.tzinfo
        else value.replace(tzinfo=None)
    )


def _shift(reader: Reader, event: Any, edit: Shift, was: Any) -> None:
    start, end = (it.astimezone(reader.zone) for it in (edit.start, edit.end))
    in_days = not isinstance(was.dt, datetime) and start.time() == end.time() == time()
    for name in ("DTSTART", "DTEND", "DURATION", "X-MICROSOFT-CDO-ALLDAYEVENT"):
        event.pop(name, None)
    for name, moment in (("DTSTART", start), ("DTEND", end)):
        _put(event, name, moment.date() if in_days else moment, was)


def _put(event: Any, name: str, value: date, model: Any) -> None:
    """Add a date property in the zone of the property `model`, reusing its TZID."""
    if isinstance(value, datetime) and value.tzinfo and "TZID" in model.params:
        local = value.astimezone(model.dt.tzinfo).replace(tzinfo=None)
        event.add(name, local, parameters={"TZID": model.params["TZID"]})
    elif isinstance(value, datetime) and value.tzinfo:
        event.add(name, value.astimezone(UTC))
    else:
        event.add(name, value)


def _restored(reader: Reader, earlier: str, current: str | None) -> str:
    """Return `earlier` as a new version, since servers refuse a SEQUENCE that goes back."""
    calendar = parsed(reader, earlier)
    latest = max((it.sequence for it in ics_text.blocks(current or earlier)), default=0)
    for event in calendar.events:
        event["SEQUENCE"] = icalendar.vInt(latest)
        _revise(reader, event)
    return _text(calendar)


def _revise(reader: Reader, event: Any) -> None:
    """Update the timestamps. Bump SEQUENCE only in the owner's own events, or the organizer's next
    update would look stale."""
    mine = {it.lower() for it in reader.addresses}
    if all(address_of(it) in mine for it in listed(event, "ORGANIZER")):
        sequence = str(event.pop("SEQUENCE", 0))
        event.add("SEQUENCE", int(sequence) + 1 if sequence.isdecimal() else 1)
    for name in ("DTSTAMP", "LAST-MODIFIED"):
        event.pop(name, None)
        event.add(name, datetime.now(UTC))


def _text(component: Any) -> str:
    for event in component.walk("VEVENT"):
        for name in (it for it in _TEXTS if isinstance(event.get(it), icalendar.vText)):
            event[name] = _Text(event[name], params=event[name].params)
    return ics_text.as_text(component.to_ical())
