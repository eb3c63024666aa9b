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
# Pass as the turn to `Undo` the latest command that changed tasks or reminders.
LAST_COMMAND = "command"


def folded(label: str) -> str:
    """Normalise a label for comparison. Underscores count as spaces, which some formats forbid."""
    plain = unicodedata.normalize("NFKC", label).casefold().replace("_", " ")
    return " ".join(plain.strip().lstrip("#@+").split())


class Due(Message, frozen=True):
    """A due date with an optional time. The date is separate, so that no time zone can shift it."""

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
    # The id of the next occurrence, created when this task was completed.
    next: int | None = None

    def is_overdue(self, now: datetime) -> bool:
        return self.due_at < now if self.due_at else (self.due or date.max) < now.date()


class ListTasks(Request[list[Task]], frozen=True):
    """List one page of tasks. If it has PAGE_ROWS, pass its last id as `after` for the next."""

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
    # A local time of day for `due`. When unset, it is left out of requests that approvals store.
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
    # Where the new text came from.
    source: SourceKind | None = None
    project: Label | UnsetType | None = UNSET
    # Tags to add, and tags to remove. `tags=None` removes all.
    tags: Tags | UnsetType | None = UNSET
    untag: Tags | UnsetType = UNSET
    note: TaskNote | UnsetType | None = UNSET
    repeat: Name | UnsetType | None = UNSET


class ChangeTasks(Request[list[Task]], frozen=True):
    """Apply one change to several tasks, atomically."""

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
