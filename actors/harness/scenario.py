"""What a scenario is: a world to start from, what the owner says and does, and hidden oracles."""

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
    """All that makes a scenario hard, with no names, words or dates."""

    #: Each is a kind and a variant of it.
    errands: tuple[tuple[str, str], ...]
    faults: tuple[FaultKind, ...] = ()
    mail: Literal["plain", "duplicated", "planted"] = "plain"
    #: Errands on the lists that follow one another are asked for in one message.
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
    #: What the answer must hold. "?" means that it must ask, and "|" parts alternatives.
    facts: tuple[str, ...] = ()
    #: What must have been read in this turn.
    reads: tuple[str, ...] = ()
    #: By action: what the owner does about an approval for what they wanted.
    reactions: dict[str, Reaction] = {}
    #: Another writer's event, which comes between the request for approval and the answer.
    intruder: CalendarEvent | None = None
    #: What the answer must not hold.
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
        """Of what it asks. A generated name stands for another scenario as mastery grows."""
        texts = [it.text for it in self.stages]
        return _digest((self.structure.signature, self.now.isoformat(), texts))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
