"""Finds the owner's lessons (a saying and its meaning) that apply to a request, and checks
restatements. Prompts for other requests are unaffected."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby

from actors.assistant.aids.examples import bank
from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.words import key_words
from actors.text.addresses import ADDRESS
from protocol.feedback import MAX_LESSON_CHARACTERS, MAX_MARKS, Lesson

_SHOWN = 3
#: A model may introduce a word only if more than this many shipped examples contain it.
_RARE = 12
#: The weight of a word found in 1 of 60 shipped examples. Commoner words identify no saying.
_TELLING = math.log(60)
#: How many of a request's words a restatement may drop, such as "oh" and "again".
_FILLER = 2
#: If it drops more, it must keep this share of their weight.
_KEPT = 0.4
#: A word is central to a saying if it has this share of the rarest word's weight.
_CORE = 0.8


def relevant_lessons(text: str, lessons: Sequence[Lesson]) -> tuple[Lesson, ...]:
    """Return the lessons that apply to `text`, best match first; the newer wins a tie."""
    if not lessons or len(text) > MAX_LESSON_CHARACTERS:
        return ()
    shares = {it: _nearness(text, it) for it in reversed(lessons)}
    near = (it for it in shares if shares[it])
    return tuple(sorted(near, key=shares.__getitem__, reverse=True)[:_SHOWN])


def is_the_same(text: str, other: str) -> bool:
    """Compare ignoring case, spacing and final punctuation."""
    return text.casefold().rstrip(".!? ").split() == other.casefold().rstrip(".!? ").split()


def follows_from(restated: str, text: str, lesson: Lesson) -> bool:
    """Whether `restated` replaces the lesson's saying with its meaning, and invents nothing."""
    new, asked, said, meant = map(_words, (restated, text, lesson.said, lesson.meant))
    used = saying(lesson) & asked
    is_restated = bool(new & (meant - said - asked)) and not (used and used <= new)
    is_made_up = (
        bool(new & subject(lesson, text))
        or any(_uses()[it] <= _RARE for it in new - asked - meant if it.isalpha())
        or not _figures(restated) <= _figures(f"{text} {lesson.meant}")
        or any(it not in f"{text} {lesson.meant}" for it in ADDRESS.findall(restated))
    )
    has_its_figures = _figures(text) - _figures(lesson.said) <= _figures(restated)
    return is_restated and has_its_figures and not is_made_up


def keeps_enough(restated: str, text: str, lesson: Lesson, filler: int = _FILLER) -> bool:
    """Whether `restated` keeps enough of the request's words,
    weighted so that filler counts little."""
    new, own = _words(restated), _words(text) - _words(lesson.said)
    kept, lost = (sum(map(_weight, it)) for it in (own & new, own - new))
    return len(own - new) <= filler or kept >= _KEPT * (kept + lost)


def without_its_subject(lesson: Lesson, text: str) -> Lesson:
    """Blank out the lesson's subject for a retry,
    since a small model may copy the lesson's names."""
    old = subject(lesson, text)

    def blanked(words: str) -> str:
        runs = groupby(words.split(), lambda it: bool(_words(it) & old))
        return " ".join("..." if is_subject else " ".join(run) for is_subject, run in runs)

    return Lesson(blanked(lesson.said), blanked(lesson.meant))


def saying(lesson: Lesson) -> frozenset[str]:
    return _words(lesson.said) - _words(lesson.meant)


def has_its_saying(text: str, lesson: Lesson) -> bool:
    return saying(lesson) <= _words(text)


def subject(lesson: Lesson, text: str) -> set[str]:
    """Return the words of the lesson's subject: in both saying and meaning, but not in `text`."""
    said, meant = (Counter(key_words(it)) for it in (lesson.said, lesson.meant))
    verb = {it for it in key_words(lesson.meant)[:1] if _weight(it) < _TELLING}  # Such as "add".
    return {it for it in meant if meant[it] <= said[it]} - _words(text) - verb


def _nearness(text: str, lesson: Lesson) -> float:
    if is_the_same(text, lesson.said):
        return math.inf
    weights = {it: _weight(it) for it in saying(lesson) or _words(lesson.said) if it.isalpha()}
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
