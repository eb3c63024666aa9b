"""The builder's steps. Internal: the scheduler decides which is next, and the builder runs it.

A step keeps nothing, so it can be lost and sent again. A Failure means that nothing was learned.
"""

from typing import ClassVar, Literal

from msgspec import Raw

from protocol.evaluation import RecordRun
from protocol.improve import Attempt, Gate, Outcome, Receipt, Repository
from protocol.message import BUILDER, MODEL_AGENT, Message, Request, RowId

#: Raise it when the builder can do what it could not before. Blocked work is then tried again.
BUILDER_VERSION = 2
#: A step changes nothing outside its worktree, so a drain or a pause waits only this long for it.
GRACE_SECONDS = 2.0
_STEP_SECONDS = 24 * 3600.0


class Change(Message, frozen=True):
    """All that a commit is made of, so that it can be made again, with the same id, anywhere."""

    parent: str
    diff: bytes
    message: str
    #: In seconds since 1970.
    time: int
    commit: str


class Fault(Message, frozen=True):
    item: int
    title: str
    body: str = ""
    #: A pytest id or a scenario. Empty if none was named.
    test: str = ""
    #: Test files that the base lacks, or has in another form. They ship with the fix.
    frozen: dict[str, bytes] = {}
    #: The revision on which they were frozen. One that has been committed since gives way.
    frozen_on: str = ""
    #: With no test named: the ids that an earlier candidate made pass.
    known: tuple[str, ...] = ()
    #: The model or the patch brought those tests, not the owner.
    own_test: bool = False
    hint: str = ""


class Place(Message, frozen=True):
    """Somewhere that a failing test has been."""

    path: str
    line: int
    #: It is in the traceback, and was not merely run.
    raised: bool = False


class Reproduction(Message, frozen=True):
    #: absent: the test passes. unsound: it shows nothing, being missing, skipped or flaky.
    outcome: Literal["reproduced", "absent", "unsound"]
    fault: Fault
    detail: str
    #: The ids that failed in every run on the base.
    failing: tuple[str, ...] = ()
    #: The ids that are skipped or flaky on the base, and so say nothing.
    ignored: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()


class Candidate(Message, frozen=True):
    #: None if there is nothing to judge, and then `gate` says why.
    change: Change | None
    receipts: tuple[Receipt, ...] = ()
    gate: Gate | None = None
    #: The change without its tests, which can be carried over to a new revision.
    fix: bytes = b""
    #: The same for the same fix, on any revision and with any tests.
    fingerprint: str = ""


class Target(Message, frozen=True):
    """What must go on passing for a gated candidate."""

    test: str
    ids: tuple[str, ...] = ()
    #: The test files that it brought. What they held on the base guards nothing.
    frozen: tuple[str, ...] = ()


class Verdict(Message, frozen=True):
    gates: tuple[Gate, ...]
    sandboxed: bool
    target: Target = Target("")
    cautions: tuple[str, ...] = ()


class Failing(Message, frozen=True):
    test: str
    reason: str
    #: It looks like the sandbox's doing, such as the lack of a network, and not like a fault.
    confined: bool = False


class Findings(Message, frozen=True):
    passed: int
    skipped: int
    failing: tuple[Failing, ...]
    sandboxed: bool
    seconds: float
    #: The run of fresh scenarios, if there was one.
    run: RecordRun | None = None


class Observation(Message, frozen=True):
    outcome: Outcome
    detail: str


class Survey(Request[Findings], frozen=True):
    """The suite on a revision; and for Hiro, if there is a seed, fresh scenarios."""

    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    seed: int | None = None


class Reproduce(Request[Reproduction], frozen=True):
    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    fault: Fault
    patch: bytes = b""
    #: Why the model's earlier tests were of no use.
    earlier: tuple[str, ...] = ()


class Construct(Request[Candidate], frozen=True):
    """One attempt: the patch if there is one, and otherwise the model's edit."""

    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    reproduction: Reproduction
    patch: bytes = b""
    earlier: tuple[Attempt, ...] = ()


class Judge(Request[Verdict], frozen=True):
    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    reproduction: Reproduction
    change: Change


class Stack(Request[list[Change | None]], frozen=True):
    """Put each change on top of those before it. None stands for one that conflicts."""

    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    changes: tuple[Change, ...]


#: gates: a stack's, before its canary. suite: the governor's, after it.
ProbeKind = Literal["gates", "checkpoint", "suite"]


class Probe(Request[Observation], frozen=True):
    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    kind: ProbeKind
    changes: tuple[Change, ...]
    targets: tuple[Target, ...]
    seed: int


Step = Survey | Reproduce | Construct | Judge | Stack | Probe

FrameKind = Literal[
    "play",
    "play-own",
    "turn",
    "consult",
    "embed",
    "call",
    "result",
    "error",
    "outcome",
    "crash",
    "trial",
    "record",
]


class Frame(Message, frozen=True):
    """A line on the pipe between the base's harness and a candidate's assistant."""

    kind: FrameKind
    name: str
    body: Raw


class Symptom(Message, frozen=True):
    """Something that went wrong in the owner's conversations, in none of their words."""

    kind: Literal["error", "correction", "false-claim"]
    #: A tool's name from the catalogue, or a turn's ending. It may be empty.
    subject: str
    count: int


class Audit(Message, frozen=True):
    symptoms: tuple[Symptom, ...]
    #: The last turn that was read.
    through: int


class AuditConversations(Request[Audit], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    after: RowId
