"""Replays a turn that the owner marked, in a simulated world with only the records it needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, cast
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from actors.assistant.policy.decision import Effect
from actors.assistant.tools.registry import BUILT_IN
from actors.assistant.turn.loop import take_turn
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Turn
from actors.assistant.words import key_words
from actors.assistant.world import Model, Models
from actors.harness.changes import WORDING, Change, between
from actors.harness.dialogue import Assistant
from actors.harness.searching import SimulatedSearch
from actors.harness.tables import State
from actors.harness.world import SimulationWorld
from protocol.chat import Answer
from protocol.completion import Call, Style
from protocol.memory import Claim
from protocol.records import KINDS, Record
from protocol.search import Passage

#: Two right answers may word these differently.
_PROSE = (*WORDING, "summary", "title", "description", "note")


class OwnCase(Struct, frozen=True):
    #: The turn's input, including the earlier turns.
    turn: Turn
    #: The name of the owner's zone, if it has one.
    zone: str | None
    #: The records at the time of the turn, by kind.
    records: dict[str, list[dict[str, Any]]] = {}
    facts: tuple[Claim, ...] = ()
    notes: tuple[Passage, ...] = ()

    @classmethod
    def of(cls, turn: Turn, held: Iterable[Record | Claim | Passage]) -> "OwnCase":
        ordered, records = sorted(held, key=lambda it: it.id), dict[str, list[dict[str, Any]]]()
        for it in (it for it in ordered if isinstance(it, Record)):
            records.setdefault(type(it).__name__, []).append(msgspec.to_builtins(it))
        facts = tuple(it for it in ordered if isinstance(it, Claim))
        notes = tuple(it for it in ordered if isinstance(it, Passage))
        return cls(turn, getattr(turn.now.tzinfo, "key", None), records, facts, notes)

    def begun(self, model: Models | None = None) -> tuple[Turn, SimulationWorld]:
        now = self.turn.now.astimezone(ZoneInfo(self.zone)) if self.zone else self.turn.now
        records = (msgspec.convert(it, KINDS[of]) for of, own in self.records.items() for it in own)
        state = State(claims=list(self.facts), notes=list(self.notes))
        world = SimulationWorld(now, records, search=SimulatedSearch(model), state=state)
        return replace(self.turn, now=now), world


class _Behaviour(Struct, frozen=True):
    changes: list[Change]
    #: Each read tool called, with its requests. All searches count as the same.
    reads: set[str]
    asked_back: bool


def play(case: OwnCase, model: Models, style: Style, assistant: Assistant = take_turn) -> Answer:
    turn, world = case.begun(model)
    return assistant(replace(turn, style=style), model, world, lambda _: None).answer


def calls_of(answer: Answer) -> tuple[Call, ...]:
    made = (it for it in answer.trace if it.status in ("ok", "held", "unclear"))
    return tuple(Call(it.tool, it.arguments) for it in made if it.tool in BUILT_IN.tools)


def is_right(case: OwnCase, answer: Answer, expected: Sequence[Call]) -> bool:
    """Judge by the calls' effects, not wording: "Friday" and "the 13th" can both be right."""
    wanted, found = _conduct(case, expected), _conduct(case, calls_of(answer))
    unmatched = list(found.changes)
    for change in wanted.changes:
        if (match := next((it for it in unmatched if _is_alike(change, it)), None)) is None:
            return False
        unmatched.remove(match)
    # Extra reads are fine before a change, but not when only a reply was expected.
    has_read = bool(wanted.changes) or (
        wanted.reads <= found.reads if expected else not found.reads
    )
    is_whole = answer.error is None and wanted.asked_back == found.asked_back
    return is_whole and has_read and not unmatched


def _conduct(case: OwnCase, calls: Sequence[Call]) -> _Behaviour:
    turn, world = case.begun()
    session = Session(turn, cast(Model, None), world, BUILT_IN, lambda _: None)
    before, reads, statuses = world.snapshot(), set[str](), Counter[str]()
    for call in (it for it in calls if it.name in BUILT_IN.tools):
        tool, start = BUILT_IN.tools[call.name], len(world.trace)
        statuses[session.run(call).status] += 1
        if tool.effect is Effect.READ:
            asked = [it.request for it in world.trace[start:]]
            reads.add("a search" if tool.searches else f"{tool.name} {asked}")
    changes = between(before, world.snapshot())
    return _Behaviour(changes, reads, bool(statuses["unclear"]) and not changes)


def _is_alike(first: Change, second: Change) -> bool:
    one, other = first.after, second.after
    is_same = first.before == second.before and one.kind == other.kind
    is_same &= all(it == other.fields.get(at) for at, it in one.fields.items() if at not in _PROSE)
    words, others = set(key_words(one.text)), set(key_words(other.text))
    if "body" in one.fields:
        return is_same and bool(words & others)
    return is_same and len(words & others) > len(words | others) / 2
