"""A record as search sees it: a heading and a body, and the passages that are embedded."""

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

#: Raise it when passages change, and every vector is made again.
FORMAT = 1

#: The embedding model blurs a longer one.
_CHARACTERS = 200
_TITLE_CHARACTERS = 100
#: Each costs the model some milliseconds. What lies beyond them is found by its words.
_MOST, _MOST_OF_A_NOTE = 8, 400


class Text(NamedTuple):
    title: str
    #: Whom it is from. Like the title, that counts for more than the body.
    people: str = ""
    body: str = ""
    #: What is not the record's own word, and counts for less.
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
    """Its body, in the pieces that each have a vector. There is always one."""
    text, most = text_of(record), _MOST_OF_A_NOTE if isinstance(record, Passage) else _MOST
    # A note's first line is often its title again.
    first, _, rest = (body := text.body.strip()).partition("\n")
    body = rest.strip() if first.lstrip("# ").strip() == text.title else body
    return [it.strip() for it in islice(pieces(body, _CHARACTERS), most)]


def passages(record: Searched) -> list[str]:
    """A person has none, since a name means nothing."""
    if isinstance(record, Contact):
        return []
    title = text_of(record).title[: None if isinstance(record, Task) else _TITLE_CHARACTERS]
    return [": ".join(filter(None, (title, it))) for it in parts(record)]
