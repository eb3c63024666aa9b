"""Maps each scope type to its kind of approvable action."""

from typing import Any

from actors.assistant.approvals.details import Amending, Responding
from actors.assistant.approvals.events import Booking, Cancelling, Moving
from actors.assistant.approvals.invitation import Adopting
from actors.assistant.approvals.kind import Kind
from actors.assistant.approvals.local_write import Writing
from actors.assistant.approvals.mail import Sending
from actors.assistant.approvals.reversal import Reversing
from actors.assistant.approvals.tool_call import Calling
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
    Slot: Booking,
    Move: Moving,
    Cancellation: Cancelling,
    Amendment: Amending,
    Response: Responding,
    Invitation: Adopting,
    Reversal: Reversing,
    Letter: Sending,
    LocalWrite: Writing,
    ToolCall: Calling,
}


def kind_of(scope: Scope) -> Kind[Any]:
    return KINDS[type(scope)](scope)
