"""Finds the record that a tool argument names: by words, by a handle such as task#3, or by its
place in what was last shown ("it", "2nd", "last"). If in doubt, it asks the owner."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from rapidfuzz import fuzz

from actors.assistant.policy.trust import Shown
from actors.assistant.tools.tool import Context, QuestionError, Reference, one_line
from actors.assistant.words import is_only_stop_words, key_words, opposed

T = TypeVar("T", bound=Shown, covariant=True)

_OPTIONS = 6
_ORDINALS = ("last", "first", "second", "third", "fourth", "fifth", "sixth")
_PLACE = re.compile(rf"(?:the )?(?:({'|'.join(_ORDINALS)})|(\d\d?)(?:st|nd|rd|th))(?: one)?")


class Candidate(Generic[T]):
    def __init__(self, record: T, title: str, label: str, kind: str) -> None:
        """`kind` has the nouns for such a record, the usual one first."""
        self.record, self.title, self.label, self.kind = record, title, label, kind
        self.reference = Reference.to(record)
        self.noun = kind.split()[0]
        self.handle = f"{self.noun}#{record.id}"

    @cached_property
    def words(self) -> list[str]:
        return key_words(self.title)

    @cached_property
    def all_words(self) -> set[str]:
        return {*self.words, *key_words(f"{self.label} {self.kind}")}


#: Match tests, strictest first.
#: Overlap is not enough: "Pay the gas bill" shares most of its words with "Pay the water bill".
_TESTS: tuple[Callable[[list[str], Candidate[Shown]], bool], ...] = (
    lambda said, it: said == it.words,
    lambda said, it: set(said) <= set(it.words),
    lambda said, it: set(said) <= it.all_words,
    lambda said, it: all(any(_alike(word, own) for own in it.all_words) for word in said),
    # All of a long title, perhaps with another verb.
    lambda said, it: len(it.words) > 2 and set(it.words) <= set(said),
    lambda said, it: len(it.words) > 2 and set(it.words[1:]) <= set(said),
)


def find(
    said: str, candidates: Sequence[Candidate[T]], noun: str, argument: str, context: Context
) -> T:
    matches = _matching(said := one_line(said), candidates, context)
    if len(matches) == 1:
        return matches[0].record
    if matches:
        raise _question(f"Which {noun} do you mean:", matches[:_OPTIONS], argument)
    if is_only_stop_words(said):
        raise QuestionError(f"Which {noun} do you mean?")
    words, none = set(key_words(said)), f'I found no {noun} like "{said}".'
    shared = {it: len(words & set(it.words)) for it in candidates}
    if most := max(shared.values(), default=0):
        near = [it for it in candidates if shared[it] == most]
        raise _question(f"{none} Did you mean", near[:3], argument)
    shown = [it for group in context.recent[:1] for it in candidates if it.reference in group]
    if 1 < len(shown) <= 3:
        raise _question(f"{none} Did you mean", shown, argument)
    raise QuestionError(none)


def is_a_pointer(said: str) -> bool:
    """Whether `said` refers to a record by handle, pronoun or position rather than by its words."""
    return "#" in said or is_only_stop_words(said) or bool(_PLACE.fullmatch(said.lower()))


def place_in(text: str) -> int | None:
    """Return the 1-based position in a phrase such as "the second one", or 0 for "the last one"."""
    places = (it for it in _PLACE.finditer(text.lower()) if it[0].endswith(" one"))
    return next(map(_number, places), None)


def _number(place: re.Match[str]) -> int:
    return int(place[2]) if place[2] else _ORDINALS.index(place[1])


def _matching(
    said: str, candidates: Sequence[Candidate[T]], context: Context
) -> list[Candidate[T]]:
    plain, words = said.lower(), key_words(said)
    named = [it for it in candidates if plain in (it.handle, f"#{it.record.id}", it.title.lower())]
    if not named and ((place := _PLACE.fullmatch(plain)) or is_only_stop_words(said)):
        return _pointed_to(place, candidates, context)
    # "That draft" is the one just made, and not the task "Draft the report".
    of_its_kind = [
        it for it in _pointed_to(None, candidates, context) if {*words} <= {*key_words(it.kind)}
    ]
    if not named and len(of_its_kind) == 1:
        return of_its_kind
    possible = [it for it in candidates if not opposed(said, it.title)]
    tiers = ([it for it in possible if test(words, it)] for test in _TESTS)
    matches = named or next(filter(None, tiers), [])
    if len(matches) > 1 and context.planned and context.typed:
        # The model may have left out the very word by which the owner told them apart.
        common = set.intersection(*(it.all_words for it in matches))
        telling = set(key_words(context.typed[-1])) - common
        told = [it for it in matches if it.all_words & telling]
        matches = told if len(told) == 1 else matches
    return matches


def _pointed_to(
    place: re.Match[str] | None, candidates: Sequence[Candidate[T]], context: Context
) -> list[Candidate[T]]:
    known = {it.reference: it for it in candidates}
    if place is None:
        return [known[it] for group in context.recent[:1] for it in group if it in known]
    # "And the third" still counts in the list, after the second has been dealt with.
    group = next((it for it in context.recent if len(it) > 1), ())
    chosen = group[_number(place) - 1 :][:1]
    return [known[it] for it in chosen if it in known]


def _alike(first: str, second: str) -> bool:
    """Whether the words are equal, allowing for a typo."""
    return first == second or (
        first.isalpha() and len(first) > 4 and fuzz.ratio(first, second) > 84
    )


def _question(opening: str, options: Sequence[Candidate[T]], argument: str) -> QuestionError:
    return QuestionError(
        f"{opening} {' or '.join(f'{it.handle} {it.label}' for it in options)}?",
        [it.record for it in options],
        [{argument: it.handle} for it in options],
    )
