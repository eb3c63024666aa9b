"""Parses a search query into weighted terms, and lists likely corrections for typos."""

import math
import re
from functools import lru_cache
from string import ascii_lowercase

from msgspec import Struct

from actors.text.stemming import stem
from actors.text.terms import is_small, query_words, terms, words

MOST_TERMS = 24

#: Low-weight words that say where or how to search, and are seldom in the results.
_LIGHT = frozenset(
    terms(
        """make get take give go come use put keep say need want let tell know find show look
        search check see write send must please again anything something thing stuff just
        next last latest mail email message note task event calendar time date day"""
    )
)
#: Contractions and abbreviations, as typed in a hurry.
_CONTRACTED = re.compile(
    r"\b(?:(?:what|when|where|who|how|that|there)s|im|ive|(?:do|does|did|is)nt|u|ur|pls|btw)\b"
    r"|(?<=\w)(?:n['’]t|['’](?:ll|ve|re|m|d))\b",
    re.IGNORECASE,
)
#: Stop words that can also be names, even in lower case.
_NAMES_TOO = ("will", "it", "us")
_SHARE_OF_A_LIGHT_WORD = 0.3
_KEYS, _VOWELS = (" qwertyuiop ", " asdfghjkl ", " zxcvbnm ", " csz "), "aeiouy"


class Term(Struct, frozen=True):
    word: str
    stem: str
    #: A stop word, which matches only where it is written as a name: "Will", "IT".
    is_key: bool = False
    #: Probably just a stop word, so a record is not penalised for lacking it.
    is_doubtful: bool = False

    @property
    def is_light(self) -> bool:
        return self.is_doubtful or self.stem in _LIGHT

    @property
    def may_be_a_slip(self) -> bool:
        return bool(typo_corrections(self.word)) and not self.is_key and self.stem not in _LIGHT

    def worth(self, holders: int, records: int) -> float:
        """Return the term's IDF weight. A term in no record weighs as much as the rarest."""
        share = _SHARE_OF_A_LIGHT_WORD if self.is_light else 1
        return share * math.log(1 + (max(records, holders) + 10) / (max(holders, 1) + 0.5))


def terms_of(query: str) -> tuple[Term, ...]:
    meant = query_words(_CONTRACTED.sub("", query)) or query_words(query)
    found = {stem(it): Term(it, stem(it), is_small(it)) for it in reversed(meant)}
    doubtful = (it for it in _NAMES_TOO if it in words(query) and it not in found)
    ordered = sorted(found.values(), key=lambda it: meant.index(it.word))
    return (*ordered, *(Term(it, it, True, True) for it in doubtful))[:MOST_TERMS]


@lru_cache(256)
def typo_corrections(word: str) -> frozenset[str]:
    """Return possible corrections of a typo.
    Short words allow only swaps, being too near to others."""
    if not (word.isascii() and word.isalpha() and 4 <= len(word) <= 20):
        return frozenset()
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    found = {start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1}
    if len(word) > 4:
        found |= {start + end[1:] for start, end in cuts}
        found |= {start + it + end for start, end in cuts for it in ascii_lowercase}
    if len(word) > 5:
        found |= {start + it + end[1:] for start, end in cuts for it in _mistyped(end[:1])}
    return frozenset(found - {word})


def _mistyped(letter: str) -> set[str]:
    """Return neighbouring keys and other vowels.
    Any other letter tends to make a different word."""
    beside = {
        row[at + by]
        for row in _KEYS
        for at in range(1, len(row) - 1)
        if row[at] == letter
        for by in (-1, 1)
    }
    return beside - {" "} | set(_VOWELS * (letter in _VOWELS))
