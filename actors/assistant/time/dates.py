"""Parses phrases such as "Friday at 5pm". An ambiguous one raises an error listing its meanings."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import TypeVar

from actors.assistant.time import extraction, languages, lengths, moments, normalisation
from actors.assistant.time.names import MONTHS, PART, WEEKDAYS
from protocol.errors import Code, HiroError
from protocol.lists import Due

T = TypeVar("T")
_OFFSET = re.compile(
    rf"(?i)(?:(?x:{lengths.PATTERN})|\b(?:\d+|an?|the|{lengths.CARDINAL}) ?"
    r"(?:min(?:ute)?|h(?:ou)?r?|day|week|night|evening|morning)s?) "
    r"(?:before|after)\b(?! tomorrow| yesterday| (?:the )?\d| \w+day\b)"
)
#: A zero offset: "at 8am the day she lands".
_THE_DAY_OF = re.compile(
    r"(?i)(?:(?<=[ap]m )|(?<=:\d\d )|(?<=\bon )|(?<=\bdue ))the (?:day|morning|evening)"
    r"(?= (?:of|that|when|he|she|i|we|they|it)\b)"
)
_ANY_DAY = datetime(2000, 1, 1, tzinfo=UTC)


class AmbiguousTimeError(HiroError):
    """An ambiguous time.
    Each of `readings` can replace the phrase; the message lists them in order."""

    def __init__(self, message: str, readings: tuple[str, ...]) -> None:
        super().__init__(Code.AMBIGUOUS, message)
        self.readings = readings


def resolve(phrase: str, now: datetime) -> Due:
    """`now` is in the owner's zone. A day with no year is its next occurrence."""
    return choose(phrase, read(phrase, now, lambda text: dues(text, now)), spell)


def mentions(text: str, now: datetime) -> list[str]:
    """The longest runs of words in `text` that name a time, ambiguous ones included."""

    def one_time(run: str) -> list[Due]:
        # In "move it from 2pm to 4pm" there are two.
        return (moments.read if re.search(" (?:to|until|and) ", run) else dues)(run, now)

    # In "at 3, 45 minutes" the length is no part of the time.
    return extraction.runs(re.sub(r",(?= \d+ ?(?:min|h))", ";", text), one_time)


def offsets(text: str) -> list[str]:
    """Find offsets such as "2 days before" whose anchor is not itself a date or time."""
    wordings = (text, *languages.translations(normalisation.folded(text[:400])))
    found = ([it[0] for it in _OFFSET.finditer(one)] for one in wordings)
    if (shifted := next(filter(None, found), [])) or not _THE_DAY_OF.search(text):
        return shifted
    names_a_day = not all(map(is_only_a_time, mentions(_THE_DAY_OF.sub(";", text), _ANY_DAY)))
    return [] if names_a_day else _THE_DAY_OF.findall(text)


def is_only_a_time(phrase: str) -> bool:
    clock = r"\d\d?(?:[:.]\d\d)?(?:[ap]m)?"
    pattern = rf"(?:at |from )?{clock}(?: ?(?:-|to|until) ?{clock})?(?: (?:in the |at )?{PART})?"
    return any(re.fullmatch(pattern, it) for it in normalisation.wordings(phrase))


def shifts(offset: str) -> bool:
    return offset.lower().endswith(("before", "after"))


def describe(day: date, at: datetime | None = None) -> str:
    """Format a date in full, so that the owner notices a wrong guess."""
    weekday, month = WEEKDAYS[day.weekday()].title(), MONTHS[day.month - 1].title()
    return f"{weekday} {day.day} {month} {day.year}" + (f" at {at:%H:%M}" if at else "")


def spell(due: Due) -> str:
    return describe(due.day, due.at)


def read(phrase: str, now: datetime, grammar: Callable[[str], T]) -> T:
    try:
        return normalisation.read(phrase, grammar)
    except ValueError:
        raise HiroError(
            Code.INVALID,
            f"I cannot read {phrase[: normalisation.MAX_CHARACTERS]!r} as a date. Try a form "
            f"such as tomorrow, Friday at 5pm, in 2 weeks, 3 March or {now:%Y-%m-%d}.",
        ) from None


def choose(phrase: str, meanings: Sequence[T], spelt: Callable[[T], str]) -> T:
    """Return the only meaning, or raise AmbiguousTimeError."""
    readings = tuple(dict.fromkeys(map(spelt, meanings)))
    if len(readings) == 1:
        return meanings[0]
    labels = list(readings)
    hours = [re.fullmatch(r"(.* at )(\d\d)(:\d\d)(.*)", it) for it in readings]
    if len(hours) == 2 and hours[0] and hours[1] and int(hours[1][2]) - int(hours[0][2]) == 12:
        clock = f"{int(hours[0][2]) or 12}{hours[0][3]}"
        # If only am or pm is in doubt, ask just that.
        if not re.search("[/.-]|next", phrase.rstrip(".")):
            labels = [f"{clock}am", f"{clock}pm"]
    raise AmbiguousTimeError(
        f"Does {phrase.strip()!r} mean {' or '.join(labels)}? Please say which.", readings
    )


def dues(text: str, now: datetime, on: date | None = None) -> list[Due]:
    """Return every meaning, to the minute unless seconds are named. A range gives its start."""
    try:
        found = moments.read(text, now, on)
    except ValueError:
        found = []
        # "Ten to five" is a time where one time is wanted. "10 to 11am" could be either.
        if spoken := re.search(r"(?<!from )(?<![\w:.])(?:at )?(5|10) to (?=\d\d?(?![\d:.]))", text):
            clock = f"{text[: spoken.start()]} {spoken[1]} minutes to {text[spoken.end() :]}"
            found = moments.read(next(normalisation.wordings(clock)), now, on)
        if moments.is_surely_a_range(text):
            found += [moments.due(start, now) for start, _ in moments.stretches(text, now, on)]
        if not found:
            raise
    if "seconds" in text:
        return found
    return [Due(it.day, it.at and it.at.replace(second=0, microsecond=0)) for it in found]
