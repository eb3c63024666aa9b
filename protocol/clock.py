"""A clock for deadlines and heartbeats that ignores time spent suspended."""

import time
from collections.abc import Callable

LONGEST_STEP = 3.0


class AwakeClock:
    """Counts the seconds in which this process could run.

    Call `advance` more often than every LONGEST_STEP: a longer gap is taken to mean that the
    machine slept or the process was frozen. Some monotonic clocks count that time, so every
    deadline would pass at once on waking. The wall clock is never used.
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


def until_next_multiple(seconds: float) -> float:
    """A wait that ends at the same moment in every process, so an idle machine wakes only once."""
    return seconds - time.monotonic() % seconds
