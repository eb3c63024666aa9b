"""Renders a record as one line of text (a card), for the owner and for a model."""

import re
from datetime import datetime
from itertools import zip_longest

from actors.assistant.rules.inbox import own_text, sender_of
from actors.assistant.time import dates, spans
from actors.assistant.time.names import MONTHS
from actors.text.terms import pieces, terms
from protocol.agenda import CalendarEvent, Mail
from protocol.lists import Task
from protocol.memory import Claim
from protocol.people import Contact
from protocol.search import Passage, Searched

CHARACTERS = 900
_PIECE = 200
_PEOPLE = 12


def card(record: Searched, now: datetime, focus: str = "", size: int = CHARACTERS) -> str:
    """Render the record. Long text is cut to the pieces that best match `focus`."""
    match record:
        case CalendarEvent():
            text = f'Event "{record.title}" on {spans.describe_event(record, now.tzinfo)}'
            text += f", at {record.location}" * bool(record.location)
            text += f", with {', '.join(people(record))}" * bool(record.attendees)
            text += f". {_part(record.description, focus, size)}"
        case Mail():
            to = f" to {', '.join(record.to[:_PEOPLE])}" * (record.status == "sent")
            text = f"Mail from {'you' if to else correspondent(record)}{to}"
            text += f' on {day(record.date, now)}, "{record.subject}": '
            text += _part(own_text(record) or record.text, focus, size)
            text += attached(record, focus, size)
        case Passage():
            body = record.text.strip().removeprefix(f"# {record.title}")
            text = f'Note "{record.title}": {_part(body, focus, size)}'
        case Task():
            due = f", due {dates.describe(record.due, record.due_at)}" if record.due else ""
            filed = (record.repeat, record.project and f"project {record.project}")
            about = "".join(f", {it}" for it in (*filed, *(f"#{it}" for it in record.tags)) if it)
            text = f'Task "{record.title}" ({record.status}{due}{about})'
            text += f". Its note: {_part(record.note, focus, size)}" if record.note else ""
        case Claim():
            text = f'Saved fact: "{_part(record.statement, focus, size)}"'
        case Contact():
            origin = f" (from your {record.source})" * bool(record.source)
            text = f'Contact "{record.name}"{origin}: {_part(details(record), focus, size)}'
    return " ".join(text.split())


def attached(mail: Mail, focus: str, size: int) -> str:
    """Render the attachments' names, and an excerpt of the best-matching one."""
    names = f" Attached: {', '.join(mail.attachments[:5])}." * bool(mail.attachments)
    found = (f" {it.name} says: {_part(it.text, focus, size)}" for it in mail.documents[:1])
    return re.sub(r"\s+", " ", names + "".join(found))


def details(contact: Contact) -> str:
    known = [f"{label} phone {phone}".strip() for phone, label in contact.numbers]
    known += (
        f"email {it}" for it in sorted(contact.emails, key=lambda it: it != contact.preferred)
    )
    if contact.birthday:
        year, month, number = contact.birthday.rsplit("-", 2)
        born = f" (born {year})" * year.isdecimal()
        known.append(f"birthday {int(number)} {MONTHS[int(month) - 1].title()}{born}")
    labelled = {
        "address": contact.address,
        "also called": ", ".join(contact.nicknames),
        "works as": contact.title,
        "works at": contact.organisation,
        "note:": contact.note,
    }
    return "; ".join([*known, *(f"{label} {it}" for label, it in labelled.items() if it)])


def addresses(record: Searched) -> str:
    """Return the record's mail addresses, which its card omits for brevity."""
    if isinstance(record, CalendarEvent):
        return ", ".join(record.attendees[:_PEOPLE])
    return sender_of(record) if isinstance(record, Mail) and record.status != "sent" else ""


def people(event: CalendarEvent) -> list[str]:
    named = zip_longest(event.attendee_names, event.attendees, fillvalue="")
    found = [name or address for name, address in named]
    more = len(found) - _PEOPLE
    return found[:_PEOPLE] + [f"{more} more"] * (more > 0)


def correspondent(mail: Mail) -> str:
    return mail.sender.rpartition("<")[0].strip('" ') or sender_of(mail)


def day(moment: datetime, now: datetime) -> str:
    at = moment.astimezone(now.tzinfo)
    return f"{at.day} {at:%b %Y}"


def _part(text: str, focus: str, size: int) -> str:
    if len(text := " ".join(text.split())) <= size:
        return text
    wanted, parts = set(terms(focus)), list(pieces(text, _PIECE))
    kept: list[int] = []
    for at in sorted(range(len(parts)), key=lambda it: -len(wanted & set(terms(parts[it])))):
        if not kept or sum(len(parts[it]) for it in (*kept, at)) <= size:
            kept.append(at)
    return "".join(it if at in kept else "…" * (at - 1 in kept) for at, it in enumerate(parts))
