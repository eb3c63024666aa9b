"""Maps each scope type to its kind of approvable action."""

from typing import Any

from actors.assistant.approvals.details import AnswerInvitationKind, ChangeEventKind
from actors.assistant.approvals.events import CancelEventKind, CreateEventKind, MoveEventKind
from actors.assistant.approvals.invitation import AddInvitationKind
from actors.assistant.approvals.kind import Kind
from actors.assistant.approvals.local_write import LocalWriteKind
from actors.assistant.approvals.mail import SendEmailKind
from actors.assistant.approvals.reversal import UndoEventKind
from actors.assistant.approvals.tool_call import CallToolKind
from protocol.agenda import (
    Amendment,
    Cancellation,
    Invitation,
    Letter,
    Move,
    Response,
    Reversal,
    Slot,
)
from protocol.approvals import LocalWrite, Scope
from protocol.mcp import ToolCall

KINDS: dict[type[Scope], type[Kind[Any]]] = {
    Slot: CreateEventKind,
    Move: MoveEventKind,
    Cancellation: CancelEventKind,
    Amendment: ChangeEventKind,
    Response: AnswerInvitationKind,
    Invitation: AddInvitationKind,
    Reversal: UndoEventKind,
    Letter: SendEmailKind,
    LocalWrite: LocalWriteKind,
    ToolCall: CallToolKind,
}


def kind_of(scope: Scope) -> Kind[Any]:
    return KINDS[type(scope)](scope)
