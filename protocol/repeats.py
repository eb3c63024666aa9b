"""The recurrence rule of a reminder, a routine or a task."""

from datetime import date, time
from typing import Literal

from msgspec import UNSET, UnsetType

from protocol.message import Message

#: The word for each `Repeat.place` among the weekdays of a month.
PLACE_WORDS = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}


class Repeat(Message, frozen=True):
    """A recurrence rule in local time, so 09:00 stays 09:00 across daylight saving changes."""

    unit: Literal["minute", "day", "week", "month"]
    every: int
    at: time
    #: The day from which `every` counts, and the last day.
    since: date
    until: date | None = None
    #: Monday is 0.
    weekdays: tuple[int, ...] = ()
    # The day of the month or, with `weekdays`, the Nth matching day in it. -1 is the last.
    place: int | None = None
    # If given, these replace `place`, and are counted separately for each weekday.
    places: tuple[int, ...] = ()
    # A time zone other than the owner's: "America/New_York" or "UTC+02:00".
    zone: str | None = None
    # For a moved task: the day on which this occurrence was originally due. When unset it is not
    # stored, so that a pending approval still finds its task unchanged.
    moved_from: date | UnsetType = UNSET
