"""Requests for the web app's task pages."""

from datetime import date
from typing import Annotated, ClassVar, Literal

from msgspec import UNSET, Meta, UnsetType

from protocol.approvals import Action
from protocol.lists import Clock, Label, Priority, Tags, Task, TaskNote, TaskStatus
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, Title

LabelKind = Literal["project", "tag"]
#: "today" and "week" take in what is overdue.
#: "later" is all that "today" is not.
DueFilter = Literal["overdue", "today", "later", "week", "never"]
Limit = Annotated[int, Meta(ge=1, le=200)]
#: A project's or a tag's tasks are counted up to this.
MOST_COUNTED = 100


class BrowseTasks(Request[list[Task]], frozen=True):
    """List a page of open tasks by urgency, or closed ones by latest closing. Filters combine."""

    to: ClassVar[str] = MODEL_AGENT
    status: TaskStatus = "open"
    #: The id of the last task of the page before.
    after: RowId = 0
    limit: Limit = 50
    project: Label | None = None
    tag: Label | None = None
    priority: Priority | None = None
    #: In its title, project, tags or note.
    words: Name | None = None
    due: DueFilter | None = None


class LabelInUse(Message, frozen=True):
    name: str
    #: Up to MOST_COUNTED.
    open_tasks: int


class ListLabels(Request[list[LabelInUse]], frozen=True):
    """List the projects or tags of open tasks, by name."""

    to: ClassVar[str] = MODEL_AGENT
    kind: LabelKind
    after: str = ""
    limit: Limit = 50


class ShowTask(Request[Task], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class LastTaskChange(Request[Action | None], frozen=True):
    """Get the latest task change made outside a turn, if recent. Pass its `turn` to `Undo`."""

    to: ClassVar[str] = MODEL_AGENT


class EditTask(Request[Task], frozen=True):
    """Edit a task. Each given field replaces the task's own, and null clears it."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    #: It is refused unless this is the task's `version_of`, or `anyway` is set.
    replaces: Name | None = None
    anyway: bool = False
    title: Annotated[Title, Meta(pattern=r"\S")] | UnsetType = UNSET
    due: date | UnsetType | None = UNSET
    # In the owner's time zone.
    at: Clock | UnsetType | None = UNSET
    priority: Priority | UnsetType | None = UNSET
    project: Label | UnsetType | None = UNSET
    tags: Tags | UnsetType = UNSET
    note: TaskNote | UnsetType | None = UNSET
    repeat: Name | UnsetType | None = UNSET
