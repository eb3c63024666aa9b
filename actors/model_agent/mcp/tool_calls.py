"""Calling a server's tool: checked against what was agreed, recorded first, and made once."""

from collections.abc import Iterator
from contextlib import contextmanager

from actors.assistant.approvals import states
from actors.assistant.approvals.tool_call import CallToolKind
from actors.assistant.world import Result
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.outcomes import record
from actors.model_agent.mcp.connection import Connection
from actors.model_agent.mcp.servers import Servers
from protocol.approvals import Approval, Outcome, Performed
from protocol.cancel import Cancel
from protocol.codec import plain
from protocol.errors import Code, HiroError
from protocol.mcp import ReadTool, ServerTool, ToolCall, ToolResult
from store.assistant.tables import StoredTables

_CUT_SHORT = "Hiro was stopped during the call, and will not repeat it unless you ask."
_DETAILS = {"done": "", "failed": "The server reported an error."}


class Calls:
    def __init__(self, connectors: Connectors, servers: Servers) -> None:
        self._connectors, self._servers = connectors, servers

    def recover(self) -> None:
        """At start-up, before any call, mark interrupted calls as having an unknown outcome."""
        with self._connectors.reading() as tables:
            cut_off = [
                it for it in tables.with_outcome("working") if it.action == CallToolKind.action
            ]
        for it in cut_off:
            with self._connectors.writing() as tables:
                record(tables, it.id, Outcome("unknown", tables.now, _CUT_SHORT), tells=True)

    def read(self, request: ReadTool, key: str, cancel: Cancel) -> ToolResult:
        call = request.call
        with self._connectors.reading() as tables:
            if tables.earlier(key, request):
                return ToolResult("unknown", _CUT_SHORT)
        with self._checked(call, cancel, Code.DENIED) as (connection, tool):
            if not tool.is_read:
                raise HiroError(Code.DENIED, f"{tool.alias} needs your approval.")
            with self._connectors.writing() as tables:
                # The history is never erased, so it has neither the arguments nor the result.
                tables.remember(key, request, ToolResult("unknown", tool.alias))
                _audit(tables, call, "started")
            result = connection.call(call, cancel)
        with self._connectors.writing() as tables:
            _audit(tables, call, result.state)
        return result

    def perform(self, approval: Approval, key: str, cancel: Cancel) -> Result[Performed] | None:
        if approval.status != "approved":
            return None
        call = approval.scope
        assert isinstance(call, ToolCall)
        with self._checked(call, cancel, Code.CONFLICT) as (connection, _):
            with self._connectors.writing() as tables:
                states.require_yes(tables, approval.id)
                record(tables, approval.id, Outcome("working", tables.now))
                _audit(tables, call, "started", approval.id)
            result = connection.call(call, cancel)
        with self._connectors.writing() as tables:
            outcome = Outcome(result.state, tables.now, _DETAILS.get(result.state, result.text))
            approval = record(tables, approval.id, outcome, tells=result.state == "unknown")
            _audit(tables, call, result.state, approval.id)
        text = CallToolKind(call).receipt(approval, result, tables.now)
        return Result(Performed(text, plain(approval), True, source="tool"))

    @contextmanager
    def _checked(
        self, call: ToolCall, cancel: Cancel, refusal: Code
    ) -> Iterator[tuple[Connection, ServerTool]]:
        """Lock the connection and check that the tool is as agreed,
        since a server may change silently."""
        try:
            connection = self._servers.connection(call.server)
        except HiroError as error:
            raise HiroError(refusal, error.message) from None
        with connection.held(cancel):
            try:
                server = self._servers.update(call.server, connection.tools(cancel))
            except HiroError as error:
                if error.code is not Code.UNAVAILABLE:
                    raise
                # The server's own words are untrusted, and so are left to `hiro mcp agree`.
                message = f"The server {call.server} does not answer, so nothing was called."
                raise HiroError(
                    Code.DENIED, f"{message} See `hiro mcp agree {call.server}`."
                ) from None
            same = (it for it in server.tools if (it.version, it.state) == (call.version, "on"))
            if (tool := next(same, None)) is None:
                raise HiroError(
                    refusal,
                    f"That tool has changed or gone. See `hiro mcp agree {call.server}`.",
                )
            cancel.check()
            yield connection, tool


def _audit(tables: StoredTables, call: ToolCall, outcome: str, approval: int | None = None) -> None:
    tables.accounts.audit(f"mcp:{call.server}", call.tool, outcome, approval)
