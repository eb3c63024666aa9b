"""Messages for approvals and the actions that need them, the action history, and undo."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import UNSET, Meta, UnsetType, field, structs

from protocol.agenda import Alteration, Invitation, OutgoingMail, Reversal, Slot
from protocol.chat import Answer, Ask
from protocol.codec import plain
from protocol.mcp import ToolCall
from protocol.memory import SourceKind
from protocol.message import MODEL_AGENT, Message, Request, RowId

ApprovalState = Literal["pending", "approved", "rejected", "revoked", "expired", "used"]
Decision = Literal["approved", "rejected", "revoked"]
#: queued: a mail within its delay, or awaiting another try; revoking the approval cancels it.
#: working: it is with the server. unknown: it may have been done, and is not repeated unasked.
OutcomeState = Literal["queued", "working", "done", "failed", "unknown", "cancelled", "undone"]


class LocalWrite(Message, frozen=True, tag="local_write", tag_field="kind"):
    """One request that writes to the owner's own records."""

    #: The request's name, and its fields in plain values.
    request: str
    fields: dict[str, Any]
    summary: Annotated[str, Meta(min_length=1)]
    # The World sets `before` and `held`. `before` is the target record when approval was requested;
    # for a fact, only its id and version.
    before: dict[str, Any] | None = None
    # The id of the HeldFact that stores the fields which must stay erasable.
    held: int | None = None

    @classmethod
    def of(cls, request: Request[Any], summary: str) -> "LocalWrite":
        """Wrap `request`. `summary` is a verb phrase kept for ever, so it must not quote a fact."""
        optional = {it.encode_name for it in structs.fields(request) if it.default is None}
        given = plain(request).items()
        fields = {name: it for name, it in given if it is not None or name not in optional}
        return cls(type(request).__name__, fields, summary)

    def holding(self, fact: int) -> "LocalWrite":
        return structs.replace(self, held=fact)

    def __hash__(self) -> int:
        """Hashable like the other scopes, although `fields` is a dictionary."""
        return hash((self.request, self.summary))


class HeldFact(Message, frozen=True):
    """The text of a WriteClaim, stored separately while its approval is open."""

    id: int
    status: Literal["held", "written", "dropped"]
    key: str | None = None
    value: str | None = None


EventScope = Slot | Alteration | Invitation | Reversal
Scope = EventScope | OutgoingMail | LocalWrite | ToolCall


class Field(Message, frozen=True):
    label: str
    # A tuple for several values, such as addresses.
    value: str | tuple[str, ...]


class Card(Message, frozen=True):
    """What the owner is shown. All of it is plain text."""

    heading: str
    fields: tuple[Field, ...]
    body: str = ""


class Refusal(Message, frozen=True):
    address: str
    reason: str


class Outcome(Message, frozen=True):
    """The result of carrying out an approval, as the server reported it."""

    state: OutcomeState
    # When it entered this state. For a queued mail, when it will be sent.
    at: datetime
    detail: str = ""
    refused: tuple[Refusal, ...] = ()
    # The id of the record that was created or changed.
    record: int | None = None


class Approval(Message, frozen=True):
    id: int
    action: str
    scope: Scope
    status: ApprovalState = field(name="state")
    expires_at: datetime
    #: The proposal, event, draft or other record. 0 if there is none.
    subject: int
    #: The turn that asked for it.
    turn: str
    warnings: tuple[str, ...] = ()
    # A one-line verb phrase that can follow "to": book "Lunch" on ...
    summary: str = ""
    #: The account that it acts through; and its calendar, or the address that it sends from.
    account: str | None = None
    via: str | None = None
    outcome: Outcome | None = None
    #: Only in the reply to a read. It is never stored.
    card: Card | None = None

    @property
    def waiting(self) -> str:
        """The receipt text that tells the owner that this approval is pending."""
        return f"Waiting for your approval ({self.id}) to {self.summary}."


class Outlet(Message, frozen=True):
    """The account that new events or mail go to. With no account, they are only stored locally."""

    account: str | None = None
    via: str | None = None


class RequestApproval(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    #: The event of an Alteration must be as it is stored.
    scope: Scope
    #: The draft of an OutgoingMail, or the proposal of a Slot. For a Slot, 0 makes one.
    subject: RowId = 0
    #: The addresses that the owner typed in this conversation.
    typed: tuple[str, ...] = ()
    # An open approval that this one replaces and revokes.
    replaces: RowId | None = None
    # Added to the standard warnings for this kind of scope.
    warnings: tuple[str, ...] = ()
    # For a Slot or a Move: allow a clash, and list the clashing events in the approval.
    anyway: bool = False


class GetApproval(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class ListApprovals(Request[list[Approval]], frozen=True):
    """List approvals, paged like ListTasks."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0
    #: Only those that are pending, or approved and not yet carried out.
    only_open: bool = False


class RecentApprovals(Request[list[Approval]], frozen=True):
    """List approvals, newest first. For the next page, pass this page's last id as `before`."""

    to: ClassVar[str] = MODEL_AGENT
    before: RowId | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 25


class UndoEvent(Request[Approval], frozen=True):
    """Undo a calendar change, by default the latest. Only the owner can. If a server would notify
    anyone, the reply is a new pending approval instead."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 180.0
    approval: RowId | None = None


class RecordOutcome(Request[Approval], frozen=True):
    """Internal: the action type under which the history records a server's result."""

    to: ClassVar[str] = MODEL_AGENT
    approval: RowId


class Withdraw(Request[list[Approval]], frozen=True):
    """Withdraw an approval that cannot be carried out. Returns all the approvals affected."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId
    # The reason, stored permanently in its outcome.
    reason: str | UnsetType = UNSET


class Decide(Request[list[Approval]], frozen=True):
    """Approve, reject or revoke. Only the owner can: no World accepts this request.

    Returns that approval first, then the others affected.
    """

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId
    decision: Decision


class CarryOut(Request[Answer], frozen=True):
    """Do what was approved, as the next turn of the conversation that asked for it."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    # Shorter than a turn's timeout, so that it is served while a restart waits for a turn.
    timeout: ClassVar[float] = Ask.timeout / 2
    approval: RowId
    # If False and the model is silent, reply first and let its part of the turn finish later.
    waits_for_model: bool = True


class Verify(Request[Any], frozen=True):
    """Read a record's current state as plain values, or None if it does not exist."""

    to: ClassVar[str] = MODEL_AGENT
    kind: str
    id: RowId


class Performed(Message, frozen=True):
    # The receipt or, if the approval was already used, its outcome.
    text: str
    # The created or changed record, or else the approval, as plain values.
    record: Any
    changed: bool
    # A request that reads the result back, to confirm the change.
    proof: Verify | None = None
    #: Set if `text` has untrusted text that the approval did not.
    source: SourceKind | None = None


class Perform(Request[Performed], frozen=True):
    """Do exactly what an approval covers, once."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    approval: RowId


class Change(Message, frozen=True):
    kind: str
    before: dict[str, Any] | None
    after: dict[str, Any]


class Action(Message, frozen=True):
    id: int
    at: datetime
    type: str
    # The turn that performed it or, for an Undo, the turn undone. None for a command.
    turn: str | None
    changes: tuple[Change, ...]


class ListHistory(Request[list[Action]], frozen=True):
    """List the last `limit` actions, oldest first."""

    to: ClassVar[str] = MODEL_AGENT
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    #: Only those with a lower id.
    before: RowId | None = None


class Undone(Message, frozen=True):
    turn: str
    taken_back: tuple[Change, ...]
    # Changes that were not undone because the record has changed again since.
    left: tuple[Change, ...]


class Undo(Request[Undone], frozen=True):
    """Take back a turn's changes that needed no approval: by default, the latest turn's."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    turn: str | None = None
