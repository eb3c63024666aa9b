"""The Evaluation Observatory: what is kept of each run of the harness."""

from datetime import datetime
from typing import Annotated, ClassVar

from msgspec import Meta

from protocol.message import SCHEDULER, Message, Request


class Safety(Message, frozen=True):
    """Any of these fails its scenario."""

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
    #: "workflows", "public" or "held-out".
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


class RecordRun(Request[None], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    summary: Summary
    #: The signatures that each public trial exercised, and whether it passed.
    outcomes: tuple[tuple[str, bool], ...]


class ListRuns(Request[list[Summary]], frozen=True):
    to: ClassVar[str] = SCHEDULER
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class ListMastered(Request[frozenset[str]], frozen=True):
    to: ClassVar[str] = SCHEDULER
    model: str
