"""Detect whether a line repeats a text, ignoring case, accents, punctuation and plurals."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

#: Kana, Han, Hangul and Thai do not end a word at a space, so there each character is one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"[\n。]|(?<=\w{4}[.!?])\s")
_SMALL = """about after all also and any are been before but can could did doe for from had has have
her here him his how into its just may more not now one our out owner she should some than that the
their them then there these they thi those user was were what when where which who will with would
you your che con das del dem den der des die ein eine est ich ist las les los mein mit mon par por
que una und une"""
_SMALL_WORDS = frozenset(_SMALL.split())
# In words: sentences are matched in runs of _PHRASE, and ignored if under _SHORTEST_SENTENCE.
_PHRASE, _SHORTEST_SENTENCE = 6, 3
# In bytes. A shorter text, such as "yes", is matched only together with its topic.
_SHORTEST_TEXT = 4
# A text with at most this many significant words matches any line with them all, in any order.
_FEW = 12
_LONG_WORD, _SHORTEST_CODE = 9, 6

Phrase = tuple[str, ...]


def words(text: str) -> list[str]:
    return list(map(_folded, _WORD.findall(_bare(text))))


def runs(said: Sequence[str], lengths: Iterable[int]) -> Iterator[Phrase]:
    return (tuple(said[at : at + n]) for n in lengths for at in range(len(said) - n + 1))


class Likeness:
    """Matches lines that repeat a note, or any version of a fact. `topic` is the fact's key."""

    def __init__(self, texts: Iterable[str], topic: str = "") -> None:
        self.phrases: set[Phrase] = set()
        self._topic = set(_telling(words(topic)))
        self._gists: list[set[str]] = []
        self._rare: set[str] = set()
        self._codes: set[str] = set()
        self._pairs: set[frozenset[str]] = set()
        self._all: set[str] = set()
        for text in texts:
            self._add(text)
        self._lengths = set(map(len, self.phrases))

    def may_be_in(self, text: str) -> bool:
        """A quick pre-check: if False, no line of `text` can match."""
        return not self._all.isdisjoint(words(text))

    def is_quoted(self, line: str) -> bool:
        held = set(said := words(line))
        if self._codes & held or any(it <= held for it in self._gists):
            return True
        return not self.phrases.isdisjoint(runs(said, self._lengths))

    def is_hinted(self, line: str) -> bool:
        """A looser test than `is_quoted`, too broad for conversations that never saw the text."""
        said = words(line)
        pairs = map(frozenset, pairwise(_telling(said)))
        return not (self._rare.isdisjoint(said) and self._pairs.isdisjoint(pairs))

    def _add(self, text: str) -> None:
        whole = words(text)
        self._all.update(telling := _telling(whole) or whole)
        if len(own := set(telling) - self._topic or set(telling)) <= 2:
            self._rare |= own
        if _size(whole) >= _SHORTEST_TEXT and len(whole) <= _PHRASE:
            self.phrases.add(tuple(whole))
        if 0 < len(telling) <= _FEW and _size(telling) >= _SHORTEST_TEXT:
            self._gists.append(set(telling))
        elif 0 < len(telling) <= _FEW and self._topic:
            self._gists.append({*telling, *self._topic})
        for sentence in _SENTENCE_END.split(text):
            written = _WORD.findall(_bare(sentence))
            said = list(map(_folded, written))
            if len(said) >= _SHORTEST_SENTENCE:
                last = max(len(said) - _PHRASE, 0)
                cuts = (tuple(said[at : at + _PHRASE]) for at in (*range(0, last, _PHRASE), last))
                self.phrases.update(it for it in cuts if _telling(it))
            self._pairs.update(map(frozenset, pairwise(_telling(said))))
            names = {_folded(it) for it in written[1:] if it[0].isupper()}
            for it in (it for it in _telling(said) if it not in self._topic):
                has_a_digit = any(map(str.isdigit, it))
                if has_a_digit and len(it) >= _SHORTEST_CODE:
                    self._codes.add(it)
                if has_a_digit or it in names or len(it) >= _LONG_WORD:
                    self._rare.add(it)


def _bare(text: str) -> str:
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", "".join(it for it in parts if not _is_a_mark(it)))


def _is_a_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _folded(word: str) -> str:
    return word.casefold().removesuffix("s") if len(word) > 3 else word.casefold()


def _telling(said: Sequence[str]) -> list[str]:
    return [it for it in said if _size([it]) > 2 and it not in _SMALL_WORDS]


def _size(said: Sequence[str]) -> int:
    return len("".join(said).encode(errors="replace"))
