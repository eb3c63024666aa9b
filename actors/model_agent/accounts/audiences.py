"""Finds who would be notified of a calendar change. Entries are untrusted, so a job parses them."""

import re
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from actors.assistant.approvals.calendar import CalendarKind
from actors.assistant.approvals.registry import kind_of
from actors.model_agent.accounts.connectors import Connectors
from protocol.accounts import Account
from protocol.agenda import Alteration, Amendment, Audience, CalendarEvent, Response, Reversal
from protocol.approvals import RequestApproval
from protocol.calendar_jobs import (
    Adopt,
    Amend,
    Create,
    Edit,
    FindAudience,
    Foreseen,
    Respond,
    Restore,
    WriteEvent,
)
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from store.assistant.tables import StoredTables

E = TypeVar("E", bound=Edit)

Change = Alteration | Reversal


def with_audience(
    connectors: Connectors, request: RequestApproval, cancel: Cancel
) -> RequestApproval:
    if not isinstance(scope := request.scope, Change):
        return request
    return replace(request, scope=replace(scope, audience=audience_of(connectors, scope, cancel)))


def audience_of(connectors: Connectors, change: Change, cancel: Cancel) -> Audience | None:
    """None if nobody else is in the event. Raises if the entry cannot take the change."""
    with connectors.reading() as tables:
        account, href, ics, edit = _entry_of(tables, change)
        known = next(
            (it.account for it in tables.accounts.listed() if it.account.name == account), None
        )
    tried = edit if isinstance(edit, Amend | Respond) else None
    invites = isinstance(change, Amendment) and bool(change.invite)
    has_others = isinstance(change, Reversal) or change.event.attendees or invites
    unheard = Audience() if has_others else None
    if not ics and isinstance(change, Response):
        raise HiroError(Code.INVALID, "That is your own event, and no invitation to answer.")
    if not (ics and (tried or re.search("(?im)^ORGANIZER", ics))):
        return unheard
    key = "" if isinstance(edit, Create | Adopt | Restore) else edit.key
    job = FindAudience(ics, key, change.act, edit=tried and as_sent(tried, known, href))
    if known:
        is_shared = href.startswith(known.shared_calendars)
        schedules = is_shared or bool(known.organizer)
        job = replace(job, addresses=known.addresses, schedules=schedules, is_shared=is_shared)
    found = connectors.result(Foreseen, job, None, cancel).audience
    return unheard if found == Audience() else found


def as_sent(edit: E, account: Account | None, href: str) -> E:
    """Set the owner as organizer of an amendment, but only in the owner's own calendar."""
    if isinstance(edit, Amend) and account and not href.startswith(account.shared_calendars):
        return replace(edit, organizer=account.organizer)
    return edit


def _entry_of(tables: StoredTables, change: Change) -> tuple[str, str, str, Edit]:
    """Return the entry's account, name and text, and the edit to make or undo."""
    if isinstance(change, Reversal):
        if intent := tables.accounts.intent(change.approval):
            job = msgspec.json.decode(intent.content, type=WriteEvent)
            return intent.account, intent.name, job.ics or intent.after_ics or "", job.edit
    elif (event := tables.get(CalendarEvent, change.event.id)) and event.entry is not None:
        entry, kind = tables.calendar.entry(event.entry), kind_of(change)
        assert isinstance(kind, CalendarKind)
        return entry.account, entry.name, entry.ics, kind.edit(tables.calendar.key_of(event.id))
    return "", "", "", Restore(None)
