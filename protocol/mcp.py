"""Messages for using the tools of MCP servers, and for serving Hiro's own tools over MCP."""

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
    # A digest of the server's address and of everything that the server says about the tool.
    version: str
    #: new and changed: it is off until the owner agrees to it.
    state: Literal["on", "new", "changed"] = "new"
    # The owner has marked it read-only. The server's own claims are ignored.
    is_read: bool = False

    @property
    def alias(self) -> str:
        """The tool's name for the model, limited to the characters that model servers accept."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.server}_{self.name}")[:64]


class Transport(Message, frozen=True):
    """How to reach a server: a command with its working folder and PATH, or a URL."""

    command: tuple[str, ...] = ()
    folder: str = ""
    path: str = ""
    url: str = ""


class Secrets(Message, frozen=True):
    """A server's variables and headers. They are kept out of the database, and so of backups."""

    env: dict[str, str] = {}
    headers: dict[str, str] = {}


class Server(Transport, frozen=True, kw_only=True):
    name: str
    tools: tuple[ServerTool, ...] = ()


class AddServer(Request[Server], frozen=True):
    """Start a server and list its tools, which stay off until AgreeToTools."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 3 * START_SECONDS
    name: ServerName
    endpoint: Transport
    secrets: Secrets = Secrets()


class CheckServer(Request[Server], frozen=True):
    """List a server's tools again."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = AddServer.timeout
    name: str


class AgreeToTools(Request[Server], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    name: str
    # The versions of the tools that the owner was shown.
    versions: tuple[str, ...]
    # The tools that run without approval. None leaves the list unchanged.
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
    # failed: the server reported an error. unknown: no reply came.
    state: Literal["done", "failed", "unknown"]
    text: str


class ReadTool(Request[ToolResult], frozen=True):
    """Call a tool that the owner has marked read-only."""

    to: ClassVar[str] = MODEL_AGENT
    goes_outside: ClassVar[bool] = True
    call: ToolCall


class Sharing(Message, frozen=True):
    """What a client of `hiro mcp serve` may see."""

    mail: bool = False
    notes: bool = False

    def shows(self, kind: str | None) -> bool:
        """Whether the client may see a record of this kind, or from this kind of source."""
        return {"mail": self.mail, "note": self.notes}.get(kind or "", True)


class ListOwnTools(Request[list[ToolSpec]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    sharing: Sharing


class UseOwnTool(Request[ToolResult], frozen=True):
    """Run one of Hiro's tools as a single step of a program's turn, without a model."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 600.0
    call: Call
    sharing: Sharing
    # Fixed by the sender, so that a redelivered request makes the same changes.
    at: datetime


class Launch(Message, frozen=True):
    """The first line sent to an MCP worker. Each later one is a ToolCall, or null to list tools."""

    name: str
    endpoint: Transport
    secrets: Secrets


class Listed(Message, frozen=True):
    tools: tuple[ToolSpec, ...] = ()
    # Why the tools could not be listed.
    trouble: str = ""
