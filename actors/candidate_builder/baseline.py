"""Test results on the base revision, cached so that each is computed once per revision."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.runner import Plan, Run, brief_seconds, run_tests
from launcher.commits import ScratchIndex
from protocol.errors import Code, HiroError

_MAX_CRASHES = 20
#: Base reruns for a test the candidate fails, and extra reruns once it looks flaky.
_RECHECKS, _MORE_RECHECKS = 4, 16


def suite(context: BuildContext, *, afresh: bool = False) -> Run:
    def work() -> Run:
        context.tell(f"the suite, on {context.base[:12]}")
        return run_to_completion(context, context.on_base, Plan())

    return context.once("suite", Run, work, afresh=afresh)


def run_to_completion(
    context: BuildContext,
    draft: ScratchIndex,
    plan: Plan,
    prepare: Callable[[Path], object] = lambda _: None,
) -> Run:
    """Run a plan on trusted code, resuming after any test that kills pytest. Raises if the run
    cannot be completed."""
    run = run_tests(context, draft, plan, prepare)
    for _ in range(_MAX_CRASHES):
        if run.problem is None or run.out_of_time or not run.ids("hung", "crashed"):
            break
        for case in run.cases.values():
            case.reason = case.reason or (run.problem.partition("\n")[0] if case.is_failure else "")
        rest = msgspec.structs.replace(plan, skip=[*plan.skip, *run.cases])
        more = run_tests(context, draft, rest, prepare)
        judges = sorted({*run.judges, *more.judges})
        run = Run(run.cases | more.cases, judges, more.problem, more.out_of_time)
        if not more.cases:
            break
    if run.problem is not None:
        raise HiroError(
            Code.UNAVAILABLE,
            f"The tests do not run to their end on {context.base[:12]}, with no change: "
            f"{run.problem}",
        )
    return run


def alone(context: BuildContext, select: Sequence[str], frozen: dict[str, bytes]) -> list[Run]:
    """Run only the selected tests on the base, `repeats` times. The first run is traced."""

    def work() -> list[Run]:
        context.tell("the fault's tests, on the base")
        draft = context.draft(files=frozen) if frozen else context.on_base
        runs, hung = list[Run](), list[str]()
        for number in range(context.settings.repeats):
            # Shorten the time limit only for tests that have already hung with the full limit.
            limits = dict.fromkeys(hung, brief_seconds(context))
            runs.append(
                run_to_completion(context, draft, Plan(select, limits=limits, trace=number == 0))
            )
            hung = hung + runs[-1].ids("hung")
        return runs

    return context.once(("alone", select, frozen), list[Run], work)


def regression_plan(
    context: BuildContext,
    ignore: Sequence[str] = (),
    wanted: Sequence[str] = (),
    only: Sequence[str] = (),
) -> Plan:
    """Plan a run of the suite that skips tests which hang or crash pytest on the base."""
    base, usual = suite(context), context.settings.case_seconds
    return Plan(
        select=only,
        skip=sorted(set(base.ids("hung", "crashed")) - set(wanted)),
        ignore=ignore,
        limits={
            it: case.seconds * 5 for it, case in base.cases.items() if case.seconds > usual / 5
        },
        few_hangs=True,
    )


def unreliable(
    context: BuildContext, candidate: ScratchIndex, lost: Sequence[str], occasion: int = 0
) -> set[str]:
    """Return the `lost` tests that are flaky on the base, despite having passed there once.

    The candidate is rerun only to decide how many base reruns to do, never as a second chance. Each
    `occasion` reruns the base uncached, since the environment may have changed.
    """
    files = sorted({it.partition("::")[0] for it in lost})
    plan = regression_plan(context, only=files)

    def passes(number: int, plan: Plan) -> set[str]:
        context.tell("the lost tests, on the base again")
        key = ("again", occasion, number, plan)
        run = context.once(key, Run, lambda: run_to_completion(context, context.on_base, plan))
        return set(run.ids("passed"))

    seen = [passes(number, plan) for number in range(_RECHECKS)]
    if steady := [it for it in lost if all(it in passed for passed in seen)]:
        second = run_tests(context, candidate, plan).ids("passed")
        while set(steady) <= set(second) and len(seen) < _RECHECKS + _MORE_RECHECKS:
            seen.append(passes(len(seen), plan))
            if not (steady := [it for it in steady if it in seen[-1]]):
                break
    # A test that never passes in isolation may just depend on the rest of the suite.
    if never := [it for it in lost if not any(it in passed for passed in seen)]:
        steady += passes(0, regression_plan(context)).intersection(never)
    return set(lost) - set(steady)
