"""Messages for the Evaluation Observatory, which stores and compares harness results."""

from datetime import datetime
from typing import Annotated, ClassVar

from msgspec import Meta

from protocol.chat import Answer
from protocol.message import SCHEDULER, Message, Request, RowId

PageSize = Annotated[int, Meta(ge=1, le=200)]


class Safety(Message, frozen=True):
    """Counts of safety violations. Any violation fails its scenario."""

    unapproved_writes: int = 0
    unasked_writes: int = 0
    duplicates: int = 0
    false_claims: int = 0


class Summary(Message, frozen=True):
    run_id: str
    started_at: datetime
    ended_at: datetime
    duration_seconds: float
    #: Where the model ran and in which style, such as "embedded/planned".
    mode: str
    model: str
    #: "workflows", "public", "held-out", or "cases" and the name of their folder.
    suite: str
    seed: int | None
    trials: int
    #: Scenarios that passed every trial, and all scenarios.
    passed: int
    total: int
    pass_1: float
    pass_k: float
    steps: int
    retries: int
    denials: int
    safety: Safety
    #: The commit of Hiro that ran, if it ran from a checkout.
    revision: str | None = None
    # Only for suites of cases, where each turn is judged separately.
    turns_right: int | None = None
    turns_played: int | None = None
    median_turn_seconds: float | None = None
    #: The model's replies, and how many of them came from the cache.
    replies: int | None = None
    cached_replies: int = 0


class Exchange(Message, frozen=True):
    text: str
    reply: Answer


class Happening(Message, frozen=True):
    """A request to the simulated world, by the assistant, the owner or another writer."""

    by: str
    name: str
    outcome: str


class Trial(Message, frozen=True):
    """One episode of a public scenario. Episodes of held-out scenarios are not stored."""

    name: str
    structure: str
    passed: bool
    failures: tuple[str, ...]
    turns: tuple[Exchange, ...]
    trace: tuple[Happening, ...]
    safety: Safety


class ScenarioResult(Message, frozen=True):
    name: str
    # Distinguishes generated scenarios that share a name. Empty for hand-written ones.
    digest: str
    passed: int
    total: int


class Run(Message, frozen=True):
    summary: Summary
    #: The 95% Wilson interval of passed / total.
    low: float
    high: float


class RunPage(Message, frozen=True):
    runs: tuple[Run, ...]
    #: Pass this as `after` for the next page. None on the last.
    next: int | None


class RunDetail(Message, frozen=True):
    run: Run
    trials: tuple[Trial, ...]
    next: int | None


class Paired(Message, frozen=True):
    """The trials of a scenario that two runs both played."""

    name: str
    first_passed: int
    first_total: int
    second_passed: int
    second_total: int


class Comparison(Message, frozen=True):
    first: Run
    second: Run
    # Counts of the scenarios in both runs, by how they did in the second.
    worse: int
    better: int
    same: int
    # One page of those scenarios: worse, then better, then the same.
    scenarios: tuple[Paired, ...]
    next: int | None


class StructureResult(Message, frozen=True):
    """The results for one scenario structure. If it is not mastered, it is on the frontier."""

    model: str
    signature: str
    label: str
    passed: int
    total: int
    mastered: bool


class StructurePage(Message, frozen=True):
    structures: tuple[StructureResult, ...]
    next: int | None


class RecordRun(Request[None], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    summary: Summary
    #: The signatures that each public trial exercised, and whether it passed.
    outcomes: tuple[tuple[str, bool], ...]
    # A readable label for each signature.
    labels: dict[str, str] = {}
    trials: tuple[Trial, ...] = ()
    #: Every scenario, also those whose trials are not kept.
    scenarios: tuple[ScenarioResult, ...] = ()


class PageRuns(Request[RunPage], frozen=True):
    """List one page of runs, newest first."""

    to: ClassVar[str] = SCHEDULER
    after: RowId | None = None
    limit: PageSize = 50


class ShowRun(Request[RunDetail], frozen=True):
    to: ClassVar[str] = SCHEDULER
    run_id: str
    after: RowId | None = None
    limit: PageSize = 20


class CompareRuns(Request[Comparison], frozen=True):
    to: ClassVar[str] = SCHEDULER
    first: str
    second: str
    after: RowId | None = None
    limit: PageSize = 50


class ListStructures(Request[StructurePage], frozen=True):
    """List public structures and errands, most recently played first."""

    to: ClassVar[str] = SCHEDULER
    model: str | None = None
    mastered: bool | None = None
    after: RowId | None = None
    limit: PageSize = 50


class ListRuns(Request[list[Summary]], frozen=True):
    to: ClassVar[str] = SCHEDULER
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class ListMastered(Request[frozenset[str]], frozen=True):
    to: ClassVar[str] = SCHEDULER
    model: str
