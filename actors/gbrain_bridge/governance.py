"""Decides whether notes may be used in prompts, from the current brain's recorded rulings."""

from collections.abc import Sequence
from typing import Literal

from protocol.recall import Mode
from store.recall.rulings import Ruling

NOT_AUTHORIZED = (
    "[memory] recall_mode is active-read, but answers do not use notes until the gate has "
    "passed and you have authorized it. `hiro memory allow` does both."
)


def gate(rulings: Sequence[Ruling]) -> Literal["not-run", "passed", "failed"]:
    return next((it for it in reversed(rulings) if it in ("passed", "failed")), "not-run")


def is_authorized(rulings: Sequence[Ruling]) -> bool:
    """Whether the owner authorized recall after a pass, with no failure or revocation since."""
    since = [it for it in rulings if it != "passed"]
    return since[-1:] == ["authorized"] and gate(rulings) == "passed"


def effective(mode: Mode, rulings: Sequence[Ruling]) -> Mode:
    return "shadow" if mode == "active-read" and not is_authorized(rulings) else mode
