"""Normalise text for the mail's full-text index, and build FTS5 query terms."""

import re
import unicodedata

from protocol.spellings import UNSPACED, other_spellings

_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u00ad]")
# Korean and Japanese particles. A query may use a different one from the text.
_PARTICLE = re.compile(
    "(?<=..)(?:에서|에게|으로|부터|까지|한테|[이가은는을를에의와과로도만])[는은도의]?$"
    "|(?<=[^\u3040-\u309f])(?:から|まで|[のはがをにでともへ])$"
)


def searchable(text: str) -> str:
    """Return the text to index. Deleting a row needs the same text, so a change here needs a
    migration like 006."""
    bare = _bare(text)
    return " ".join([_spaced(bare), *other_spellings(bare)])


def phrase(word: str) -> str:
    """Normalise and quote a word, so that FTS5 reads nothing in it as an operator."""
    return '"{}"'.format(_spaced(_bare(word)).replace('"', " ").replace("\0", " "))


def any_form(word: str, before: str, after: str) -> str:
    """Build a term matching a word, its other spellings, or it joined to a neighbouring word."""
    forms = (word, _PARTICLE.sub("", word), *other_spellings(word), before + word, word + after)
    return f"({' OR '.join(dict.fromkeys(map(phrase, forms)))})"


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED.search(word))


def _bare(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


def _spaced(text: str) -> str:
    """Put spaces around each character of an unspaced script, so that it is indexed as a word."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)
