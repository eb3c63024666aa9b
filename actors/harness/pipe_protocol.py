"""The line protocol between the referee and the player, relayed by the builder.

The referee runs the base's harness, with the world and oracles. The player runs a candidate's
assistant in its own process, so it can neither read the answers nor affect the judging.
"""

import sys
from typing import Any

import msgspec

from protocol.building import Frame, FrameKind
from protocol.errors import HiroError
from protocol.message import Failure


class Pipe:
    def __init__(self) -> None:
        self._input, self._output = sys.stdin.buffer, sys.stdout.buffer
        sys.stdout = sys.stderr  # A stray print must not be taken for a frame.

    def send(self, kind: FrameKind, body: object, name: str = "") -> None:
        self._output.write(msgspec.json.encode(Frame.of(kind, body, name)) + b"\n")
        self._output.flush()

    def receive(self) -> Frame:
        """Read a frame. Raises the peer's error if it sent one, and exits if the pipe is closed."""
        frame = msgspec.json.decode(self._input.readline() or sys.exit(0), type=Frame)
        if frame.kind == "error":
            failure: Failure = read(frame, Failure)
            raise HiroError(failure.code, failure.message)
        return frame


def read(frame: Frame, expected: Any) -> Any:
    return msgspec.json.decode(frame.body, type=expected)
