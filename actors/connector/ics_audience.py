"""Predicts whom a CalDAV server will notify of a change, per RFC 6638 and sabre/dav (Nextcloud)."""

from collections.abc import Iterable, Iterator
from typing import Any

from actors.connector.ics import Reader, key_of
from actors.connector.ics_details import address_of, has_declined, listed, owner_in, parameter
from actors.connector.ics_edit import edited, parsed
from protocol.agenda import Audience
from protocol.calendar_jobs import FindAudience, Foreseen
from protocol.connector import Order, Report


def find(order: Order, job: FindAudience) -> Iterator[Report]:
    reader = Reader(order)
    reader.addresses, texts = job.addresses, [job.ics]
    if job.edit:
        texts.append(edited(reader, job.ics, job.edit, deletes=bool(job.addresses)) or "")
    versions = [parsed(reader, it) for it in texts]
    events = [event for it in versions for event in it.events]
    touched = [event for it in versions for event in _touched(it.events, job.key)]
    yield Foreseen(_audience(events, touched, owner_in(versions[0], job.addresses), job))


def _audience(events: list[Any], touched: list[Any], me: set[str], job: FindAudience) -> Audience:
    """Work out who is notified. `events` has the old and new versions, since guests may change."""
    organizer = next((it for event in events for it in listed(event, "ORGANIZER")), None)
    if organizer is None:
        return Audience()
    host = address_of(organizer)
    others = "" if host in me else host
    if not job.schedules:
        return Audience(organizer=others)
    everyone = _guests(events, me, ("", "SERVER", "NONE"))
    if job.is_shared:
        # The server acts in the name of the calendar's owner, whose addresses are not known.
        people = tuple(dict.fromkeys(filter(None, (others, *everyone))))
        return Audience(perhaps=people, organizer=others)
    if not others:
        # sabre/dav writes to all the series' guests, and takes NONE for SERVER.
        told = _guests(touched, me, ("", "SERVER"))
        return Audience(told, tuple(it for it in everyone if it not in told))
    is_asked = (event for event in touched if me & set(map(address_of, listed(event, "ATTENDEE"))))
    answers = _agent(organizer) in ("", "SERVER") and job.act not in ("move", "amend")
    if answers and job.act == "answer":
        return Audience((host,), (), host)
    if not (answers and any(not has_declined(it, me) for it in is_asked)):
        return Audience(organizer=host)
    return Audience((host,), (), host) if job.act == "cancel" else Audience((), (host,), host)


def _touched(events: list[Any], key: str) -> list[Any]:
    own = [it for it in events if "RECURRENCE-ID" in it and key_of(it) == key]
    return own or [it for it in events if not key or "RECURRENCE-ID" not in it]


def _guests(events: Iterable[Any], me: set[str], agents: tuple[str, ...]) -> tuple[str, ...]:
    people = (it for event in events for it in listed(event, "ATTENDEE") if _agent(it) in agents)
    return tuple(it for it in dict.fromkeys(map(address_of, people)) if it and it not in me)


def _agent(person: Any) -> str:
    return parameter(person, "SCHEDULE-AGENT").upper()
