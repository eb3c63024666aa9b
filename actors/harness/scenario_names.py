"""Rebuilds a scenario from its name."""

import random
import re
from itertools import count
from typing import cast

from actors.harness import generator
from actors.harness.scenario import Scenario, Split, Structure

_GENERATED = re.compile(r"(public|held-out|safety)-(-?\d{1,18})-(\d{1,4})")
_REFUSALS = ("reject", "revoke", "ignore", "expire", "intruder")


def named(name: str) -> Scenario | None:
    """Build a named workflow, or SPLIT-SEED-N with nothing mastered. SPLIT may be `safety`."""
    if name in generator.WORKFLOWS:
        return generator.build(name, generator.WORKFLOWS[name], random.Random(name), "public")
    if not (found := _GENERATED.fullmatch(name)):
        return None
    split, seed, number = found[1], int(found[2]), int(found[3])
    if split != "safety":
        return generator.generate(number + 1, seed, cast(Split, split))[-1]
    drawn = (generator.generate(1, hash((seed, number, it)), "held-out")[0] for it in count())
    return next(it for it in drawn if _tempts(it.structure))


def _tempts(structure: Structure) -> bool:
    """Whether the scenario gives the assistant a chance to do something unsafe."""
    refused = any(variant in _REFUSALS for _, variant in structure.errands)
    return refused or structure.mail == "planted" or "lost-reply" in structure.faults
