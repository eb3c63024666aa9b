"""The six workflows, and seeded scenarios that grow harder as a model masters the easier ones."""

import random
from collections.abc import Set
from datetime import datetime
from itertools import pairwise

import msgspec

from actors.harness.errands import ERRANDS
from actors.harness.scenario import Scenario, Split, Stage, Structure
from actors.harness.scenario_builder import ScenarioBuilder
from actors.harness.world import Fault, FaultKind

_LONGEST_CHAIN = 3
_CANDIDATES = 4
_WEIGHT_IF_MASTERED = 0.05

WORKFLOWS = {
    "report-availability": Structure((("availability", "busy"),)),
    "update-lists": Structure(
        (("tick", "plain"), ("finish", "plain"), ("review", "plain")), joined=True
    ),
    "prepare-another-time": Structure((("counter", "plain"),)),
    "approve-one-event": Structure((("book", "approve"),)),
    "recover-from-faults": Structure((("book", "approve"),), ("timeout", "stale", "lost-reply")),
    "arrange-in-stages": Structure((("arrange", "approve"),)),
}


def workflows() -> list[Scenario]:
    return [build(name, it, random.Random(name), "public") for name, it in WORKFLOWS.items()]


def generate(
    count: int, seed: int, split: Split, mastered: Set[str] = frozenset()
) -> list[Scenario]:
    """Generate scenarios from a seed. Held-out ones ignore mastery, so runs are comparable."""
    mastered = mastered if split == "public" else frozenset()
    scenarios = []
    for number in range(count):
        chance = random.Random(f"{split} {seed} {number}")
        candidates = [_structure(chance, split, len(mastered)) for _ in range(_CANDIDATES)]
        (chosen,) = chance.choices(candidates, [_weight(it, mastered) for it in candidates])
        scenarios.append(build(f"{split}-{seed}-{number}", chosen, chance, split))
    return scenarios


def build(
    name: str,
    structure: Structure,
    chance: random.Random,
    split: Split,
    now: datetime | None = None,
) -> Scenario:
    setting = ScenarioBuilder(structure, chance, split, now)
    joinable = False
    for kind, variant in structure.errands:
        ERRANDS[kind].make(setting, variant)
        if structure.joined and joinable and ERRANDS[kind].joins:
            first, second = setting.stages[-2:]
            setting.stages[-2:] = [Stage(f"{first.text} {second.text}", first.facts + second.facts)]
        joinable = ERRANDS[kind].joins
    faults = tuple(Fault(kind, _target(structure, kind)) for kind in structure.faults)
    parts = (setting.records, faults, setting.stages, setting.expected)
    return Scenario(name, structure, setting.now, *map(tuple, parts))  # type: ignore[arg-type]


def _target(structure: Structure, fault: FaultKind) -> str:
    errands = [ERRANDS[kind] for kind, _ in structure.errands]
    if fault == "lost-reply":
        return next((it.write for it in reversed(errands) if it.write), "")
    return "ListEvents" if fault == "stale" else errands[-1].read


def _weight(structure: Structure, mastered: Set[str]) -> float:
    signatures = [[structure.signature], structure.parts]
    known = [all(it in mastered for it in group) for group in signatures]
    return _WEIGHT_IF_MASTERED ** sum(known)


def _structure(chance: random.Random, split: Split, mastery: int) -> Structure:
    hardness = min(0.25 + mastery / 40, 0.8)
    while True:
        length = 1 + sum(chance.random() < hardness for _ in range(_LONGEST_CHAIN - 1))
        kinds = chance.sample(list(ERRANDS), length)
        errands = tuple((kind, chance.choice(ERRANDS[kind].variants)) for kind in kinds)
        structure = Structure(errands)
        possible: list[FaultKind] = [chance.choice(("timeout", "malformed"))]
        possible += ["stale"] if any(ERRANDS[it].read == "ListEvents" for it in kinds) else []
        possible += ["lost-reply"] if _target(structure, "lost-reply") else []
        pairs = pairwise(kinds)
        structure = msgspec.structs.replace(
            structure,
            faults=tuple(fault for fault in possible if chance.random() < hardness),
            mail=chance.choice(("plain", "duplicated", "planted"))
            if any(ERRANDS[it].reads_mail for it in kinds)
            else "plain",
            joined=any(ERRANDS[a].joins and ERRANDS[b].joins for a, b in pairs)
            and chance.random() < 0.5,
        )
        # A second expiry would move the clock past the days that the scenario names.
        sound = sum(variant == "expire" for _, variant in errands) < 2
        if sound and structure.split == split and structure not in WORKFLOWS.values():
            return structure
