"""Splits a record into the fields that search scores and the passages that it embeds."""

from itertools import islice, zip_longest
from typing import NamedTuple

from actors.assistant.rules.inbox import own_text
from actors.text.sanitise import without_secrets
from actors.text.terms import pieces
from protocol.agenda import CalendarEvent, Mail
from protocol.lists import Task
from protocol.memory import Claim
from protocol.people import Contact, digits
from protocol.search import Passage, Searched

#: Increase this when passages change, so that every vector is recomputed.
FORMAT = 1

#: The longest passage. The embedding model blurs longer ones.
_CHARACTERS = 200
_TITLE_CHARACTERS = 100
#: The most passages per record, as each takes milliseconds. The rest is found by keywords.
_MOST, _MOST_OF_A_NOTE = 8, 400


class Text(NamedTuple):
    title: str
    #: The other party or a contact's nicknames. Like the title, they outweigh the body.
    people: str = ""
    body: str = ""
    #: Secondary text, such as quotations and attendees, which counts for less.
    aside: str = ""


def text_of(record: Searched) -> Text:
    match record:
        case CalendarEvent():
            named = zip_longest(record.attendee_names, record.attendees, fillvalue="")
            people = ", ".join(f"{name} {address}".strip() for name, address in named)
            body = "\n".join(filter(None, (record.location, record.description)))
            return Text(record.title, "", body, people)
        case Mail():
            own = own_text(record)
            quoted = record.text if len(own) < len(record.text.strip()) else ""
            to = " ".join(record.to)
            people, other = (to, record.sender) if record.status == "sent" else (record.sender, to)
            body = "\n\n".join([own, *(it.text for it in record.documents)])
            return Text(record.subject, people, body, f"{other} {quoted}")
        case Passage():
            return Text(without_secrets(record.title), "", without_secrets(record.text))
        case Task():
            labels = ", ".join(filter(None, (record.project, *record.tags)))
            return Text(record.title, "", "\n".join(filter(None, (labels, record.note))))
        case Claim():
            return Text("" if record.has_own_key else record.key, "", record.value or "")
        case Contact():
            known = (record.organisation, record.title, *record.phones, *record.emails)
            body = ", ".join(filter(None, (*known, record.address)))
            aside = " ".join((*map(digits, record.phones), record.note))
            return Text(record.name, " ".join(record.nicknames), body, aside)


def parts(record: Searched) -> list[str]:
    """Split the body into the pieces that each get a vector. There is always at least one."""
    text, most = text_of(record), _MOST_OF_A_NOTE if isinstance(record, Passage) else _MOST
    # A note's first line is often its title again.
    first, _, rest = (body := text.body.strip()).partition("\n")
    body = rest.strip() if first.lstrip("# ").strip() == text.title else body
    return [it.strip() for it in islice(pieces(body, _CHARACTERS), most)]


def passages(record: Searched) -> list[str]:
    """Return the texts to embed. A contact has none, since a name has no meaning to embed."""
    if isinstance(record, Contact):
        return []
    title = text_of(record).title[: None if isinstance(record, Task) else _TITLE_CHARACTERS]
    return [": ".join(filter(None, (title, it))) for it in parts(record)]
