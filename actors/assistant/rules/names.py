"""Resolves a name to contacts. Strangers choose their own names, so never outrank known people."""

import re
from collections.abc import Iterable, Iterator, Sequence

from actors.assistant.rules import mail_replies
from actors.assistant.rules.inbox import address_in
from actors.assistant.rules.tables import Tables
from actors.assistant.words import plain_words
from protocol.agenda import CalendarEvent, Draft, Mail
from protocol.errors import Code, HiroError
from protocol.people import (
    Addressee,
    Contact,
    ResolveName,
    name_words,
)

#: The most people listed in a question. One more is fetched, to tell whether there are others.
OPTIONS = 6
_CANDIDATES = 30
_NAME_CHARACTERS = 200
_HANDLE = re.compile(r"(?:contact ?)?#(\d{1,18})", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’]s\b")


def resolve(tables: Tables, request: ResolveName, key: str = "") -> list[Addressee]:
    if handle := _HANDLE.fullmatch(request.name.strip()):
        contact = tables.contacts.get(int(handle[1]))
        return [_addressee(tables, contact, ())] if contact else []
    name = _POSSESSIVE.sub("", request.name)
    # "Will" and "An Li" are names, but "the" in "the Smiths" and "at" in "Jo at Acme" are not.
    spellings = (name_words(name), name_words(" ".join(plain_words(name))))
    for words in filter(None, dict.fromkeys(map(tuple, spellings))):
        if found := _meant(tables, words, request):
            return found
    return []


def recipients(tables: Tables, typed: Iterable[str]) -> tuple[str, ...]:
    """Resolve typed addresses, names or lists of them to addresses, for commands and web routes."""
    found: dict[str, str] = {}
    # A comma before "<" may be inside a name, as in "Vale, Jo <jo@example.com>".
    for text in (it for each in typed for it in re.split("(?<=>) *[,;]", each)):
        parts = [text] if "<" in text else filter(str.strip, re.split("[,;]", text))
        for part in parts:
            for it in mail_replies.addresses([part]) if "@" in part else [_address(tables, part)]:
                found.setdefault(it.lower(), it)
    return tuple(found.values())


def _address(tables: Tables, typed: str) -> str:
    found = resolve(tables, ResolveName(name := typed.strip()[:_NAME_CHARACTERS]))
    if len(found) > 1:
        raise HiroError(Code.AMBIGUOUS, f"{which(name, found)} Give the full name or address.")
    if not found:
        message = f"{name!r} is not an address such as jo@example.com, nor in `hiro contacts list`."
        raise HiroError(Code.INVALID, message)
    if not found[0].email:
        raise HiroError(Code.INVALID, f"{lacks_an_address(found[0].contact)} Give their address.")
    return found[0].email


def which(name: str, people: Sequence[Addressee], more: Sequence[str] = ()) -> str:
    """Word the "which one?" question. `more` has addresses that belong to no contact."""
    warns = bool(more) or any(it.contact.is_known for it in people)
    options = [*more, *(label(it, warns=warns) for it in people)]
    rest = f" There are more: see `hiro contacts list {' '.join(name_words(name))}`."
    listed = " or ".join(options[:OPTIONS])
    return f"Which {' '.join(name.split())} do you mean: {listed}?{rest * (len(options) > OPTIONS)}"


def label(person: Addressee, *, warns: bool = False) -> str:
    contact = person.contact
    name = next(iter(contact.nicknames), "") if contact.name == person.email else contact.name
    if not person.email:
        return f"{name} (no mail address)"
    warning = " (you have never written to them)" * (warns and not contact.is_known)
    return (f"{name} <{person.email}>" if name else person.email) + warning


def lacks_an_address(contact: Contact) -> str:
    if contact.phones:
        return f"I have a number for {contact.name}, {contact.phones[0]}, but no mail address."
    return f"I have no mail address for {contact.name}."


def _meant(tables: Tables, words: Sequence[str], request: ResolveName) -> list[Addressee]:
    book, asked = tables.contacts, set(words)
    if not (described := book.called(words, _CANDIDATES, or_described=True)):
        return []
    named = book.called(words, _CANDIDATES, or_described=False)
    everyone, used = list({it.id: it for it in (*named, *described)}.values()), list[str]()
    choices = []
    for group in request.shown:
        emails = list(dict.fromkeys(it for one in group for it in _emails(tables, *one)))
        pointed = (book.get(number) for kind, number in group if kind == Contact.__name__)
        shown = dict.fromkeys([*filter(None, pointed), *book.with_emails(emails)])
        if fitting := [it for it in shown if asked <= {*it.names, *it.descriptions}]:
            choices, used = (
                _narrowed(fitting, [it for it in fitting if asked <= {*it.names}]),
                emails,
            )
            break
    people = _narrowed([*choices, *(it for it in everyone if it not in choices)], choices)
    people = _narrowed(people, [it for it in people if asked <= set(it.names)])
    if len(words) > 1:
        people = _narrowed(people, [it for it in people if asked == set(name_words(it.name))])
    people.sort(key=lambda it: (it.source is not None, not it.is_known, name_words(it.name)))
    distinct: dict[str, Addressee] = {}
    for it in (_addressee(tables, it, used) for it in people[: OPTIONS + 1]):
        distinct.setdefault(it.choice.lower(), it)
    return list(distinct.values())


def _narrowed(people: list[Contact], closer: list[Contact]) -> list[Contact]:
    """Return `closer`, unless it is empty or would drop every known contact in
    favour of strangers."""
    is_a_loss = any(it.is_known for it in people) and not any(it.is_known for it in closer)
    return closer if closer and not is_a_loss else people


def _emails(tables: Tables, kind: str, number: int) -> Iterator[str]:
    """Yield the addresses of the other people in a mail, event or draft."""
    if kind == Mail.__name__ and (mail := tables.get(Mail, number)):
        yield from map(address_in, mail.to if mail.status == "sent" else [mail.sender])
    elif kind == CalendarEvent.__name__ and (event := tables.get(CalendarEvent, number)):
        yield from map(str.lower, event.attendees)
    elif kind == Draft.__name__ and (draft := tables.get(Draft, number)):
        yield from map(str.lower, draft.letter.recipients)


def _addressee(tables: Tables, contact: Contact, in_use: Sequence[str]) -> Addressee:
    """Pick an address: the conversation's, else the preferred, else the last one written to."""
    emails = {it.lower(): it for it in contact.emails}
    chosen = next((it for it in in_use if it in emails), contact.preferred.lower())
    if not chosen and len(emails) > 1:
        chosen = tables.contacts.last_written_to(emails) or ""
    return Addressee(contact, emails.get(chosen) or next(iter(contact.emails), ""))
