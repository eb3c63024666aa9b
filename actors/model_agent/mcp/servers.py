"""The owner's MCP servers, and which of their tools have been agreed to."""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from actors.assistant.tools.registry import BUILT_IN
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.mcp.connection import Connection
from launcher.files import write_private
from launcher.home import Home
from protocol.cancel import Cancel
from protocol.codec import checked
from protocol.completion import ToolSpec
from protocol.errors import Code, HiroError
from protocol.mcp import (
    MAX_SERVERS,
    AddServer,
    AgreeToTools,
    Launch,
    Secrets,
    Server,
    ServerTool,
    Transport,
)
from protocol.message import version_of


class Servers:
    def __init__(self, connectors: Connectors, home: Home, seconds: float) -> None:
        self._connectors, self._home, self._seconds = connectors, home, seconds
        self._connections: dict[str, Connection] = {}
        self._lock = threading.Lock()

    def listed(self) -> list[Server]:
        with self._connectors.reading() as tables:
            return tables.servers.listed()

    def add(self, request: AddServer, cancel: Cancel) -> Server:
        name, others = request.name, self.listed()
        launch = Launch(name, request.endpoint, request.secrets)
        for it in (it for it in others if it.name.casefold() == name.casefold()):
            if self._launch_of(it) != launch:
                raise HiroError(
                    Code.CONFLICT,
                    f"There is another server {it.name}. First run `hiro mcp remove {it.name}`.",
                )
            return self.check(name, cancel)
        if len(others) >= MAX_SERVERS:
            raise HiroError(Code.TOO_LARGE, f"Hiro keeps {MAX_SERVERS} servers. Remove one first.")
        connection = self._connect(launch)
        server = Server(**asdict(request.endpoint), name=name)
        try:
            with connection.held(cancel):
                server = _with_tools(server, connection.tools(cancel, may_be_slow=True))
            if clashes := _clashes([*others, server]) & {it.alias for it in server.tools}:
                raise HiroError(
                    Code.CONFLICT,
                    f"Two tools would be called {min(clashes)}. Give the server another name.",
                )
            self._home.mcp.mkdir(mode=0o700, exist_ok=True)
            write_private(self._file(name), msgspec.json.encode(launch))
            with self._connectors.writing() as tables:
                tables.servers.save(server)
        except (HiroError, OSError):
            connection.close()
            raise
        with self._lock:
            self._connections[name] = connection
        return server

    def check(self, name: str, cancel: Cancel) -> Server:
        with (connection := self.connection(name)).held(cancel):
            return self.update(name, connection.tools(cancel, may_be_slow=True))

    def update(self, name: str, specs: Sequence[ToolSpec]) -> Server:
        """Store the server's current tools, and notify the owner if agreed ones changed."""
        with self._connectors.writing() as tables:
            server = _with_tools(was := tables.servers.get(name), specs)
            if server != was:
                tables.servers.save(server)
            on = {it.name for it in server.tools if it.state == "on"}
            if changed := [it for it in was.tools if it.state == "on" and it.name not in on]:
                names = ", ".join(it.alias for it in changed)
                text = f"These have changed or gone: {names}. See `hiro mcp agree {name}`."
                key = f"mcp:{version_of(changed, tables.now)}"
                tables.notifications.add(key, "warning", "A server's tools have changed", text)
        self._connectors.wake_chores()
        return server

    def agree(self, request: AgreeToTools) -> Server:
        with self._connectors.writing() as tables:
            server, reads = tables.servers.get(request.name), request.reads
            names = [it.name for it in server.tools]
            if unknown := set(reads or ()) - {*names, *(it.alias for it in server.tools)}:
                raise HiroError(
                    Code.INVALID,
                    f"{server.name} has no tool {min(unknown)}. It has: {', '.join(names)}.",
                )
            tools = tuple(
                replace(
                    it,
                    state="on" if it.version in request.versions else it.state,
                    is_read=it.is_read if reads is None else it.name in reads or it.alias in reads,
                )
                for it in server.tools
            )
            tables.servers.save(server := replace(server, tools=tools))
        return server

    def remove(self, name: str) -> None:
        with self._connectors.writing() as tables:
            tables.servers.remove(name)
        self._file(name).unlink(missing_ok=True)
        with self._lock:
            connection = self._connections.pop(name, None)
        if connection:
            connection.close()

    def usable(self) -> tuple[ServerTool, ...]:
        """Return the agreed tools, leaving out any whose name clashes with another's."""
        clashes = _clashes(servers := self.listed())
        tools = (it for server in servers for it in server.tools)
        return tuple(it for it in tools if it.state == "on" and it.alias not in clashes)

    def connection(self, name: str) -> Connection:
        with self._lock, self._connectors.reading() as tables:
            server = tables.servers.get(name)
            if name not in self._connections:
                self._connections[name] = self._connect(self._launch_of(server))
            return self._connections[name]

    def close(self) -> None:
        for it in list(self._connections.values()):
            it.close()

    def _connect(self, launch: Launch) -> Connection:
        return Connection(launch, self._home.path, self._seconds)

    def _launch_of(self, server: Server) -> Launch:
        """Load the launch details.
        After a restore, the file may be missing or for another server."""
        endpoint = Transport(server.command, server.folder, server.path, server.url)
        if (file := self._file(server.name)).exists():
            kept = msgspec.json.decode(file.read_bytes(), type=Launch)
            if kept.endpoint == endpoint:
                return kept
        return Launch(server.name, endpoint, Secrets())

    def _file(self, name: str) -> Path:
        return self._home.mcp / f"{name}.json"


def _with_tools(server: Server, specs: Sequence[ToolSpec]) -> Server:
    known = {it.name: it for it in server.tools}

    def tool(spec: ToolSpec) -> ServerTool:
        said = msgspec.json.encode(spec, order="sorted")
        version = version_of(server.name, server.command, server.url, said)
        fresh = ServerTool(server.name, spec.name, spec.description, spec.parameters, version)
        if (was := known.get(spec.name)) is None:
            return fresh
        return (
            was if was.version == version else replace(fresh, state="changed", is_read=was.is_read)
        )

    # Allow only plain names, since names are the only server text that appears in receipts.
    named = (it for it in specs if re.fullmatch(r"[\w./-]{1,128}", it.name, re.ASCII))
    try:
        return checked(replace(server, tools=tuple(map(tool, named))))
    except HiroError as error:
        message = f"The tools of {server.name} cannot be kept. {error.message}"
        raise HiroError(Code.UNAVAILABLE, message) from None


def _clashes(servers: Sequence[Server]) -> set[str]:
    names = Counter([*BUILT_IN.tools, *(it.alias for server in servers for it in server.tools)])
    return {name for name, count in names.items() if count > 1}
