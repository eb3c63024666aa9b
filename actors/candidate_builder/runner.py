"""Runs pytest once on a fresh checkout and collects each test's outcome."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec
from msgspec import Struct

from actors.candidate_builder.build_context import BuildContext, RunCheckout
from launcher import sandbox
from launcher.commits import ScratchIndex
from protocol.errors import Code, HiroError

_MAX_REPORT_BYTES = 256 * 1024 * 1024
#: How long past its own limit a test may stay silent before the whole run is ended.
_GRACE_SECONDS = 5.0
_STARTING_SECONDS = 60.0
_RAN_TO_ITS_END = (0, 1, 5)

Result = Literal["passed", "skipped", "failed", "hung", "crashed", "uncollected", "unfinished"]


class Plan(Struct, frozen=True):
    #: Files, folders and ids. With none, the whole suite.
    select: Sequence[str] = ()
    skip: Sequence[str] = ()
    ignore: Sequence[str] = ()
    #: Folders of the worktree to put at the end of the import path.
    more_path: Sequence[str] = ()
    #: Per-test overrides of the time limit, in seconds.
    limits: dict[str, float] = {}
    first_failure: bool = False
    few_hangs: bool = False
    #: Note every function of the repository that is called.
    trace: bool = False
    #: Record whether `watched_tests` call these functions, by file. An empty list means any.
    watch: dict[str, list[str]] = {}
    watched_tests: Sequence[str] = ()


class Case(Struct, omit_defaults=True):
    outcome: Result = "unfinished"
    seconds: float = 0.0
    reason: str = ""
    text: str = ""
    #: The deepest first.
    frames: list[tuple[str, int]] = []
    calls: list[tuple[str, int]] = []
    touched: bool = False

    @property
    def is_failure(self) -> bool:
        return self.outcome not in ("passed", "skipped")


class Run(Struct):
    cases: dict[str, Case] = {}
    #: The test files and plugins that pytest loaded from the worktree.
    judges: list[str] = []
    #: Why the report is incomplete or untrustworthy, if it is.
    problem: str | None = None
    out_of_time: bool = False

    def ids(self, *outcomes: Result) -> list[str]:
        return [test for test, case in self.cases.items() if case.outcome in outcomes]

    def failures(self) -> list[str]:
        return [test for test, case in self.cases.items() if case.is_failure]

    def explain(self, test: str) -> str:
        """Describe why `test` did not pass."""
        case = self.cases.get(test) or self.cases.get(test.partition("::")[0])
        if case is None:
            return f"{test} was not run: {self.problem or 'it was not collected'}"
        what = {"skipped": "was skipped", "uncollected": "cannot be collected"}
        said = case.text or case.reason or self.problem or ""
        return f"{test} {what.get(case.outcome, case.outcome)}:\n{said}".rstrip(":\n")


class _Line(Case):
    kind: str = ""
    id: str = ""
    paths: list[str] = []
    status: int = 0


class _Report:
    """Reads the report through a descriptor opened before the run, in case the file is replaced."""

    def __init__(self, file: BinaryIO) -> None:
        self.lines: list[_Line] = []
        self.garbled = False
        self._file = file
        self._rest = b""
        self._deadline = _STARTING_SECONDS

    def stuck(self, now: float) -> str | None:
        seen = len(self.lines)
        self.catch_up()
        if self.garbled:
            return "a report that cannot be read"
        if len(self.lines) > seen:
            started = {it.id: it.seconds for it in self.lines[-200:] if it.kind == "start"}
            for ended in (it.id for it in self.lines[-200:] if it.kind == "case"):
                started.pop(ended, None)
            allowed = max(started.values(), default=_STARTING_SECONDS)
            self._deadline = now + allowed + _GRACE_SECONDS
        return "one test's time limit ([improve] case_seconds)" if now > self._deadline else None

    def catch_up(self) -> None:
        data = self._rest + self._file.read(max(_MAX_REPORT_BYTES - self._file.tell(), 0))
        *lines, self._rest = data.split(b"\n")
        try:
            self.lines += [msgspec.json.decode(line, type=_Line) for line in lines]
        except (msgspec.DecodeError, UnicodeError):
            self.garbled = True


def run_tests(
    context: BuildContext,
    draft: ScratchIndex,
    plan: Plan,
    prepare: Callable[[Path], object] = lambda _: None,
) -> Run:
    """Run a plan on a draft. Raises if pytest cannot start, which is not the draft's fault."""
    sentinel = f"test_{os.urandom(6).hex()}"
    with context.fresh_checkout(draft) as checkout:
        prepare(checkout.tree)
        present = [it for it in plan.select if (checkout.tree / it.partition("::")[0]).exists()]
        if plan.select and not present:
            return Run()
        plan = msgspec.structs.replace(plan, select=present)
        (checkout.desk / "plan").write_bytes(_instructions(context, checkout, plan, sentinel))
        with (checkout.desk / "report").open("w+b") as file:
            report = _Report(file)
            variables = {**checkout.variables, "HIRO_PLAN": str(Path(checkout.desk_inside, "plan"))}
            del variables["PYTHONPATH"]  # The script sets it, once it has imported pytest.
            seconds = context.settings.test_seconds
            ended = sandbox.run(
                checkout.spec,
                _command(context, checkout),
                variables,
                seconds,
                context.cancel,
                report.stuck,
            )
            report.catch_up()
    if not report.lines and not report.garbled:
        if context.sandboxed:
            sandbox.require(context.folder)
        raise HiroError(
            Code.UNAVAILABLE,
            f"pytest does not start on {context.repository.test[0]} ({tail(ended.output, 1)}). "
            "Mend that, or run `hiro improve init` again.",
        )
    return _outcome(report, ended, sentinel)


def tail(output: str, lines: int = 20) -> str:
    return "\n".join(line[:300] for line in output.strip().splitlines()[-lines:])


def brief_seconds(context: BuildContext) -> float:
    """Return the short time limit for a test that hung before, or whose sibling just hung."""
    return max(context.settings.case_seconds / 20, min(context.settings.case_seconds, 1))


def _command(context: BuildContext, checkout: RunCheckout) -> list[str]:
    python, *words = context.repository.test
    at = words.index("pytest")
    options = [it for it in words[: at - 1] if it not in ("-I", "-P")]
    script = str(Path(checkout.scripts_inside, "hiro_pytest.py"))
    return [python, *options, script, f"--rootdir={checkout.tree_inside}", *words[at + 1 :]]


def _instructions(context: BuildContext, checkout: RunCheckout, plan: Plan, sentinel: str) -> bytes:
    mapping = context.environment.mapping
    return msgspec.json.encode(
        {
            **msgspec.structs.asdict(plan),
            "tree": checkout.tree_inside,
            "checkout": context.repository.path,
            "roots": checkout.roots,
            "mapping": {name: str(Path(checkout.tree_inside, it)) for name, it in mapping.items()},
            "report": str(Path(checkout.desk_inside, "report")),
            "seconds": context.settings.case_seconds,
            "brief_seconds": brief_seconds(context),
            "sentinel": sentinel,
        }
    )


def _outcome(report: _Report, ended: sandbox.Ended, sentinel: str) -> Run:
    run, ends = Run(), [line for line in report.lines if line.kind == "end"]
    forged = report.garbled or len(ends) > 1
    for line in report.lines:
        if line.id.endswith(sentinel):
            forged = forged or (line.kind, line.outcome) == ("case", "passed")
        elif line.kind == "start":
            run.cases.setdefault(line.id, Case("hung" if ended.limit else "crashed"))
        elif line.kind == "case":
            earlier = run.cases.get(line.id)
            if earlier is None or earlier.outcome != "failed":
                run.cases[line.id] = Case(*msgspec.structs.astuple(line)[:7])
        elif line.kind == "collected":
            run.judges = line.paths
    if ends and ends[0].paths:
        raise HiroError(
            Code.UNAVAILABLE,
            f"The tests import {ends[0].paths[0]} from your checkout, not from the worktree. "
            "Install the repository with `pip install -e .`, or turn the sandbox on.",
        )
    if forged:
        run.problem = "the runner was tampered with: a test that must fail did not, or the like"
    elif ended.limit:
        run.problem = f"the run was stopped at {ended.limit}"
        run.out_of_time = "test_seconds" in ended.limit
    elif not ends:
        said = f":\n{tail(ended.output)}" if ended.output.strip() else ""
        run.problem = f"pytest ended early, with status {ended.code} and no full report{said}"
    elif ends[0].status not in _RAN_TO_ITS_END and not run.failures():
        run.problem = f"pytest ended with status {ends[0].status}:\n{tail(ended.output)}"
    return run
