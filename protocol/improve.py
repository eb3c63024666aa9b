"""Messages for viewing and managing the improvement queue. See protocol.building for its steps."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.message import SCHEDULER, Message, Request, RowId, Title

#: Announced whenever the ledger changes.
TOPIC = "improve"
MAX_PATCH_BYTES = 4 * 1024 * 1024
#: A target that starts with this names one of the harness's scenarios, not a pytest test.
SCENARIO = "scenario:"

ItemState = Literal[
    "queued",
    "investigating",
    "candidate",
    "testing",
    "canary",
    "implemented",
    "blocked",
    "rejected",
    "cancelled",
    "rolled-back",
]
#: Who found the fault. A regression is a test that passed when the suite was last looked at.
Source = Literal["owner", "regression", "suite", "scenario", "audit"]
Action = Literal["approve", "cancel", "retry", "rollback"]
Outcome = Literal["passed", "failed", "inconclusive", "could-not-run"]
PageSize = Annotated[int, Meta(ge=1, le=500)]


class Repository(Message, frozen=True):
    path: str
    #: A command line that runs pytest, with its interpreter given as an absolute path.
    test: tuple[str, ...]
    allow: tuple[str, ...]
    held_out: str | None = None
    probe: tuple[str, ...] = ()
    #: The live branch, as refs/heads/NAME; or HEAD, if that was detached.
    ref: str = "HEAD"
    #: It is a checkout of Hiro, so its core is out of bounds and the harness judges too.
    is_hiro: bool = False
    # Environment variables that were assigned at the start of the test command.
    variables: dict[str, str] = {}


class Gate(Message, frozen=True):
    name: str
    #: True also of a gate that was skipped, since that blocks nothing.
    passed: bool
    detail: str
    skipped: bool = False
    #: The commit that was judged.
    commit: str = ""
    seconds: float = 0.0


class Receipt(Message, frozen=True):
    """What the editor did with one edit."""

    path: str
    strategy: str
    #: The first line that changed, counted from 1; 0 if nothing did.
    line: int = 0
    added: int = 0
    removed: int = 0


class Attempt(Message, frozen=True):
    number: int
    at: datetime
    #: "model", "patch", or "earlier patch" when one is carried over to a new revision.
    origin: str
    base: str
    # Where it failed: "reproduction", "construction" or a gate's name. None if it passed.
    fell_at: str | None
    detail: str
    commit: str | None = None
    diff: str = ""
    receipts: tuple[Receipt, ...] = ()
    gates: tuple[Gate, ...] = ()


class ItemEvent(Message, frozen=True):
    type: str
    at: str
    detail: str = ""


class Reason(Message, frozen=True):
    """One term of an item's score. If scores are equal, the older item goes first."""

    points: int
    why: str


class Checkpoint(Message, frozen=True):
    minutes: float
    due_at: datetime
    status: Outcome | Literal["pending"] = "pending"
    detail: str = ""
    at: datetime | None = None


class Span(Message, frozen=True):
    kind: Literal["observed", "paused", "down"]
    start: datetime
    end: datetime


CanaryState = Literal["waiting", "gating", "observing", "splitting", "observed", "ready", "ended"]
# stopped: it ended with no verdict, through a cancellation, downtime or a new stack.
CanaryStatus = Literal["waiting", "gating", "observing", "paused", "passed", "failed", "stopped"]


class Canary(Message, frozen=True):
    """A canary's state. While it is waiting or gating, its times are the earliest possible."""

    id: int | None
    state: CanaryState
    checkpoints: tuple[Checkpoint, ...]
    required_minutes: float
    observed_minutes: float = 0.0
    started_at: datetime | None = None
    #: The items that share it, from the bottom of the stack.
    items: tuple[int, ...] = ()
    commit: str | None = None
    spans: tuple[Span, ...] = ()
    # The overall status. `state` is only the current step.
    status: CanaryStatus = "waiting"


class Item(Message, frozen=True):
    id: int
    title: str
    state: ItemState
    repo: str
    test: str
    source: Source = "owner"
    created_at: datetime | None = None
    score: int = 0
    ranking: tuple[Reason, ...] = ()
    #: Attempts that failed or stalled, over its whole life.
    attempt_count: int = 0
    waiting_for: str | None = None
    waiting_since: datetime | None = None
    # It is waiting for an error to be fixed, not just for its turn.
    troubled: bool = False
    #: Nothing more happens to it until the owner approves it.
    awaits_owner: bool = False
    #: The owner has approved it, and it has yet to be promoted.
    approved: bool = False
    # It is waiting for the loop to be resumed.
    paused: bool = False
    # It is implemented, and a rollback is pending.
    rolling_back: bool = False
    #: Why it ended as it did.
    outcome: str | None = None
    #: What the owner can do with it now.
    actions: tuple[Action, ...] = ()
    base: str | None = None
    commit: str | None = None
    branch: str | None = None
    #: The SHA-256 of its frozen packet, once it has passed the gates.
    packet: str | None = None
    sandboxed: bool | None = None
    #: Why it needs the owner's approval, whatever [improve] promotion says.
    cautions: tuple[str, ...] = ()
    #: Set if it is a lesson: the number of its mark.
    mark: int | None = None
    # Only ShowItem fills in the rest.
    body: str = ""
    diff: str = ""
    gates: tuple[Gate, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    canary: Canary | None = None
    events: tuple[ItemEvent, ...] = ()


class ItemPage(Message, frozen=True):
    items: tuple[Item, ...]
    #: Pass this as `after` for the next page. None on the last.
    next: str | None
    #: How many items are in each state, on all pages.
    counts: dict[str, int]


class Stage(Message, frozen=True):
    name: str
    reached: int
    #: The items that ended at this stage, by cause.
    fell: dict[str, int]


class Funnel(Message, frozen=True):
    stages: tuple[Stage, ...]
    # Attempt counts, by the stage that failed, or "passed".
    attempts: dict[str, int]
    strategies: dict[str, int]
    warnings: tuple[str, ...]


class Notice(Message, frozen=True):
    id: int
    at: datetime
    kind: Literal["promotion", "branch", "rollback", "warning"]
    text: str
    item: int | None = None


class Packet(Message, frozen=True):
    """A snapshot of a candidate that passed the gates, stored under the SHA-256 of its JSON."""

    base: str
    commit: str
    diff: bytes
    receipts: tuple[Receipt, ...]
    gates: tuple[Gate, ...]
    sandboxed: bool


class AddRepository(Request[Repository], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    repository: Repository
    #: The tests that did not pass when it was added.
    failing: tuple[str, ...] = ()


class RemoveRepository(Request[bool], frozen=True):
    """Remove a repository, and return whether it was registered."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    path: str


class ListRepositories(Request[list[Repository]], frozen=True):
    """List the registered repositories. Empty while the loop is off."""

    to: ClassVar[str] = SCHEDULER


class AddItem(Request[Item], frozen=True):
    """Queue an item. A duplicate of an unfinished item is merged into it, and returns that item."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    title: Title
    #: A test or a scenario that shows the fault. If empty, the model or the patch brings one.
    test: Annotated[str, Meta(max_length=10_000)] = ""
    patch: bytes = b""
    body: str = ""
    repo: str | None = None


class Discover(Request[int], frozen=True):
    """Look for faults now, ahead of the schedule. The reply counts the repositories."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True


class ApproveItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    id: RowId
    #: The packet that the owner was shown. If the item has another by now, this is refused.
    packet: str | None = None


class CancelItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    id: RowId


class RetryItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    id: RowId
    hint: Annotated[str, Meta(max_length=10_000)] = ""


class RollBackItem(Request[Item], frozen=True):
    """Request a rollback. Until that is done, the item says what it is waiting for."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    id: RowId


class ShowItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    id: RowId


class ListItems(Request[ItemPage], frozen=True):
    """List unfinished items by rank, and then the rest, newest first."""

    to: ClassVar[str] = SCHEDULER
    after: str | None = None
    limit: PageSize = 50
    state: ItemState | None = None


class ShowFunnel(Request[Funnel], frozen=True):
    to: ClassVar[str] = SCHEDULER


class ListNotices(Request[list[Notice]], frozen=True):
    """List the notices with an id above `after`, in order."""

    to: ClassVar[str] = SCHEDULER
    after: RowId = 0
    limit: PageSize = 100


class AddLesson(Request[Item], frozen=True):
    """Queue the lesson for a mark, or return the mark's existing item."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    mark: RowId


class DropLesson(Request[None], frozen=True):
    """End the lesson item of a mark that has been forgotten."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    mark: RowId
