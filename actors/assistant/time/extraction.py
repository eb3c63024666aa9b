"""Find the times in a sentence, and leave ordinary words alone."""

import re
from collections.abc import Callable
from functools import lru_cache

from actors.assistant.time import languages, lengths, normalisation, zones
from actors.assistant.time.names import FILLER, MONTHS, WEEKDAYS

_MAX_WORDS = 12
#: The grammar's vocabulary. Only runs of these words are worth parsing.
_GRAMMAR = """
    today tomorrow yesterday morning afternoon evening night midnight weekend end start day days
    wk week weeks fortnight month months year years hour hours hr hrs h minute minutes min mins m
    seconds sec secs s st nd rd th t z am pm p ish oclock clock o oh ahead time valentine
    valentines patrick patricks saint halloween christmas eve boxing nye new good easter
    thanksgiving black
"""
#: Words that are no time by themselves, or together, in English or another language.
_ORDINARY = """
    a an as at in and from between within over after before past ago next this last couple around
    about half quarter now sat sun wed mon may sundae sundry toady another right sharp do so no os
    di mi mo sa fr ha fa um die den dim sam dom jeu ter sex hier noel natal natale silvester once
    tag per fine fin final end mars marco mayo julio media ate segunda quarta quinta sexta seg qua
    qui lun mer ven vie mie jue gio sab tarde sera fruh ora ore este les des pour ans dos sei
    all al au à será
"""
_OPENING = {"at", "in", "this", "next", "last", "around", "a", "an", "within"}
_LINKS = {"from", "between", "and", "before", "after", "starting", "every", "about", "less", ""}
_JOINING = FILLER | _OPENING | _LINKS
_PLAIN = frozenset((*_ORDINARY.split(), *FILLER, *lengths.CARDINALS, *lengths.ORDINALS))
_ENGLISH = _PLAIN.union(_GRAMMAR.split(), WEEKDAYS, MONTHS, normalisation.SYNONYMS)
_NUMBER = re.compile(r"\d+(?:[.,-]\d+)?|\d\d?h")
#: Patterns in which ordinary words and numbers do form a time.
_PLAINLY_A_TIME = re.compile(
    r"^(?:um|à|around) \d\d?h?$|\bat (?!\d{3}\b)\w"
    r"|\b(?:half|quarter) (?:past|to|after) |^0\d\d\d$|^(?:as|a) \d+h"
    r"|^(?:this|next|last) (?:sat|sun|wed|mon)$|\d may\b|\bmay (?:\d|\w+(?:st|nd|rd|th)\b)|of may"
)
_SENTENCE_END = re.compile(r"[!?;\n]|(?<![ap]\.m)(?<!\b\d)(?<!\b\d\d)\.(?:\s|$)")


def runs(text: str, grammar: Callable[[str], object]) -> list[str]:
    found = []
    for sentence in _SENTENCE_END.split(text):
        words, start = [word.strip("\"'()¿¡") for word in sentence.split()], 0
        known = [
            _is_known(word) or _is_a_zone(words[place:][:3]) for place, word in enumerate(words)
        ]
        while start < len(words):
            limit = start + [*known[start : start + _MAX_WORDS], False].index(False)
            ends = range(limit, start, -1)
            end = next((it for it in ends if _names_a_time(words, start, it, grammar)), None)
            if end is not None:
                found.append(" ".join(words[start:end]).rstrip(",."))
            start = end or start + 1
    return found


@lru_cache(4096)
def _is_known(word: str) -> bool:
    return len(word) < 40 and all(
        it in _ENGLISH
        or it in languages.meanings()
        or (len(it) > 5 and normalisation.corrected(it) != it)
        or it.removesuffix("ish") in lengths.CARDINALS
        for it in re.findall(r"[^\W\d]+", normalisation.folded(word))
    )


def _is_a_zone(words: list[str]) -> bool:
    """Whether the words start with a time zone.
    Abbreviations need capitals: "at 5pm eat" has none."""
    name = re.split(r"[\d+,.-]", words[0])[0]
    if name.lower() in zones.NAMES:
        return name.isupper() or (name.istitle() and len(name) > 4) or name in ("utc", "gmt", "cet")
    return name[:1].isupper() and ("/" in name or "time" in (it.rstrip(",.") for it in words))


@lru_cache(4096)
def _senses(word: str) -> frozenset[str]:
    plain = normalisation.folded(word)
    if plain in _JOINING or plain in _GRAMMAR.split():
        return frozenset([plain])
    return frozenset(languages.meanings().get(plain, [normalisation.SYNONYMS.get(plain, plain)]))


def _is_a_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word)) or all(
        re.fullmatch(r"\d+(?:th)?", it) and it != word for it in _senses(word)
    )


def _names_a_time(words: list[str], start: int, end: int, grammar: Callable[[str], object]) -> bool:
    run = [it.lower().rstrip(",.") for it in words[start:end]]
    if _senses(run[0]) <= _JOINING - _OPENING or (
        _senses(run[-1]) & _JOINING and run[-1] != "next"
    ):
        return False
    before = words[start - 1].lower() if start else ""
    if run[0] in lengths.ORDINALS and before != "the" and not set(run) & set(MONTHS):
        return False  # As in "call Jo first at 5pm".
    if before in ("good", "guten") and len(run) == 1:
        return False
    telling = [it for it in run if it not in _PLAIN and not _is_a_number(it)]
    if not telling and not _PLAINLY_A_TIME.search(" ".join(run)):
        return False
    pieces = re.findall(r"[^\W\d]+", " ".join(telling))
    foreign = any(it not in _ENGLISH for it in pieces) or bool(
        re.search(r"\dh|à |^um ", " ".join(run))
    )
    try:
        normalisation.read(" ".join(words[start:end]), grammar, foreign)
    except ValueError:
        return False
    return True
