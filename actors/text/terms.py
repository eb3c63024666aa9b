"""Splits text into search terms, without case or accents, and into paragraph-sized passages."""

import calendar
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import pairwise

from actors.text.stemming import stem
from protocol.spellings import HYPHEN, UNSPACED, other_spellings, with_fragments_joined

PASSAGE_CHARACTERS = 600
MAX_QUERY_TERMS = 64

_STOP = """a about am an and any are as at be been being both by can could did do does for from had
has have he her him his how i if in is it its me my of on or our s she should so t that the their
them there these they this those to us was we were what when where which who whom whose why will
with would you your"""
#: They shape a question, and are seldom in its answer.
_ASKING = "kind kinds type types sort many much some often long likely mention mentioned"
_SMALL_WORDS = frozenset(_STOP.split())
_ASKING_WORDS = frozenset(_ASKING.split())

_WORD = re.compile(f"([{UNSPACED}]+)|((?:[^\\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})
_ISO_DATE = re.compile(r"\b\d{4}-(0[1-9]|1[0-2])-([0-3]\d)")
_MONTHS = [name.lower() for name in calendar.month_name]
#: How a stop word is written when it is a name: "IT", or "Will" within a sentence or alone.
_NAME = re.compile(r"\b[A-Z]{2,}\b|(?<=[\w,] )[A-Z][a-z]{2,}\b|^Will\b(?! [a-z]|\sI\b)")
#: A word as it is written, before its accents are taken off.
_WRITTEN = f"(?:[^\\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff]|{_ACCENT.pattern})++"
_AS_WRITTEN = re.compile(f"([{UNSPACED}]+)|{_WRITTEN}(?:{HYPHEN}{_WRITTEN})*+")
_BREAKS = ("\n\n", "\n", ". ", "? ", "! ", "。", " ")


def words(text: str, *, asking: bool = False) -> list[str]:
    """Split text into folded words.
    Unspaced scripts give character pairs and, unless `asking`, single characters."""
    text = _ISO_DATE.sub(lambda it: f"{it[0]} {int(it[2])} {_MONTHS[int(it[1])]} ", text)
    if text.isascii():
        return _ASCII_WORD.findall(text := text.lower()) + other_spellings(text)
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_LETTERS)
    found: list[str] = []
    for run, word in _WORD.findall(bare := unicodedata.normalize("NFC", bare)):
        pairs = list(map("".join, pairwise(run)))
        found += [word] if word else (pairs or [run]) if asking else [*pairs, *run]
    return found + other_spellings(bare)


def terms(text: str) -> list[str]:
    return list(map(stem, words(text)))


def places(text: str, found: Collection[str]) -> list[tuple[int, int]]:
    """Return the sorted, non-overlapping spans where those words occur in any form."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(_places(text, set(map(stem, found)))):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _places(text: str, wanted: set[str]) -> Iterator[tuple[int, int]]:
    for it in _AS_WRITTEN.finditer(text):
        if it[1]:
            runs = ((at, at + size) for at in range(*it.span()) for size in (1, 2))
            yield from (run for run in runs if text[slice(*run)] in wanted)
            continue
        # Stop words match only as names.
        parts = [part for part in re.finditer(_WRITTEN, it[0]) if not is_small(part[0])]
        held = [part for part in parts if wanted.intersection(terms(part[0]))]
        yield from ((it.start() + part.start(), it.start() + part.end()) for part in held)
        if wanted.intersection(terms(it[0])).difference(terms(re.sub(HYPHEN, " ", it[0]))):
            yield it.span()  # As "wi-fi" is by "wifi".


def is_small(word: str) -> bool:
    return word in _SMALL_WORDS


def query_words(query: str) -> list[str]:
    """Return a query's significant words.
    All else is dropped, so no input can act as an operator."""
    typed = list(dict.fromkeys(words(with_fragments_joined(query), asking=True)))
    names = {it.lower() for it in _NAME.findall(query)} if _is_prose(query) else set()
    meant = [it for it in typed if it not in _SMALL_WORDS or it in names]
    return ([it for it in meant if it not in _ASKING_WORDS] or meant or typed)[:MAX_QUERY_TERMS]


def _is_prose(query: str) -> bool:
    """Whether capitals can mark names, which they cannot in an all-caps sentence."""
    return not query.isupper() or len(query.split()) < 3


def pieces(text: str, size: int = PASSAGE_CHARACTERS) -> Iterator[str]:
    """Split text into one or more pieces, each cut at the strongest break in its second half."""
    start = 0
    while len(text) - start > size:
        ends = ((text.rfind(it, start + size // 2, start + size), len(it)) for it in _BREAKS)
        end = next((at + length for at, length in ends if at >= 0), start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def excerpt(text: str, query: str, size: int) -> str:
    """The piece with most of the query in it, on one line."""
    asked, parts = set(map(stem, query_words(query))), list(pieces(" ".join(text.split()), size))
    at = max(range(len(parts)), key=lambda it: len(asked & set(terms(parts[it]))))
    return "…" * (at > 0) + parts[at].strip() + "…" * (at < len(parts) - 1)
