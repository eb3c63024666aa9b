"""An actor's open transactions: the facts from which safe-to-stop is derived."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from protocol.cancel import Cancel
from protocol.clock import AwakeClock
from protocol.control import Transaction
from protocol.errors import Code, HiroError

#: Under the 60 s after which the actor loop treats a self-started transaction as stuck.
_BOUND_SECONDS = 50.0


class Transactions:
    def __init__(self, clock: AwakeClock, on_change: Callable[[], object]) -> None:
        self._clock = clock
        self._on_change = on_change
        self._open: dict[object, tuple[str, str, float]] = {}
        self._gate = threading.Condition()
        #: An actor starts drained, in case the system is, until the supervisor says otherwise.
        self.draining = True
        #: Called with each transaction's name as it opens. They must not block.
        self.on_open: list[Callable[[str], object]] = []

    def set_draining(self, draining: bool) -> None:
        with self._gate:
            self.draining = draining
            self._gate.notify_all()

    def open(self, owner: object, name: str, request_id: str) -> None:
        """Open a transaction even during a drain, as for a request that the bus has admitted."""
        with self._gate:
            self._open[owner] = (name, request_id, self._clock.now)
        for listener in list(self.on_open):
            listener(name)

    def close(self, owner: object) -> None:
        with self._gate:
            del self._open[owner]

    def raise_if_draining(self) -> None:
        """For background work that is no transaction, and so can stop at once."""
        if self.draining:
            raise HiroError(Code.DRAINING, "Hiro is draining.")

    @contextmanager
    def admitted(self, name: str, request_id: str = "") -> Iterator[None]:
        """Hold a transaction for work that the actor starts by itself,
        waiting out any drain first."""
        owner = threading.current_thread()
        with self._gate:
            self._gate.wait_for(lambda: not self.draining)
            self.open(owner, name, request_id)
        self._on_change()
        try:
            yield
        finally:
            self.close(owner)
            self._on_change()

    @contextmanager
    def attempted(self, name: str) -> Iterator[None]:
        """Like `admitted`, but raise during a drain. A nested one joins the outer transaction."""
        with ExitStack() as stack:
            with self._gate:
                if threading.current_thread() not in self._open:
                    self.raise_if_draining()
                    stack.enter_context(self.admitted(name))
            yield

    @contextmanager
    def bounded(self, name: str, seconds: float = _BOUND_SECONDS) -> Iterator[Cancel]:
        """Like `admitted`, for a call to a server, with a time limit since a drain waits for it."""
        cancel, late = Cancel(), HiroError(Code.TIMEOUT, "The server took too long.")
        with self.admitted(name), cancel.time_limit(seconds, late):
            yield cancel

    def own_longer_than(self, seconds: float) -> str | None:
        with self._gate:
            own = (it for owner, it in self._open.items() if isinstance(owner, threading.Thread))
            return next((name for name, _, since in own if self._clock.now - since > seconds), None)

    def listed(self) -> tuple[Transaction, ...]:
        with self._gate:
            return tuple(
                Transaction(name, request_id, round(self._clock.now - since, 1))
                for name, request_id, since in self._open.values()
            )
