"""Messages for reminders, notifications and the daily brief."""

from datetime import date, datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.agenda import Agenda
from protocol.approvals import Approval
from protocol.lists import Reading, Task
from protocol.memory import SourceKind
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, Title
from protocol.repeats import Repeat as Repeat

ReminderStatus = Literal["active", "delivered", "cancelled", "removed"]
NotificationKind = Literal[
    "reminder",
    "missed",
    "brief",
    "routine",
    "approval",
    "outcome",
    "account",
    "promotion",
    "branch",
    "rollback",
    "warning",
]
MAX_UNSEEN = 100
#: Announced on the bus when there is a new one.
NOTIFICATIONS = "notifications"


class Reminder(Message, frozen=True):
    id: int
    text: str
    status: ReminderStatus
    # The next due time, or the last one if none is left.
    due_at: datetime
    # The schedule, in words.
    when: str
    repeat: Repeat | None = None
    #: It moves with this task, and is removed while that is closed.
    task: int | None = None
    delivered_at: datetime | None = None
    #: To be shown to whoever sets it.
    warning: str | None = None
    source: SourceKind | None = None


class AddReminder(Request[Reminder], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    text: Title
    #: In the owner's words: "Friday at 9", "in 20 minutes", "every weekday at 7:30".
    when: Name
    task: RowId | None = None
    # The reference time for words such as "tomorrow". Defaults to now.
    said_at: datetime | None = None
    source: SourceKind | None = None


class ChangeReminder(Request[Reminder], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    when: Name | None = None
    said_at: datetime | None = None
    text: Title | None = None
    # Postpone only this occurrence, to `when` or by ten minutes.
    snooze: bool = False
    # Where the new text came from.
    source: SourceKind | None = None


class CancelReminder(Request[Reminder], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId


class ListReminders(Request[list[Reminder]], frozen=True):
    """List reminders, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    statuses: tuple[ReminderStatus, ...] = ("active",)
    after: RowId = 0


class NextReminders(Request[list[Reminder]], frozen=True):
    """List reminders, soonest first. For the next page, pass this page's last id as `after`."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class Notification(Message, frozen=True):
    #: Ids only rise.
    id: int
    at: datetime
    kind: NotificationKind
    title: str
    text: str
    #: It was due while Hiro was stopped or the machine slept.
    late: bool = False
    seen: bool = False
    #: The reminder, routine, approval or queue item.
    subject: int | None = None


class Notifications(Message, frozen=True):
    #: The latest first.
    items: tuple[Notification, ...]
    #: Counted up to MAX_UNSEEN.
    unseen: int


class ListNotifications(Request[Notifications], frozen=True):
    """List the latest `limit` notifications with ids above `after` and below `before`."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0
    before: RowId | None = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 50
    only_unseen: bool = False
    #: A kind to leave out.
    without: NotificationKind | None = None


class MarkSeen(Request[int], frozen=True):
    """Mark notifications `first` to `up_to` as seen. Returns the unseen count, up to MAX_UNSEEN."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    up_to: RowId
    first: RowId = 0


class Brief(Message, frozen=True):
    day: date
    agenda: Agenda
    #: The ids of events that overlap, in pairs: the first 100.
    clashes: tuple[tuple[int, int], ...]
    #: Due that day, or overdue.
    tasks: tuple[Task, ...]
    #: What is being read.
    reading: tuple[Reading, ...]
    approvals: tuple[Approval, ...]
    # Approvals from the last week whose outcome is unknown.
    unknown: tuple[Approval, ...]
    #: Those still to come that day.
    reminders: tuple[Reminder, ...]
    # The whole brief as plain text.
    text: str
    #: The ids of all events that overlap another.
    clashing: tuple[int, ...] = ()


class GetBrief(Request[Brief], frozen=True):
    """Get the brief from the local calendar, noting if that is stale. `fresh` asks the server."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = 600.0
    fresh: bool = False
    # If False, omit tasks, reminders and reading, which the web app pages separately.
    with_lists: bool = True
