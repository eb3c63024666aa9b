"""Messages for marking turns right or wrong, and for the resulting test cases and lessons."""

from datetime import date, datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.chat import Ask
from protocol.completion import Call
from protocol.improve import Gate, Item
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId

# The limit for both a lesson's request and its rephrasing.
MAX_LESSON_CHARACTERS = 400
MAX_MARKS = 2000
NO_CASES = "You have no cases yet. Mark a turn right, or wrong with what you meant."
# Prefix for the scenario name of a mark's case. The mark's number follows it.
OWN_SCENARIO = "own-"

Verdict = Literal["right", "wrong"]
Words = Annotated[str, Meta(pattern=r"\S", max_length=MAX_LESSON_CHARACTERS)]
Address = Annotated[str, Meta(max_length=2000)]


class Lesson(Message, frozen=True):
    """A request and its rephrasing, as the owner typed them, for their own example bank."""

    said: str
    meant: str


class Mark(Message, frozen=True):
    number: int
    at: datetime
    verdict: Verdict
    #: The request id of the turn, and what the owner said in it.
    turn: str
    conversation: str
    said: str
    meant: str | None = None
    #: Its lesson's item in the queue of improvements.
    item: int | None = None
    # Its lesson is in the example bank.
    learnt: bool = False
    #: The calls that would be right. None until they are known.
    expected: tuple[Call, ...] | None = None
    # The result of the last replay on the model then in use.
    passed: bool | None = None
    #: False once a record that its case needed has been forgotten.
    has_case: bool = True


class GiveFeedback(Request[Mark], frozen=True):
    """Mark a turn, replacing any earlier mark on it and that mark's lesson."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    verdict: Verdict
    #: The request said another way.
    meant: Words | None = None
    # If neither `turn` nor `conversation` is given, the latest turn is marked.
    turn: Name | None = None
    conversation: Name | None = None
    # The chosen turn is the rephrasing, and the mark applies to the earlier turn that it corrected.
    rephrased: bool = False


class ForgetFeedback(Request[None], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    number: RowId


class ListMarks(Request[list[Mark]], frozen=True):
    """List marks, newest first."""

    to: ClassVar[str] = MODEL_AGENT
    limit: Annotated[int, Meta(ge=1, le=MAX_MARKS)] = 50
    before: RowId | None = None
    #: Only those on these turns.
    turns: Annotated[tuple[str, ...], Meta(max_length=100)] | None = None


class Replay(Message, frozen=True):
    """The result of replaying all the owner's cases on one model. It holds none of their text."""

    at: datetime
    model: str
    right: int
    total: int
    lessons: int
    # It ran on a model other than the configured one.
    on_trial: bool = False
    #: The numbers of the marks whose cases failed.
    failed: tuple[int, ...] = ()
    id: int = 0


class Week(Message, frozen=True):
    monday: date
    right: int
    wrong: int


class Progress(Message, frozen=True):
    """How Hiro does on the owner's own cases. Each list has the latest first."""

    marks: int
    lessons: int
    weeks: tuple[Week, ...]
    replays: tuple[Replay, ...]
    #: What the replay under way is doing; or why the last one ended early.
    running: str | None = None
    error: str | None = None
    # Where the models run that would see a case during FixInCode.
    fixed_on: str = ""


class ShowProgress(Request[Progress], frozen=True):
    to: ClassVar[str] = MODEL_AGENT


class _ReplayOptions(Message, frozen=True):
    #: Another server, or another model on the present one.
    url: Address | None = None
    name: Name | None = None
    #: The owner agrees to a new host seeing the cases.
    consent: bool = False


class ReplayCases(Request[Replay], _ReplayOptions, frozen=True):
    """Replay all the owner's cases on a model. Chat turns go first."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Ask.timeout


class StartReplay(Request[Progress], _ReplayOptions, frozen=True):
    """ReplayCases, in the background."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True


class TryLesson(Request[list[Gate]], frozen=True):
    """Run a lesson's gates until one fails. The results quote nothing: the ledger keeps them."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Ask.timeout
    mark: RowId


class SetLesson(Request[None], frozen=True):
    """Add a lesson to the example bank, or remove it. Only the scheduler sends this."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    mark: RowId
    learnt: bool


class FixInCode(Request[Item], frozen=True):
    """Queue an item for Hiro's own checkout, with that mark's case as its held-out test."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    number: RowId
    #: The owner agrees to the builder's model seeing the case.
    consent: bool = False


class SharedCase(Message, frozen=True):
    said: str
    meant: str
    expected: tuple[Call, ...]
    #: As JSON, which only the harness reads.
    case: str


class GetSharedCase(Request[SharedCase | None], frozen=True):
    """Get a mark's case, or None unless the owner lets the builder's current model see it."""

    to: ClassVar[str] = MODEL_AGENT
    mark: RowId
