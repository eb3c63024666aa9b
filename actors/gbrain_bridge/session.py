"""One MCP subprocess, spoken to one call at a time."""

import queue
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from launcher import process

_CALL_SECONDS = 20.0


class LostError(Exception):
    """The subprocess ended, or had to be ended."""

    def __init__(self, status: int) -> None:
        self.status = status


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


class Session:
    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self._child = process.Child(command, folder, keep_errors=False)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._calls = 0
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._write, daemon=True).start()
        client = {"name": "hiro", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._request("initialize", hello)
        self._requests.put(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def call(self, tool: str, arguments: dict[str, object], expected: Any) -> Any:
        result = self._request("tools/call", {"name": tool, "arguments": arguments}).result
        if result is None or not result.content:
            raise RefusedError("protocol_error")
        if result.is_error:
            raise RefusedError(msgspec.json.decode(result.content[0].text, type=_Refusal).error)
        return msgspec.json.decode(result.content[0].text, type=expected)

    def alive(self) -> bool:
        return self._child.alive()

    def close(self) -> int:
        self._child.kill()
        self._requests.put(b"")
        return self._child.wait()

    def _request(self, method: str, params: object) -> _Reply:
        self._calls += 1
        message = {"jsonrpc": "2.0", "id": self._calls, "method": method, "params": params}
        self._requests.put(msgspec.json.encode(message))
        try:
            while line := self._lines.get(timeout=_CALL_SECONDS):
                if (reply := msgspec.json.decode(line, type=_Reply)).id == self._calls:
                    return reply
            process.await_exit_of(self._child.pid, 1)  # To learn its own exit status.
        except (queue.Empty, msgspec.DecodeError):
            pass
        raise LostError(self.close())

    def _read(self) -> None:
        with self._child as child:
            for line in child.output:
                self._lines.put(line)
            self._lines.put(b"")
            child.wait()

    def _write(self) -> None:
        """Apart from the caller, whom a brain that has stopped reading must not block."""
        while request := self._requests.get():
            self._child.tell(request)
