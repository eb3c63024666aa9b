"""Checks on mail written by a small model, which pads it, echoes the mail it answers,
or fails to make a revision."""

import re
from collections.abc import Mapping

from actors.assistant.aids.arguments import as_text
from actors.assistant.words import key_words

#: Not after an initial, as in "P.S.".
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?=\s)")
_SENTENCE_OR_GREETING_END = re.compile(rf"{_SENTENCE_END.pattern}|(?<=,)(?=\n)")
#: Fewer words, such as "See you on Friday", may be in both mails by chance, or be only a greeting.
_A_SENTENCE = 5
_MOSTLY = 0.7
#: Up to this many words only ask for a reply, and "confirm it to Jo" may well echo Jo.
_AN_ORDER = 3


def without_padding(text: str, request: str) -> str:
    """Drop trailing sentences that were not asked for. They are often promises."""
    words, sentences = set(key_words(request)), _SENTENCE_END.split(text)
    asked = [at for at, it in enumerate(sentences) if len(words & set(key_words(it))) > 1]
    kept = "".join(sentences[: asked[-1] + 1]) if asked else text
    has_more = words & set(key_words(text.removeprefix(kept))) - set(key_words(kept))
    return text if has_more else kept


def without_echoes(text: str, answered: str, request: str) -> str:
    """Drop sentences copied from the answered mail, which would be sent as the owner's."""
    theirs, asked = f" {' '.join(_words(answered))} ", set(key_words(request))

    def is_an_echo(sentence: str) -> bool:
        words, telling = _words(sentence), key_words(sentence)
        is_theirs = len(words) >= _A_SENTENCE and f" {' '.join(words)} " in theirs
        return is_theirs and 2 * len(asked.intersection(telling)) < len(telling)

    parts = _SENTENCE_OR_GREETING_END.split(text)
    kept = "".join(it for it in parts if not is_an_echo(it)).strip()
    return kept if len(_words(kept)) >= _A_SENTENCE else text


def without_own_greeting(text: str, owner: str, answered: str) -> str:
    """Drop a greeting to the owner that was copied from the answered mail."""
    greeting, comma, rest = text.partition(",\n")
    is_copied = comma and len(_words(greeting)) < _A_SENTENCE and f": {greeting}," in answered
    return rest.lstrip() if is_copied and {*_words(greeting)} & {*_words(owner)} else text


def is_only_theirs(written: Mapping[str, object], answered: str, request: str) -> bool:
    """Whether a reply mostly repeats the answered mail and has nothing that was asked for."""
    words = set(key_words(" ".join(map(as_text, written.values()))))
    theirs = set(key_words(answered))
    asked = set(key_words(request)) - theirs
    is_an_echo = len(words & theirs) > _MOSTLY * len(words)
    return is_an_echo and len(asked) > _AN_ORDER and asked.isdisjoint(words)


def adds_nothing(written: Mapping[str, object], old: str, request: str) -> bool:
    """Whether a revision left the text unchanged although the request has new words."""
    had, has = key_words(old), key_words(" ".join(map(as_text, written.values())))
    is_the_same = had in (has, has[:-1])  # The last word may be a signature.
    return is_the_same and not set(key_words(request)) <= set(had)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
