"""Reads an event's repeat rule and the owner's answer, which exist only in its iCalendar text."""

from collections.abc import Iterator
from typing import Any

from actors.connector.ics import Reader, key_of
from actors.connector.ics_details import address_of, answer_in, listed, owner_in
from actors.connector.ics_edit import parsed
from actors.connector.ics_people import STATUS
from protocol.calendar_jobs import FindStanding, Standing
from protocol.connector import Order, Report


def find(order: Order, job: FindStanding) -> Iterator[Report]:
    calendar = parsed(Reader(order), job.ics)
    me = owner_in(calendar, job.addresses)
    main: Any = next((it for it in calendar.events if "RECURRENCE-ID" not in it), {})
    exceptions = (it for it in calendar.events if "RECURRENCE-ID" in it)
    event = next((it for it in exceptions if key_of(it) == job.key), main)
    is_invited = any(address_of(it) not in me for it in listed(event, "ORGANIZER"))
    given = answer_in(event, me) if is_invited else ""
    rule = next((it.to_ical().decode() for it in listed(main, "RRULE")), "")
    yield Standing(rule or None, next((it for it in STATUS if STATUS[it] == given), None))
