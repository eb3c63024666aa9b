"""Changes events through a connector: record the intent, write, then record the outcome. Each write
is conditional on an ETag or an unused name, so repeating it is harmless. Even so, only the owner's
request writes; crash recovery only reads."""

from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from actors.assistant.approvals import event_clashes, receipts, states
from actors.assistant.approvals.calendar import CalendarKind
from actors.assistant.approvals.registry import kind_of
from actors.assistant.approvals.states import UNSETTLED
from actors.assistant.rules import approvals
from actors.assistant.rules.tables import once
from actors.assistant.time import series, spans
from actors.assistant.world import Result
from actors.model_agent.accounts import invitations
from actors.model_agent.accounts.audiences import Change, as_sent, audience_of
from actors.model_agent.accounts.calendars import Calendars
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.outcomes import record
from protocol.accounts import Account
from protocol.agenda import (
    CalendarEvent,
    Cancellation,
    Invitation,
    ListEvents,
    Response,
    Reversal,
    Slot,
)
from protocol.approvals import (
    Approval,
    EventScope,
    Outcome,
    Perform,
    Performed,
    RequestApproval,
    Scope,
    UndoEvent,
)
from protocol.calendar_jobs import Entry, Expand, Occurrence, WriteEvent, Written
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.errors import Code, HiroError
from store.assistant.accounts import Intent
from store.assistant.calendar import LOCAL
from store.assistant.tables import StoredTables

#: By then a request that was on its way has arrived or never will.
_SETTLING = timedelta(minutes=5)
_OTHERS_TOLD = "Who would be told of it has changed since you were asked."


class Events:
    def __init__(self, connectors: Connectors, calendars: Calendars) -> None:
        self._connectors = connectors
        self._calendars = calendars

    def perform(self, approval: Approval, key: str, cancel: Cancel) -> Result[Performed] | None:
        """Carry out or resume an approved change. Return None to leave it to the local rules."""
        if not _has_a_text(approval):
            if approval.status == "approved":
                self._prepare(approval, cancel)
            return None
        with self._connectors.holding(approval.account or LOCAL, cancel):
            with self._connectors.reading() as tables:
                approval = states.find(tables, approval.id)
                if approval.status != "used":
                    states.require_yes(tables, approval.id)
            if states.has_outcome(approval, *UNSETTLED):
                written = self._resume(approval, cancel)
            elif approval.status == "approved":
                written = self._begin(approval, cancel)
            else:
                return None
            with self._connectors.writing() as tables:
                event = self._keep(tables, approval, written)
                performed = receipts.performed(tables, approval, event)
                tables.remember(key, Perform(approval.id), performed)
                return Result(performed)

    def settle(self, cancel: Cancel) -> None:
        """Find out what came of writes that a crash or a lost connection cut short."""
        with self._connectors.reading() as tables:
            unsettled = [it for state in UNSETTLED for it in tables.with_outcome(state)]
        for approval in (it for it in unsettled if _is_an_event(it)):
            with self._connectors.holding(approval.account or LOCAL, cancel):
                try:
                    self._settle(approval.id, cancel)
                except HiroError:
                    cancel.check()  # The server is still out of reach, and its sync says so.

    def undo(self, request: UndoEvent, key: str, cancel: Cancel) -> Approval:
        connectors = self._connectors
        with connectors.reading() as tables:
            if earlier := tables.earlier(key, request):
                return msgspec.convert(earlier[1], Approval)
            approval = _undoable(tables, request.approval)
        change = _change(approval)
        takes_time_back = change.before is not None
        if takes_time_back and (trouble := self._calendars.refresh(cancel, fresh_for=0)):
            raise HiroError(Code.UNAVAILABLE, f"{trouble} So nothing was changed.")
        if not _has_a_text(approval):
            with connectors.writing() as tables:
                return once(tables, key, request, lambda: _undo_here(tables, approval)).value
        with connectors.holding(place := approval.account or LOCAL, cancel):
            reversal = Reversal(change.scope.title, approval.id, change.scope)
            audience = audience_of(connectors, reversal, cancel) if approval.account else None
            restored = self._restored(reversal, cancel)
            with connectors.writing() as tables:
                change.require_undoable(tables)
                _require_free(tables, reversal, restored)
                back = _plan(tables, reversal := replace(reversal, audience=audience), None)[1]
                if audience and audience.hears:
                    _require_outlet(tables, replace(approval, via=None))
                    asked = approvals.request_approval(tables, RequestApproval(reversal), key)
                    tables.remember(key, request, asked)
                    return asked
                account = self._account(tables, replace(approval, via=None), "undo")
            try:
                written = self._run(approval, back, account, cancel)
            except HiroError as error:
                if account is not None:
                    with connectors.writing() as tables:
                        tables.accounts.audit(place, "undo", "failed", approval.id, error.message)
                raise
            with connectors.writing() as tables:
                after = self._store(tables, _intent(tables, approval.id)[0], written)
                undone = _taken_back(tables, approval.id, after if written.untouched else None)
                tables.remember(key, request, undone)
                return undone

    def _prepare(self, approval: Approval, cancel: Cancel) -> None:
        """Sync the local copy, since clashes are checked against it."""
        if trouble := self._calendars.refresh(cancel, fresh_for=0):
            raise HiroError(
                Code.UNAVAILABLE,
                f"{trouble} So nothing was changed. When it is back, run `hiro approvals approve "
                f"{approval.id}` again.",
            )
        if (change := _change(approval)).after.status != "cancelled":
            self._calendars.expand_series(ListEvents(*change.span(self._connectors.now())), cancel)

    def _restored(self, scope: Scope, cancel: Cancel) -> list[Occurrence]:
        """Return the future busy occurrences that undoing a series change restores. They come from
        its old text: a cancelled series has no rows, and a declined one hides earlier declines."""
        change = scope.change if isinstance(scope, Reversal) else None
        if not (isinstance(change, Cancellation | Response) and change.whole_series):
            return []
        assert isinstance(scope, Reversal)
        with self._connectors.reading() as tables:
            intent, done = _intent(tables, scope.approval)
            accounts = (it.account for it in tables.accounts.listed("calendar"))
            owner = next((it.addresses for it in accounts if it.name == intent.account), ())
        first, last = series.still_to_come(change.event.start, self._connectors.now())
        self._calendars.expand_series(ListEvents(first, last), cancel)
        job, years = Expand((done.ics or "",), (owner,)), range(first.year, last.year + 1)
        found = self._connectors.result(Entry, job, None, cancel, years).occurrences
        return [
            it
            for it in found
            if it.busy and not it.unreadable and first < it.end and it.start < last
        ]

    def _has_its_audience(self, approval: Approval, cancel: Cancel) -> bool:
        """Whether the same people would be notified as when the owner was asked.
        An account check may since have found that the server notifies others."""
        scope = approval.scope
        if not (approval.account and isinstance(scope, Change) and scope.audience):
            return True
        try:
            return audience_of(self._connectors, scope, cancel) == scope.audience
        except HiroError as error:
            if error.code not in (Code.INVALID, Code.CONFLICT):
                raise
            return False  # The entry no longer takes the change.

    def _begin(self, approval: Approval, cancel: Cancel) -> Written:
        self._prepare(approval, cancel)
        is_as_shown = self._has_its_audience(approval, cancel)
        restored = self._restored(approval.scope, cancel)
        with self._connectors.writing() as tables:
            states.require_yes(tables, approval.id)
            _change(approval).recheck(tables, approval)
            _require_free(tables, approval.scope, restored)
            if not is_as_shown:
                raise HiroError(Code.CONFLICT, _OTHERS_TOLD)
            account = self._account(tables, approval, approval.action)
            name, job = _plan(tables, _change(approval).scope, account)
            tables.accounts.intend(
                approval.id, approval.account or LOCAL, name, msgspec.json.encode(job)
            )
            record(tables, approval.id, Outcome("working", tables.now))
        return self._write(approval, job, account, cancel, may_have_arrived=False)

    def _resume(self, approval: Approval, cancel: Cancel) -> Written:
        with self._connectors.reading() as tables:
            job = _intent(tables, approval.id)[1]
            account = tables.accounts.usable(approval.account) if approval.account else None
        if job.href:
            look = replace(job, only_look=True)
            if (found := self._write(approval, look, account, cancel)).done:
                return found
        self._prepare(approval, cancel)
        is_as_shown = self._has_its_audience(approval, cancel)
        restored = self._restored(approval.scope, cancel)
        try:
            with self._connectors.reading() as tables:
                if tables.now >= approval.expires_at:
                    raise HiroError(Code.CONFLICT, "The approval has expired.")
                _change(approval).recheck(tables, approval)
                _require_free(tables, approval.scope, restored)
                if not is_as_shown:
                    raise HiroError(Code.CONFLICT, _OTHERS_TOLD)
        except HiroError as error:
            raise self._fail(approval, error) from None
        return self._write(approval, job, account, cancel)

    def _write(
        self,
        approval: Approval,
        job: WriteEvent,
        account: Account | None,
        cancel: Cancel,
        *,
        may_have_arrived: bool = True,
    ) -> Written:
        try:
            return self._run(approval, job, account, cancel)
        except HiroError as error:
            refused = error.code in (Code.DENIED, Code.UNAVAILABLE) and not may_have_arrived
            if refused or error.code is Code.CONFLICT or account is None:
                raise self._fail(approval, error) from None
            with self._connectors.writing() as tables:
                record(tables, approval.id, Outcome("unknown", tables.now, error.message))
            cancel.check()
            raise HiroError(Code.NO_REPLY, error.message) from None

    def _run(
        self, approval: Approval, job: WriteEvent, account: Account | None, cancel: Cancel
    ) -> Written:
        """Run the write job,
        re-expanding a series' existing years so that occurrences keep their ids."""
        with self._connectors.reading() as tables:
            intent = _intent(tables, approval.id)[0]
            years = tables.calendar.years_of(intent.account, intent.name)
        if isinstance(approval.scope, Slot):
            years.append(approval.scope.start.year)
        elif isinstance(approval.scope, Invitation):
            years.append(_change(approval).after.start.year)
        return self._connectors.result(Written, job, account, cancel, years)

    def _fail(self, approval: Approval, error: HiroError) -> HiroError:
        with self._connectors.writing() as tables:
            record(tables, approval.id, Outcome("failed", tables.now, error.message))
        return HiroError(Code.DENIED, f"I could not {approval.summary}. {error.message}")

    def _settle(self, approval_id: int, cancel: Cancel) -> None:
        with self._connectors.reading() as tables:
            approval = states.find(tables, approval_id)
            if approval.outcome is None or approval.outcome.state not in UNSETTLED:
                return
            intent, job = _intent(tables, approval.id)
            account = tables.accounts.usable(approval.account) if approval.account else None
        found, reason = Written(False), "It never reached the calendar. Ask again."
        try:
            if job.href:
                look = replace(job, only_look=True)
                found = self._run(approval, look, account, cancel)
        except HiroError as error:
            if error.code is not Code.CONFLICT:
                raise
            reason = error.message
        with self._connectors.writing() as tables:
            if found.done:
                self._keep(tables, approval, found, tells=True)
            elif tables.now - datetime.fromisoformat(intent.at) > _SETTLING:
                record(tables, approval.id, Outcome("failed", tables.now, reason), tells=True)
            elif approval.outcome.state == "working":
                record(tables, approval.id, Outcome("unknown", tables.now, "Hiro was stopped."))

    def _keep(
        self, tables: StoredTables, approval: Approval, written: Written, *, tells: bool = False
    ) -> CalendarEvent:
        intent = _intent(tables, approval.id)[0]
        after = self._store(tables, intent, written)
        if isinstance(approval.scope, Reversal):
            _taken_back(tables, approval.scope.approval, after if written.untouched else None)
        ics, etag = after or (None, "")
        tables.accounts.left(approval.id, ics, etag if written.untouched else None)
        if not (event := _change(approval).after).id:
            event = tables.calendar.first_of(intent.account, intent.name) or event
        outcome = Outcome("done", tables.now, record=event.id)
        record(tables, approval.id, outcome, tells=tells)
        return event

    def _store(
        self, tables: StoredTables, intent: Intent, written: Written
    ) -> tuple[str, str] | None:
        """Store the written entry. Return its text and ETag, or None if it was deleted."""
        if (entry := written.entry) is None:
            tables.calendar.remove(intent.account, intent.name)
            return None
        tables.calendar.put(intent.account, entry, written.years)
        return entry.ics, entry.etag if entry.href else entry.digest

    def _account(self, tables: StoredTables, approval: Approval, action: str) -> Account | None:
        if approval.account is None:
            return None
        _require_outlet(tables, approval)
        limit = self._connectors.settings.accounts.writes_per_hour
        tables.accounts.require_room(approval.account, limit)
        tables.accounts.audit(approval.account, action, "started", approval.id)
        return tables.accounts.usable(approval.account)


def _is_an_event(approval: Approval) -> bool:
    return isinstance(kind_of(approval.scope), CalendarKind)


def _has_a_text(approval: Approval) -> bool:
    """Whether the event is stored as iCalendar text.
    A series always is, so that it can be expanded."""
    is_a_series = isinstance(approval.scope, Slot) and approval.scope.repeat is not None
    return is_a_series or _change(approval).needs_a_connector(approval)


def _change(approval: Approval) -> CalendarKind[Any]:
    return _kind(approval.scope)


def _kind(scope: Scope) -> CalendarKind[Any]:
    kind = kind_of(scope)
    assert isinstance(kind, CalendarKind)
    return kind


def _plan(
    tables: StoredTables, scope: EventScope, account: Account | None
) -> tuple[str, WriteEvent]:
    """The entry's name, and the job that changes it."""
    change = _kind(scope)
    if isinstance(scope, Invitation):
        return invitations.plan(tables, scope, account)
    if isinstance(scope, Slot):
        uid = f"hiro-{new_request_id()}{new_request_id()}"
        href = f"{account.calendar_url}{uid}.ics" if account else ""
        return href or uid, WriteEvent(change.edit(uid), href=href)
    if isinstance(scope, Reversal):
        intent, done = _intent(tables, scope.approval)
        now = tables.calendar.named(LOCAL, intent.name) if intent.account == LOCAL else None
        if intent.after_etag is None or (now and now.etag != intent.after_etag):
            raise HiroError(Code.CONFLICT, "It has changed again since, and is left as it is.")
        name, edit = intent.name, change.edit(done.ics or "")
        job = WriteEvent(edit, intent.after_ics, done.href, intent.after_etag)
    else:
        entry = tables.calendar.entry(scope.event.entry or 0)
        name, edit = entry.name, change.edit(tables.calendar.key_of(scope.event.id))
        job = WriteEvent(
            as_sent(edit, account, name), entry.ics, entry.name if account else "", entry.etag
        )
    # sabre/dav would answer the organizer even for an occurrence that was only moved.
    is_quiet = scope.audience and scope.audience.organizer and not scope.audience.hears
    return name, replace(job, is_quiet=bool(is_quiet))


def _require_free(tables: StoredTables, scope: Scope, restored: list[Occurrence]) -> None:
    """Raise CONFLICT if an invitation's entry changed, or a slot that an undo restores is taken.
    Occurrences that are still busy are not checked."""
    if isinstance(scope, Invitation):
        invitations.require_as_asked(tables, scope)
    if not (restored and isinstance(scope, Reversal)):
        return
    intent = _intent(tables, scope.approval)[0]
    row = tables.calendar.named(intent.account, intent.name)
    there = tables.events_between(min(it.start for it in restored), max(it.end for it in restored))
    held = {(it.start, it.end) for it in there if row and it.entry == row.id and it.busy}
    times = {(it.start, it.end) for it in restored} - held
    for it in event_clashes.with_series(tables, times, row.id if row else None):
        if it.status == "confirmed":
            when = spans.describe_event(it, tables.now.tzinfo)
            raise HiroError(
                Code.CONFLICT,
                f'"{it.title}" is now in your calendar on {when}, where "{scope.title}" would '
                "come back. Move or cancel it first.",
            )


def _taken_back(tables: StoredTables, approval_id: int, after: tuple[str, str] | None) -> Approval:
    intent, job = _intent(tables, approval_id)
    if job.ics and after:
        tables.accounts.restored(intent.name, job.etag, *after)
    return record(tables, approval_id, Outcome("undone", tables.now))


def _require_outlet(tables: StoredTables, approval: Approval) -> None:
    outlet = tables.outlet("calendar", approval.account)
    if outlet is None or approval.via not in (None, outlet.via):
        states.deny(f"the account {approval.account} is off, read-only or changed")


def _undo_here(tables: StoredTables, approval: Approval) -> Approval:
    assert approval.outcome is not None
    _change(approval).undo(tables, approval.outcome.record or 0)
    return approvals.conclude(tables, approval.id, Outcome("undone", tables.now))


def _intent(tables: StoredTables, approval_id: int) -> tuple[Intent, WriteEvent]:
    if (intent := tables.accounts.intent(approval_id)) is None:
        account = states.find(tables, approval_id).account
        raise HiroError(Code.DENIED, f"The account {account} has been disconnected.")
    return intent, msgspec.json.decode(intent.content, type=WriteEvent)


def _undoable(tables: StoredTables, approval_id: int | None) -> Approval:
    done = [it for it in tables.with_outcome("done") if _is_an_event(it)]
    done = [it for it in done if not isinstance(it.scope, Reversal)]
    chosen = [it for it in done if approval_id in (None, it.id)]
    if not chosen:
        raise HiroError(
            Code.NOT_FOUND, "There is no such change to take back. See `hiro approvals list`."
        )
    return max(chosen, key=lambda it: (it.outcome.at if it.outcome else it.expires_at, it.id))
