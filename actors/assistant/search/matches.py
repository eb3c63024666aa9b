"""Turns ranked candidates into the matches and snippets that a search returns."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import UNSET
from msgspec.structs import replace

from actors.assistant.answering.cards import details
from actors.assistant.search.passages import parts, text_of
from actors.assistant.search.pdf_matches import found_in
from actors.assistant.search.ranking import Ranked
from actors.text.sanitise import TITLE_CHARACTERS, sanitised
from actors.text.terms import PASSAGE_CHARACTERS, excerpt, pieces, terms
from protocol.agenda import FOUND_CHARACTERS, CalendarEvent, Mail
from protocol.people import Contact
from protocol.search import Match, Passage, Searched, Source

#: A note up to this long is given whole.
SHORT_NOTE_CHARACTERS = 2 * PASSAGE_CHARACTERS
_SNIPPET_CHARACTERS = 240


def best(ranked: Sequence[Ranked], limit: int, *, for_prompt: bool) -> tuple[Match, ...]:
    return tuple(islice(_matches(ranked, for_prompt), limit))


def _matches(ranked: Sequence[Ranked], for_prompt: bool) -> Iterator[Match]:
    for it in ranked:
        record, words = it.candidate.record, " ".join(it.share.has)
        text = text_of(record)
        body = text.body
        if not set(terms(words)) & set(terms(body)):
            nearest = parts(record)[it.candidate.part :][:1]
            body = body[max(body.find("".join(nearest)), 0) :]
        if isinstance(record, Passage):
            is_short = len(text.body) <= SHORT_NOTE_CHARACTERS
            part = (text.body if is_short else _best_piece(body, words)).strip()
            record = replace(record, title=text.title, text=part)
            if for_prompt:
                body = sanitised(part, SHORT_NOTE_CHARACTERS)
                record = replace(record, title=sanitised(text.title, TITLE_CHARACTERS), text=body)
                if not body:
                    continue
        elif isinstance(record, Mail):
            found = found_in(record.documents, words, SHORT_NOTE_CHARACTERS)
            # "What time does it say?" has none of the words of the file that it asks about.
            found = found or tuple(
                replace(it, text=it.text[:SHORT_NOTE_CHARACTERS]) for it in record.documents[:1]
            )
            record = replace(record, text=record.text[:FOUND_CHARACTERS], documents=found)
        meaning = it.candidate.meaning
        match = Match(
            _snippet(record, body, words),
            round(it.score, 4),
            round(it.share.words, 4),
            None if meaning is None else round(meaning, 4),
            found=UNSET if for_prompt else it.share.has,
        )
        yield replace(match, **{Source.of(record).kind: record})


def _best_piece(text: str, words: str) -> str:
    wanted = set(terms(words))
    return max(pieces(text), key=lambda it: len(wanted.intersection(terms(it))))


def _snippet(record: Searched, body: str, words: str) -> str:
    if isinstance(record, Contact):
        body = details(record)
    shown = excerpt(body, words, _SNIPPET_CHARACTERS)
    if isinstance(record, Mail) and record.documents:
        own = text_of(replace(record, documents=())).body
        first, wanted = record.documents[0], set(terms(words))
        if len(wanted.intersection(terms(first.text))) > len(wanted.intersection(terms(own))):
            return f"In {first.name}: {excerpt(first.text, words, _SNIPPET_CHARACTERS)}"
        return excerpt(own, words, _SNIPPET_CHARACTERS)
    if isinstance(record, CalendarEvent):
        return f"{record.start:%a %Y-%m-%d{'' if record.all_day else ' %H:%M'}} {shown}".strip()
    return shown or " ".join(Source.of(record).title.split())
