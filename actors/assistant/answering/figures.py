"""Parses the links, addresses, dates, times and numbers in a text into comparable figures.
An ambiguous spelling, such as 4.380, has several readings."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from actors.assistant.time import languages, lengths, normalisation
from actors.assistant.time.names import MONTHS, WEEKDAYS
from actors.text.addresses import ADDRESS

_CURRENCIES = {
    "dollar": r"\$|\b(?:[ACU][AUS]D|d[oó]ll?ar\w*)\b",
    "pound": r"£|\b(?:GBP|pounds?|quid|Pfund|libras|sterlin[ge])\b",
    "euro": r"€|\b(?:EUR|euros?)\b",
}
_ORDINAL = r"(?:st|nd|rd|th|er|º|°|\.)?"
_ROUND = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_ENGLISH = re.compile(r"(?i)\b(?:the|and|is|are|you|your|will|open|done)\b")
#: The rest of an ISO timestamp, after its date. Its offset is no time of day.
_ISO_TIME = re.compile(r"(?<=\d-\d\d-\d\d)T(\d\d:\d\d)(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_SCALES = {"k": 1000, "m": 1_000_000}


class Figure(NamedTuple):
    written: str
    #: Each is a kind and a value.
    readings: frozenset[tuple[str, object]]


def figures(text: str) -> tuple[list[Figure], str]:
    """Return the figures, and the text with each replaced by a tilde."""
    found: list[Figure] = []
    text = _ISO_TIME.sub(r" \1", text)
    for name, money in _CURRENCIES.items():
        signs = re.findall(money, text, re.IGNORECASE)
        found += (Figure(it, frozenset({("currency", name)})) for it in signs[:1])
        text = re.sub(money, " ~ ", text, flags=re.IGNORECASE)

    def taken(match: re.Match[str]) -> str:
        if not (readings := frozenset(_readings(match))):
            return match[0]
        found.append(Figure(match[0], readings))
        return " ~ "

    return found, _grammar().sub(taken, re.sub(r"(?m)^\s*\d\d?[.)] ", "- ", text))


def foreign_counts(text: str) -> set[tuple[str, object]]:
    """Find number words in non-English lines only, since some, such as "once",
    are English words."""
    lines = (it for it in text.splitlines() if not _ENGLISH.search(it))
    words = re.findall(r"\w+", normalisation.folded("\n".join(lines)))
    senses = (languages.meanings().get(it, ()) for it in words)
    return {("count", Decimal(it)) for own in senses for it in own if it.isdecimal()}


def amounts(text: str) -> set[Decimal]:
    """Return the amounts of money that follow a currency sign or code."""
    written = re.findall(r"(?:[$£€]|\b[A-Z]{2}[DPR] )(\d{1,3}(?:,\d{3})+|\d+)(\.\d\d)?\b", text)
    return {Decimal(whole.replace(",", "") + cents) for whole, cents in written}


@cache
def _calendar() -> dict[str, str]:
    """Map month and weekday names in every language to English.
    Only English abbreviations are safe."""
    names = {*MONTHS, *WEEKDAYS}
    known = {it[:size]: it for it in names for size in (3, 4, 99)} | {
        f"{it}s": it for it in WEEKDAYS
    }
    for word, senses in languages.meanings().items():
        if senses & names and (len(word) > 3 or word == "mai"):
            known[word] = min(senses & names)
    return known


@cache
def _grammar() -> re.Pattern[str]:
    months = [it for it, name in _calendar().items() if name in MONTHS]
    accented = {"a": "[aä]", "e": "[eé]", "u": "[uû]", "c": "[cç]"}
    month = "|".join("".join(accented.get(it, it) for it in name) for name in months)
    return re.compile(
        rf"""(?P<link>(?:https?://|www\.)[^\s<>"\])]*[\w/]
            |(?<![\w.@-])[a-z][\w-]+(?:\.[\w-]+)*\.(?-i:[a-z]{{2,10}})\b(?![\w.+-]*@)(?:/[^\s<>"\])]*\w)?)
        |(?P<address>{ADDRESS.pattern})
        |\b\d{{4}}-(?P<iso>\d\d-\d\d)(?!\d)
        |(?<![\w/])(?P<slashed>\d\d?/\d\d?)(?:/\d\d(?:\d\d)?)?(?![\w/])
        |(?<![\w:.,])(?P<days>\d\d?{_ORDINAL}(?:\ ?(?:[-–]|to|and)\ ?\d\d?{_ORDINAL})?)
            \ (?:(?:of|de)\ )?(?P<month>{month})\b
        |\b(?P<month_first>{month})\.?\ (?:the\ )?
            (?P<days_last>\d\d?(?:st|nd|rd|th)?(?:[-–]\d\d?)?)\b(?![:.]\d)
        |(?<![\w:.,])(?P<hour>\d\d?)(?:(?:[:.](?P<minute>[0-5]\d))?\ ?(?P<half>[ap])\.?m\b
            |[:h](?P<minutes>[0-5]\d)(?::\d\d)?h?\b|\ ?(?:Uhr|h)\b)
        |(?P<number>(?<![\w])\d+(?:[.,\u202f]\d+)*)(?P<unit>(?-i:[a-z]{{0,7}}))\b
        |(?P<code>\b(?=[^\W\d]*\d)\w+)
        |(?P<word>\b[^\W\d]{{3,12}}\b)""",
        re.IGNORECASE | re.VERBOSE,
    )


def _readings(it: re.Match[str]) -> Iterator[tuple[str, object]]:
    if link := it["link"]:
        yield "link", re.sub(r"^(?:https?://)?(?:www\.)?", "", link.casefold()).rstrip("/")
    elif it["address"] or it["code"]:
        yield "text", it[0].casefold()
    elif it["iso"] or it["slashed"]:
        first, second = map(int, re.split("[-/]", it["iso"] or it["slashed"]))
        yield from (
            ("date", pair) for pair in [(first, second), (second, first)][: 2 - bool(it["iso"])]
        )
    elif month := it["month"] or it["month_first"]:
        number = MONTHS.index(_calendar()[normalisation.folded(month)]) + 1
        days = re.findall(r"\d+", it["days"] or it["days_last"])
        yield from (("date", (number, int(day))) for day in days)
    elif it["hour"]:
        yield from _clocks(it)
    elif it["number"]:
        yield from (("number", value) for value in _values(it["number"], it["unit"]))
    elif name := _calendar().get(word := normalisation.folded(it["word"])):
        # "May", "sat" and "mars" are ordinary words too.
        if it["word"].istitle() or len(word) > 5:
            yield ("month", MONTHS.index(name) + 1) if name in MONTHS else ("weekday", name)
    elif word in ("today", "tonight", "tomorrow"):
        yield "ahead", int(word == "tomorrow")
    elif word in _ROUND:
        yield "number", Decimal(_ROUND[word])
    elif word in ("noon", "midday"):
        yield "clock", (12, 0)
    elif lengths.CARDINALS.get(word, 0) > 1:
        yield "count", Decimal(lengths.CARDINALS[word])


def _clocks(it: re.Match[str]) -> Iterator[tuple[str, object]]:
    hour, minute = int(it["hour"]), int(it["minute"] or it["minutes"] or 0)
    if half := it["half"]:
        hour = hour % 12 + 12 * (half.lower() == "p")
    elif hour < 12 and not it["hour"].startswith("0"):
        yield "clock", (hour + 12, minute)
    if it[0].endswith("h") and not it["minutes"]:  # "24h" is a length.
        yield "number", Decimal(hour)
    yield "clock", (hour, minute)


def _values(written: str, unit: str) -> Iterator[Decimal]:
    *groups, last = re.split(r"\D", written[:40])
    readings = [f"{''.join(groups)}.{last}"] if groups else []
    readings += ["".join([*groups, last])] * (len(last) == 3 or len(groups) != 1)
    for value in map(Decimal, readings):
        yield from {value, value * _SCALES.get(unit, 1)}
