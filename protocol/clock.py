"""The clock for deadlines and heartbeats."""

import time
from collections.abc import Callable

LONGEST_STEP = 3.0


class AwakeClock:
    """Counts the seconds in which this process could run.

    Its owner reads it more often than every LONGEST_STEP, so a longer gap means that the machine
    slept or the process was frozen. Some systems' monotonic clocks count that time, and every
    deadline would pass at once on waking. The wall clock is never consulted.
    """

    def __init__(self, source: Callable[[], float] = time.monotonic) -> None:
        self._source = source
        self._last = source()
        self.now = 0.0

    def advance(self) -> float:
        reading = self._source()
        self.now += min(reading - self._last, LONGEST_STEP)
        self._last = reading
        return self.now
