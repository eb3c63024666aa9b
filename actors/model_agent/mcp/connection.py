"""The worker process for one MCP server.
It starts on demand, and runs until it fails or Hiro stops."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from launcher import process
from protocol.cancel import Cancel
from protocol.completion import ToolSpec
from protocol.errors import Code, HiroError
from protocol.mcp import (
    MAX_LISTING_BYTES,
    MAX_TOOLS,
    START_SECONDS,
    Launch,
    Listed,
    ToolCall,
    ToolResult,
)

T = TypeVar("T", Listed, ToolResult)

#: Not the hub's variables, which may hold a token.
_NETWORK = ("*_PROXY", "SSL_CERT_*")
_POLL_SECONDS = 0.1
_LOST = (
    "No reply came, so it may or may not have been done. Hiro will not repeat it unless you ask."
)


class Connection:
    def __init__(self, launch: Launch, folder: Path, seconds: float) -> None:
        self._launch, self._folder, self._seconds = launch, folder, seconds
        self._child: process.Child | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    @contextmanager
    def held(self, cancel: Cancel) -> Iterator[None]:
        """Lock around `tools` and `call`, so that nothing comes between a check and its call."""
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            cancel.check()
        try:
            yield
        finally:
            self._lock.release()

    def tools(self, cancel: Cancel, *, may_be_slow: bool = False) -> tuple[ToolSpec, ...]:
        """List the server's tools, starting or restarting it if needed,
        since listing is harmless."""
        listed = self._exchange(None, Listed, self._seconds, cancel) if self._child else None
        if listed is None or listed.trouble:
            self._end()
            cancel.check()
            command = process.python_module("actors.mcp_client.worker")
            wanted = process.inherited(_NETWORK)
            child = self._child = process.Child(command, self._folder, wanted, keep_errors=False)
            if self._is_closed:  # Checked after the start, to avoid a race with `close`.
                self._end()
                raise HiroError(Code.UNAVAILABLE, f"The server {self._launch.name} was removed.")
            child.tell(msgspec.json.encode(self._launch))
            seconds = START_SECONDS if may_be_slow else max(self._seconds, START_SECONDS / 4)
            listed = self._exchange(None, Listed, seconds, cancel)
        if listed is None or listed.trouble or len(listed.tools) > MAX_TOOLS:
            self._end()
            cancel.check()
            why = listed and listed.trouble
            limits = f"It must list up to {MAX_TOOLS} tools in time, in up to 1 MiB."
            message = f"The server {self._launch.name} does not work. {why or limits}"
            raise HiroError(Code.UNAVAILABLE, message)
        return listed.tools

    def call(self, call: ToolCall, cancel: Cancel) -> ToolResult:
        result = self._exchange(call, ToolResult, self._seconds, cancel)
        return result or ToolResult("unknown", _LOST)

    def close(self) -> None:
        """Close permanently. Safe to call from any thread."""
        self._is_closed = True
        self._end()

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            child.end()

    def _exchange(
        self, order: ToolCall | None, kind: type[T], seconds: float, cancel: Cancel
    ) -> T | None:
        """Send one request. If no valid reply comes, end the server and return None."""
        if child := self._child:
            # Not a mere kill: a server that has cleared its environment is known only as its child.
            timer = threading.Timer(seconds, child.end)
            ending = threading.Thread(target=child.end, daemon=True)
            timer.daemon = True
            timer.start()
            try:
                with suppress(msgspec.DecodeError, HiroError), cancel.interrupting(ending.start):
                    child.tell(msgspec.json.encode(order))
                    return msgspec.json.decode(child.output.readline(MAX_LISTING_BYTES), type=kind)
            finally:
                timer.cancel()
        self._end()
        return None
