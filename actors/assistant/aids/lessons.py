"""Which of the owner's lessons bear on a request. On any other, the prompts are as without them."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

from actors.assistant.aids.examples import bank
from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.words import key_words
from protocol.feedback import MAX_LESSON_CHARACTERS, MAX_MARKS, Lesson

_SHOWN = 3
#: A word that more of the shipped examples have is everyone's, and tells no saying from another.
_COMMON = 12
#: Of the weight of a saying's words.
_ENOUGH = 0.3


def bearing_on(text: str, lessons: Sequence[Lesson]) -> tuple[Lesson, ...]:
    """The nearest first; and of two as near, the later."""
    if not lessons or len(text) > MAX_LESSON_CHARACTERS:
        return ()
    shares = {it: _nearness(text, it) for it in reversed(lessons)}
    near = (it for it in shares if shares[it] >= _ENOUGH)
    return tuple(sorted(near, key=shares.__getitem__, reverse=True)[:_SHOWN])


def is_the_same(text: str, other: str) -> bool:
    """But for letter case, spacing and the last full stop."""
    return text.casefold().rstrip(".!? ").split() == other.casefold().rstrip(".!? ").split()


def follows_from(restated: str, text: str, lesson: Lesson) -> bool:
    """Whether it has the lesson's meaning in place of its saying, and the request's own subject."""
    new, asked, said, meant = map(_words, (restated, text, lesson.said, lesson.meant))
    own = _rare(asked - said)
    return (
        bool(new & (meant - said - asked))
        and not _rare(new - asked - (meant - said))
        and len(own & new) >= len(own) / 2
        # A figure or an address is never made up, however common.
        and all(it in asked | meant for it in new if not it.isalpha())
        and all(it in f"{text} {lesson.meant}" for it in restated.split() if "@" in it)
    )


def _nearness(text: str, lesson: Lesson) -> float:
    if is_the_same(text, lesson.said):
        return math.inf
    words, said = _words(text), _words(lesson.said)
    saying = said - _words(lesson.meant) or said
    if not (_rare(words & saying) or (len(saying) > 1 and saying <= words)):
        return 0.0
    return _weight(words & saying) / _weight(saying)


def _weight(words: frozenset[str]) -> float:
    return sum(math.log(len(bank(BUILT_IN)) / (1 + _uses()[it])) for it in words)


def _rare(words: frozenset[str]) -> frozenset[str]:
    return frozenset(it for it in words if _uses()[it] <= _COMMON)


@lru_cache(4 * MAX_MARKS)
def _words(text: str) -> frozenset[str]:
    return frozenset(key_words(text))


@cache
def _uses() -> Counter[str]:
    return Counter(word for it in bank(BUILT_IN) for word in set(key_words(it.text)))
