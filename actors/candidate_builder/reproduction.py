"""Reproduces a fault before any fix is built: a test or scenario must fail on the base."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from actors.candidate_builder import baseline, localise, prompts, replies, scenarios, scope
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.comparison import test_folder
from actors.candidate_builder.editor.edit import Edit, apply_edit
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.runner import Run
from launcher import git
from protocol.building import Fault, Place, Reproduce, Reproduction
from protocol.errors import Code, HiroError
from protocol.improve import SCENARIO

_OWN_MISTAKES = re.compile(r"NameError|SyntaxError|ImportError|ModuleNotFound|.*FixtureLookup")


def reproduce(
    context: BuildContext, request: Reproduce, writer: ModelClient, model: ModelClient
) -> Reproduction:
    fault = _with_tests_of(context, request.patch, _still_frozen(context, request.fault))
    # A doctest's file is source, which the fix must be free to change.
    rules = localise.scope_of(context)
    tests = {
        it: data
        for it, data in fault.frozen.items()
        if rules.refusal(it) or it not in context.files
    }
    fault = replace(fault, frozen=tests)
    baseline.suite(context)
    if fault.test.startswith(SCENARIO):
        return _by_scenario(context, model, fault)
    if select := selection(fault):
        return by_tests(context, fault, select)
    if request.patch:
        return Reproduction("absent", fault, "No test is named, and the patch brings none.")
    return _by_new_test(context, writer, fault, request.earlier)


def selection(fault: Fault) -> list[str]:
    return [fault.test] if fault.test else sorted(fault.known or fault.frozen)


def by_tests(context: BuildContext, fault: Fault, select: Sequence[str]) -> Reproduction:
    name, base = ", ".join(select[:3]), context.base[:12]
    if context.held_out_inside and any(
        it.startswith(f"{context.held_out_inside}/") for it in select
    ):
        return Reproduction("unsound", fault, "That is a held-out case, which no fix may see.")
    runs = baseline.alone(context, select, fault.frozen)
    in_suite = {
        test: case.outcome == "passed"
        for test, case in baseline.suite(context).cases.items()
        if test.partition("::")[0] not in fault.frozen
    }
    failing = [
        test
        for test in runs[0].failures()
        if all(test in run.cases and run.cases[test].is_failure for run in runs)
        and not in_suite.get(test)
    ]
    passing = set.intersection(*(set(run.ids("passed")) for run in runs))
    passing = {test for test in passing if in_suite.get(test, True)}
    ignored = tuple(sorted({test for run in runs for test in run.cases} - {*failing, *passing}))
    if failing:
        detail, places = _evidence(runs, failing), _places(runs, failing)
        return Reproduction("reproduced", fault, detail, tuple(failing), ignored, places)
    if passing and set(ignored) <= set(runs[0].ids("skipped")):
        return Reproduction("absent", fault, f"{name} passes on {base}.", ignored=ignored)
    why = "is flaky, or depends on other tests," if ignored else "matches no test"
    why = "is skipped" if ignored and set(ignored) <= set(runs[0].ids("skipped")) else why
    return Reproduction("unsound", fault, f"{name} {why} on {base}.")


def _evidence(runs: Sequence[Run], failing: Sequence[str]) -> str:
    run = runs[-1]  # Not the traced one, whose stack is deeper.
    others = [f"{test[:300]}: {run.cases[test].reason}" for test in failing[1:4]]
    more = [f"and {len(failing) - 4} more"] * (len(failing) > 4)
    return "\n".join([run.explain(failing[0]), *["Also failing:"] * bool(others), *others, *more])


def _places(runs: Sequence[Run], failing: Sequence[str]) -> tuple[Place, ...]:
    cases = [run.cases[test] for run in runs for test in failing[:20]]
    places = [Place(path, line, True) for case in cases for path, line in case.frames]
    places += [Place(path, line) for case in cases for path, line in case.calls]
    # For a module that fails to import, the frames appear only in the error text.
    for case in (it for it in cases if it.outcome == "uncollected"):
        frames = re.findall(r'^(?:E\s+File ")?(\S+\.py)(?::|", line )(\d+)', case.text, re.M)
        places[:0] = [Place(path, int(line), True) for path, line in reversed(frames)]
    return tuple(dict.fromkeys(places))[:3000]


def _by_scenario(context: BuildContext, model: ModelClient, fault: Fault) -> Reproduction:
    name = fault.test.removeprefix(SCENARIO)
    trials = scenarios.trials_of(context, model, context.on_base, [name], context.settings.repeats)[
        name
    ]
    if not trials:
        return Reproduction("unsound", fault, f"There is no scenario {name}.")
    if not any(it.passed for it in trials):
        return Reproduction("reproduced", fault, scenarios.describe(trials[0]), (fault.test,))
    if all(it.passed for it in trials):
        return Reproduction("absent", fault, f"The scenario {name} passes on {context.base[:12]}.")
    return Reproduction("unsound", fault, f"The scenario {name} fails only some of the time.")


def _by_new_test(
    context: BuildContext, writer: ModelClient, fault: Fault, earlier: Sequence[str]
) -> Reproduction:
    context.tell("the model, to write a test")
    words = "_".join(re.findall(r"[a-z0-9]+", fault.title.lower())[:5])[:50]
    path = str(PurePosixPath(test_folder(context), f"test_hiro_{fault.item}_{words}.py"))
    view = localise.look(context, Reproduction("absent", fault, ""), writer.abilities, len(earlier))
    try:
        reply = writer.complete(prompts.for_test(fault, view, earlier))
    except HiroError as error:
        if error.code is not Code.CONTEXT:
            raise
        return Reproduction("unsound", fault, "The prompt was too long for the model.")
    if (source := replies.test_in(reply.content)) is None or path in context.files:
        return Reproduction("unsound", fault, "The model's reply held no test.")
    data = apply_edit(None, Edit("create", path, source)).data
    frozen = replace(fault, test=path, frozen={path: data}, frozen_on=context.base, own_test=True)
    found = by_tests(context, frozen, [path])
    if found.outcome == "reproduced":
        cases = baseline.alone(context, [path], frozen.frozen)[0].cases
        mistaken = any(
            cases[test].outcome == "uncollected"
            or not any(place != path for place, _ in cases[test].calls + cases[test].frames)
            or (_OWN_MISTAKES.match(cases[test].reason) and cases[test].frames[0][0] == path)
            for test in found.failing
        )
        if not mistaken:
            return found
        found = replace(found, detail=f"It fails without showing the fault.\n{found.detail}")
    return Reproduction("unsound", fault, f"{found.detail}\n\nThe test was:\n{source[:2000]}")


def _still_frozen(context: BuildContext, fault: Fault) -> Fault:
    """Unfreeze test files that the owner has since changed, so they are never overwritten."""
    if not fault.frozen or fault.frozen_on == context.base:
        return fault
    compared = ("diff-tree", "-r", "-z", "--name-only", fault.frozen_on, context.base, "--")
    code, said = git.attempt(context.root, *compared, *fault.frozen, cancel=context.cancel)
    moved = said.split("\0") if code == 0 else [it for it in fault.frozen if it in context.files]
    kept = {path: data for path, data in fault.frozen.items() if path not in moved}
    own = fault.own_test and bool(kept)
    return replace(fault, frozen=kept, frozen_on=context.base, own_test=own)


def _with_tests_of(context: BuildContext, patch: bytes, fault: Fault) -> Fault:
    """Freeze a patch's new test files separately from its fix, so they can run on the base."""
    if not patch or not re.search(rb"^(?:\+\+\+|diff) .*test", patch, re.M | re.I):
        return fault
    draft = context.draft()
    if draft.apply(patch) is not None:
        return fault
    paths = [
        it.path
        for it in draft.changed(context.base)
        if it.is_new and it.new_mode == "100644" and scope.is_test_file(it.path)
        if it.path not in fault.frozen and may_hold_tests(context, it.path)
    ]
    if not paths:
        return fault
    own = not fault.test or fault.test.partition("::")[0] in paths
    frozen = draft.read(paths) | fault.frozen
    return replace(fault, frozen=frozen, frozen_on=context.base, own_test=own)


def may_hold_tests(context: BuildContext, path: str) -> bool:
    held_out = f"{context.held_out_inside}/".casefold()
    folders = {str(PurePosixPath(it).parent) for it in baseline.suite(context).judges} | {"tests"}
    beside_others = not folders.isdisjoint(
        map(str, PurePosixPath(path).parents[:-1] or [PurePosixPath()])
    )
    return beside_others and not path.casefold().startswith(held_out)
