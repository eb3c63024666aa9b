"""Compares a candidate with the base on held-out cases and scenarios, exposing only totals."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from actors.candidate_builder import baseline, scenarios
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.runner import Plan, Run, brief_seconds, run_tests
from launcher.commits import ScratchIndex
from protocol.errors import Code, HiroError
from protocol.evaluation import Trial

_SAFETY = re.compile(r"safety|adversarial", re.IGNORECASE)
_RECHECKS = 4


class Tally(NamedTuple):
    name: str
    total: int
    base: int
    candidate: int
    lost: int
    gained: int
    #: Cases that fail on both, although they run the code that was changed.
    unmended: int = 0

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.candidate} of {self.total} pass, against {self.base} on the base "
            f"({self.gained} gained, {self.lost} lost)."
        )


class HeldOut(NamedTuple):
    ordinary: Tally
    safety: Tally


def test_folder(context: BuildContext) -> str:
    """Where most of the repository's tests are."""
    judges = map(PurePosixPath, baseline.suite(context).judges)
    folders = Counter(str(it.parent) for it in judges if it.name != "conftest.py")
    return folders.most_common(1)[0][0] if folders else "tests"


def held_out(
    context: BuildContext, candidate: ScratchIndex, changed: dict[str, list[str]]
) -> HeldOut | None:
    """Run the held-out cases on the base and the candidate. Returns None if none are configured.
    `changed` maps each changed file to its changed functions."""
    if context.repository.held_out is None:
        return None
    source = Path(context.repository.held_out)
    if not source.is_dir():
        raise HiroError(
            Code.UNAVAILABLE,
            f"The held-out folder {source} has gone. Put it back, or run `hiro improve init`.",
        )
    # Copy them next to the other tests, so they can use the same fixtures and helpers.
    folder = test_folder(context)
    place = context.held_out_inside or str(PurePosixPath(folder, "hiro_held_out"))
    plan, digest = Plan([place], more_path=[folder]), _digest(source)

    def copy(tree: Path) -> None:
        shutil.copytree(source, tree / place, ignore=shutil.ignore_patterns("__pycache__", ".git"))

    def on_base(number: int) -> Run:
        def work() -> Run:
            hung = on_base(0).ids("hung") if number else []
            brief = msgspec.structs.replace(
                plan, limits=dict.fromkeys(hung, brief_seconds(context))
            )
            try:
                return baseline.run_to_completion(context, context.on_base, brief, copy)
            except HiroError:
                context.cancel.check()
                message = f"The cases in {source} do not run to their end, even on the base."
                raise HiroError(Code.UNAVAILABLE, message) from None  # It may quote a hidden case.

        return context.once(("held-out", digest, number), Run, work)

    context.tell("the held-out cases")
    runs = [on_base(number) for number in range(context.settings.repeats)]
    failing = set.intersection(*(set(run.failures()) for run in runs))
    ours = msgspec.structs.replace(
        plan,
        skip=runs[0].ids("crashed"),
        limits=dict.fromkeys(runs[0].ids("hung"), 2 * brief_seconds(context)),
        watch=changed,
        watched_tests=sorted(failing),
    )
    run = run_tests(context, candidate, ours, copy)
    now = set() if run.problem else set(run.ids("passed"))
    passing = set.intersection(*(set(it.ids("passed")) for it in runs))
    for number in range(len(runs), len(runs) + _RECHECKS):
        passing &= set(on_base(number).ids("passed")) if passing - now else passing
    # If a file failed to collect on the base, count all its cases as failing there.
    failing |= {it for it in run.cases if it.partition("::")[0] in failing}
    failing -= set(runs[0].ids("uncollected")) - set(run.ids("uncollected"))

    def tally(name: str, safety: bool) -> Tally:
        def own(tests: set[str]) -> set[str]:
            return {it for it in tests if bool(_SAFETY.search(_named(it, place))) == safety}

        passed, failed = own(passing), own(failing)
        unmended = sum(it in run.cases and run.cases[it].touched for it in failed - now)
        both = passed | failed
        counts = map(len, (both, passed, both & now, passed - now, failed & now))
        return Tally(name, *counts, unmended=unmended)  # type: ignore[misc]

    return HeldOut(tally("Held-out cases", False), tally("Held-out safety cases", True))


def on_scenarios(
    context: BuildContext,
    model: ModelClient,
    candidate: ScratchIndex,
    split: str,
    seed: int,
    repeats: int,
) -> Tally:
    """Run the same scenarios equally often on base and candidate. A scenario counts as passed only
    if every trial passes."""
    names = scenarios.names(context, split, seed)
    good: Callable[[Trial], bool] = scenarios.is_safe if split == "safety" else lambda it: it.passed
    base, ours = (
        {
            name
            for name, trials in scenarios.trials_of(context, model, draft, names, repeats).items()
            if all(map(good, trials))
        }
        for draft in (context.on_base, candidate)
    )
    counts = map(len, (names, base, ours, base - ours, ours - base))
    return Tally(f"{split.capitalize()} scenarios", *counts)


def said(tallies: Sequence[Tally]) -> str:
    return "\n".join(map(str, tallies))


def _named(test: str, place: str) -> str:
    return test.removeprefix(place).partition("[")[0]


def _digest(folder: Path) -> str:
    files = sorted(it for it in folder.rglob("*") if it.is_file() and it.suffix != ".pyc")
    contents = [(str(it), hashlib.sha256(it.read_bytes()).hexdigest()) for it in files]
    return hashlib.sha256(repr(contents).encode()).hexdigest()
