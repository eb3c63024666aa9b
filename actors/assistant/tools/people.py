"""Resolves recipients to addresses: by contacts first, then by searching for a description."""

import re
from collections.abc import Iterator, Sequence

from actors.assistant.rules import names
from actors.assistant.tools.record_lookup import is_a_pointer, place_in
from actors.assistant.tools.tool import Context, QuestionError, one_line
from actors.assistant.words import key_words
from actors.text.addresses import ADDRESS
from protocol.agenda import Mail
from protocol.memory import Claim
from protocol.people import Addressee, Contact, ResolveName
from protocol.search import Match, Passage, Search, Searched

_DESCRIBED = 0.4
_CHARACTERS = 200
#: How many of the most recently shown groups of records to consider.
_IN_MIND = 6


def addresses(context: Context, given: tuple[str, ...] | str, argument: str) -> tuple[str, ...]:
    entries = [given] if isinstance(given, str) else list(given)
    # A comma separates people, except inside a name as in "Doe, Jo <jo@example.com>".
    parts = (re.split(r"(?<=>),|[,;](?![^<>@]*<)| and ", entry) for entry in entries)
    entries = [part for entry in parts for part in entry if part.strip()]
    entries = [it for at, it in enumerate(entries) if not _describes(it, entries[:at], context)]
    found: list[str] = []
    for at, entry in enumerate(entries):
        try:
            found += ADDRESS.findall(entry)[:50] or [_address(context, one_line(entry))]
        except _WhichError as which:
            others = (", ".join([*entries[:at], it, *entries[at + 1 :]]) for it in which.choices)
            options = [{argument: it} for it in others]
            raise QuestionError(which.message, which.shown, options) from None
    return tuple(dict.fromkeys(found))


def address_of(sender: str) -> tuple[str, ...]:
    """Return only the last address in `sender`, since a display name can imitate an address."""
    return tuple(ADDRESS.findall(sender)[-1:])


def called(context: Context, name: str) -> list[Addressee]:
    shown = tuple(tuple((it.kind, it.id) for it in group) for group in context.recent[:_IN_MIND])
    found: list[Addressee] = context.read(ResolveName(name[:_CHARACTERS], shown))
    return found


class _WhichError(QuestionError):
    def __init__(self, text: str, shown: Sequence[Searched], choices: Sequence[str]) -> None:
        super().__init__(text, shown[: names.OPTIONS])
        self.choices = choices[: names.OPTIONS]


def _describes(entry: str, before: list[str], context: Context) -> bool:
    """Whether `entry` only describes the previous one: a model splits "Irene in payroll" in two."""
    if not (before and context.planned) or "@" in entry:
        return False
    one = rf"{re.escape(before[-1].strip())} (?:in|at|from|of) (?:the )?{re.escape(entry.strip())}"
    return any(re.search(one, it, re.IGNORECASE) for it in context.typed[-1:])


def _address(context: Context, name: str) -> str:
    people, words = called(context, _pointed_to(context, name) or name), set(key_words(name))
    matches: Sequence[Match] = ()
    if words and not any(it.contact.is_known for it in people):
        # The owner's own Jo may be in a fact or a note, and a stranger must not hide her.
        search = Search(name[:_CHARACTERS], 20, ("fact", "note") if people else ())
        matches = context.read(search).matches
    pairs = [(address, it.record) for it in matches for address in _described(it.record, words)]
    pairs = [it for it in pairs if context.has_shown(it[1])] or pairs
    noted = {it: record for it, record in pairs if all(it.lower() != one.email for one in people)}
    choices = [*noted, *(it.choice for it in people)]
    if len(choices) > 1:
        shown = [*noted.values(), *(it.contact for it in people)]
        raise _WhichError(names.which(name, people, list(noted)), shown, choices)
    if people and not people[0].email:
        contact = people[0].contact
        raise QuestionError(f"{names.lacks_an_address(contact)} What is it?", [contact])
    return choices[0] if choices else _guessed(name, words, matches)


def _pointed_to(context: Context, said: str) -> str | None:
    """Resolve "the second one" to a handle, among the contacts listed last."""
    group = next((it for it in context.recent[:1] if len(it) > 1), ())
    if not is_a_pointer(said) or (place := place_in(f"{said} one")) is None:
        return None
    return next((f"#{it.id}" for it in group[place - 1 :][:1] if it.kind == "Contact"), None)


def _described(record: Searched, words: set[str]) -> Iterator[str]:
    """The addresses that a note or a fact gives under those words, or whose domain has them."""
    entries: dict[str, str] = {}
    if isinstance(record, Passage | Claim):
        title = record.title if isinstance(record, Passage) else record.statement
        found = ADDRESS.findall(record.text if isinstance(record, Passage) else title)
        entries = {it: f"{title * (len(found) == 1)} {it}" for it in found}
    elif isinstance(record, Mail) and not record.automated:
        entries = {it: it.partition("@")[2] for it in _other_party(record)}
    return (address for address, text in entries.items() if words <= set(key_words(text)))


def _guessed(name: str, words: set[str], matches: Sequence[Match]) -> str:
    """Guess an address from the best search match, as for "the roofer", or ask the owner."""
    none = f"I have no address for {name}."
    for it in (it.record for it in matches[:1] if it.words > _DESCRIBED):
        if isinstance(it, Contact) and it.emails:
            guess = Addressee(it, it.preferred or it.emails[0])
            raise _WhichError(f"{none} Do you mean {names.label(guess)}?", [it], [guess.email])
        if isinstance(it, Mail) and (others := _other_party(it)):
            if it.status == "sent" and words & set(key_words(it.subject)):
                return others[0]
            raise _WhichError(f"{none} Do you mean {others[0]}?", [it], others[:1])
    raise QuestionError(f"{none} What is it?")


def _other_party(mail: Mail) -> list[str]:
    entries = mail.to if mail.status == "sent" else [mail.sender]
    return [it for entry in entries for it in address_of(entry)]
