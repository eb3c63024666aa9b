"""Tasks and the reading list. The command line and the model's tools send the same requests."""

from datetime import date, datetime
from typing import Annotated, ClassVar, Literal

from msgspec import UNSET, Meta, UnsetType

from protocol.memory import SourceKind
from protocol.message import MODEL_AGENT, Message, Request, RowId, Title

TaskStatus = Literal["open", "done", "removed"]
ReadingStatus = Literal["unread", "reading", "finished", "removed"]
Priority = Annotated[int, Meta(ge=1, le=5)]

PAGE_ROWS = 1000


class Due(Message, frozen=True):
    """A day stays a day, so that no time zone can move it."""

    day: date
    at: datetime | None = None


class Task(Message, frozen=True):
    id: int
    title: str
    status: TaskStatus
    due: date | None = None
    due_at: datetime | None = None
    #: 1 is the most urgent.
    priority: int | None = None
    #: The task that must be done first.
    after: int | None = None
    #: Where its text was taken from, if it is not the owner's own.
    source: SourceKind | None = None


class ListTasks(Request[list[Task]], frozen=True):
    """One page, by id. A page of PAGE_ROWS may have another after it."""

    to: ClassVar[str] = MODEL_AGENT
    statuses: tuple[TaskStatus, ...] = ("open",)
    after: RowId = 0


class AddTask(Request[Task], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    title: Title
    due: Due | None = None
    priority: Priority | None = None
    after: RowId | None = None
    source: SourceKind | None = None


class ChangeTask(Request[Task], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    status: TaskStatus | None = None
    title: Title | None = None
    due: Due | UnsetType | None = UNSET
    priority: Priority | None = None
    #: Of the new title.
    source: SourceKind | None = None


class Reading(Message, frozen=True):
    id: int
    title: str
    status: ReadingStatus
    author: str | None = None
    edition: str | None = None
    source: SourceKind | None = None


class ListReading(Request[list[Reading]], frozen=True):
    """Paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    statuses: tuple[ReadingStatus, ...] = ("unread", "reading", "finished")
    after: RowId = 0


class AddReading(Request[Reading], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    title: Title
    author: Title | None = None
    edition: Title | None = None
    source: SourceKind | None = None


class ChangeReading(Request[Reading], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    status: ReadingStatus
