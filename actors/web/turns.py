"""Tracks running /api/chat turns, so that a page can reconnect to one."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from actors.web.bus import KEEP_ALIVE_SECONDS, Bus
from protocol.cancel import Cancel
from protocol.chat import Answer, Ask, OpenTurn
from protocol.errors import Code, HiroError
from protocol.message import Update

Heard = Update | Answer | HiroError

#: Each batch re-renders the whole text, so doing it for every token would be quadratic.
_BATCH_SECONDS = 0.05


class Running:
    def __init__(self, ask: Ask) -> None:
        self.ask = ask
        self.cancel = Cancel()
        self._heard: list[Heard] = []
        self._grown = asyncio.Event()

    def hear(self, item: Heard) -> None:
        self._heard.append(item)
        self._grown.set()
        self._grown = asyncio.Event()

    async def batches(self) -> AsyncIterator[list[Heard]]:
        """Yield the turn's events in batches from its start. An empty batch is a keep-alive."""
        told = 0
        while True:
            if told == len(self._heard):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._grown.wait(), KEEP_ALIVE_SECONDS)
            batch, told = self._heard[told:], len(self._heard)
            yield batch
            if batch and not isinstance(batch[-1], Update):
                return
            await asyncio.sleep(_BATCH_SECONDS)


class Turns:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._running: dict[str, Running] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, ask: Ask, request_id: str) -> Running:
        """Start a turn, or return the one running under this id. It continues with no listener."""
        if (turn := self._running.get(request_id)) is None:
            turn = self._running[request_id] = Running(ask)
            self._tasks.add(task := asyncio.create_task(self._listen(turn, request_id)))
            task.add_done_callback(self._tasks.discard)
        elif turn.ask != ask:
            raise HiroError(Code.CONFLICT, "That Idempotency-Key belongs to another turn.")
        return turn

    def find(self, request_id: str) -> Running:
        if (turn := self._running.get(request_id)) is None:
            raise HiroError(Code.NOT_FOUND, "No turn with that key can be followed.")
        return turn

    def stop(self, request_id: str) -> None:
        # It may not have reached the bus yet; or it may be from before this process.
        if turn := self._running.get(request_id):
            turn.cancel.set(HiroError(Code.CANCELLED, "Cancelled."))
        self._bus.cancel(request_id)

    def open_in(self, conversation: str) -> list[OpenTurn]:
        """Return the running turns, including queued ones that are not stored yet."""
        running = self._running.copy().items()  # This is called from other threads.
        return [
            OpenTurn(key, it.ask.text) for key, it in running if it.ask.conversation == conversation
        ]

    async def _listen(self, turn: Running, request_id: str) -> None:
        try:
            async for item in self._bus.follow(turn.ask, request_id, turn.cancel):
                if item is not None:
                    turn.hear(item)
        finally:
            del self._running[request_id]
