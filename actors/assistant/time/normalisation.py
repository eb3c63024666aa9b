"""Normalises time phrases to the small vocabulary that the parsers read. "Half past seven" and
"halb acht" become "7:30", and durations become minutes or seconds. Unknown words stay, so that the
parser rejects them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from rapidfuzz import process
from rapidfuzz.distance import OSA

from actors.assistant.time import languages, lengths
from actors.assistant.time.names import MONTH, MONTHS, PART, UNIT, WEEKDAY, WEEKDAYS
from protocol.spellings import without_accents

T = TypeVar("T")
MAX_CHARACTERS = 200
_COMING_WEEK = r"\b(?:(?:this|the) )?(?:(?:up)?coming week|week ahead)\b"
SYNONYMS = {
    **{name[:length]: name for name in (*WEEKDAYS, *MONTHS) for length in (3, 4, 5)},
    **dict.fromkeys(("tmrw", "tmr", "tmw"), "tomorrow"),
    **dict.fromkeys(("coming", "upcoming"), "this"),
    **dict.fromkeys(("noon", "midday"), "12pm"),
    **dict.fromkeys(("tonight", "tonite"), "today night"),
    **dict.fromkeys(("till", "til"), "until"),
    **dict.fromkeys(("thru", "through"), "to"),
    **dict.fromkeys(("sharp", "exactly", "right"), ""),
    "weds": "wednesday",
    "eod": "today",
    "xmas": "christmas",
    "previous": "last",
    "another": "1",
    "each": "every",
}
_SPELT = (*WEEKDAYS, *MONTHS, "today", "tonight", "tomorrow", "yesterday", "christmas")
_HOUR = r"(?<![\w/:.+-])(\d\d?)"
_ENDS = rf"(?![\w/:.-]| (?:of )?(?:{MONTH}|{UNIT}|minute|second))"
_NEAR = r"(?:around|about|approx|approximately|roughly)"
#: After the day's name, "9-11" is no date.
_HOURS_OF_A_DAY = re.compile(r"^([a-z ]*day|tomorrow) (\d|1[0-2])-(\d|1[0-2])$")


def read(phrase: str, grammar: Callable[[str], T], foreign: bool = True) -> T:
    """Parse the first normalised wording that `grammar` accepts.
    Both raise ValueError on failure."""
    for text in wordings(phrase, foreign):
        with suppress(ValueError, OverflowError):
            return grammar(text)
    raise ValueError(phrase)


def wordings(phrase: str, foreign: bool = True) -> Iterator[str]:
    """Yield normalised wordings: English, translated,
    then typo-corrected ("septembre" is no typo)."""
    if len(phrase) > MAX_CHARACTERS:
        return
    yield _plain(text := _HOURS_OF_A_DAY.sub(r"\1 from \2 to \3", folded(phrase)))
    if foreign:
        yield from map(_plain, languages.translations(text))
    if (mended := re.sub("[a-z]{5,}", lambda it: corrected(it[0]), text)) != text:
        yield _plain(mended)


def folded(phrase: str) -> str:
    text = without_accents(phrase.casefold())
    return " ".join(re.sub("[–—]", "-", text.replace("’", "'")).split())


@lru_cache(4096)
def corrected(word: str) -> str:
    slips = 1 if len(word) < 8 else 2
    near = process.extractOne(word, _SPELT, scorer=OSA.distance, score_cutoff=slips)
    # "Mondays" is a recurrence, not a typo for "Monday".
    return near[0] if near and near[0][0] == word[0] and not word.endswith("days") else word


def _spoken(found: re.Match[str]) -> str:
    minutes = {"half": 30, "quarter": 15}.get(found[1]) or int(found[1])
    hour, half = (0, "") if found[3] == "midnight" else (int(found[3]), found[4] or "")
    if minutes > 59 or hour > 24:
        return found[0]
    if found[2] != "to":
        return f"{hour}:{minutes:02}{half}"
    if hour == 12 and half:
        half = "am" if half == "pm" else "pm"
    return f"{({0: 23, 1: 12}).get(hour, hour - 1)}:{60 - minutes:02}{half}"


def _by_the_24_hour_clock(found: re.Match[str]) -> str:
    """Add a leading zero to mark a 24-hour time, except with a part of day ("8 Uhr abends" is
    20:00) or for hours such as "3 Uhr", which stay ambiguous."""
    is_open = re.search(PART, found.string) or re.match("[1-6]:", found[1])
    return found[1] if is_open else found[1].zfill(5)


_SPOKEN = r"(\d\d?|midnight)([ap]m)?(?![\w/:.-])"
_REWRITES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"\b([ap]) m\b|([ap])\.m\b\.?", r"\1\2m"),
    (r"(?<=\d)/(?=[a-z]{3})|(?<=[a-z]{3})/(?=\d)", " "),
    (r"o' ?clock|\bo clock", "oclock"),
    (rf"(?<=s)'(?!\w)|\b({UNIT}|hour|valentine|patrick)'(s)\b", r"\1\2"),
    (r"[,!?]|\.(?!\d)", " "),
    ("@", " at "),
    (r"\bwk\b", "week"),
    (r"\b(an|half) hr\b", r"\1 hour"),
    ("&", " and "),
    (r" +", " "),
    (_COMING_WEEK, "weekahead"),
    (r"\b(?:a )?couple(?: of)?\b", "2"),
    (r"(?:(?<=\d)|(?<=[ap]m)|(?<=noon)|\b)[ -]?ish\b", " ish"),
    (rf"\b({lengths.CARDINAL})ish\b", r"\1 ish"),
    (r"(?<![\w/:.+-])([01]\d|2[0-3])([0-5]\d) ?(?:h|hrs)\b", r"\1:\2"),
    (r"\b(0\d)([0-5]\d) hours\b", r"\1:\2"),
    (r"\b(\d\d?:\d\d) ?(?:hrs|hours)\b", r"\1"),
    (r"\b(in|for|by|every) (\d\d?h\d\d)\b", r"\1 \2m"),
    (r"\bat (five|ten) to\b", r"at \1 minutes to"),
    (f"(?x){lengths.PATTERN}", lambda it: f"{lengths.minutes(it):.10g} minutes"),
    (r"\b(?:an?|one|1|(every)) second\b(?(1)$)", r"\1 1 seconds"),
    (rf"\b{lengths.ORDINAL}\b", lambda it: f"{lengths.number(it[0])}th"),
    (r"(?<=\d)(?:st|nd|rd)\b", "th"),
    (rf"\b{lengths.CARDINAL}\b", lambda it: str(lengths.number(it[0]))),
    (r"(?<=\d) ?(?:s|secs?|seconds?)\b", " seconds"),
    (r"(?<![\w/])[a-z]+(?![\w/])", lambda it: SYNONYMS.get(it[0], it[0])),
    (r"(?<=\d) ([ap]m)\b", r"\1"),
    (rf"({WEEKDAY}s?) ?- ?(?={WEEKDAY})", r"\1 to "),
    (r"(?<=\d)-(?=[a-z])|(?<=[a-z])(?<!\d[ap]m)(?<!utc)(?<!gmt)(?<!\dh)-", " "),
    (r" +", " "),
    (r"\bthis this\b", "this"),
    (r"(?<=\dth) day (?=of )", " "),
    (r"(?<![\w/.-])12 (12pm|midnight)", r"\1"),
    (r"\b(?:oh|o) (\d)(?!\d)", r"0\1"),
    (rf"(?:\bat )?\b{_NEAR} (?=\d|half|a quarter|quarter|midnight)(?!\S+ (?:min|{UNIT}))", "at "),
    (rf"\b{_NEAR} (?=\d|an? )", ""),
    (r"\bat ([15]0?) to (?=\d\d?(?![\w:.]))", r"at \1 minutes to "),
    (rf"(?<![\w:.])(?:a )?(half|quarter|\d\d?)(?: minutes)? (past) {_SPOKEN}", _spoken),
    (rf"(?<![\w:.])(?:a )?(quarter|5|10|20|25) (after) {_SPOKEN}", _spoken),
    (
        rf"(?<![\w:.])(?<!for )(?:a )?(quarter|25|\d\d?(?= min))(?: minutes)? (to) {_SPOKEN}",
        _spoken,
    ),
    (rf"(?<![\w:.])(?<!from )(20) (to) (?=\d\b|1[012]|\d[ap]m){_SPOKEN}", _spoken),
    (rf"\b(half)( ){_SPOKEN}", _spoken),
    (r"\bmidnight\b", "23:59"),
    # "March 3 10pm" is a day and an hour, and "7 30pm" is a time.
    (
        rf"((?:{MONTH}|\bday|\bthe) \d\d? )|{_HOUR} ([0-5]\d)(?:(?=[ap]m)|{_ENDS})",
        lambda it: it[1] or f"{it[2]}:{it[3]}",
    ),
    (rf"{_HOUR}([0-5]\d[ap]m)", r"\1:\2"),
    (r"(?<![\w/:.+-])([01]\d|2[0-3])([0-5]\d)-([012]\d)([0-5]\d)\b(?!-)", r"\1:\2-\3:\4"),
    (rf"(?<![\w/:.+-])(0\d)([0-5]\d){_ENDS}", r"\1:\2"),
    (rf"(\bat |(?:^|\Bday |tomorrow )(?!19|20))(1\d|2[0-3])([0-5]\d){_ENDS}", r"\1\2:\3"),
    (r"\bat (\d)([0-5]\d)(?![\w/:.-])", r"at \1:\2"),
    (r"(?:\bat )?(?<![\w/:.-])(\d\d?(?:[:.]\d\d)?)(?: ?oclock| ish)+", r"at \1"),
    (r"(?<=\dam|\dpm) ish", ""),
    (rf"\b({PART}) (\d\d?)$", r"\1 at \2"),
    (
        rf"(^|\Bday |tomorrow )(\d\d?) (?=(?:in the |this |at |today |tomorrow )?{PART})",
        r"\1at \2 ",
    ),
    (r"\b(\d\d?:\d\d)h\b", _by_the_24_hour_clock),
    (r"\bat at\b", "at"),
)
_COMPILED = [(re.compile(pattern), result) for pattern, result in _REWRITES]


@lru_cache(1024)
def _plain(text: str) -> str:
    for pattern, result in _COMPILED:
        text = pattern.sub(result, text).strip()
    return text
