"""Data types for a "life": a test owner's initial records, and cases with expected outcomes."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from protocol.memory import Note, WriteClaim
from protocol.records import Record

Value = str | int | bool | date | datetime


class Wanted(Struct, frozen=True):
    """An expected change to one record."""

    kind: str
    words: tuple[str, ...]
    fields: dict[str, tuple[Value, ...]]
    #: Whether the record is added, if the case says.
    new: bool | None = None


class AcceptedOutcome(Struct, frozen=True):
    """One acceptable outcome of a turn."""

    has: tuple[str, ...]
    lacks: tuple[str, ...]
    asks: bool
    changes: tuple[Wanted, ...]
    may: tuple[Wanted, ...]
    #: The changes that follow the owner's decision.
    then: tuple[Wanted, ...]


class CaseTurn(Struct, frozen=True):
    """What the owner says and decides in one turn, and its acceptable outcomes."""

    say: str
    decide: Literal["approve", "reject"] | None
    endings: tuple[AcceptedOutcome, ...]


class Case(Struct, frozen=True):
    name: str
    cues: tuple[CaseTurn, ...]


class Life(Struct, frozen=True):
    name: str
    #: In the owner's zone.
    now: datetime
    owner: str
    records: tuple[Record, ...]
    facts: tuple[WriteClaim, ...]
    cases: tuple[Case, ...]
    notes: tuple[Note, ...] = ()
