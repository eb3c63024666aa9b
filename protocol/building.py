"""Internal: the steps that the scheduler asks the candidate builder to run, and their results.

Steps are stateless, so a lost one can be resent. A Failure says nothing about the candidate.
"""

from typing import ClassVar, Literal

from msgspec import Raw, json

from protocol.evaluation import RecordRun
from protocol.improve import Attempt, Gate, Outcome, Receipt, Repository
from protocol.message import BUILDER, MODEL_AGENT, Message, Request, RowId

#: Raise it when the builder can do what it could not before. Blocked work is then tried again.
BUILDER_VERSION = 2
#: A step changes nothing outside its worktree, so a drain or a pause waits only this long for it.
GRACE_SECONDS = 2.0
_STEP_SECONDS = 24 * 3600.0


class Change(Message, frozen=True):
    """Everything needed to recreate a commit anywhere with the same id."""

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
    # Test files that are new or differ from the base revision. They ship with the fix.
    frozen: dict[str, bytes] = {}
    # The revision at which they were frozen. A version committed since then takes precedence.
    frozen_on: str = ""
    #: With no test named: the ids that an earlier candidate made pass.
    known: tuple[str, ...] = ()
    # The tests came from the model or the patch, not from the owner.
    own_test: bool = False
    hint: str = ""


class Place(Message, frozen=True):
    """A source line that a failing test executed."""

    path: str
    line: int
    #: It is in the traceback, and was not merely run.
    raised: bool = False


class Reproduction(Message, frozen=True):
    # absent: the test passes. unsound: it proves nothing, being missing, skipped or flaky.
    outcome: Literal["reproduced", "absent", "unsound"]
    fault: Fault
    detail: str
    #: The ids that failed in every run on the base.
    failing: tuple[str, ...] = ()
    # The ids that are skipped or flaky on the base, and so prove nothing.
    ignored: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()


class Candidate(Message, frozen=True):
    #: None if there is nothing to judge, and then `gate` says why.
    change: Change | None
    receipts: tuple[Receipt, ...] = ()
    gate: Gate | None = None
    #: The change without its tests, which can be carried over to a new revision.
    fix: bytes = b""
    # Identifies the fix, regardless of the base revision and the tests.
    fingerprint: str = ""


class Target(Message, frozen=True):
    """The tests that must keep passing once a candidate has passed the gates."""

    test: str
    ids: tuple[str, ...] = ()
    # The candidate's own test files. Their versions on the base do not count as guards.
    frozen: tuple[str, ...] = ()


class Verdict(Message, frozen=True):
    gates: tuple[Gate, ...]
    sandboxed: bool
    target: Target = Target("")
    cautions: tuple[str, ...] = ()


class Failing(Message, frozen=True):
    test: str
    reason: str
    # The failure seems to be caused by the sandbox, such as having no network, not by a bug.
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
    """Run the test suite on a revision. For Hiro, given a seed, also run fresh scenarios."""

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
    # Why the model's earlier tests were rejected.
    earlier: tuple[str, ...] = ()


class Construct(Request[Candidate], frozen=True):
    """Build one candidate, from the patch if given and otherwise from the model's edit."""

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
    """Apply each change on top of the previous ones. A conflicting one gives None."""

    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _STEP_SECONDS
    repository: Repository
    base: str
    changes: tuple[Change, ...]


# gates: run on a stack before its canary. suite: run by the governor after the canary.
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
    """One message on the pipe between the base revision's harness and a candidate's assistant."""

    kind: FrameKind
    name: str
    body: Raw

    @classmethod
    def of(cls, kind: FrameKind, body: object, name: str = "") -> "Frame":
        return cls(kind, name, Raw(json.encode(body)))


class Symptom(Message, frozen=True):
    """A count of one kind of problem in the owner's conversations. It holds none of their text."""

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
