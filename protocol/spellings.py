"""Word boundaries and alternative spellings, shared by all the full-text indexes."""

import re
import unicodedata
from itertools import pairwise

#: Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean. A space does not mark each
#: word, or particles are joined to it.
UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"

HYPHEN = "[-\u2010-\u2013\u2212]"
_ANY_HYPHEN = re.compile(HYPHEN)
_PART = f"[^\\W_{UNSPACED}]"
#: Compiled at its first use: those ranges take milliseconds, and every process imports this.
_HYPHENATED = f"(?<!{_PART}){_PART}++(?:{HYPHEN}{_PART}++)+"
# Words such as "wi-fi" and "e-mail", whose parts mean nothing on their own.
_FRAGMENTS = re.compile(
    rf"(?i)(?<!\w)(?<!{HYPHEN})(?:[a-z]{HYPHEN}[a-z]+|[a-z]{{2}}{HYPHEN}[a-z]{{2}})"
    rf"(?!\w|{HYPHEN})"
)
# A word with more parts is probably an address or a code.
_MAX_PARTS = 4
#: "The", "and", "in", "to" and the like, which Arabic and Hebrew join to the front of a word.
_PREFIXED = re.compile(
    "\\b(?:[\u0648\u0641]?(?:[\u0628\u0643]?\u0627\u0644|\u0644\u0644)|[\u0648\u0628\u0644]"
    "|\u05d5?(?:[\u05de\u05e9]?\u05d4|[\u05d1\u05db\u05dc\u05de\u05e9])|\u05d5)"
    "([\u05d0-\u05ea\u0621-\u064a]{3,})"
)


def without_accents(text: str) -> str:
    parts = unicodedata.normalize("NFKD", text)
    return "".join(it for it in parts if not unicodedata.combining(it))


def other_spellings(text: str) -> list[str]:
    """Return extra words to index: "wifi" for "wi-fi", and words without their prefixes."""
    found = [] if text.isascii() else _PREFIXED.findall(text)
    # For speed, scan only the words with a hyphen, since every indexed text passes through here.
    marked = " ".join(filter(_ANY_HYPHEN.search, text.split())) if _ANY_HYPHEN.search(text) else ""
    for word in re.findall(_HYPHENATED, marked) if marked else ():
        if len(parts := re.split(HYPHEN, word)) <= _MAX_PARTS:
            joined = dict.fromkeys(map("".join, (parts, *pairwise(parts))))
            found += (it for it in joined if not it.isdecimal())
    return found


def with_fragments_joined(query: str) -> str:
    """Rewrite "wi-fi" as "wifi", or a text with "wifi" would match only a third of the query."""
    return _FRAGMENTS.sub(lambda it: re.sub(HYPHEN, "", it[0]), query)
