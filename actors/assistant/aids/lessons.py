"""Which of the owner's lessons bear on a request. On any other, the prompts are as without them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby

from actors.assistant.aids.examples import bank
from actors.assistant.tools.people import ADDRESS
from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.words import key_words
from protocol.feedback import MAX_LESSON_CHARACTERS, MAX_MARKS, Lesson

_SHOWN = 3
#: A model may bring in a word of its own only if more of the shipped examples have it.
_RARE = 12
#: The weight of a word that one shipped example in sixty has. Lighter ones tell no saying apart.
_TELLING = math.log(60)
#: So many of a request's words may be left out, as "oh" and "again" are.
_FILLER = 2
#: Or else this much of their weight must be kept.
_KEPT = 0.4
#: Beside a saying's rarest word, one that is nearly as rare.
_CORE = 0.8


def bearing_on(text: str, lessons: Sequence[Lesson]) -> tuple[Lesson, ...]:
    """The nearest first; and of two as near, the later."""
    if not lessons or len(text) > MAX_LESSON_CHARACTERS:
        return ()
    shares = {it: _nearness(text, it) for it in reversed(lessons)}
    near = (it for it in shares if shares[it])
    return tuple(sorted(near, key=shares.__getitem__, reverse=True)[:_SHOWN])


def is_the_same(text: str, other: str) -> bool:
    """But for letter case, spacing and the last full stop."""
    return text.casefold().rstrip(".!? ").split() == other.casefold().rstrip(".!? ").split()


def follows_from(restated: str, text: str, lesson: Lesson) -> bool:
    """Whether it has the lesson's meaning in place of its saying, and the request's own subject."""
    new, asked, said, meant = map(_words, (restated, text, lesson.said, lesson.meant))
    saying, own, old_subject = (said - meant) & asked, asked - said, _subject(lesson, text)
    is_restated = bool(new & (meant - said - asked)) and not (saying and saying <= new)
    # By weight, since a chatty request has many small words that a plain one does without.
    kept, lost = (sum(map(_weight, it)) for it in (own & new, own - new))
    is_whole = len(own - new) <= _FILLER or kept >= _KEPT * (kept + lost)
    is_whole &= _figures(text) - _figures(lesson.said) <= _figures(restated)
    is_made_up = (
        bool(new & old_subject)
        or any(_uses()[it] <= _RARE for it in new - asked - meant if it.isalpha())
        or not _figures(restated) <= _figures(f"{text} {lesson.meant}")
        or any(it not in f"{text} {lesson.meant}" for it in ADDRESS.findall(restated))
    )
    return is_restated and is_whole and not is_made_up


def without_its_subject(lesson: Lesson, text: str) -> Lesson:
    """For a second try: a small model may copy the lesson's names in place of the request's."""
    subject = _subject(lesson, text)

    def blanked(words: str) -> str:
        runs = groupby(words.split(), lambda it: bool(_words(it) & subject))
        return " ".join("..." if is_subject else " ".join(run) for is_subject, run in runs)

    return Lesson(blanked(lesson.said), blanked(lesson.meant))


def _subject(lesson: Lesson, text: str) -> set[str]:
    """What the lesson was about, and the request is not. A word that its meaning adds is none."""
    said, meant = (Counter(key_words(it)) for it in (lesson.said, lesson.meant))
    return {it for it in meant if meant[it] <= said[it]} - _words(text)


def _nearness(text: str, lesson: Lesson) -> float:
    if is_the_same(text, lesson.said):
        return math.inf
    said = _words(lesson.said)
    saying = said - _words(lesson.meant) or said
    weights = {it: _weight(it) for it in saying if it.isalpha()}
    shared = [weights[it] for it in _words(text) & weights.keys()]
    if sum(shared) < _TELLING:
        return 0.0
    share, has_its_core = (
        sum(shared) / sum(weights.values()),
        max(shared) > _CORE * max(weights.values()),
    )
    return share if has_its_core or share >= 0.5 else 0.0


def _figures(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))


def _weight(word: str) -> float:
    return math.log(len(bank(BUILT_IN)) / (1 + _uses()[word]))


@lru_cache(4 * MAX_MARKS)
def _words(text: str) -> frozenset[str]:
    return frozenset(key_words(text))


@cache
def _uses() -> Counter[str]:
    return Counter(word for it in bank(BUILT_IN) for word in set(key_words(it.text)))
