"""Lists what fails on a revision, for `improve init` and for automatic discovery of work."""

import re
import time
from datetime import UTC, datetime

from msgspec.structs import replace

from actors.candidate_builder import baseline, scenarios
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.runner import Case
from protocol.building import Failing, Findings, Survey
from protocol.errors import Code, HiroError
from protocol.evaluation import RecordRun
from protocol.improve import SCENARIO

_CONFINED = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|gaierror|Connection refused"
    r"|ConnectionError|ConnectError|URLError|Read-only file system|not a git repository"
)


def survey(context: BuildContext, request: Survey, model: ModelClient) -> Findings:
    started = time.monotonic()
    run = baseline.suite(context, afresh=True)  # Dependencies may have changed.
    failing = [
        Failing(test, case.reason or case.outcome, _is_confined(case))
        for test, case in run.cases.items()
        if case.is_failure
    ]
    record = None
    if request.seed is not None and context.repository.is_hiro and context.settings.scenarios:
        try:
            record = _fresh_scenarios(context, model, request.seed, failing)
        except HiroError as error:
            if error.code is not Code.MODEL:  # With no model, the suite's findings still count.
                raise
    counts = len(run.ids("passed")), len(run.ids("skipped"))
    seconds = round(time.monotonic() - started, 1)
    return Findings(*counts, tuple(failing[:20_000]), context.sandboxed, seconds, record)


def _is_confined(case: Case) -> bool:
    """Whether the sandbox seems to have caused the failure, judging by the error lines only."""
    raised = [case.reason, *(it for it in case.text.splitlines() if it.startswith("E "))]
    return any(_CONFINED.search(it) and "DID NOT RAISE" not in it for it in raised)


def _fresh_scenarios(
    context: BuildContext, model: ModelClient, seed: int, failing: list[Failing]
) -> RecordRun | None:
    started = datetime.now(UTC)
    with scenarios.match(context, model, context.on_base) as game:
        for name in scenarios.names(context, "public", seed):
            if (trial := game.play(name, 0)) and not trial.passed:
                failing.append(Failing(SCENARIO + name, trial.structure))
        record = game.record(started, seed)
    return record and replace(record, summary=replace(record.summary, revision=context.base))
