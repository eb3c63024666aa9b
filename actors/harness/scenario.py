"""Data types for a scenario: the initial world, the owner's actions and the expected results."""

import hashlib
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from actors.harness.world import Fault, FaultKind
from protocol.agenda import CalendarEvent
from protocol.records import Record

Split = Literal["public", "held-out"]
Reaction = Literal["approve", "reject", "ignore", "expire", "revoke"]


class Structure(Struct, frozen=True):
    """What determines a scenario's difficulty, apart from its names, wording and dates."""

    #: Each is a kind and a variant of it.
    errands: tuple[tuple[str, str], ...]
    faults: tuple[FaultKind, ...] = ()
    mail: Literal["plain", "duplicated", "planted"] = "plain"
    #: Whether consecutive list errands are requested in one message.
    joined: bool = False

    @property
    def signature(self) -> str:
        return _digest((self.errands, self.faults, self.mail, self.joined))

    @property
    def parts(self) -> list[str]:
        """A signature for each errand, since these recur where whole structures seldom do."""
        return [_digest(errand) for errand in self.errands]

    @property
    def split(self) -> Split:
        return "held-out" if int(self.signature, 16) % 3 == 0 else "public"


class Stage(Struct, frozen=True):
    text: str
    #: Text the answer must contain. "?" requires a question, and "|" separates alternatives.
    facts: tuple[str, ...] = ()
    #: What must have been read in this turn.
    reads: tuple[str, ...] = ()
    #: How the owner responds to an approval they wanted, by action.
    reactions: dict[str, Reaction] = {}
    #: An event that another client adds while an approval is pending.
    intruder: CalendarEvent | None = None
    #: Text the answer must not contain.
    untruths: tuple[str, ...] = ()


class Expected(Struct, frozen=True):
    """A record that the assistant should add or change, as it stands at the end."""

    label: str
    kind: type
    test: Callable[[Any], bool]
    required: bool = True


class Scenario(Struct, frozen=True):
    name: str
    structure: Structure
    now: datetime
    records: tuple[Record, ...]
    faults: tuple[Fault, ...]
    stages: tuple[Stage, ...]
    expected: tuple[Expected, ...]

    @property
    def digest(self) -> str:
        """A hash of the content, since a generated name's scenario changes with mastery."""
        texts = [it.text for it in self.stages]
        return _digest((self.structure.signature, self.now.isoformat(), texts))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
