"""Scores passages for a query: BM25, plus partial credit for terms in neighbouring passages.

A reply rarely repeats the words of its question, nor a paragraph those of the one before.
"""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from actors.text.terms import terms

#: How many places away a neighbour can be.
REACH = 2

_SATURATION, _LENGTH_EFFECT = 0.5, 0.5
_IN_HEADING = 1.5
#: Weights by the neighbour's offset. A passage that asks a question gives more to the next.
_NEIGHBOUR_WEIGHTS = {-2: 0.4, -1: 0.4, 1: 0.5, 2: 0.3}
_AFTER_A_QUESTION = 0.8
_FOR_NAMING_IT, _FOR_TELLING_WHEN = 1.5, 1.4

#: Low-information verbs. With only a few dozen notes, their frequency would not reveal that.
_LIGHT_VERBS = frozenset(terms("make get take give go come use put keep say need want let"))

#: As in "Ana: ..." or "Decision: ...", which says whose or what the passage is.
_LABEL = re.compile(r"\s*(?:[\[(][^\])\n]{1,40}[\])]\s*)?([^\s:.,]+(?: [^\s:.,]+){0,2}):\s")
_ASKS_WHEN = re.compile(
    r"(?i)\bwhen (?:did|does|do|is|was|were|are|will)\b|\bhow long\b"
    r"|\b(?:what|which) (?:year|month|day|date)\b"
)
_TELLS_WHEN = re.compile(
    r"(?i)\b(?:yesterday|today|tomorrow|tonight|ago|last|next|recently|since|(?:week|month|year)\w*"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august"
    r"|september|october|november|december|\d{4}-\d\d-\d\d)\b"
)


class Passage(NamedTuple):
    """An indexed passage. Terms are padded with spaces, so substring search finds whole ones."""

    heading: str
    body: str
    length: int
    asks: bool
    tells_when: bool


def passage(title: str, text: str) -> Passage:
    label, body = _LABEL.match(text), terms(text)
    heading = terms(f"{title} {label[1] if label else ''}")
    tells_when = bool(_TELLS_WHEN.search(text))
    return Passage(_spaced(heading), _spaced(body), len(body), "?" in text, tells_when)


def rarity(term: str, holders: int, passages: int) -> float:
    share = 0.5 if term in _LIGHT_VERBS else 1
    return share * math.log(1 + (passages - holders + 0.5) / (holders + 0.5))


def scores(
    query: str, rarities: Mapping[str, float], passages: Mapping[int, Passage], mean_length: float
) -> dict[int, float]:
    """Score the passages that contain a query term. Neighbours must have consecutive keys."""
    totals = dict.fromkeys(passages, 0.0)
    matching: set[int] = set()
    naming: set[int] = set()
    for term, weight in rarities.items():
        spaced = f" {term} "
        own: dict[int, float] = {}
        nearby: dict[int, float] = {}
        for place, it in passages.items():
            if spaced in it.heading:
                own[place] = _IN_HEADING
                naming.add(place)
            if spaced in it.body:
                count = it.body.count(spaced)
                crowding = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * it.length / mean_length
                worth = count * (_SATURATION + 1) / (count + _SATURATION * crowding)
                own[place] = max(worth, own.get(place, 0))
                for offset, share in _NEIGHBOUR_WEIGHTS.items():
                    bonus = worth * (_AFTER_A_QUESTION if offset == -1 and it.asks else share)
                    if bonus > nearby.get(place - offset, 0):
                        nearby[place - offset] = bonus
        matching.update(own)
        for place in (own.keys() | nearby.keys()) & passages.keys():
            totals[place] += weight * (own.get(place) or nearby[place])
    asks_when = bool(_ASKS_WHEN.search(query))
    return {
        place: totals[place]
        * (_FOR_NAMING_IT if place in naming else 1)
        * (_FOR_TELLING_WHEN if asks_when and passages[place].tells_when else 1)
        for place in matching
    }


def _spaced(found: list[str]) -> str:
    return f" {'  '.join(found)} "
