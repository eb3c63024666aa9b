"""Comparing what someone said with a title, by the English words that carry the meaning."""

import re
import unicodedata
from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

_SMALL = """a about all also an and any are as at be been both but by can could did do does for from
had has have i if in is it item its just me my now of off on one or our out please re s so some t
task that the their them then there these they thing this those to todo up us ve was we were will
with would you your"""
#: Past forms that a stemmer cannot trace to their verb.
_IRREGULAR = """ate:eat began:begin bought:buy brought:bring built:build caught:catch chose:choose
chosen:choose drew:draw driven:drive drove:drive dug:dig fed:feed found:find gave:give given:give
gone:go got:get held:hold hung:hang kept:keep laid:lay lent:lend made:make met:meet paid:pay
ran:run rang:ring rung:ring saw:see seen:see sent:send sold:sell spoke:speak spoken:speak swam:swim
swept:sweep taken:take taught:teach threw:throw thrown:throw told:tell took:take went:go
withdrew:withdraw written:write wrote:write"""
_OPPOSITES = ({"on", "off"}, {"to", "from"}, {"up", "down"}, {"in", "out"})
_SMALL_WORDS = frozenset(_SMALL.split())
_VERBS = dict(pair.split(":") for pair in _IRREGULAR.split())


def same_title(first: str, second: str) -> bool:
    return key_words(first) == key_words(second) and not opposed(first, second)


def opposed(first: str, second: str) -> bool:
    """Small words carry no meaning, but for this: "heating on" is not "heating off"."""
    one, other = (set(re.findall(r"\w+", text.lower())) for text in (first, second))
    return any(one & pair and other & pair and not one & other & pair for pair in _OPPOSITES)


def is_past(word: str) -> bool:
    word = word.lower()
    return word in _VERBS or (word.endswith("ed") and key_words(word) != [word] and word[-3] != "e")


_stem = lru_cache(20_000)(lambda word: EnglishStemmer().stemWord(_VERBS.get(word, word)))


def key_words(text: str) -> list[str]:
    """Stems in their order, without case or accents. A title of small words alone keeps them."""
    bare = "".join(
        it for it in unicodedata.normalize("NFKD", text) if not unicodedata.combining(it)
    )
    # Chinese and Japanese are written without spaces, so there each character counts as a word.
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", bare.casefold())
    meaningful = [word for word in words if word not in _SMALL_WORDS] or words
    return list(map(_stem, meaningful))
