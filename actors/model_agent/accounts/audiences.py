"""Finding who would be told of a change. An entry's text is a stranger's, so a job reads it."""

import re

import msgspec
from msgspec.structs import replace

from actors.model_agent.accounts.connectors import Connectors
from protocol.agenda import Audience, CalendarEvent, Cancellation, Move, Reversal
from protocol.approvals import RequestApproval
from protocol.cancel import Cancel
from protocol.connector import FindAudience, Foreseen, Remove, Shift, WriteEvent
from store.assistant.tables import StoredTables

Change = Move | Cancellation | Reversal


def with_audience(
    connectors: Connectors, request: RequestApproval, cancel: Cancel
) -> RequestApproval:
    if not isinstance(scope := request.scope, Change):
        return request
    return replace(request, scope=replace(scope, audience=audience_of(connectors, scope, cancel)))


def audience_of(connectors: Connectors, change: Change, cancel: Cancel) -> Audience | None:
    """None if nobody else is in the event."""
    with connectors.reading() as tables:
        account, href, ics, key = _entry_of(tables, change)
        accounts = {it.account.name: it.account for it in tables.accounts.listed()}
    unheard = Audience() if isinstance(change, Reversal) or change.event.attendees else None
    if not re.search("(?im)^ORGANIZER", ics):
        return unheard
    job = FindAudience(ics, key, change.act)
    if known := accounts.get(account):
        is_borrowed = href.startswith(known.borrowed)
        schedules = is_borrowed or bool(known.organizer)
        job = replace(job, addresses=known.addresses, schedules=schedules, is_borrowed=is_borrowed)
    found = connectors.result(Foreseen, job, None, cancel).audience
    return unheard if found == Audience() else found


def _entry_of(tables: StoredTables, change: Change) -> tuple[str, str, str, str]:
    """Its account, name and text, and the key of the occurrence if only one changes."""
    if isinstance(change, Reversal):
        if intent := tables.accounts.intent(change.approval):
            job = msgspec.json.decode(intent.content, type=WriteEvent)
            key = job.edit.key if isinstance(job.edit, Shift | Remove) else ""
            return intent.account, intent.name, job.ics or intent.after_ics or "", key
    elif (event := tables.get(CalendarEvent, change.event.id)) and event.entry is not None:
        entry = tables.calendar.entry(event.entry)
        is_whole = isinstance(change, Cancellation) and change.whole_series
        key = "" if is_whole else tables.calendar.key_of(event.id)
        return entry.account, entry.name, entry.ics, key
    return "", "", "", ""
