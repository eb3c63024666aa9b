"""Routines: requests that run on a schedule, and whose answers arrive as notifications."""

from datetime import datetime
from typing import ClassVar, Literal

from protocol.chat import Answer, Ask
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, Title
from protocol.repeats import Repeat

# finished: it has run for the last time. removed: its creation was undone.
RoutineStatus = Literal["active", "finished", "cancelled", "removed"]
MAX_ROUTINES = 100
#: The number of the morning brief, which needs no model. Its time is a setting.
BRIEF = 0


class Routine(Message, frozen=True):
    id: int
    request: str
    status: RoutineStatus
    # The next due time, or the last one if none is left.
    due_at: datetime
    # The schedule, in words.
    when: str
    repeat: Repeat | None = None
    #: To be shown to whoever sets it.
    warning: str | None = None


class AddRoutine(Request[Routine], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    request: Title
    #: In the owner's words: "every weekday at 8", "tomorrow at 7:30".
    when: Name
    # The reference time for words such as "tomorrow". Defaults to now.
    said_at: datetime | None = None


class MoveRoutine(Request[Routine], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    when: Name
    said_at: datetime | None = None


class CancelRoutine(Request[Routine], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId


class ListRoutines(Request[list[Routine]], frozen=True):
    """List routines, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    statuses: tuple[RoutineStatus, ...] = ("active",)
    after: RowId = 0


class RoutineRun(Answer, frozen=True, kw_only=True):
    # The routine's id.
    id: int


class RunRoutine(Request[RoutineRun], frozen=True):
    """Run a routine now, unattended. Its schedule is unchanged."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Ask.timeout
    id: RowId


class RunDueRoutine(Request[bool], frozen=True):
    """The model-agent sends this to itself, so that a drain and a restart treat it as any turn.

    The reply is False if it is to be tried again.
    """

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Ask.timeout
    id: RowId
