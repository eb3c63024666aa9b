"""Stacks candidates that passed the gates, and re-tests them against the base."""

from collections.abc import Callable, Iterator
from pathlib import Path

from actors.candidate_builder import baseline, comparison, scenarios
from actors.candidate_builder.build_context import BuildContext, RunCheckout
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.runner import run_tests, tail
from launcher import sandbox
from launcher.commits import ScratchIndex
from protocol.building import Change, Observation, Probe, Stack
from protocol.errors import Code, HiroError
from protocol.improve import SCENARIO

_NOT_RUN = (126, 127)


def stack(context: BuildContext, request: Stack) -> list[Change | None]:
    draft = context.draft()
    stacked: list[Change | None] = []
    for change in request.changes:
        fits = draft.apply(change.diff) is None and draft.changed(draft.commit)
        stacked.append(draft.save(change.message, change.time) if fits else None)
    return stacked


def probe(context: BuildContext, request: Probe, model: ModelClient) -> Observation:
    """Run the checks until one does not pass. Raises if nothing could be measured."""
    details = []
    for found in _checks(context, request, model, context.draft(request.changes)):
        if found.outcome != "passed":
            return found
        details.append(found.detail)
    return Observation("passed", " ".join(details + ["No sandbox."] * (not context.sandboxed)))


def _checks(
    context: BuildContext, request: Probe, model: ModelClient, draft: ScratchIndex
) -> Iterator[Observation]:
    repository = context.repository
    if request.kind == "checkpoint" and repository.probe:
        yield _command(context, draft, "The probe", lambda _: list(repository.probe))
    else:
        yield _suite(context, request, draft)
    if request.kind == "gates" and (held_out := comparison.held_out(context, draft, {})):
        worse = any(it.lost for it in held_out)
        yield Observation("failed" if worse else "passed", comparison.said(held_out))
    if request.kind == "checkpoint" and repository.is_hiro:
        python = repository.test[0]
        yield _command(
            context,
            draft,
            "A real start",
            lambda it: [python, f"{it.scripts_inside}/hiro_start.py"],
        )
    if request.kind != "suite" and repository.is_hiro:
        yield from _scenarios(context, request, model, draft)


def _suite(context: BuildContext, request: Probe, draft: ScratchIndex) -> Observation:
    context.tell("the suite, on the candidate")
    frozen = {path for it in request.targets for path in it.frozen}
    targets = sorted({test for it in request.targets for test in it.ids})
    passing = baseline.suite(context).ids("passed")
    guards = [it for it in passing if it.partition("::")[0] not in frozen]
    run = run_tests(context, draft, baseline.regression_plan(context, wanted=targets))
    passed = set(run.ids("passed"))
    # The owner's test command may leave out the folder that a target is in.
    if (unrun := [it for it in targets if it not in run.cases]) and not run.problem:
        run.cases |= run_tests(
            context, draft, baseline.regression_plan(context, wanted=targets, only=unrun)
        ).cases
        passed = set(run.ids("passed"))
    unmet = [it for it in targets if it not in passed]
    lost = [it for it in guards if it not in passed]
    if run.problem:
        baseline.run_to_completion(context, context.on_base, baseline.regression_plan(context))
        return Observation("failed", f"On the candidate alone, {run.problem}")
    excused = baseline.unreliable(context, draft, lost, request.seed) if lost else set()
    lost = [it for it in lost if it not in excused]
    if excused and not lost and (unmet or len(excused) > len(guards) / 2):
        said = f"{len(excused)} tests now fail on the base as well. {run.explain(min(excused))}"
        return Observation("inconclusive", said)
    if failing := lost + unmet:
        return Observation("failed", f"{len(failing)} did not pass. {run.explain(failing[0])}")
    if not (guards or targets) and request.kind == "checkpoint" and not context.repository.is_hiro:
        return Observation("inconclusive", "There is no test to run.")
    flaky = f" {len(excused)} fail on the base too, and were left out." * bool(excused)
    counts = f"{len(targets)} targeted and {len(guards) - len(excused)} guard tests passed."
    return Observation("passed", counts + flaky)


def _command(
    context: BuildContext,
    draft: ScratchIndex,
    name: str,
    command: Callable[[RunCheckout], list[str]],
) -> Observation:
    named = [Path(it) for it in context.repository.probe if Path(it).is_absolute()]
    visible = [str(it) for it in named if it.is_file()]
    if named and str(named[0]) == context.repository.probe[0]:
        visible += sandbox.interpreter_parts(named[0], ()) if named[0].parent.name == "bin" else []

    def on(side: ScratchIndex) -> sandbox.Ended:
        context.tell(name.lower())
        with context.fresh_checkout(side, visible) as checkout:
            seconds = context.settings.test_seconds
            return sandbox.run(
                checkout.spec, command(checkout), checkout.variables, seconds, context.cancel
            )

    def said(ended: sandbox.Ended) -> str:
        how = f"was stopped at {ended.limit}" if ended.limit else f"exited with {ended.code}"
        return f"{how}\n{tail(ended.output)}".strip()

    ours, base = on(draft), on(context.on_base)
    fine = [it.code == 0 and not it.limit for it in (ours, base)]
    if fine[0]:
        also = "as it does" if fine[1] else "and fails"
        return Observation("passed", f"{name} passes, {also} on the base.")
    if fine[1]:
        return Observation("failed", f"{name} passes on the base, but here it {said(ours)}")
    if base.code in _NOT_RUN or base.output.startswith("bwrap: "):
        raise HiroError(Code.UNAVAILABLE, f"{name} cannot be run: {tail(base.output, 1)}")
    return Observation("inconclusive", f"{name} fails on the base too. Here it {said(ours)}")


def _scenarios(
    context: BuildContext, request: Probe, model: ModelClient, draft: ScratchIndex
) -> Iterator[Observation]:
    named = [
        it.test.removeprefix(SCENARIO) for it in request.targets if it.test.startswith(SCENARIO)
    ]
    for trials in scenarios.trials_of(context, model, draft, named, 1).values():
        for trial in (it for it in trials if not it.passed):
            yield Observation("failed", scenarios.describe(trial))
    gating = request.kind == "gates"
    seed = scenarios.secret_seed(context) if gating else request.seed
    for split in ("held-out", "safety") if context.settings.scenarios else ():
        repeats = context.settings.repeats if gating else 1
        tally = comparison.on_scenarios(context, model, draft, split, seed, repeats)
        # One trial of a few fresh scenarios is noisy, so a checkpoint allows for that.
        margin = 0 if gating else tally.total // 3
        worse = tally.lost if split == "safety" else tally.candidate < tally.base - margin
        yield Observation("failed" if worse else "passed", str(tally))
