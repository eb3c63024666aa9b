"""The approval to call an MCP server's tool."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import NoReturn

from actors.assistant.approvals import states
from actors.assistant.approvals.kind import Kind, Terms
from actors.assistant.rules.tables import Tables
from protocol.approvals import Approval, Card, Field, RequestApproval
from protocol.mcp import ToolCall, ToolResult

_OPENINGS = {"done": "Called", "failed": "The server reported an error in", "unknown": "Tried"}


class CallToolKind(Kind[ToolCall]):
    action = "call_tool"
    through = "server"

    @property
    def what(self) -> str:
        return f"the tool {self.scope.tool} of {self.scope.server}"

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        return Terms(self.scope, f"call {self.what}", warnings=tuple(self._doubts(tables)))

    def describe(self, tables: Tables, approval: Approval) -> Card:
        """Show the arguments as JSON, so that none can pose as another or as a line of the card."""
        fields = Field("Server", self.scope.server), Field("Tool", self.scope.tool)
        arguments = json.dumps(self.scope.arguments, ensure_ascii=False, indent=2)
        return Card("Use a tool", fields, arguments)

    def recheck(self, tables: Tables, approval: Approval) -> None:
        """Do nothing: only the server can say whether its tool has changed."""

    def carry_out(self, tables: Tables, approval: Approval, key: str) -> NoReturn:
        states.deny(f"approval {approval.id} needs its server")

    def receipt(self, approval: Approval, record: ToolResult, now: datetime) -> str:
        return f"{_OPENINGS[record.state]} {self.what}.\n{record.text}".strip()

    def _doubts(self, tables: Tables) -> Iterator[str]:
        for it in (it for it in tables.with_outcome("unknown") if it.scope == self.scope):
            yield f"The same call (approval {it.id}) may have been made already."
