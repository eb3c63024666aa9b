"""Wraps an MCP server's tool for the registry. Its results are always untrusted."""

import json
from typing import Any, ClassVar, Self

from actors.assistant.policy.decision import Effect
from actors.assistant.tools.tool import Context, Found, Tool, Write, one_line
from protocol.approvals import RequestApproval
from protocol.completion import ToolSpec
from protocol.errors import Code, HiroError
from protocol.mcp import ReadTool, ServerTool, ToolCall
from protocol.memory import SourceKind

_DESCRIPTION_CHARACTERS = 1000


class ServerToolCall(Tool, frozen=True):
    offered: ClassVar[ServerTool]
    source: ClassVar[SourceKind | None] = "tool"
    #: A JSON string, since the gate uses tools as dictionary keys.
    arguments: str

    def run(self, context: Context) -> Found | Write:
        if self.effect is not Effect.READ:
            return Write(RequestApproval(self._call))
        result = context.read(ReadTool(self._call))
        text = result.text or "(It gave nothing back.)"
        if result.state == "done":
            return Found(text, data={"text": result.text})
        code = Code.INVALID if result.state == "failed" else Code.NO_REPLY
        raise HiroError(code, f"{self.name}: {text}")

    def as_disclosure(self) -> Write | None:
        return Write(RequestApproval(self._call)) if self._call.arguments else None

    @classmethod
    def bind(cls, arguments: dict[str, Any]) -> Self:
        """Check only for required arguments.
        The server checks the rest, as its regexes could hang here."""
        if lacking := [it for it in cls.spec().parameters["required"] if it not in arguments]:
            raise ValueError(f"It lacks {lacking[0]}")
        return cls(json.dumps(arguments))

    @classmethod
    def spec(cls) -> ToolSpec:
        schema, description = cls.offered.schema, one_line(cls.offered.description)
        properties, required = schema.get("properties"), schema.get("required")
        forms = properties.items() if isinstance(properties, dict) else ()
        properties = {name: it if isinstance(it, dict) else {} for name, it in forms}
        required = [it for it in properties if isinstance(required, list) and it in required]
        parameters = {**schema, "type": "object", "properties": properties, "required": required}
        return ToolSpec(cls.name, description[:_DESCRIPTION_CHARACTERS], parameters)

    @property
    def _call(self) -> ToolCall:
        it = self.offered
        return ToolCall(it.server, it.name, json.loads(self.arguments), it.version)


def tool_for(tool: ServerTool) -> type[Tool]:
    class Offered(ServerToolCall, frozen=True):
        offered: ClassVar[ServerTool] = tool
        name: ClassVar[str] = tool.alias
        effect: ClassVar[Effect] = Effect.READ if tool.is_read else Effect.OUTSIDE

    return Offered
