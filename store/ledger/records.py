"""What the scheduler knows, as it changes it. A Book saves these when its transaction ends.

A float that is a time is on the running clock, which stands still while Hiro is paused or down.
A str that stands for something large is a document's digest.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from protocol.building import ProbeKind, Target
from protocol.improve import Checkpoint, Gate, ItemState, Repository, Source
from protocol.message import Event


class Loop(Struct):
    running: float = 0.0
    #: The time of day when `running` was last brought up to date.
    seen_at: datetime | None = None
    #: When the running clock would have started, had it never stood still.
    origin: datetime | None = None
    paused_at: datetime | None = None
    resumed_at: datetime | None = None
    #: Since when the clock has stood still on purpose, for a pause or a drain.
    halted_at: datetime | None = None
    events: list[Event] = []
    #: Failures in a row, by stage.
    streaks: dict[str, int] = {}


class Trouble(Struct):
    """An error that is no verdict, and when to try again."""

    said: str
    count: int
    retry_at: float


class Watch(Struct):
    """A repository, and what was last seen of it."""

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


class Ticket(Struct):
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
    duty: Literal["", "builder", "governor", "lesson", "bank"] = ""
    #: Set if it is a lesson: the number of its mark, which the model-agent keeps.
    mark: int | None = None
    #: That mark has been forgotten, so there is nothing to try again.
    orphaned: bool = False
    #: It came with a patch, and the model is never asked.
    supplied: bool = False
    fault: str | None = None
    was_reproduced: bool = False
    #: Raised when its work is cleared, so that a step from before then is ignored.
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
    #: It does not go with the others, so it has a canary to itself.
    apart: bool = False
    branch: str | None = None
    #: Why it is to be rolled back.
    rollback: str | None = None
    #: Its rollback is because Hiro did not come up.
    urgent: bool = False
    #: Its patch was rolled back, and the owner has retried it since.
    wanted_again: bool = False

    progress_at: float = 0.0
    trouble: Trouble | None = None
    waiting_for: str | None = None
    waiting_since: datetime | None = None
    #: It waits for the owner to mend something.
    obstructed: bool = False
    outcome: str | None = None
    reached: list[str] = []
    #: Its entry among the funnel's falls, while it has one.
    fell: str | None = None


class Split(Struct):
    """The first `good` members pass, and the first `bad` do not."""

    kind: ProbeKind
    good: int
    bad: int
    detail: str


class Trial(Struct):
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
    #: Its observed time is the running clock less this, which moves on while no probe can run.
    zero: float = 0.0
    #: Time observed by the canaries that it took the place of, as others joined.
    age: float = 0.0
    checkpoints: list[Checkpoint] = []
    split: Split | None = None
    trouble: Trouble | None = None
    approved_at: float | None = None

    @property
    def has_passed(self) -> bool:
        """Every checkpoint. The last run of the suite may still fail."""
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
