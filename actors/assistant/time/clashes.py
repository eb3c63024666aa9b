"""Finds overlapping events. Pairs are never stored, as their number can be quadratic."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from protocol.agenda import CalendarEvent


class Clashes:
    """The overlaps among busy, timed events. All-day events clash with nothing."""

    def __init__(self, events: Iterable[CalendarEvent]) -> None:
        timed = (it for it in events if it.busy and not it.all_day)
        self._events = sorted(timed, key=lambda it: (it.start.timestamp(), it.end > it.start))
        starts = [it.start.timestamp() for it in self._events]
        #: For each event, the indices of later ones that start before it ends.
        self._later = [
            range(at + 1, bisect_left(starts, it.end.timestamp()))
            for at, it in enumerate(self._events)
        ]

    def count(self) -> int:
        return sum(map(len, self._later))

    def pairs(self, per_event: int | None = None) -> Iterator[tuple[CalendarEvent, CalendarEvent]]:
        for event, later in zip(self._events, self._later, strict=True):
            yield from ((event, self._events[at]) for at in later[:per_event])

    def events(self) -> Iterator[CalendarEvent]:
        reach = 0
        for at, later in enumerate(self._later):
            if later or at < reach:
                yield self._events[at]
            reach = max(reach, later.stop)
