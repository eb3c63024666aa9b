"""A turn's access to the World: reads are retried a few times, and writes are idempotent."""

from typing import cast

import msgspec

from actors.assistant.world import Result, World
from protocol.agenda import Agenda
from protocol.approvals import Verify
from protocol.errors import Code, HiroError
from protocol.message import R, Request, reply_type
from protocol.records import Record
from protocol.search import Findings

READ_TRIES = 3


class Access:
    """World access for one tool call. Its writes get numbered idempotency keys under `key`."""

    def __init__(self, world: World, key: str) -> None:
        self.retries = 0
        self.replayed = False
        #: Every record that has been read.
        self.seen: list[object] = []
        self._world = world
        self._key = key
        self._writes = 0

    def call(self, request: Request[R]) -> R:
        return self._write(request) if request.work else self.read(request)

    def read(self, request: Request[R]) -> R:
        if request.work:
            raise HiroError(Code.DENIED, "A tool may only propose a change.")
        if request.goes_outside:
            if (result := self._attempt(request, self._next_key())) is None:
                raise HiroError(Code.NO_REPLY, "I got no answer.")
            return result.value
        trouble = None
        for _ in range(READ_TRIES):
            result = self._attempt(request, "")
            if result is not None and isinstance(result.value, Agenda) and result.value.stale:
                trouble = result.value.trouble
            elif result is not None:
                self._note(result.value)
                return result.value
            self.retries += 1
        unknown = f"I tried {READ_TRIES} times and got no sound answer, so I do not know."
        raise HiroError(Code.NO_REPLY, f"{unknown} {trouble}" if trouble else unknown)

    def _note(self, value: object) -> None:
        if isinstance(value, Agenda):
            value = [*value.events, *value.unreadable]
        elif isinstance(value, Findings):
            value = [it.record for it in value.matches]
        self.seen += value if isinstance(value, list) else [value]

    def _write(self, request: Request[R]) -> R:
        key = self._next_key()
        if (result := self._attempt(request, key)) is None:
            # It may have committed. Resending under the same key performs it or replays the result.
            self.retries += 1
            if (result := self._attempt(request, key)) is None:
                raise HiroError(
                    Code.NO_REPLY, "I got no answer, so I do not know whether that was done."
                )
            value = result.value
            is_there = Verify(type(value).__name__, value.id) if isinstance(value, Record) else None
            if is_there and self.read(is_there) is None:
                raise HiroError(Code.NO_REPLY, "It was reported as done, but I cannot find it.")
        self.replayed |= result.replayed
        return result.value

    def _next_key(self) -> str:
        self._writes += 1
        return f"{self._key}.{self._writes}"

    def _attempt(self, request: Request[R], key: str) -> Result[R] | None:
        """Send once. Return None if no reply came, or one of the wrong type."""
        try:
            result = self._world.call(request, key)
            value = msgspec.convert(result.value, reply_type(type(request)))
            return Result(cast(R, value), result.replayed)
        except msgspec.ValidationError:
            return None
        except HiroError as error:
            if error.code is Code.NO_REPLY:
                return None
            raise
