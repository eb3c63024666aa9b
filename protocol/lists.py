"""Tasks and the reading list. The command line and the model's tools send the same requests."""

import unicodedata
from datetime import date, datetime
from typing import Annotated, ClassVar, Literal

from msgspec import UNSET, Meta, UnsetType

from protocol.memory import SourceKind
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, Title
from protocol.repeats import Repeat

TaskStatus = Literal["open", "done", "removed"]
ReadingStatus = Literal["unread", "reading", "finished", "removed"]
Priority = Annotated[int, Meta(ge=1, le=5)]

PAGE_ROWS = 1000
MAX_LABEL, MAX_TAGS, MAX_NOTE = 100, 20, 4000
#: A project or a tag.
Label = Annotated[str, Meta(min_length=1, max_length=MAX_LABEL)]
Tags = Annotated[tuple[Label, ...], Meta(max_length=MAX_TAGS)]
TaskNote = Annotated[str, Meta(max_length=MAX_NOTE)]
#: A time of day as a browser sends it: "09:30".
Clock = Annotated[str, Meta(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]\Z")]
TaskIds = Annotated[tuple[RowId, ...], Meta(min_length=1, max_length=500)]
#: In place of a turn, `Undo` takes back the latest command that changed tasks or reminders.
LAST_COMMAND = "command"


def folded(label: str) -> str:
    """Equal for two spellings of one label. Where a file allows no space, it has an underscore."""
    plain = unicodedata.normalize("NFKC", label).casefold().replace("_", " ")
    return " ".join(plain.strip().lstrip("#@+").split())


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
    project: str | None = None
    tags: tuple[str, ...] = ()
    note: str | None = None
    #: How it repeats, in words and as a rule.
    repeat: str | None = None
    rule: Repeat | None = None
    #: The task that was made for the next time, when this one was done.
    next: int | None = None

    def is_overdue(self, now: datetime) -> bool:
        return self.due_at < now if self.due_at else (self.due or date.max) < now.date()


class ListTasks(Request[list[Task]], frozen=True):
    """One page. One of PAGE_ROWS may have another, `after` the id of its last task."""

    to: ClassVar[str] = MODEL_AGENT
    statuses: tuple[TaskStatus, ...] = ("open",)
    after: RowId = 0
    project: Label | None = None
    tag: Label | None = None
    overdue: bool = False
    #: The first and the last day; or days in the owner's words, such as "next week".
    due_from: date | None = None
    due_to: date | None = None
    due: Name | None = None
    #: "due" is by day, then priority, then time of day. Those with no date come last.
    order: Literal["id", "due"] = "id"


class AddTask(Request[Task], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    title: Title
    due: Due | None = None
    priority: Priority | None = None
    after: RowId | None = None
    source: SourceKind | None = None
    project: Label | None = None
    tags: Tags | None = None
    note: TaskNote | None = None
    #: In the owner's words: "every Friday". It gives the first due date, if there is none.
    repeat: Name | None = None
    #: A time of day for `due`, by the owner's clock. Unset, it is not in what approvals store.
    at: Clock | UnsetType = UNSET


class ChangeTask(Request[Task], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    status: TaskStatus | None = None
    title: Title | None = None
    due: Due | UnsetType | None = UNSET
    #: "none" clears it. None leaves it, as in the requests that approvals have stored.
    priority: Priority | Literal["none"] | None = None
    #: Of the new text.
    source: SourceKind | None = None
    project: Label | UnsetType | None = UNSET
    #: To put on, and to take off. None for `tags` takes all off.
    tags: Tags | UnsetType | None = UNSET
    untag: Tags | UnsetType = UNSET
    note: TaskNote | UnsetType | None = UNSET
    repeat: Name | UnsetType | None = UNSET


class ChangeTasks(Request[list[Task]], frozen=True):
    """The same change to all of them, or to none."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    ids: TaskIds
    #: Its own id is not used.
    change: ChangeTask
    #: A due date in the owner's words. "2 days later" counts from each task's own.
    when: Name | None = None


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
