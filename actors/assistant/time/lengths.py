"""Parses number words and durations: "forty-five minutes", "an hour and a half", "1h30m"."""

import re

_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = (
    *("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"),
    *("eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NTHS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"),
    *("tenth", "eleventh", "twelfth", *(f"{it}th" for it in _TEENS[3:]), "twentieth"),
)
CARDINALS = {word: count for count, word in enumerate((*_ONES, *_TEENS), 1)}
CARDINALS |= {word: 10 * count for count, word in enumerate(_TENS, 2)}
ORDINALS = {word: count for count, word in enumerate(_NTHS, 1)} | {"thirtieth": 30}
CARDINAL = rf"(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_ONES)})|{'|'.join(CARDINALS)})"
ORDINAL = rf"(?:(?:twenty|thirty)[ -]?(?:{'|'.join(_NTHS[:9])})|{'|'.join(ORDINALS)})"

_VALUES = CARDINALS | ORDINALS | {"a": 1, "an": 1}
_FRACTIONS = {"half": 30, "a quarter": 15, "quarter": 15, "three quarters": 45}
_AMOUNT = rf"(-?\d{{1,5}}(?:\.\d+)?|{CARDINAL}|an?)"
PATTERN = rf"""(?<![\w:.])(?:
    (?:a\ )??(half|(?:a\ )?quarter|three\ quarters)(?:\ of)?(?:\ an)?[ -](?:hour|hr\b)
    |{_AMOUNT}(\ and\ a\ half)?[ -]?(?:hours?|hrs?|h)(?![a-z])
        (?:(\ and\ a\ half)|(?:\ and)?\ ?{_AMOUNT}\ ?(?:min\w*|m\b)|\b)
    |{_AMOUNT}(?:[ -]?(?:minutes?|mins?)|(?<=\d)m)\b)"""


def number(words: str | None) -> float:
    if words is None or words[-1].isdigit():
        return float(words or 0)
    return sum(_VALUES[it] for it in re.findall("twenty|thirty|[a-z]+", words.lower()))


def minutes(found: re.Match[str]) -> float:
    """Return the minutes that a match of PATTERN stands for."""
    fraction, hours, half, half_after, more, alone = found.groups()
    if fraction:
        return _FRACTIONS[fraction.lower()]
    return 60 * number(hours) + 30 * bool(half or half_after) + number(more or alone)
