"""MCP: the servers whose tools Hiro may use, and Hiro's own tools as it offers them to others."""

import re
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, json

from protocol.completion import Call, JsonSchema, ToolSpec
from protocol.message import MODEL_AGENT, Message, Request

MAX_SERVERS, MAX_TOOLS = 50, 500
MAX_LISTING_BYTES = 1024 * 1024
MAX_RESULT_CHARACTERS = 50_000
#: A first start may download the server.
START_SECONDS = 120.0

NAME = r"[A-Za-z][A-Za-z0-9_-]{0,31}"
ServerName = Annotated[str, Meta(pattern=rf"^{NAME}\Z")]


class ServerTool(Message, frozen=True):
    server: str
    name: str
    description: str
    schema: JsonSchema
    #: Stands for its server's address, and for all that the server says of it.
    version: str
    #: new and changed: it is off until the owner agrees to it.
    state: Literal["on", "new", "changed"] = "new"
    #: By the owner's word. What a server says of its own tools counts for nothing.
    is_read: bool = False

    @property
    def alias(self) -> str:
        """What a model calls it. Model servers take no other characters."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.server}_{self.name}")[:64]


class Transport(Message, frozen=True):
    """A command, with the folder and the PATH in which it was given; or else a URL."""

    command: tuple[str, ...] = ()
    folder: str = ""
    path: str = ""
    url: str = ""


class Secrets(Message, frozen=True):
    """They are kept out of the database, and so out of backups."""

    env: dict[str, str] = {}
    headers: dict[str, str] = {}


class Server(Transport, frozen=True, kw_only=True):
    name: str
    tools: tuple[ServerTool, ...] = ()


class AddServer(Request[Server], frozen=True):
    """It is started and asked for its tools, which are off until AgreeToTools."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 3 * START_SECONDS
    name: ServerName
    endpoint: Transport
    secrets: Secrets = Secrets()


class CheckServer(Request[Server], frozen=True):
    """Ask it for its tools again."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = AddServer.timeout
    name: str


class AgreeToTools(Request[Server], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    name: str
    #: Of the tools that the owner was shown.
    versions: tuple[str, ...]
    #: Those that run with no approval. None leaves that as it is.
    reads: tuple[str, ...] | None = None


class RemoveServer(Request[None], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    name: str


class ListServers(Request[list[Server]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT


class ToolCall(Message, frozen=True, tag="tool_call", tag_field="kind"):
    """The scope of an approval."""

    server: str
    tool: str
    arguments: dict[str, Any]
    version: str

    def __hash__(self) -> int:
        return hash((self.version, json.encode(self.arguments, order="sorted")))


class ToolResult(Message, frozen=True):
    #: failed: by the server's word. unknown: no reply came.
    state: Literal["done", "failed", "unknown"]
    text: str


class ReadTool(Request[ToolResult], frozen=True):
    """Call a tool that the owner has named as a read."""

    to: ClassVar[str] = MODEL_AGENT
    goes_outside: ClassVar[bool] = True
    call: ToolCall


class Sharing(Message, frozen=True):
    """What a client of `hiro mcp serve` may see."""

    mail: bool = False
    notes: bool = False

    def shows(self, kind: str | None) -> bool:
        """`kind` is a record's, or that of its source."""
        return {"mail": self.mail, "note": self.notes}.get(kind or "", True)


class ListOwnTools(Request[list[ToolSpec]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    sharing: Sharing


class UseOwnTool(Request[ToolResult], frozen=True):
    """As one step of a program's turn, with no model."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 600.0
    call: Call
    sharing: Sharing
    #: So that it comes to the same changes if it is delivered again.
    at: datetime


class Launch(Message, frozen=True):
    """A worker's first line. Each later one is a ToolCall, or null to list."""

    name: str
    endpoint: Transport
    secrets: Secrets


class Listed(Message, frozen=True):
    tools: tuple[ToolSpec, ...] = ()
    #: Why there is no list.
    trouble: str = ""
