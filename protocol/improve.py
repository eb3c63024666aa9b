"""The improvement loop: the scheduler decides, and the builder runs."""

from typing import ClassVar, Literal

from protocol.message import BUILDER, SCHEDULER, Event, Message, Request, RowId, Title

MAX_PATCH_BYTES = 4 * 1024 * 1024

ItemState = Literal["queued", "testing", "candidate", "rejected", "cancelled"]


class Repository(Message, frozen=True):
    path: str
    #: A command line that runs pytest, with its program given as an absolute path.
    test: tuple[str, ...]
    allow: tuple[str, ...]


class Gate(Message, frozen=True):
    name: str
    passed: bool
    detail: str


class Verdict(Message, frozen=True):
    base: str
    gates: tuple[Gate, ...]
    sandboxed: bool


class Item(Message, frozen=True):
    id: int
    title: str
    state: ItemState
    repo: str
    test: str
    body: str = ""
    waiting_for: str | None = None
    base: str | None = None
    sandboxed: bool | None = None
    gates: tuple[Gate, ...] = ()
    canary: None = None
    events: tuple[Event, ...] = ()


class AddRepository(Request[Repository], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    repository: Repository


class RemoveRepository(Request[bool], frozen=True):
    """Whether it was there."""

    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    path: str


class AddItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    title: Title
    #: Empty for the whole suite.
    test: str
    patch: bytes
    body: str = ""
    repo: str | None = None


class CancelItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    work: ClassVar[bool] = True
    id: RowId


class ShowItem(Request[Item], frozen=True):
    to: ClassVar[str] = SCHEDULER
    id: RowId


class ListItems(Request[list[Item]], frozen=True):
    """The latest 200, without their gates and events."""

    to: ClassVar[str] = SCHEDULER


class TryPatch(Request[Verdict], frozen=True):
    """A Failure means that nothing was learned about the patch, and it should be tried again."""

    to: ClassVar[str] = BUILDER
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 24 * 3600.0
    repository: Repository
    patch: bytes
    test: str
