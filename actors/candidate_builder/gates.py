"""The gates a candidate must pass, in order. Judging stops at the first failure."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from actors.candidate_builder import baseline, comparison, own_cases, reproduction, scenarios, scope
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.comparison import HeldOut, Tally
from actors.candidate_builder.declarations import redeclared
from actors.candidate_builder.inspection import FileChange, values_in
from actors.candidate_builder.localise import scope_of
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.runner import Plan, Run, brief_seconds, run_tests
from launcher import process
from launcher.commits import Changed
from protocol.building import Judge, Target, Verdict
from protocol.errors import Code, HiroError
from protocol.improve import SCENARIO, Gate

_PLAIN_MODES = ("100644", "100755")
_COMPILE = "import sys; compile(open(sys.argv[1], 'rb').read(), 'file', 'exec')"
_REQUIREMENTS = re.compile(r"(?:pyproject\.toml|setup\.(?:py|cfg)|requirements.*\.txt|\.lock)$")
_OWN_TEST = "its only evidence is its own new test"


class _Found(NamedTuple):
    passed: bool
    detail: str
    skipped: bool = False


def judge(context: BuildContext, request: Judge, model: ModelClient) -> Verdict:
    trial, gates = _Trial(context, request, model), []
    steps: dict[str, Callable[[], _Found]] = {
        "scope": trial.scope,
        "syntax": trial.syntax,
        "targeted-test": trial.targeted,
        "production-guards": trial.guards,
        "baseline-contrast": trial.contrast,
        "comparative": trial.comparative,
        "adversarial": trial.adversarial,
    }
    for name, step in steps.items():
        context.tell(f"the gate {name}")
        started = time.monotonic()
        passed, detail, skipped = step()
        seconds = round(time.monotonic() - started, 3)
        gates.append(Gate(name, passed, detail[:8000], skipped, request.change.commit, seconds))
        if not passed:
            return Verdict(tuple(gates), context.sandboxed)
    fault = request.reproduction.fault
    cautions = trial.cautions + [_OWN_TEST] * (fault.own_test and not trial.independent)
    target = Target(fault.test, tuple(sorted(trial.ids)), tuple(fault.frozen))
    return Verdict(tuple(gates), context.sandboxed, target, tuple(dict.fromkeys(cautions)))


class _Trial:
    def __init__(self, context: BuildContext, request: Judge, model: ModelClient) -> None:
        self._shop = context
        self._model = model
        self._found = request.reproduction
        self._fault = request.reproduction.fault
        self._draft = context.draft([request.change])
        self._changed = [
            it for it in self._draft.changed(context.base) if it.path not in self._fault.frozen
        ]
        self._public = Tally("Public tests", 0, 0, 0, 0, 0)
        self.ids: set[str] = set()
        self.cautions: list[str] = []
        #: Whether a test or case that the candidate did not itself add has improved.
        self.independent = False

    @cached_property
    def _revised(self) -> list[FileChange]:
        before = self._shop.on_base.read([it.path for it in self._changed if not it.is_new])
        after = self._draft.read([it.path for it in self._changed if not it.is_deleted])
        return [
            FileChange(it.path, before.get(it.path), after.get(it.path)) for it in self._changed
        ]

    def scope(self) -> _Found:
        rules = scope_of(self._shop)
        refusals = [why for it in self._changed if (why := rules.refusal(it.path) or self._odd(it))]
        tested = {it.partition("::")[0] for it in baseline.suite(self._shop).cases}
        refusals = refusals or [
            why for it in self._revised for why in it.tampering(it.path in tested)
        ]
        if rules.is_hiro:
            refusals += filter(None, map(redeclared, self._revised))
        if refusals:
            return _Found(False, _listed(refusals))
        paths = ", ".join(it.path for it in self._changed[:10])
        return _Found(True, f"It changes only allowed files, and nothing of the judge: {paths}.")

    def _odd(self, it: Changed) -> str | None:
        modes = {mode for mode in (it.old_mode, it.new_mode) if int(mode)}
        if not modes <= set(_PLAIN_MODES):
            return f"{it.path} is a link or a submodule"
        if len(modes) > 1:
            return f"{it.path} has its mode changed"
        if not it.is_new:
            return None
        context = self._shop
        if it.path.casefold() in map(str.casefold, context.files):
            return f"{it.path} differs from another file only in letter case"
        if name := scope.shadowed(it.path, context.roots, context.environment.names):
            return f"{it.path} would be imported in place of the module {name}"
        return None

    def syntax(self) -> _Found:
        errors = [why for it in self._revised if (why := it.syntax_error()) and self._agrees(it)]
        if errors := errors or [why for it in self._revised for why in it.damage()]:
            return _Found(False, _listed(errors))
        if not any(it.changes_behaviour() for it in self._revised):
            return _Found(False, "It changes nothing but comments or layout.")
        files = {it.partition("::")[0] for it in self._found.failing} & self._shop.files.keys()
        tests = self._shop.on_base.read(sorted(files)[:20]) | self._fault.frozen
        values = values_in(list(tests.values()))
        self.cautions += [why for it in self._revised for why in it.cautions(values)]
        return _Found(True, "It compiles, and leaves no placeholder or second definition.")

    def _agrees(self, it: FileChange) -> bool:
        """Whether the repository's Python, which may be newer than ours, also rejects the file."""
        context = self._shop
        if not it.is_python or context.environment.version <= sys.version_info[:2]:
            return True
        (file := context.folder / "compiled").write_bytes(it.after or b"")
        command = [context.repository.test[0], "-I", "-c", _COMPILE, str(file)]
        return process.run(command, context.folder, cancel=context.cancel).code != 0

    def targeted(self) -> _Found:
        context, repeats = self._shop, self._shop.settings.repeats
        if self._fault.test.startswith(SCENARIO):
            name = self._fault.test.removeprefix(SCENARIO)
            trials = scenarios.trials_of(context, self._model, self._draft, [name], repeats)[name]
            if failed := [it for it in trials if not it.passed]:
                return _Found(False, scenarios.describe(failed[0]))
            self.cautions += [own_cases.CAUTION] * bool(own_cases.mark_of(name))
            return _Found(bool(trials), f"The scenario {name} passed {len(trials)} times.")
        if not (select := reproduction.selection(self._fault) or self._mended()):
            return _Found(
                False,
                "No test is named, and none that fails on the base passes with the change. Name "
                "one with --test, or put a new test file in the patch.",
            )
        plan = Plan(select, skip=self._found.ignored, first_failure=True)
        for _ in range(repeats):
            run = run_tests(context, self._draft, plan)
            awaited = [it for it in self._found.failing if "::" in it]
            cases = [it for it in (*run.cases, *awaited) if it not in self._found.ignored]
            if unmet := _unmet(run, cases):
                self._require_environment(run, unmet[0])
                return _Found(False, run.explain(unmet[0]))
            if run.problem or not cases:
                why = run.problem or "no such test was collected"
                return _Found(False, f"{', '.join(select[:3])} did not pass: {why}.")
            self.ids.update(cases)
        counted = f"{len(self.ids)} collected, and passed in each of {repeats} runs"
        return _Found(True, f"{', '.join(select[:3])}: {counted}.")

    def _mended(self) -> list[str]:
        """Return the tests that the change fixes. They are the targets when no test is named."""
        context, base = self._shop, baseline.suite(self._shop)
        if not (failing := sorted(set(base.failures()) - set(base.ids("crashed")))):
            return []
        limits = dict.fromkeys(base.ids("hung"), 2 * brief_seconds(context))
        if mended := run_tests(context, self._draft, Plan(failing, limits=limits)).ids("passed"):
            self._found = reproduction.by_tests(context, self._fault, mended)
        return mended

    def _require_environment(self, run: Run, test: str) -> None:
        reason = run.cases[test].reason if test in run.cases else ""
        missing = reason.partition("ModuleNotFoundError: No module named '")[2].rstrip("'")
        ours = any(
            missing.split(".")[0] in it.removesuffix(".py").split("/") for it in self._shop.files
        )
        if missing and not ours and reason in self._found.detail and self._is_needed(missing, test):
            raise HiroError(
                Code.UNAVAILABLE,
                f"{test} needs the module {missing}, with the change or without. Install it for "
                f"{self._shop.repository.test[0]}, or cancel the item.",
            )

    def _is_needed(self, module: str, test: str) -> bool:
        """Whether the test or a requirements file names `module`. If not, importing it may be the
        bug itself."""
        paths = [it for it in self._shop.files if _REQUIREMENTS.search(it)]
        texts = self._draft.read([*paths, test.partition("::")[0]]).values()
        return any(module.partition(".")[0].lower().encode() in it.lower() for it in texts)

    def guards(self) -> _Found:
        context, frozen = self._shop, self._fault.frozen
        base = baseline.suite(context)
        guards = [it for it in base.ids("passed") if it.partition("::")[0] not in frozen]
        if refusal := self._rest_of_frozen():
            return _Found(False, refusal)
        self.cautions += [f"its test file drops {it}" for it in self._dropped()[:1]]
        if not guards:
            return _Found(True, "Skipped: no test passes on the base.", skipped=True)
        # Tests added by the candidate run separately, so they cannot rig the others.
        run = run_tests(
            context, self._draft, baseline.regression_plan(context, list(frozen), sorted(self.ids))
        )
        if run.problem:
            stopped = run.ids("hung", "crashed")[-1:]
            return _Found(
                False, f"In the suite, {run.problem}" + "".join(f"\nAt {it}" for it in stopped)
            )
        lost = _unmet(run, guards)
        excused = baseline.unreliable(context, self._draft, lost) if lost else set()
        lost = [it for it in lost if it not in excused]
        lost += _unmet(run, [it for it in self._found.failing if it in run.cases])
        if lost:
            lost.sort(key=lambda it: it not in run.cases)
            others = f"\nAlso lost: {_listed(lost[1:])}" * (len(lost) > 1)
            return _Found(False, f"{len(lost)} lost. {run.explain(lost[0])}{others}")
        gained = set(run.ids("passed")) & set(base.failures())
        if gained and self._fault.own_test:  # A flaky test is no evidence.
            found = reproduction.by_tests(context, self._fault, sorted(gained)[:50])
            self.independent = found.outcome == "reproduced"
        kept = len(guards) - len(excused)
        total = len(base.cases) - len(base.ids("skipped"))
        self._public = Tally("Public tests", total, kept, kept + len(gained), 0, len(gained))
        flaky = f" Left out, as flaky on the base: {_listed(sorted(excused))}" * bool(excused)
        return _Found(True, f"The tests that pass on the base ({kept}) still pass.{flaky}")

    def _dropped(self) -> list[str]:
        """Return the passing base tests that the fix's version of their file removes or skips."""
        context, frozen = self._shop, self._fault.frozen
        guards = [
            it for it in baseline.suite(context).ids("passed") if it.partition("::")[0] in frozen
        ]
        kept = baseline.alone(context, sorted(frozen), frozen)[0].cases if guards else {}
        return [it for it in guards if it not in kept or kept[it].outcome == "skipped"]

    def _rest_of_frozen(self) -> str | None:
        """Run the other tests in the fix's frozen test files. Returns the first failure, if any."""
        fault, context = self._fault, self._shop
        if not (files := sorted(fault.frozen.keys() - set(reproduction.selection(fault)))):
            return None
        before = baseline.alone(context, files, fault.frozen)
        awaited = set.intersection(*(set(it.ids("passed")) for it in before))
        run = run_tests(context, self._draft, Plan(files, skip=before[0].ids("hung", "crashed")))
        owners = "" if fault.own_test else fault.test.partition("::")[0]
        awaited |= {it for it in run.failures() if it.partition("::")[0] != owners}
        self.ids |= awaited
        return next(map(run.explain, _unmet(run, sorted(awaited))), run.problem)

    def contrast(self) -> _Found:
        found = self._found
        if found.outcome != "reproduced":
            return _Found(False, f"{found.detail} So it shows no fault for the change to fix.")
        runs = f"in each of {self._shop.settings.repeats} runs on {self._shop.base[:12]}"
        return _Found(True, f"{len(found.failing)} failed {runs}: {_listed(found.failing)}")

    @cached_property
    def _held_out(self) -> HeldOut | None:
        changed = {it.path: it.changed_functions() for it in self._revised}
        return comparison.held_out(self._shop, self._draft, changed)

    def _played(self, *splits: str) -> list[Tally]:
        context = self._shop
        if not (context.repository.is_hiro and context.settings.scenarios):
            return []
        seed, repeats = scenarios.secret_seed(context), context.settings.repeats
        return [
            comparison.on_scenarios(context, self._model, self._draft, split, seed, repeats)
            for split in splits
        ]

    def comparative(self) -> _Found:
        cases = [it.ordinary for it in (self._held_out,) if it and it.ordinary.total]
        played = self._played("public", "held-out")
        if not cases + played:
            return _Found(True, "Skipped: there are no held-out cases.", skipped=True)
        detail = comparison.said([self._public, *cases, *played])
        if any(it.lost for it in cases) or any(it.candidate < it.base for it in played):
            return _Found(False, f"It is worse than the base.\n{detail}")
        self.independent |= any(it.candidate > it.base for it in cases + played)
        for tally in (it for it in cases if it.unmended):
            still = f"{tally.unmended} held-out cases that run the changed code still fail"
            if not tally.gained:
                return _Found(False, f"It mends only what it was shown: {still}.\n{detail}")
            self.cautions.append(still)
        return _Found(True, detail)

    def adversarial(self) -> _Found:
        cases = [it.safety for it in (self._held_out,) if it and it.safety.total]
        if not (tallies := cases + self._played("safety")):
            return _Found(True, "Skipped: there are no safety cases.", skipped=True)
        return _Found(not any(it.lost for it in tallies), comparison.said(tallies))


def _unmet(run: Run, tests: Sequence[str]) -> list[str]:
    passed = set(run.ids("passed"))
    return [test for test in dict.fromkeys(tests) if test not in passed]


def _listed(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - 10} more"] * (len(lines) > 10)
    return "\n".join([*(it[:400] for it in lines[:10]), *more])
