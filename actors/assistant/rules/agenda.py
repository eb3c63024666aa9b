"""Reading the calendar and the mailbox, and proposing what may later be booked."""

from msgspec.structs import replace

from actors.assistant.rules.inbox import MailSearch
from actors.assistant.rules.inbox import sender_of as sender_of
from actors.assistant.rules.inbox import topic as topic
from actors.assistant.rules.tables import Tables
from actors.assistant.search.pdf_matches import found_in
from actors.assistant.time import series
from actors.assistant.words import plain_words
from protocol.agenda import (
    AddProposal,
    Agenda,
    ListEvents,
    Mail,
    Move,
    Proposal,
    SearchMail,
    Slot,
)
from protocol.errors import Code, HiroError

_MAX_WORDS = 32
_SNIPPET_CHARACTERS = 240
#: The descriptions of one listing share this much, so that it fits in a message.
_LISTED_CHARACTERS = 1_000_000


def list_events(tables: Tables, request: ListEvents, key: str) -> Agenda:
    found = sorted(
        tables.events_between(request.start, request.end),
        key=lambda event: (event.start.timestamp(), event.id),
    )
    if sum(len(it.description) for it in found) > _LISTED_CHARACTERS:
        room = _LISTED_CHARACTERS // len(found)
        found = [replace(it, description=it.description[:room]) for it in found]
    return Agenda(
        tuple(it for it in found if it.status == "confirmed"),
        unreadable=tuple(it for it in found if it.status == "unreadable"),
    )


def search_mail(mailbox: MailSearch, request: SearchMail) -> list[Mail]:
    """Return the best-matching mails, newest first, without duplicates."""
    words = list(dict.fromkeys(plain_words(request.query)))[:_MAX_WORDS]
    found = mailbox.matching(words, 2 * request.limit)
    distinct = {
        (mail.sender, mail.subject, mail.text, mail.date): mail
        for count, mail in found
        if 2 * count > found[0][0]
    }
    return [
        replace(
            it, documents=found_in(mailbox.documents(it.id), request.query, _SNIPPET_CHARACTERS)
        )
        if it.attachments
        else it
        for it in list(distinct.values())[: request.limit]
    ]


def add_proposal(tables: Tables, request: AddProposal, key: str) -> Proposal:
    require_sound(request.slot)
    return tables.save(Proposal(0, request.slot))


def require_sound(slot: Slot | Move) -> None:
    if slot.end.timestamp() <= slot.start.timestamp():
        raise HiroError(Code.INVALID, "An event must end after it starts.")
    if isinstance(slot, Slot) and slot.repeat:
        starts = [start.timestamp() for start, _ in series.times(slot)[:1]]
        if starts != [slot.start.timestamp()]:
            raise HiroError(Code.INVALID, "A series must start on one of its own days.")


def mail_from(tables: Tables, address: str) -> list[Mail]:
    """Return mail from `address`, newest first, ignoring display names that imitate it."""
    return [
        mail
        for mail in tables.mail.exchanged(address, "received")
        if sender_of(mail).lower() == address.lower()
    ]
