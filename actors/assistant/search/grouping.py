"""Groups search results: the mails of a thread, and the occurrences of a series."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from actors.assistant.rules.inbox import address_in, is_reply, topic
from protocol.agenda import CalendarEvent, Mail


def threads(mails: Mapping[Mail, int | None]) -> list[list[Mail]]:
    """Group mails into threads. `mails` maps each to the id of another in its thread, if known.
    Some mail programs reference only the parent, and some nothing."""
    leaders: dict[object, object] = {}

    def leader(name: object) -> object:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = name = leaders[above]
        return name

    unlinked = {_matter(it) for it in mails if is_reply(it.subject) and not it.references}
    for mail in mails:
        names: list[object] = [*mail.references, mail.message_id or mail.id, mails[mail] or mail.id]
        for name in names + [_matter(mail)] * (_matter(mail) in unlinked):
            leaders[leader(name)] = leader(mail.id)
    found: dict[object, list[Mail]] = {}
    for mail in mails:
        found.setdefault(leader(mail.id), []).append(mail)
    return list(found.values())


def last_word(thread: Iterable[Mail]) -> Mail:
    """Return the thread's latest mail, preferring any that is not automated."""
    return max(thread, key=lambda it: (not it.automated, it.date.timestamp(), it.id))


def series_of(event: CalendarEvent) -> object:
    return (event.entry or event.title) if event.recurs else ("once", event.id)


def nearness(event: CalendarEvent, now: datetime) -> tuple[bool, float]:
    """Sort key: upcoming events, soonest first; then past ones, latest first."""
    is_over = event.end.timestamp() <= now.timestamp()
    return is_over, event.start.timestamp() * (-1 if is_over else 1)


def _matter(mail: Mail) -> object:
    first = address_in(mail.to[0]) if mail.to else ""
    return topic(mail.subject).casefold(), frozenset((address_in(mail.sender), first))
