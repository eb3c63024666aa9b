"""The threads on which an actor's code runs, so that its loop is never kept waiting."""

import queue
import threading
from collections.abc import Callable

from launcher.log import fault, log
from protocol.errors import Code, HiroError


class Lane:
    """A fixed pool of threads with a bounded request queue. For slow requests, `waiting` gives the
    progress text for a number of requests ahead (0 when the wait ends). A drain refuses the
    requests queued in such a lane instead of waiting for them."""

    def __init__(
        self, threads: int, capacity: int, waiting: Callable[[int], str] | None = None
    ) -> None:
        self.threads = threads
        self.capacity = capacity
        self.waiting = waiting
        #: Requests running or queued. Only the loop's thread updates it.
        self.load = 0
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.submit = self._jobs.put
        for _ in range(threads):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            self._jobs.get()()


class Chore:
    """Background work, run at start-up, when woken and on a timer.
    Waking only makes it prompt: pending work is in the store, so the timer is enough."""

    def __init__(self, name: str, work: Callable[[], object], every: float) -> None:
        self._name = name
        self._work = work
        self._every = self._wait = every
        self._woken = threading.Event()
        self.wake = self._woken.set

    def start(self) -> None:
        threading.Thread(target=self._repeat, name=self._name, daemon=True).start()

    def again_within(self, seconds: float) -> None:
        """Bring the next run forward. Call this from the chore's own work."""
        self._wait = min(self._wait, seconds)

    def _repeat(self) -> None:
        last_failure = None
        while True:
            failure, self._wait = None, self._every
            try:
                self._work()
            except HiroError as error:
                failure = None if error.code is Code.DRAINING else str(error.code)
            except Exception as error:
                failure = fault(error)
            if failure and failure != last_failure:
                log("WARNING", "chore.failed", chore=self._name, error=failure)
            last_failure = failure
            self._woken.wait(self._wait)
            self._woken.clear()
