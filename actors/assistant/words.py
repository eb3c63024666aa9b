"""Text comparison by key words: English stems, without stop words."""

import re
import unicodedata

from actors.text.stemming import stem
from protocol.spellings import without_accents

_SMALL = """a about all also an and any are as at be been both but by can could did do does for from
had has have i if in is it item its just me my now of off on one or our out please re s so some t
task that the their them then there these they thing this those to todo up us ve was we were will
with would you your"""
_OPPOSITES = ({"on", "off"}, {"to", "from"}, {"up", "down"}, {"in", "out"})
_SMALL_WORDS = frozenset(_SMALL.split())


def same_title(first: str, second: str) -> bool:
    signs = [re.findall(r"(?<=\w)[+#]+", it) for it in (first, second)]  # As in C++ and C#.
    is_alike = key_words(first) == key_words(second) and signs[0] == signs[1]
    return is_alike and not opposed(first, second)


def opposed(first: str, second: str) -> bool:
    """Whether the texts have opposite stop words: "heating on" is not "heating off"."""
    one, other = (set(re.findall(r"\w+", text.lower())) for text in (first, second))
    return any(one & pair and other & pair and not one & other & pair for pair in _OPPOSITES)


def is_only_stop_words(text: str) -> bool:
    """Whether the text is blank or only stop words, such as "it" or "that one"."""
    return _SMALL_WORDS.issuperset(re.findall(r"\w+", text.lower()))


def plain_words(text: str) -> list[str]:
    """Return lower-case words without stop words, unstemmed, for an index with its own stemmer."""
    composed = unicodedata.normalize("NFC", text).lower()
    # A mark, such as an Indic vowel sign, is part of its word.
    words = "".join(it if unicodedata.category(it)[0] in "LMN" else " " for it in composed).split()
    return [word for word in words if word not in _SMALL_WORDS] or words


def key_words(text: str) -> list[str]:
    """Return stems in order, without case or accents.
    Stop words stay only if there is nothing else."""
    bare = without_accents(text)
    # Chinese and Japanese are written without spaces, so there each character counts as a word.
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", bare.casefold())
    meaningful = [word for word in words if word not in _SMALL_WORDS] or words
    return list(map(stem, meaningful))
