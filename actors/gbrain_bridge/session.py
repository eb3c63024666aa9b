"""A JSON-RPC session with one MCP subprocess, one call at a time."""

import threading
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from actors.gbrain_bridge.embedded.server import MCP_VERSION
from launcher import process

_WATCH_SECONDS = 0.1


class LostError(Exception):
    """The subprocess ended, or had to be ended."""

    def __init__(self, status: int, *, timed_out: bool = False) -> None:
        self.status = status
        self.timed_out = timed_out


class RefusedError(Exception):
    """The tool failed. Only its code is kept, since its message can echo the text."""

    def __init__(self, code: str) -> None:
        self.code = code


class _Text(msgspec.Struct):
    text: str


class _Result(msgspec.Struct, rename="camel"):
    content: list[_Text] = []
    is_error: bool = False


class _Reply(msgspec.Struct):
    id: int | None = None
    result: _Result | None = None


class _Refusal(msgspec.Struct):
    error: str


_KNOWN_CODES = ("invalid_params", "unknown_tool", "page_not_found", "internal_error")


class Session:
    """Makes blocking calls over the child's pipes. A watchdog ends the child on a timeout."""

    def __init__(self, child: process.Child, start_seconds: float) -> None:
        self._child = child
        self._calls = 0
        self._deadline = float("inf")
        self._timed_out = self._closed = False
        self._in_use = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        client = {"name": "hiro", "version": "1"}
        hello = {"protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": client}
        self._request("initialize", hello, start_seconds)
        child.tell(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def call(
        self, tool: str, arguments: Mapping[str, object], expected: Any, seconds: float
    ) -> Any:
        result = self._request("tools/call", {"name": tool, "arguments": arguments}, seconds).result
        try:
            if result is not None and result.content and not result.is_error:
                return msgspec.json.decode(result.content[0].text, type=expected)
            code = (
                msgspec.json.decode(result.content[0].text, type=_Refusal).error if result else ""
            )
        except (msgspec.DecodeError, IndexError):
            code = ""
        raise RefusedError(code if code in _KNOWN_CODES else "bad_reply")

    def alive(self) -> bool:
        return self._child.alive()

    def end(self) -> None:
        """End the child, failing any call in progress. Safe to call from any thread."""
        self._closed = True
        self._in_use.set()
        self._child.end()

    def close(self) -> int:
        self.end()
        self._child.output.close()
        return self._child.wait()

    def _request(self, method: str, params: object, seconds: float) -> _Reply:
        self._calls += 1
        message = {"jsonrpc": "2.0", "id": self._calls, "method": method, "params": params}
        self._deadline = time.monotonic() + seconds
        self._in_use.set()
        try:
            self._child.tell(msgspec.json.encode(message))
            for line in self._child.output:
                if line.startswith(b"{"):
                    reply = msgspec.json.decode(line, type=_Reply)
                    if reply.id == self._calls:
                        return reply
            process.await_exit_of(self._child.pid, 1)  # To learn its own exit status.
        except ValueError:  # It is not speaking JSON-RPC, or its pipe has been closed.
            pass
        finally:
            self._deadline = float("inf")
        raise LostError(self.close(), timed_out=self._timed_out)

    def _watch(self) -> None:
        while self._in_use.wait() and not self._closed:
            time.sleep(_WATCH_SECONDS)
            self._in_use.clear()
            if time.monotonic() > self._deadline:
                self._timed_out = True
                self.end()
            elif self._deadline != float("inf") or self._closed:
                self._in_use.set()
