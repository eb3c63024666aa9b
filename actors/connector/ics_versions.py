"""Resolves a series' current state from updates and cancellations in any order (RFC 5546)."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import cast

import icalendar

from actors.connector import ics_text
from actors.connector.ics_cost_limits import is_modest_zone
from actors.connector.ics_text import Block


def current_versions(versions: list[Block]) -> list[Block]:
    """Return the latest version of the series and of each exception. The last wins a tie."""
    if len(versions) == 1 and versions[0].is_main:
        return versions
    mains = [it for it in versions if it.is_main]
    main = _latest(mains) if mains else None
    places: dict[str, list[Block]] = {}
    for block in versions:
        if block.is_main:
            places[""] = mains
        elif main is None or not _is_superseded(block, main, mains):
            _complete(block, main)
            places.setdefault(_place(block, main), []).append(block)
    latest = {place: _latest(found) for place, found in places.items()}
    onward = {at: it for at, it in latest.items() if "THISANDFUTURE" in _head(it).upper()}
    return [
        it
        for place, it in latest.items()
        if not any(_ends(other, it) for at, other in onward.items() if at < place)
    ]


def superseded(versions: list[Block], main: Block) -> list[Block]:
    """Return the exceptions made obsolete by `main`, the latest version of their series."""
    mains = [it for it in versions if it.is_main]
    return [it for it in versions if not it.is_main and _is_superseded(it, main, mains)]


def in_force(parts: list[Block]) -> list[Block]:
    """Return `parts` or, if the series is cancelled, only occurrences re-invited afterwards."""
    main = next((it for it in parts if it.is_main), None)
    if main is None or not main.is_cancelled:
        return parts
    return [it for it in parts if it.sequence > main.sequence and _by("DTSTAMP", it, main) > 0]


def _latest(versions: list[Block]) -> Block:
    latest, *others = versions
    for it in others:
        latest = latest if _order(it, latest) < 0 else it
    return latest


def _order(one: Block, other: Block) -> int:
    """Above 0 if `one` is the later."""
    return (
        _by_sequence(one, other)
        or _by("LAST-MODIFIED", one, other)
        or _by("DTSTAMP", one, other)
        or one.is_cancelled - other.is_cancelled
    )


def _by_sequence(one: Block, other: Block) -> int:
    """Compare by SEQUENCE. A cancellation that omits it ties, instead of counting as version 0."""
    if any(it.is_cancelled and it.value("SEQUENCE") is None for it in (one, other)):
        return 0
    return one.sequence - other.sequence


def _by(name: str, one: Block, other: Block) -> int:
    mine, theirs = (re.sub(r"\D", "", it.value(name) or "") for it in (one, other))
    return (mine > theirs) - (mine < theirs) if mine and theirs else 0


def _is_superseded(exception: Block, main: Block, mains: list[Block]) -> bool:
    """Whether `main` obsoletes the exception: a resent series includes all that still apply."""
    beside = [it for it in mains if it.is_beside(exception)]
    if beside and all(ics_text.digest(it.text) == ics_text.digest(main.text) for it in beside):
        return False
    # Some programs number each exception separately, so DTSTAMP takes precedence.
    if (sent := _by("DTSTAMP", exception, main)) == 0:
        return _by_sequence(exception, main) < 0
    follows_an_export = bool(beside) and main.method != "REQUEST"
    return sent < 0 and (follows_an_export or exception.sequence <= main.sequence)


def _ends(onward: Block, later: Block) -> bool:
    """Whether the THISANDFUTURE exception `onward` cancels an older edit to a later occurrence."""
    return onward.is_cancelled and _order(onward, later) > 0


def _complete(exception: Block, main: Block | None) -> None:
    """Fill in an exception's missing start, and match its RECURRENCE-ID to the series' form."""
    place, start = exception.value("RECURRENCE-ID") or "", main and main.value("DTSTART")
    onward = ";RANGE=THISANDFUTURE" * ("THISANDFUTURE" in _head(exception).upper())
    if main and start and "T" in start and (len(place) == 8 or _is_its_midnight(exception, main)):
        zone = "".join(f';TZID="{it}"' for it in ics_text.zones_in(main.line("DTSTART")))
        exception.put("RECURRENCE-ID", f"{zone}{onward}:{place[:8]}{start[8:]}")
        exception.zones = main.zones | exception.zones
    elif start and "T" not in start and place.endswith("Z"):
        with suppress(ValueError, OverflowError):  # Reading the series reports it.
            nearest = datetime.fromisoformat(place) + timedelta(hours=12)
            exception.put("RECURRENCE-ID", f";VALUE=DATE{onward}:{nearest:%Y%m%d}")
    if exception.is_cancelled and not exception.value("DTSTART"):
        exception.drop("DTEND|DURATION")
        exception.put("DTSTART", re.sub(r"(?i);RANGE=\w+", "", _head(exception)))


def _is_its_midnight(exception: Block, main: Block) -> bool:
    """Whether RECURRENCE-ID is midnight in the series' zone, and so can only mean that day."""
    zones = ics_text.zones_in(_head(exception))
    return (
        (exception.value("RECURRENCE-ID") or "").endswith("T000000")
        and zones in ([], ics_text.zones_in(main.line("DTSTART")))
        and not (main.value("DTSTART") or "").endswith("Z")
        and not re.search("HOUR|MINUTE|SECOND", main.value("RRULE") or "")
        and not main.value("RDATE")
    )


def _head(block: Block) -> str:
    return block.line("RECURRENCE-ID")


def _place(exception: Block, main: Block | None) -> str:
    """Normalize RECURRENCE-ID, since one message may give it in UTC and another in local time."""
    written = exception.value("RECURRENCE-ID") or "?"
    start = main.value("DTSTART") if main else None
    if start and "T" not in start:
        return written[:8]
    named = [(exception, _head(exception)), *([(main, main.line("DTSTART"))] if main else [])]
    zones = [(name, it.zones.get(name)) for it, line in named for name in ics_text.zones_in(line)]
    if zones and "T" in written and not written.endswith("Z"):
        with suppress(Exception):  # The library raises all kinds. Reading the series reports it.
            if zone := _zone(*zones[0]):
                moment = datetime.fromisoformat(written).replace(tzinfo=zone)
                return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"
    return written


@lru_cache(maxsize=64)
def _zone(name: str, definition: str | None) -> tzinfo | None:
    if (known := ics_text.known_zone(name)) or not definition or not is_modest_zone(definition):
        return known
    component = cast(icalendar.Timezone, icalendar.Timezone.from_ical(definition))
    zone: tzinfo = component.to_tz(lookup_tzid=False)
    return zone
