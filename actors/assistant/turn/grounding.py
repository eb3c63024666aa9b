"""Checks an answer against the turn's sources, which exclude the model's unverified guesses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from actors.assistant.aids.examples import ordinary_words
from actors.assistant.answering.checking import unsupported
from actors.assistant.answering.extracts import Extract
from actors.assistant.time import dates
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.session import Session
from protocol.errors import HiroError


def faults(session: Session, words: str, more: Sequence[str] = ()) -> list[str]:
    support = "\n".join([*_support(session), *more])
    return unsupported(words, support, session.turn.now, ordinary_words(session.registry.own))


def last_read(session: Session) -> Sequence[Extract]:
    return next((it.carryover.extracts for it in session.turn.history[-1:]), ())


def _support(session: Session) -> Iterator[str]:
    turn = session.turn
    yield from (turn.text, turn.owner)
    for phrase in dates.mentions(turn.text[:1000], turn.now):
        with suppress(HiroError):
            yield dates.spell(dates.resolve(phrase, turn.now))
    for past in turn.history:
        yield from (past.text, past.answer.answer)
        if any(it.result for it in past.answer.trace):
            yield from (it.content for it in past.carryover.messages if it.role == "tool")
    yield from (it.text for it in (*last_read(session), *session.extracts))
    yield from (f"{it.title}: {it.text}" for it in turn.evidence)
    yield from (it.statement for it in turn.known)
    for call, ran in session.steps:
        # A search that finds nothing only repeats its query, and so does an error.
        is_an_echo = session.registry.tools.get(call.name, Tool).searches and not ran.shown
        if not (is_an_echo or ran.status == "invalid" or ran in session.unseen):
            counts = Counter(map(type, ran.shown)).values()
            yield f"{ran.text}\n{'; '.join(map(str, (len(ran.shown), *counts)))};"
