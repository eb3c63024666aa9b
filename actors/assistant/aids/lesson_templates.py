"""Turns a lesson's meaning into a template whose gaps are filled from a new request's words.
Unconstrained, a small model copies the request, or the lesson with its old subject."""

import re
from collections.abc import Sequence
from datetime import datetime
from enum import Enum
from itertools import groupby, pairwise

from actors.assistant.aids import lessons
from actors.assistant.aids.arguments import times_in
from actors.assistant.aids.misquotes import runs_of
from actors.assistant.words import is_only_stop_words, key_words
from protocol.feedback import Lesson

_WORD = re.compile(r"\w+(?:[-'’:.@]\w+)*|[^\w\s]")
_ARTICLES = ("the", "a", "an", "my")
_SPECIAL = re.compile(r"[\^$.\[\]()|{}*+?]")


class _Gap(Enum):
    THING = "thing"
    TIME = "time"


def pattern(lesson: Lesson, text: str, now: datetime) -> str | None:
    """Return a regex for every filling of the template or the unchanged request; None if there is
    no gap or one cannot be filled."""
    parts, times = _parts(lesson, text, now), times_in(text, now)
    taken = lessons.saying(lesson) | (_words_of(times) if _Gap.TIME in parts else set())
    things = [it for it in runs_of(text) if _is_a_name(it) and not _words_of([it]) & taken]
    choices = {_Gap.THING: things, _Gap.TIME: times}
    if not (gaps := [it for it in parts if isinstance(it, _Gap)]) or not all(
        map(choices.get, gaps)
    ):
        return None
    pieces = (
        f"({'|'.join(map(_escaped, choices[it]))})" if isinstance(it, _Gap) else _escaped(it)
        for it in parts
    )
    return f"^({''.join(pieces)}|{_escaped(text)})$"


def _parts(lesson: Lesson, text: str, now: datetime) -> list[str | _Gap]:
    words = list(_WORD.finditer(lesson.meant))
    parts, at = list[str | _Gap](), 0
    for gap, run in groupby(zip(_gaps(lesson, text, now), words, strict=True), lambda it: it[0]):
        if gap:
            own = [word for _, word in run]
            parts += [lesson.meant[at : own[0].start()], gap]
            at = own[-1].end()
    return [*parts, lesson.meant[at:]]


def _gaps(lesson: Lesson, text: str, now: datetime) -> list[_Gap | None]:
    """Return the kind of gap that each word of the lesson's meaning belongs to, or None."""
    words, subject = _WORD.findall(lesson.meant), lessons.subject(lesson, text)
    timing, meant_timing = (_words_of(times_in(it, now)) for it in (lesson.said, lesson.meant))
    if not times_in(text, now):
        timing = set()
    elif timing and timing.isdisjoint(meant_timing):  # As where "at 3" is put as "3pm".
        subject, timing = subject | meant_timing, meant_timing
    gaps: list[_Gap | None] = [
        None if not own & subject else _Gap.TIME if own & timing else _Gap.THING
        for own in (_words_of([it]) for it in words)
    ]
    # "The hinge on the cabinet" is one thing.
    for start, end in pairwise([0, *(at for at, it in enumerate(gaps) if it)]):
        if gaps[start] is gaps[end] and is_only_stop_words(" ".join(words[start + 1 : end])):
            gaps[start:end] = [gaps[end]] * (end - start)
        elif end and words[end - 1].lower() in _ARTICLES:
            gaps[end - 1] = gaps[end]
    return gaps


def _is_a_name(run: str) -> bool:
    first, last = run.split()[0], run.split()[-1]
    return not is_only_stop_words(last) and (
        first.lower() in _ARTICLES or not is_only_stop_words(first)
    )


def _words_of(texts: Sequence[str]) -> set[str]:
    return {word for it in texts if not is_only_stop_words(it) for word in key_words(it)}


def _escaped(text: str) -> str:
    """Escape for a regex over a JSON string's contents,
    dropping characters that JSON would escape."""
    return _SPECIAL.sub(r"\\\g<0>", re.sub(r'["\\\x00-\x1f]', "", text))
