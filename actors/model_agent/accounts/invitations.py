"""Works out what a mailed invitation would do to the calendar.
It is untrusted, so a job parses it."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from actors.assistant.approvals.invitation import invited_by, nothing_to_do
from actors.assistant.rules.inbox import address_in
from actors.assistant.rules.tables import require
from actors.model_agent.accounts.calendars import Calendars
from actors.model_agent.accounts.connectors import Connectors
from protocol.accounts import Account
from protocol.agenda import CalendarEvent, Invitation, Invited, ListEvents, Mail
from protocol.approvals import RequestApproval
from protocol.calendar_jobs import Adopt, Occurrence, Weighed, WeighInvitation, WriteEvent
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from store.assistant.tables import StoredTables

#: The most occurrences of a series to check for clashes.
_MAX_TIMES = 400


def with_the_event(
    connectors: Connectors, calendars: Calendars, request: RequestApproval, cancel: Cancel
) -> RequestApproval:
    assert isinstance(request.scope, Invitation)
    with connectors.reading() as tables:
        mail = require(tables, Mail, request.scope.mail, "mail", "mail search")
    invited, now = invited_by(mail), connectors.now()
    # Sync first, in case the server has just added the event itself.
    calendars.refresh(cancel, connectors.settings.accounts.fresh_seconds)
    first = max(invited.start, now)
    years = ListEvents(first, first + timedelta(366))
    calendars.expand_series(years, cancel)
    with connectors.reading() as tables:
        edit, entry = _edit(tables, mail.id), tables.calendar.with_uid(invited.uid)
        later = tables.attachments.later_invitation(mail.id)
    job = WeighInvitation(edit, entry.ics if entry else None)
    weighed = connectors.result(Weighed, job, None, cancel, (years.start.year, years.end.year))
    with connectors.reading() as tables:
        stored = tables.calendar.occurrences(entry.id) if entry else {}
        shared_calendars = tuple(
            it for each in tables.accounts.listed() for it in each.account.shared_calendars
        )
    scope = replace(_change(mail.id, invited, weighed, stored, now), digest=_digest(edit.ics))
    if entry is not None:
        if entry.name.startswith(shared_calendars):  # Its server would act in that owner's name.
            raise HiroError(
                Code.DENIED,
                f'"{scope.title}" is in a calendar that is shared with you. Change it there.',
            )
        scope = replace(scope, entry=entry.id, account=entry.account or None, version=entry.etag)
    warnings = [f"Mail {later} came later, and is about the same event."] * (later is not None)
    if weighed.others:
        warnings.append(
            f"The mail has {weighed.others:,} more events, which are left out. `hiro mail save "
            f"{mail.id}` and `hiro calendar import` take them all."
        )
    return replace(request, scope=scope, warnings=(*request.warnings, *warnings))


def plan(
    tables: StoredTables, scope: Invitation, account: Account | None
) -> tuple[str, WriteEvent]:
    """The entry's name, and the job that writes it."""
    edit = _edit(tables, scope.mail)
    if _digest(edit.ics) != scope.digest:
        raise HiroError(Code.CONFLICT, "The invitation has changed since you were asked.")
    if (entry := tables.calendar.with_uid(scope.uid)) is not None:
        href = entry.name if account else ""
        return entry.name, WriteEvent(edit, entry.ics, href, entry.etag, is_quiet=True)
    # Named after its UID, so that a second write conflicts with the first.
    href = f"{account.calendar_url}hiro-{_digest(scope.uid)[:32]}.ics" if account else ""
    return href or scope.uid, WriteEvent(edit, href=href, is_quiet=True)


def require_as_asked(tables: StoredTables, scope: Invitation) -> None:
    entry = tables.calendar.with_uid(scope.uid)
    if ((entry.id, entry.etag) if entry else (None, "")) != (scope.entry, scope.version):
        how = "changed" if scope.entry else "come into your calendar"
        raise HiroError(Code.CONFLICT, f'"{scope.title}" has {how} since you were asked.')


def _change(
    mail_id: int,
    invited: Invited,
    weighed: Weighed,
    stored: dict[str, CalendarEvent],
    now: datetime,
) -> Invitation:
    for it in (it for it in weighed.after if it.unreadable):
        raise HiroError(
            Code.INVALID,
            f"The invitation cannot be read: {it.unreadable}. Use `hiro calendar add`.",
        )
    before, after = ({it.key: it for it in each} for each in (weighed.before, weighed.after))
    new = [it for key, it in after.items() if before.get(key) != it]
    gone = [it for key, it in before.items() if key not in after]
    if not (new or gone):
        raise nothing_to_do(invited.title, is_cancelled=invited.cancelled or not after)
    shown = _next(new or gone, now)
    was = stored.get(shown.key) or (stored.get(_next(gone, now).key) if gone else None)
    event = CalendarEvent(
        was.id if was and shown.key in stored else 0,
        shown.title,
        *(shown.start.astimezone(now.tzinfo), shown.end.astimezone(now.tzinfo)),
        "confirmed" if new else "cancelled",
        all_day=shown.all_day,
        busy=shown.busy,
        location=shown.location,
        attendees=shown.attendees,
        recurs=bool(weighed.rule),
        description=shown.description,
    )
    to_come = sorted((it.start, it.end) for it in new if it.end > now)
    return Invitation(
        *(mail_id, shown.title, invited.uid),
        *("cancel" if not new else "update" if before else "add", event),
        # An approval is never erased, so it keeps no more of an entry's text than it shows.
        was and replace(was, description="", attendee_names=()),
        weighed.organizer,
        repeats=weighed.rule if len(new or gone) > 1 or not before else "",
        times=tuple(to_come[:_MAX_TIMES]),
    )


def _next(occurrences: Sequence[Occurrence], now: datetime) -> Occurrence:
    ordered = sorted(occurrences, key=lambda it: it.start)
    return next((it for it in ordered if it.end > now), ordered[-1])


def _edit(tables: StoredTables, mail_id: int) -> Adopt:
    if (ics := tables.attachments.invitation(mail_id)) is None:
        raise HiroError(Code.CONFLICT, f"Mail {mail_id} is no longer in the mailbox.")
    known = (it for status in tables.accounts.listed() for it in status.account.addresses)
    return Adopt(ics, tuple(sorted(set(map(address_in, (*known, *tables.mail.own_addresses()))))))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
