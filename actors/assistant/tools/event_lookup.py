"""Finds the events that match a description, for uses where several may fit."""

from collections.abc import Sequence
from contextlib import suppress

from actors.assistant.search.grouping import series_of
from actors.assistant.time import dates, spans
from actors.assistant.tools.tool import Context
from actors.assistant.words import is_only_stop_words, key_words
from protocol.agenda import CalendarEvent
from protocol.errors import HiroError
from protocol.search import Search

KIND = "event meeting appointment call calendar"
_ANY_EVENT = frozenset(key_words(f"{KIND} proposed proposal time slot new"))


def telling_words(said: str) -> set[str]:
    return set(key_words(said)) - _ANY_EVENT


def events_like(
    said: str, events: Sequence[CalendarEvent], context: Context
) -> list[CalendarEvent]:
    """Match events by a named day and by words, falling back to semantic search."""
    if is_only_stop_words(said):
        return [it for it in events if context.has_shown(it)]
    rest, zone = said, context.now.tzinfo
    if titled := [
        it
        for it in events
        if set(key_words(said)) <= set(key_words(it.title)) and telling_words(said)
    ]:
        return titled  # Though "Opening night" seems to name a time.
    for phrase in dates.mentions(said.replace("'s", ""), context.now)[:1]:
        with suppress(HiroError):
            days = spans.days_of(phrase, context.now)
            if on_it := [it for it in events if it.start.astimezone(zone).date() in days]:
                events, rest = on_it, said.replace("'s", "").replace(phrase, "")
    words = set[str]() if is_only_stop_words(rest) else telling_words(rest)
    shared = {it: _shared(words, it) for it in events}
    if (most := max(shared.values(), default=(0, 0))) > (0, 0) or not words:
        return [it for it in events if shared[it] == most]
    matches = context.read(Search(said[:1000], 1, ("event",))).matches
    return [it for it in events for found in matches if series_of(it) == series_of(found.event)]


def _shared(words: set[str], event: CalendarEvent) -> tuple[int, int]:
    title = set(key_words(event.title))
    rest = " ".join([event.location, *event.attendees, *event.attendee_names])
    return len(words & {*title, *key_words(rest)}), len(words & title)
