"""A thread-safe pool of bus clients, which can also stream a turn to the event loop."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from launcher.log import fault, log
from protocol.cancel import Cancel
from protocol.chat import Answer
from protocol.client import Client
from protocol.control import GetStatus, Status
from protocol.errors import Code, HiroError
from protocol.message import SUPERVISOR, Address, R, Request, Update

#: Time for a frozen actor to be noticed, killed and replaced, also on a busy machine.
_READ_SECONDS = 30.0
KEEP_ALIVE_SECONDS = 10.0
_IDLE_CLIENTS = 8


def unforeseen(raised: Exception) -> HiroError:
    log("ERROR", "web.failed", error=fault(raised))
    faulty = "Hiro has a fault. Please report it, with `hiro-supervisor logs --actor web`."
    return HiroError(Code.INTERNAL, faulty)


def require_answering(status: Status, actor: str) -> None:
    if (it := status.actors[actor]).is_down:
        raise HiroError(Code.UNAVAILABLE, f"This needs the {actor}, which is {it.state}.")


class Bus:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._idle: queue.LifoQueue[Client] = queue.LifoQueue(_IDLE_CLIENTS)

    def call(self, request: Request[R], request_id: str = "", *, seconds: float | None = None) -> R:
        with self._client() as client:
            is_quick = not request.work and request.to != SUPERVISOR
            timeout = seconds or (_READ_SECONDS if is_quick else None)
            try:
                return client.call(request, request_id=request_id, timeout=timeout)
            except HiroError as error:
                if is_quick and error.code is Code.TIMEOUT:  # It may be down, and not slow.
                    require_answering(client.call(GetStatus()), request.to)
                raise

    def cancel(self, request_id: str) -> None:
        with self._client() as client:
            client.cancel(request_id)

    async def follow(
        self, request: Request[Answer], request_id: str, cancel: Cancel | None = None
    ) -> AsyncIterator[Update | Answer | HiroError | None]:
        """Yield a turn's updates, then its answer or error. None marks a long silence."""
        loop, heard = asyncio.get_running_loop(), asyncio.Queue[Update | Answer | HiroError]()

        def tell(item: Update | Answer | HiroError) -> None:
            loop.call_soon_threadsafe(heard.put_nowait, item)

        # The turn goes on if its listener leaves, so it has a thread of its own.
        arguments = (request, request_id, cancel, tell)
        threading.Thread(target=self._take_turn, args=arguments, daemon=True).start()
        item = None
        while not isinstance(item, Answer | HiroError):
            try:
                item = await asyncio.wait_for(heard.get(), KEEP_ALIVE_SECONDS)
            except TimeoutError:
                item = None
            yield item

    def _take_turn(
        self, request: Request[Answer], key: str, cancel: Cancel | None, tell: Callable[[Any], None]
    ) -> None:
        try:
            with self._client() as client:
                tell(client.call(request, request_id=key, on_update=tell, cancel=cancel))
        except Exception as error:  # Else its listener would wait for ever.
            tell(error if isinstance(error, HiroError) else unforeseen(error))

    @contextmanager
    def _client(self) -> Iterator[Client]:
        try:
            client = self._idle.get_nowait()
        except queue.Empty:
            client = Client(self._address)
        is_sound = True
        try:
            yield client
        except HiroError as error:
            is_sound = error.code is not Code.NOT_RUNNING
            raise
        finally:
            try:
                self._idle.put_nowait(client) if is_sound else client.close()
            except queue.Full:
                client.close()
