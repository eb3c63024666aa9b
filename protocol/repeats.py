"""How a reminder or a task repeats."""

from datetime import date, time
from typing import Literal

from msgspec import UNSET, UnsetType

from protocol.message import Message


class Repeat(Message, frozen=True):
    """By the owner's clock, so that nine stays nine when the clocks change."""

    unit: Literal["minute", "day", "week", "month"]
    every: int
    at: time
    #: The day from which `every` counts, and the last day.
    since: date
    until: date | None = None
    #: Monday is 0.
    weekdays: tuple[int, ...] = ()
    #: The day of the month; or which one of all its days that are among `weekdays`. -1 is the last.
    place: int | None = None
    #: If there are any, they stand for `place`, and each counts for each weekday by itself.
    places: tuple[int, ...] = ()
    #: Another clock than the owner's: "America/New_York" or "UTC+02:00".
    zone: str | None = None
    #: Of a task that has been moved: the day whose time it stands for.
    #: Unset, it is not stored, so that a waiting approval still finds its task unchanged.
    moved_from: date | UnsetType = UNSET
