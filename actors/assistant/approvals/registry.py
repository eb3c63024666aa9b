"""Maps each scope type to its kind of approvable action."""

from typing import Any

from actors.assistant.approvals.kind import Kind
from actors.assistant.approvals.local_write import LocalWriteKind
from actors.assistant.approvals.mail import SendEmailKind
from actors.assistant.approvals.reversal import REVERSIBLE_KINDS, UndoEventKind
from actors.assistant.approvals.tool_call import CallToolKind
from protocol.agenda import OutgoingMail, Reversal
from protocol.approvals import LocalWrite, Scope
from protocol.mcp import ToolCall

KINDS: dict[type[Scope], type[Kind[Any]]] = {
    **REVERSIBLE_KINDS,
    Reversal: UndoEventKind,
    OutgoingMail: SendEmailKind,
    LocalWrite: LocalWriteKind,
    ToolCall: CallToolKind,
}


def kind_of(scope: Scope) -> Kind[Any]:
    return KINDS[type(scope)](scope)
