"""From a name to an address, by the mailbox, the calendar and the notes."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from actors.assistant.policy.trust import Shown
from actors.assistant.tools.tool import Context, QuestionError, one_line
from actors.assistant.words import key_words
from protocol.agenda import CalendarEvent, Mail, SearchMail
from protocol.memory import Claim
from protocol.search import Passage, Search

ADDRESS = re.compile(r"(?<![\w.+'%-])\w[\w.+'%-]*@[\w-]+(?:\.[\w-]+)+")
#: A word, and then only names: "Dear Dr Shah,".
_GREETING = re.compile(r"\s*(\w{1,20}(?: [A-Z][\w.'-]{0,20}){0,3}),")
_OPTIONS = 6
_DESCRIBED = 0.4


def addresses(context: Context, given: tuple[str, ...] | str, argument: str) -> tuple[str, ...]:
    entries = [given] if isinstance(given, str) else list(given)
    # A comma parts two people, but for one inside the name in "Doe, Jo <jo@example.com>".
    parts = (re.split(r"(?<=>),|[,;](?![^<>@]*<)| and ", entry) for entry in entries)
    entries = [part for entry in parts for part in entry if part.strip()]
    entries = [it for at, it in enumerate(entries) if not _describes(it, entries[:at], context)]
    found: list[str] = []
    for at, entry in enumerate(entries):
        if not (known := dict.fromkeys(ADDRESS.findall(entry)[:50])):
            known = _look_up(context, entry, argument, is_alone=len(entries) == 1)
            if len(known) > 1:
                named = sorted(known)[:_OPTIONS]
                others = [", ".join([*entries[:at], it, *entries[at + 1 :]]) for it in named]
                text = f"Which {one_line(entry)} do you mean: {' or '.join(named)}?"
                shown = [it for name in named if (it := known[name])]
                raise QuestionError(text, shown, [{argument: it} for it in others])
        if not known:
            raise QuestionError(f"I have no address for {one_line(entry)}. What is it?")
        found += known
    return tuple(dict.fromkeys(found))


def address_of(sender: str) -> tuple[str, ...]:
    """A name can be made to look like an address, so only the last counts."""
    return tuple(ADDRESS.findall(sender)[-1:])


def _describes(entry: str, before: list[str], context: Context) -> bool:
    """A model makes two people of "Irene in payroll"."""
    if not (before and context.planned) or "@" in entry:
        return False
    one = rf"{re.escape(before[-1].strip())} (?:in|at|from|of) (?:the )?{re.escape(entry.strip())}"
    return any(re.search(one, it, re.IGNORECASE) for it in context.typed[-1:])


def _look_up(
    context: Context, name: str, argument: str, *, is_alone: bool
) -> dict[str, Shown | None]:
    if not (words := set(key_words(name))):
        return {}

    def among(records: list[Shown]) -> dict[str, Shown | None]:
        pairs = [(address, it) for it in records for address in _named(it, words)]
        return dict([it for it in pairs if context.has_shown(it[1])] or pairs)

    mails = [it for it in context.read(SearchMail(name, 100)) if it.status == "received"]
    if found := among(mails):
        return found
    matches = context.read(Search(name[:200], 20)).matches
    if found := among([it.record for it in matches]):
        return found
    # "The roofer" may be whoever the best mail on that is with.
    for mail in (it.mail for it in matches[:1] if it.mail and it.words > _DESCRIBED):
        for address in list(_named(mail, set()))[:1]:
            if mail.status == "sent" and words & set(key_words(mail.subject)):
                return {address: mail}
            text = f"I have no address for {one_line(name)}. Do you mean {address}?"
            raise QuestionError(text, [mail], [{argument: address}] * is_alone)
    return {}


def _named(record: Shown, words: set[str]) -> Iterator[str]:
    entries: list[str] = []
    if isinstance(record, Mail):
        entries = list(record.to) if record.status == "sent" else [record.sender]
        greeting = _GREETING.match(record.text)
        if greeting and record.status == "sent" and len(entries) == 1:
            entries = [f"{greeting[1]} {entries[0]}"]
    elif isinstance(record, CalendarEvent):
        pairs = zip_longest(record.attendee_names, record.attendees, fillvalue="")
        entries = [f"{name} <{address}>" for name, address in pairs]
    elif isinstance(record, Passage | Claim):
        title = record.title if isinstance(record, Passage) else record.statement
        entries = ADDRESS.findall(record.text if isinstance(record, Passage) else title)
        entries = [f"{title} <{it}>" for it in entries] if len(entries) == 1 else entries
    return (it for entry in entries if words <= set(key_words(entry)) for it in address_of(entry))
