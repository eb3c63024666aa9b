"""Checks that each number, date, link, address and name in an answer appears in its sources."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import combinations, pairwise
from typing import cast

from actors.assistant.answering.figures import Figure, amounts, figures, foreign_counts
from actors.assistant.time.names import WEEKDAYS
from actors.assistant.words import is_only_stop_words, key_words

_Known = set[tuple[str, object]]

_NO_NAMES = frozenset(("hiro", "ok", "sie", "ihr", "ihre", "ihren", "ihnen", "ihrem", "ihrer"))
#: German gives every noun a capital. One that follows an article is taken for no name.
_ARTICLES = re.compile(
    r"(?i)d(?:er|ie|as|em|en|es)|(?:[dkms]?ein|ihr|unser|jed|dies)(?:e[mnrs]?)?|[ai]m|zu[mr]|laut|als|pro|für|~"
)
_GERMAN = re.compile(
    r"(?i)\b(?:de[mnr]|das|ist|und|dein\w*|nicht|ein[e]?|hat|sind|für|vom|du|sie|bis|bist|beim|zu[mr])\b"
)
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z]r)(?<!\bMrs)(?<!\b[MS][st])[.!?](?=\s|$)|[:|\n"“¿¡*#•]|\s[-–—]\s|^-"""
)
_SPACED = re.compile(r"(?<![\d.,])\d{1,3}(?:\s\d{3}){1,4}\b")
#: Seven digits or more, in any groups. Not a date.
_PHONE = re.compile(
    r"(?<![\w.,:/-])(?!\d{4}-\d\d-\d\d)\(?\d(?:[ ()-]{0,2}\d){6,16}(?![\w:]|[.,]\d)"
)
_AMOUNTS, _CLOCKS = 6, 100
_INFLECTED = ("ing", "ed", "ly")


def unsupported(words: str, support: str, now: datetime, ordinary: Collection[str]) -> list[str]:
    """Return the figures and names in `words` that `support` lacks.
    `ordinary` holds lower-case words that are not names when they open a sentence."""
    today, given = now.date(), figures(support)[0]
    known, spelt = _known(given, today), set(key_words(support))
    known |= foreign_counts(support)
    known |= {("date", (now.month, now.day)), ("month", now.month), ("ahead", 0)}
    known |= {("weekday", WEEKDAYS[now.weekday()]), ("clock", (now.hour, now.minute))}
    known |= {("link", it) for it in re.findall(r"(?:@|//|www\.)([\w.-]*\w)", support.casefold())}
    phones = _phones(support)
    unphoned = _PHONE.sub(lambda it: "~" if _phones(it[0]) <= phones else it[0], words)
    said, rest = figures(_SPACED.sub(lambda it: _ungrouped(it[0], known), unphoned))
    digits = re.sub(r"(?<=\d)[ ()./-]{1,2}(?=\d)", "", support)
    has_money = any(kind == "currency" for kind, _ in known)
    lengths = _lengths(known)

    def is_there(it: Figure) -> bool:
        kind, value = min(it.readings, key=str)
        if kind == "date" and "/" not in it.written:  # Both ends of "6 to 8 May".
            return it.readings <= known
        is_free = (kind == "currency" and not has_money) or (kind, value) == ("count", 2)
        # A telephone number may be grouped in another way.
        is_regrouped = it.written.isdecimal() and len(it.written) > 6 and it.written in digits
        unit = re.search(rf"\b{re.escape(it.written)}[ -](min|hour|day|week)", words)
        is_worked_out = unit is not None and (unit[1], value) in lengths
        return is_free or is_regrouped or is_worked_out or not it.readings.isdisjoint(known)

    wrong = [it.written for it in said if not is_there(it)] + list(_misnamed(said, words, today))
    wrong += (it for it in _names(rest, ordinary) if not spelt.issuperset(key_words(it)))
    return list(dict.fromkeys(wrong))


def mixes_up(words: str, records: Sequence[str], ordinary: Collection[str]) -> bool:
    """Whether a sentence pairs a name with a figure whose source record does not have that name."""
    held = [(particulars(it), set(key_words(it))) for it in records]
    for sentence in re.split(r"(?<=[a-z]{3}[.!?])\s|\n", words):
        said, rest = figures(sentence)
        names = set(key_words(" ".join(_names(rest, ordinary))))
        for figure in (it for it in said if names and any(map(str.isdigit, it.written))):
            homes = [spelt for has, spelt in held if not has.isdisjoint(figure.readings)]
            if homes and all(map(names.isdisjoint, homes)):
                return True
    return False


def sums(words: str, records: Sequence[str]) -> list[str]:
    """Show the working for amounts that are in no record,
    but are a sum or difference of two in one."""
    stated = {it for record in records for it in amounts(record)}
    worked = {
        result: f"{first} {sign} {second} = {result}"
        for record in records
        for second, first in combinations(sorted(amounts(record))[:_AMOUNTS], 2)
        for sign, result in (("+", first + second), ("-", first - second))
    }
    return [worked[it] for it in amounts(words) - stated if it in worked]


def particulars(text: str) -> set[object]:
    """Return the words, phone numbers and figures by which an answer can be traced to a record."""
    found, rest = figures(text)
    return {*key_words(rest), *_phones(text), *(it for one in found for it in one.readings)}


def _phones(text: str) -> _Known:
    return {("phone", re.sub(r"\D", "", it)) for it in _PHONE.findall(text)}


def _known(found: list[Figure], today: date) -> _Known:
    """Return the figures' readings and what they imply: 19:00 is also 7,
    and a date has a weekday."""
    given: _Known = {it for figure in found for it in figure.readings}
    known = given | {("number", Decimal(today.year + it)) for it in (0, 1)}
    for kind, value in given:
        if kind == "date":
            month, day = cast(tuple[int, int], value)
            known |= {("month", month), ("number", Decimal(day))}
            for it in _dated(month, day, today):
                known |= {("weekday", WEEKDAYS[it.weekday()]), ("ahead", (it - today).days)}
        elif kind == "clock":
            hour, minute = cast(tuple[int, int], value)
            hours = {hour, hour % 12 or 12}
            known |= {("number", Decimal(f"{it}.{minute:02}")) for it in hours}
        elif kind == "weekday":
            ahead = (WEEKDAYS.index(str(value)) - today.weekday()) % 7
            known.add(("ahead", ahead))
        elif kind == "ahead":
            known.add(("weekday", WEEKDAYS[(today + timedelta(cast(int, value))).weekday()]))
        elif kind in ("number", "count"):
            number = cast(Decimal, value)
            known |= {("number", number), ("count", number)}
            if number < 13 and (past := number % 1 * 100) == int(past):  # As in "at 7.30".
                known |= {("clock", (int(number) + it, int(past))) for it in (0, 12)}
    return known


def _ungrouped(written: str, known: _Known) -> str:
    """Join digit groups, as in the French "4 380", if the result is a known number."""
    joined = re.sub(r"\s", "", written)
    return joined if ("number", Decimal(joined)) in known else written


def _lengths(known: _Known) -> set[tuple[str, object]]:
    """Return the durations from today to each date, and between any two times of day."""
    found: set[tuple[str, object]] = set()
    for days in (abs(cast(int, value)) for kind, value in known if kind == "ahead"):
        found |= {("day", Decimal(days)), ("week", Decimal(round(days / 7)))}
    clocks = sorted(cast(tuple[int, int], value) for kind, value in known if kind == "clock")
    for first, last in combinations(clocks[:_CLOCKS], 2):
        minutes = Decimal(60 * (last[0] - first[0]) + last[1] - first[1])
        found |= {("min", minutes), ("min", minutes % 60), ("hour", minutes / 60)}
    return found


def _dated(month: int, day: int, today: date) -> list[date]:
    """Return the date with that month and day that is nearest to today,
    as a list of at most one."""
    days = []
    for year in (today.year - 1, today.year, today.year + 1):
        with suppress(ValueError):
            days.append(date(year, month, day))
    return sorted(days, key=lambda it: abs(it - today))[:1]


def _misnamed(said: list[Figure], words: str, today: date) -> Iterator[str]:
    """Yield weekday and date pairs that disagree, even if each appears in the records."""
    for first, second in pairwise(said):
        (kind, weekday), (other, value) = (
            min(first.readings, key=str),
            min(second.readings, key=str),
        )
        both = rf"{re.escape(first.written)},? (?:\w+ )?{re.escape(second.written)}(?!,? \d{{4}})"
        if (kind, other, len(second.readings)) == ("weekday", "date", 1) and re.search(both, words):
            days = _dated(*cast(tuple[int, int], value), today)
            if any(WEEKDAYS[it.weekday()] != weekday for it in days):
                yield f"{first.written} {second.written}"


def _names(text: str, ordinary: Collection[str]) -> Iterator[str]:
    if is_german := len(_GERMAN.findall(text)) > 1:
        text = re.sub(r"(?<=\w)-[A-ZÄÖÜ]\w+", "", text)  # The second half of a compound is a noun.
    for sentence in _SENTENCE_END.split(text):
        words = re.findall(r"~|[^\W\d_]+(?:['’]\w+)?", sentence)
        is_a_label = f"{sentence.strip()}:" in text.replace("*", "") and len(words) < 4
        for at, written in enumerate(words):
            word = re.sub(r"['’]\w+", "", written)
            plain = word.casefold()
            # A name in another script cannot be compared.
            is_capital = word[0].isupper() and word[0] < "\u0370" and len(word) > 1
            if not is_capital or plain in _NO_NAMES or is_only_stop_words(word):
                continue
            is_inflected = (plain.endswith(_INFLECTED) and len(plain) > 5) or written.endswith("'t")
            is_ordinary = plain in ordinary or is_inflected or (is_a_label and len(words) > 1)
            is_a_noun = is_german and any(map(_ARTICLES.fullmatch, words[max(at - 2, 0) : at]))
            follows_a_noun = at > 1 and words[at - 1][0].isupper()
            if not (
                ((at == 0 or is_a_label) and is_ordinary) or (is_a_noun and not follows_a_noun)
            ):
                yield word
