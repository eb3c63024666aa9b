"""Whether the owner said a thing, by its words."""

import re

from msgspec import Struct

from actors.assistant.moves import Turn
from actors.assistant.time import dates
from actors.assistant.words import key_words
from protocol.completion import Call


class Grounded(Struct, frozen=True):
    #: What the owner may have meant, the likeliest first. None of them, if there is a refusal.
    readings: tuple[Call, ...] = ()
    refusal: str | None = None
    #: For the owner, about something left out that they may have meant.
    remark: str | None = None


def was_asked(turn: Turn) -> bool:
    return any(step.status == "unclear" for past in turn.history[-1:] for step in past.answer.trace)


def was_said(text: str, said: str, share: float = 1.0) -> bool:
    """The first word is let off, since a model words the verb its own way."""
    words = key_words(text)
    rest = set(words[1:] or words)
    return bool(rest) and len(rest & set(key_words(said))) >= share * len(rest)


def day_named(given: str, said: str, turn: Turn) -> str | None:
    """The owner's whole phrase, of which the model may have copied only a part."""
    words = set(key_words(given))
    named = dates.mentions(said, turn.now)
    if exact := [it for it in named if dates.same_phrase(it, given)]:
        return exact[0]
    overlaps = {phrase: len(words & set(key_words(phrase))) for phrase in named}
    best = max(named, key=lambda phrase: overlaps[phrase], default=None)
    if best is not None and overlaps[best]:
        # A time may stand apart from its day, as in "on Monday call Jo at 3pm".
        whole = words <= set(key_words(said)) and dates.mentions(given, turn.now) == [given]
        return given if whole and not words <= set(key_words(best)) else best
    # The model worked the date out itself, which it cannot be trusted to do.
    return named[0] if len(named) == 1 and re.search(r"\d", given) else None
