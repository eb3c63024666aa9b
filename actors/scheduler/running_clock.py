"""A clock that counts only the seconds in which Hiro was running, awake and not paused.

All the loop's deadlines use it. Wall time serves only to display deadlines and measure downtime.
"""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from protocol.improve import Span
from store.ledger.records import Loop

BEAT_SECONDS = 1.0
#: A longer silence between beats means that the machine slept, or the process was frozen.
_LONGEST_BEAT = 2.5
#: The wall and running clocks may drift by this much before it counts as a gap.
_DRIFT_SECONDS = 1.0


class Reading(NamedTuple):
    wall: datetime
    #: Seconds awake since this process started.
    awake: float


class Stopwatch:
    def __init__(self, source: Callable[[], float] = time.monotonic) -> None:
        self._source = source
        self._last = source()
        self._awake = 0.0
        self._lock = threading.Lock()

    def read(self) -> Reading:
        """Read both clocks. Call it every BEAT_SECONDS, since long gaps are not counted."""
        with self._lock:
            step, self._last = (now := self._source()) - self._last, now
            self._awake += step if step <= _LONGEST_BEAT else 0.0
            return Reading(datetime.now(UTC), self._awake)


def advance(loop: Loop, now: datetime, awake: float | None) -> list[Span]:
    """Advance the clock, and return any newly found spans of pause or downtime.

    `awake` is the time awake since the last call, or None if that was in another process.
    """
    seen, loop.seen_at = loop.seen_at or now, now
    gaps: list[Span] = []
    if awake is None and loop.halted_at and not loop.paused_at:  # A drain ends with its process.
        gaps.append(Span("paused", loop.halted_at, max(seen, loop.halted_at)))
        loop.halted_at = None
    if loop.halted_at:
        return []
    loop.running += awake or 0.0
    missing = (now - seen).total_seconds() - (awake or 0.0)
    if missing > (0 if awake is None else _DRIFT_SECONDS):
        gaps.append(Span("down", now - timedelta(seconds=missing), now))
    origin = now - timedelta(seconds=loop.running)
    if gaps or not loop.origin or abs((origin - loop.origin).total_seconds()) > _DRIFT_SECONDS:
        loop.origin = origin
    return gaps


def halt(loop: Loop, now: datetime) -> None:
    loop.halted_at = loop.halted_at or now


def go_on(loop: Loop, now: datetime) -> list[Span]:
    """Resume the clock, which delays every deadline by the pause. Returns the paused span."""
    halted_at, loop.halted_at = loop.halted_at, None
    loop.origin = now - timedelta(seconds=loop.running)
    return [Span("paused", min(halted_at, now), now)] if halted_at else []


def time_of_day(loop: Loop, running: float, now: datetime) -> datetime:
    return (loop.origin or now) + timedelta(seconds=running)
