"""Lets other threads and signal handlers run callbacks on a loop's thread."""

import socket
from collections import deque
from collections.abc import Callable


class Mailbox:
    def __init__(self) -> None:
        self._letters: deque[Callable[[], object]] = deque()
        # A socket, because Windows can poll nothing else.
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self.wakeup = self._bell.fileno()

    def post(self, letter: Callable[[], object]) -> None:
        self._letters.append(letter)
        try:  # noqa: SIM105 - suppress() costs a measurable part of a round trip.
            self._button.send(b"!")
        except BlockingIOError:
            pass  # A wake-up is already pending.

    def deliver(self) -> None:
        """Call this when `wakeup` is readable."""
        self._bell.recv(65536)
        while self._letters:
            self._letters.popleft()()
