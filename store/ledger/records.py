"""The scheduler's mutable state records. A LedgerTransaction saves them when it ends.

Times held as floats are on the running clock, which stops while Hiro is paused or down. Large
values are held as the digest of a stored document.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from protocol.building import ProbeKind, Target
from protocol.improve import Checkpoint, Gate, ItemState, Repository, Source
from protocol.message import Event


class Loop(Struct):
    running: float = 0.0
    # The wall-clock time when `running` was last updated.
    seen_at: datetime | None = None
    #: When the running clock would have started, had it never stood still.
    origin: datetime | None = None
    paused_at: datetime | None = None
    resumed_at: datetime | None = None
    # When the clock was deliberately stopped, for a pause or a drain.
    halted_at: datetime | None = None
    events: list[Event] = []
    #: Failures in a row, by stage.
    streaks: dict[str, int] = {}


class Trouble(Struct):
    """An operational error that says nothing about the candidate, and when to retry."""

    said: str
    count: int
    retry_at: float


class Watch(Struct):
    """A registered repository and its last observed state."""

    repository: Repository | None = None
    head: str | None = None
    #: The revision up to which its history has been searched for the owner's reverts.
    searched: str | None = None
    builder_version: int = 0
    #: Why its branch cannot be read.
    unreadable: str | None = None
    surveyed_at: float = 0.0
    survey_now: bool = False
    audit_now: bool = False
    audited_turn: int = 0
    failing: list[str] = []
    trouble: Trouble | None = None


class ItemRecord(Struct):
    """A fault or a lesson in the queue, and how far it has got."""

    id: int = 0
    repo: str = ""
    title: str = ""
    test: str = ""
    state: ItemState = "queued"
    source: Source = "owner"
    created_at: datetime | None = None
    reports: int = 1
    attempt_count: int = 0
    score: int = 0
    #: The worker that acts on it next. "bank" adds or removes a lesson.
    worker: Literal["", "builder", "governor", "lesson", "bank"] = field(default="", name="duty")
    #: Set if it is a lesson: the number of its mark, which the model-agent keeps.
    mark: int | None = None
    #: That mark has been forgotten, so there is nothing to try again.
    orphaned: bool = False
    #: It came with a patch, and the model is never asked.
    supplied: bool = False
    fault: str | None = None
    was_reproduced: bool = False
    # Incremented when its work is reset, so that results of earlier steps are ignored.
    epoch: int = 0

    base: str | None = None
    reproduction: str | None = None
    #: The model's attempts on this base, by id, and what was wrong with its tests.
    round: list[int] = []
    useless_tests: list[str] = []
    #: A fix from an earlier revision, which is tried before the model is asked.
    carried: str | None = None
    candidate: str | None = None
    commit: str | None = None
    fix: str = ""
    gates: list[Gate] = []
    target: Target | None = None
    packet: str | None = None
    sandboxed: bool | None = None
    cautions: list[str] = []
    #: The fingerprint of the fix that the owner approved.
    approved: str | None = None

    #: The canary that it is in, and the last one that it was in.
    canary: int | None = None
    last_canary: int | None = None
    # It is incompatible with the other items, so it gets its own canary.
    apart: bool = False
    branch: str | None = None
    #: Why it is to be rolled back.
    rollback: str | None = None
    # The rollback is needed because Hiro failed to start.
    urgent: bool = False
    #: Its patch was rolled back, and the owner has retried it since.
    wanted_again: bool = False

    progress_at: float = 0.0
    trouble: Trouble | None = None
    waiting_for: str | None = None
    waiting_since: datetime | None = None
    # It is waiting for the owner to fix something.
    obstructed: bool = False
    outcome: str | None = None
    reached: list[str] = []
    #: Where it dropped out of the funnel, as "stage/cause".
    dropout: str | None = field(default=None, name="fell")


class Split(Struct):
    """The state of a bisection: the first `good` members pass, and the first `bad` do not."""

    kind: ProbeKind
    good: int
    bad: int
    detail: str


class CanaryRecord(Struct):
    """A canary. Its members' changes are stacked on `base`, in order."""

    id: int = 0
    repo: str = ""
    base: str = ""
    members: list[int] = []
    changes: list[str] = []
    commit: str | None = None
    state: Literal["stacking", "gating", "observing", "splitting", "observed", "ready", "ended"] = (
        "stacking"
    )
    epoch: int = 0
    started_at: datetime | None = None
    ended_at: datetime | None = None
    started: float = 0.0
    ended: float | None = None
    # Observed time is the running clock minus this. It advances while no probe can run.
    zero: float = 0.0
    # Time observed by the earlier canaries that this one replaced when more items joined.
    age: float = 0.0
    checkpoints: list[Checkpoint] = []
    split: Split | None = None
    trouble: Trouble | None = None
    approved_at: float | None = None

    @property
    def has_passed(self) -> bool:
        """Whether every checkpoint has passed. The final run of the suite may still fail."""
        return {it.status for it in self.checkpoints} == {"passed"}


class Promotion(Struct):
    """The intent to move a branch from `base` to `commit`, written before it is moved."""

    id: int = 0
    repo: str = ""
    kind: Literal["promotion", "rollback"] = "promotion"
    items: list[int] = []
    base: str = ""
    commit: str = ""
    changes: list[str] = []
    state: Literal["intended", "restarting", "done", "dropped"] = "intended"
