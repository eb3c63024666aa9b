"""Cooperative cancellation between threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from protocol.errors import HiroError


class Cancel:
    """A cancellation token. It is set once, with the error that the cancelled work should raise."""

    def __init__(self) -> None:
        self.reason: HiroError | None = None
        self._lock = threading.Lock()
        self._interrupts: list[Callable[[], object]] = []

    def set(self, reason: HiroError) -> None:
        with self._lock:
            if self.reason is None:
                self.reason = reason
                for interrupt in self._interrupts:
                    interrupt()

    def check(self) -> None:
        if self.reason is not None:
            raise HiroError(self.reason.code, self.reason.message)

    def sleep(self, seconds: float) -> None:
        woken = threading.Event()
        with self.interrupting(woken.set):
            woken.wait(seconds)
        self.check()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` if cancelled during the block. `interrupt` itself must not block."""
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)

    @contextmanager
    def time_limit(self, seconds: float, reason: HiroError) -> Iterator[None]:
        """Cancel with `reason` if the block takes longer than `seconds`."""
        timer = threading.Timer(seconds, self.set, (reason,))
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
