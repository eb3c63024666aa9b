"""Approvals, the two actions that need one, and the history of all actions."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from protocol.agenda import CalendarEvent, Letter, Mail, Slot
from protocol.chat import Answer, Ask
from protocol.message import MODEL_AGENT, Message, Request, RowId

ApprovalState = Literal["pending", "approved", "rejected", "revoked", "expired", "used"]
Decision = Literal["approved", "rejected", "revoked"]


class Approval(Message, frozen=True):
    id: int
    action: Literal["create_event", "send_email"]
    scope: Slot | Letter
    status: ApprovalState = field(name="state")
    expires_at: datetime
    #: The proposal or draft.
    subject: int
    #: The turn that asked for it.
    turn: str
    warnings: tuple[str, ...] = ()


class RequestApproval(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    action: Literal["create_event", "send_email"]
    subject: RowId
    #: The addresses that the owner typed in this conversation.
    typed: tuple[str, ...] = ()


class GetApproval(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class ListApprovals(Request[list[Approval]], frozen=True):
    """Paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0


class CreateEvent(Request[CalendarEvent], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId
    slot: Slot


class SendMail(Request[Mail], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId
    letter: Letter


class Withdraw(Request[list[Approval]], frozen=True):
    """Give up an approval that cannot be carried out. The reply has all that went with it."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId


class Decide(Request[list[Approval]], frozen=True):
    """The owner's alone: no World takes it. The reply has it first, then all that went with it."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId
    decision: Decision


class CarryOut(Request[Answer], frozen=True):
    """Do what was approved, as the next turn of the conversation that asked for it."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Ask.timeout
    approval: RowId


class Verify(Request[Any], frozen=True):
    """A record as it now stands, in plain values; or None."""

    to: ClassVar[str] = MODEL_AGENT
    kind: str
    id: RowId


class Change(Message, frozen=True):
    kind: str
    before: dict[str, Any] | None
    after: dict[str, Any]


class Action(Message, frozen=True):
    id: int
    at: datetime
    type: str
    #: The turn that did it, or that an Undo took back. None for a command.
    turn: str | None
    changes: tuple[Change, ...]


class ListHistory(Request[list[Action]], frozen=True):
    """The last `limit` actions, the earliest first."""

    to: ClassVar[str] = MODEL_AGENT
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class Undone(Message, frozen=True):
    turn: str
    taken_back: tuple[Change, ...]
    #: What has changed again since, and so was left as it is.
    left: tuple[Change, ...]


class Undo(Request[Undone], frozen=True):
    """Take back a turn's changes to tasks, reading and drafts: by default, the latest turn's."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    turn: str | None = None
