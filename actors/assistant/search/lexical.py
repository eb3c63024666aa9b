"""Lexical scoring: how much of a query's wording each candidate record contains."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from actors.assistant.search.passages import text_of
from actors.assistant.search.query_terms import Term, typo_corrections
from actors.text.stemming import stem
from actors.text.terms import pieces, words
from protocol.agenda import CalendarEvent, Mail
from protocol.people import Contact
from protocol.search import Searched, Source

#: A term's weight by the field it is in. The record's best passage has weight 1.
_IN_THE_HEADING, _AMONG_THE_GUESTS, _ELSEWHERE, _ASIDE = 1.2, 0.9, 0.65, 0.5
_AS_A_SLIP = 0.85
#: Bonus for a title wholly in the query: "Board meeting" before "Board meeting prep".
_FOR_THE_WHOLE_TITLE = 0.1


class Counts(NamedTuple):
    """The record count and each term's document frequency,
    over all records and not just the pool."""

    records: int
    holders: Mapping[Term, int]


class Share(NamedTuple):
    #: The share of the query's words that the record has, weighted by rarity.
    words: float
    #: The same, also weighted by field.
    strength: float
    #: The weight of its rarest matched word, relative to the query's rarest.
    rarest: float
    has: tuple[str, ...]


class _Field:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = set(words(text))
        self.stems = set(map(stem, self.words))

    def has(self, term: Term) -> bool:
        if not term.is_key:
            return term.stem in self.stems
        spelled = term.word.upper() if len(term.word) < 3 else f"(?=[A-Z])(?i:{term.word})"
        return term.word in self.words and bool(re.search(rf"\b{spelled}\b", self.text))


class _Record:
    def __init__(self, record: Searched, terms: Collection[Term]) -> None:
        text = text_of(record)
        self.title, self.people, self.aside = map(_Field, (text.title, text.people, text.aside))
        self.passages = [_Field(it) for it in pieces(text.body)]
        self.fields = (self.title, self.people, self.aside, *self.passages)
        self._for_aside = _AMONG_THE_GUESTS if isinstance(record, CalendarEvent) else _ASIDE
        self.hints = _Field(_hints(record, terms))

    def credits(self, worth: Mapping[Term, float]) -> dict[Term, float]:
        held = [[term for term in worth if it.has(term)] for it in self.passages]
        found = {term: self._for_aside for term in worth if self.aside.has(term)}
        found |= {term: _ELSEWHERE for terms in held for term in terms}
        found |= dict.fromkeys(max(held, key=lambda it: sum(map(worth.__getitem__, it))), 1.0)
        for term in worth:
            # A fact's key is often in lower case.
            is_the_title = term.word == self.title.text.casefold()
            if is_the_title or self.title.has(term) or self.people.has(term):
                found[term] = _IN_THE_HEADING
            elif term.is_doubtful:
                found.pop(term, None)
        return found


def shares(terms: Sequence[Term], records: Sequence[Searched], counts: Counts) -> list[Share]:
    pool = [_Record(it, terms) for it in records]
    holders = {
        term: sum(any(field.has(term) for field in it.fields) for it in pool) for term in terms
    }
    # A stop word's frequency in the index says nothing of how often it is a name.
    holders |= {it: max(holders[it], counts.holders.get(it, 0)) for it in terms if not it.is_key}
    meant = _respelled([it for it in terms if not holders[it] and it.may_be_a_slip], pool)
    worth = {it: it.worth(holders[it], max(counts.records, len(pool))) for it in terms}
    looked_for = worth | {other: worth[typed] for other, typed in meant.items()}
    credits = [it.credits(looked_for) for it in pool]
    for found, record in zip(credits, pool, strict=True):
        found |= {it: 1.0 for it in terms if found and it not in found and record.hints.has(it)}
    needed = [it for it in terms if not it.is_doubtful or any(it in found for found in credits)]
    total, most = sum(worth[it] for it in needed) or 1, max(worth.values(), default=1)

    def share(record: _Record, found: dict[Term, float]) -> Share:
        own = {meant[it]: credit * _AS_A_SLIP for it, credit in found.items() if it in meant}
        own |= {it: credit for it, credit in found.items() if it in worth}
        strength = sum(worth[it] * credit for it, credit in own.items()) / total
        named = len(record.title.stems & {it.stem for it in found}) / (len(record.title.stems) or 1)
        return Share(
            sum(worth[it] for it in own) / total,
            strength * (1 + _FOR_THE_WHOLE_TITLE * named) / _IN_THE_HEADING,
            max((worth[it] for it in own), default=0) / most,
            tuple(it.word for it in found),
        )

    return list(map(share, pool, credits))


def detail_names(contact: Contact, terms: Collection[Term]) -> str:
    """Return search words for the details that a contact has.
    "Address" alone means the postal one."""
    is_of_mail = any(it.stem in ("email", "mail") for it in terms)
    called = {
        "contact details": True,
        "phone telephone number mobile cell": bool(contact.phones),
        " ".join(contact.phone_labels): True,
        "email mail" + " address" * is_of_mail: bool(contact.emails),
        "address postcode live": bool(contact.address),
        "birthday born": bool(contact.birthday),
        "company organisation work job": bool(contact.organisation or contact.title),
    }
    return " ".join(names for names, has in called.items() if has)


def _hints(record: Searched, terms: Collection[Term]) -> str:
    """Return words for the record's kind and date.
    They refine a match, but cannot make one alone."""
    if isinstance(record, Contact):
        return detail_names(record, terms)
    if isinstance(record, CalendarEvent):
        return "event meeting " + f"{record.start:%A %B} {record.start.day}" * (not record.recurs)
    return "mail email message" if isinstance(record, Mail) else Source.of(record).kind


def _respelled(unknown: Sequence[Term], pool: Sequence[_Record]) -> dict[Term, Term]:
    """Map each word in the pool that is a plausible correction to the mistyped term."""
    known = set[str]().union(*(field.words for it in pool for field in it.fields if unknown))
    return {
        Term(it, stem(it)): term
        for term in unknown
        for it in sorted(known & typo_corrections(term.word))
    }
