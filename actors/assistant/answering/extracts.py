"""Extracts: the one-line summary and the times that a turn keeps of each record found."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from actors.assistant.answering.cards import addresses, card
from actors.assistant.answering.checking import particulars
from actors.assistant.policy.trust import source_of
from actors.assistant.rules.inbox import address_in, own_text, topic
from actors.assistant.time import dates, moments, spans
from actors.assistant.tools.tool import Reference
from protocol.agenda import CalendarEvent, Mail
from protocol.errors import HiroError
from protocol.lists import Task
from protocol.memory import SourceKind
from protocol.search import Searched, Source

#: A small model reads some twenty tokens a second.
_CHARACTERS = 420
_SCANNED = 1500
_TIMES = 5


class Extract(Struct, frozen=True):
    source: Source
    reference: Reference
    text: str
    #: Set if `text` is untrusted.
    origin: SourceKind | None
    #: The future times it mentions, each phrased so that it resolves correctly today.
    times: tuple[str, ...] = ()
    #: The share of the query's words that the record has.
    share: float = 1.0
    #: For a mail: when it was sent, and a thread key made of the other party and the subject.
    sent_at: datetime | None = None
    thread: str = ""

    @classmethod
    def of(cls, record: Searched, now: datetime, focus: str = "", share: float = 1.0) -> "Extract":
        text = card(record, now, focus, _CHARACTERS)
        if isinstance(record, Mail) and (address := addresses(record)) and address not in text:
            text = text.replace(" on ", f" <{address}> on ", 1)
        times = tuple(dict.fromkeys(_times(record, text, now)))[:_TIMES]
        known = (Source.of(record), Reference.to(record), text, source_of([record]), times, share)
        if not isinstance(record, Mail):
            return cls(*known)
        other = address_in(record.to[0] if record.status == "sent" and record.to else record.sender)
        return cls(*known, record.date, f"{other} {topic(record.subject)}".casefold())


def supporting_extracts(words: str, question: str, extracts: Sequence[Extract]) -> list[Extract]:
    """Pick, greedily, the fewest extracts that cover what the answer adds to the question."""
    left, chosen = particulars(words) - particulars(question), list[Extract]()
    held = {it: particulars(it.text) for it in extracts}
    while held:
        best = max(held, key=lambda it: len(left & held[it]))
        gained = left & held.pop(best)
        has_a_figure = any(isinstance(it, tuple) for it in gained)
        if not gained or (chosen and len(gained) < 2 and not has_a_figure):
            break
        chosen.append(best)
        left -= gained
    return chosen


def by_subject(extracts: Sequence[Extract]) -> list[str]:
    """Return the texts, merging the mails of a thread, since a reply need not repeat a name."""
    groups: dict[object, list[str]] = {}
    for it in extracts:
        groups.setdefault(it.thread or it.source, []).append(it.text)
    return ["\n".join(it) for it in groups.values()]


def standing_times(extracts: Sequence[Extract]) -> list[str]:
    """Return the times, except a mail's if a later one in its thread has a date at
    least as precise."""

    def overrules(later: Extract, it: Extract) -> bool:
        if not (later.sent_at and it.sent_at and later.thread == it.thread):
            return False
        dated = [one for one in later.times if not dates.is_only_a_time(one)]
        is_as_exact = any(map(has_a_clock, dated)) >= any(map(has_a_clock, it.times))
        return later.sent_at > it.sent_at and bool(dated) and is_as_exact

    standing = (it for it in extracts if not any(overrules(other, it) for other in extracts))
    return [time for it in standing for time in it.times]


def _times(record: Searched, shown: str, now: datetime) -> Iterator[str]:
    if isinstance(record, CalendarEvent):
        start = record.start.astimezone(now.tzinfo)
        day = record.start.date() if record.all_day else start.date()
        yield from [dates.describe(day, None if record.all_day else start)] * (record.end > now)
    elif isinstance(record, Task):
        yield from [dates.describe(record.due, record.due_at)] if record.due else []
    else:
        text, then = shown, now
        if isinstance(record, Mail):
            texts = (own_text(record), record.subject, *(it.text for it in record.documents[:1]))
            text, then = "\n".join(texts), record.date.astimezone(now.tzinfo)
        text = text[:_SCANNED]
        for phrase, start, end_at in _ranges(text, then):
            text = text.replace(phrase, ";")
            if start.date() >= now.date():
                yield f"{dates.describe(start.date(), start)} to {end_at:%H:%M}"
        for phrase in joined(dates.mentions(text, then)):
            last = re.escape(phrase.split()[-1])
            end = re.search(
                rf"{last} ?(?:[-–]|to|until|till) ?(\d\d?(?:[:.]\d\d)?(?: ?[ap]m)?)", text
            )
            until = f" to {end[1]}" if end and has_a_clock(phrase) else ""
            yield from (it + until for it in _as_of_now(phrase, then, now))


def _ranges(text: str, then: datetime) -> Iterator[tuple[str, datetime, datetime]]:
    """Yield dated ranges whose start is not a time by itself, as in "21 May, 10 to 11am"."""
    for phrase in (it for it in spans.mentions(text, then) if not dates.is_only_a_time(it)):
        with suppress(HiroError):
            span = spans.resolve(phrase, None, then)
            if span.start and not any(map(has_a_clock, dates.mentions(phrase, then)[:1])):
                yield phrase, span.start, moments.after(span.start, span.length)


def joined(phrases: Sequence[str]) -> list[str]:
    """Join each time of day to its day, which may be apart: "6 May, from Heathrow, 10:40"."""
    days = [it for it in phrases if not dates.is_only_a_time(it)]
    found, day = [], days[0] if days else ""
    for phrase in phrases:
        if phrase in days:
            found.append(day := phrase)
        elif day and not has_a_clock(day):
            found = [it for it in found if it != day] + [f"{day} {phrase}"]
        elif not day:
            found.append(phrase)
    return found


def has_a_clock(phrase: str) -> bool:
    return bool(re.search(r"(?i)\d ?[ap]m|\d[:h]\d\d|\bat \d|noon|uhr", phrase))


def _as_of_now(phrase: str, then: datetime, now: datetime) -> Iterator[str]:
    """Rephrase a time written at `then` to mean the same now.
    Yield nothing if its day has passed."""
    try:
        meant = dates.resolve(phrase, then)
    except dates.AmbiguousTimeError:
        yield phrase
        return
    except HiroError:
        return
    if meant.day >= now.date():
        with suppress(HiroError):
            if dates.resolve(phrase, now) == meant:
                yield phrase
                return
        yield dates.spell(meant)
