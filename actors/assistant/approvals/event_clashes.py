"""Finds the events that clash with a change. An approval covers only the clashes it warns of."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from actors.assistant.rules.tables import Tables
from actors.assistant.search.grouping import series_of
from actors.assistant.time import spans
from protocol.agenda import CalendarEvent

_IN_A_SUMMARY = 3


def in_the_way(
    tables: Tables, times: Sequence[tuple[datetime, datetime]], but: int
) -> list[CalendarEvent]:
    """Return the events, except `but`, that overlap `times`, including unreadable ones."""
    return among(
        [it for it in tables.events_between(times[0][0], times[-1][1]) if it.id != but], times
    )


def with_series(
    tables: Tables, times: Iterable[tuple[datetime, datetime]], entry: int | None
) -> list[CalendarEvent]:
    """Return other entries' events that overlap `times`.
    Moved occurrences may overlap each other."""
    joined: list[tuple[datetime, datetime]] = []
    for start, end in sorted((a.astimezone(UTC), b.astimezone(UTC)) for a, b in times):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    there = in_the_way(tables, joined, 0) if joined else []
    return [it for it in there if entry is None or it.entry != entry]


def among(
    events: Sequence[CalendarEvent], times: Sequence[tuple[datetime, datetime]]
) -> list[CalendarEvent]:
    """Return the events that overlap any of `times`, which must be sorted."""
    ends = [end.timestamp() for _, end in times]
    found = [
        it
        for it in events
        if (at := bisect_right(ends, it.start.timestamp())) < len(times) and it.takes(*times[at])
    ]
    return sorted(found, key=lambda it: (it.start.timestamp(), it.id))


def warnings(events: Sequence[CalendarEvent], now: datetime) -> dict[str, CalendarEvent]:
    """Map one warning per event or series to its first clashing occurrence."""
    groups: dict[object, list[CalendarEvent]] = {}
    for it in (it for it in events if it.status == "confirmed"):
        groups.setdefault((series_of(it), it.title), []).append(it)
    return {
        f'It clashes with "{first.title}" (event {first.id}) on '
        f"{spans.describe_event(first, now.tzinfo)}"
        f"{f', and with {len(more)} more of that series' * bool(more)}.": first
        for first, *more in groups.values()
    }


def remark(clashes: dict[str, CalendarEvent]) -> str:
    """Return a clause about the clashes, to append to a summary."""
    titles = list(dict.fromkeys(f'"{it.title}"' for it in clashes.values()))
    if more := titles[_IN_A_SUMMARY:]:
        titles[_IN_A_SUMMARY:] = [f"{len(more)} more"]
    return f", although it clashes with {' and '.join(titles)}" if titles else ""
