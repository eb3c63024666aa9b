"""Maintains the local copy of the calendars: import, export, sync and yearly series expansion."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from actors.assistant.rules import agenda
from actors.model_agent.accounts.connectors import Connectors, Count
from launcher.files import write_private
from launcher.settings import hours_of
from protocol import calendar_jobs
from protocol import connector as jobs
from protocol.accounts import Account, AccountStatus, Tally
from protocol.agenda import Agenda, ListEvents
from protocol.calendar_jobs import Entry
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from store.assistant.calendar import LOCAL
from store.assistant.tables import StoredTables

MAX_YEARS = 200
_BATCH = 200
_EXPANDED_AT_ONCE = 2000
#: The lock name for expanding series. No account can have this name.
_EXPANDING = " expanding"
#: How long a read that skips the server waits for expansion.
_GLANCE_SECONDS = 3.0
_UNFINISHED = "The calendar is still being worked out, as after a change of time zone."

T = TypeVar("T")


class Calendars:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors
        #: By account: its last failure, and until when to report that instead of retrying.
        self._failures: dict[str, tuple[HiroError, float]] = {}
        self._is_mended = False

    def agenda(self, request: ListEvents, cancel: Cancel, *, asks_server: bool = True) -> Agenda:
        """List events. Without `asks_server` it answers quickly,
        and says if the copy may be stale."""
        settings = self._connectors.settings.accounts
        fresh_for = settings.fresh_seconds if asks_server else 2 * settings.sync_seconds
        trouble = self.refresh(cancel, fresh_for, asks_server=asks_server)
        if asks_server:
            self.expand_series(request, cancel)
        elif not self._expand_briefly(request, cancel):
            trouble = " ".join(filter(None, (trouble, _UNFINISHED)))
        with self._connectors.reading() as tables:
            found = agenda.list_events(tables, request, "")
        hours = hours_of(self._connectors.settings.assistant.working_hours)
        return replace(found, stale=trouble is not None, trouble=trouble, working_hours=hours)

    def refresh(self, cancel: Cancel, fresh_for: float, *, asks_server: bool = True) -> str | None:
        """Sync stale accounts if `asks_server`. Return why the copy may still be stale, or None."""
        with self._connectors.reading() as tables:
            accounts = tables.accounts.listed("calendar")
        troubles = []
        for status in (it for it in accounts if it.account.read):
            name, synced_at = status.account.name, status.synced_at
            age = (self._connectors.now() - synced_at).total_seconds() if synced_at else -1
            if status.on and not status.trouble and 0 <= age < fresh_for:
                continue
            trouble = status.trouble or "It has not been synced lately."
            if asks_server and (trouble := self._try_sync(name, cancel)) is None:  # type: ignore[assignment]
                continue
            troubles.append(f"The copy of {name} may be behind. {trouble}")
        return " ".join(troubles) or None

    def sync(
        self, name: str, cancel: Cancel, progress: Callable[[int], object] = lambda _: None
    ) -> Tally:
        connectors = self._connectors
        with connectors.holding(name, cancel), connectors.syncing(name) as count:
            began, years = connectors.now(), connectors.usual_years()
            self._survey(name, cancel)
            with connectors.reading() as tables:
                account = tables.accounts.usable(name)
                job = calendar_jobs.SyncCalendars(
                    tables.accounts.tokens(name), tables.calendar.etags(name)
                )
            with connectors.job(job, account, cancel, years) as reports:
                for batch in _batches(reports):
                    progress(sum(count.of.values()))
                    with connectors.writing() as tables:
                        tables.accounts.usable(name)  # It may have been disconnected meanwhile.
                        for report in batch:
                            if isinstance(report, Entry):
                                _count(count, report, tables.calendar.put(name, report, years))
                            elif isinstance(report, calendar_jobs.Gone):
                                count.of["removed"] += _remove(tables, account, report)
                            elif isinstance(report, jobs.Synced):
                                tables.accounts.synced(name, began, report.tokens)
        self.forget_failure(name)
        return count.tally()

    def forget_failure(self, name: str) -> None:
        self._failures.pop(name, None)

    def take_in(self, path: str, cancel: Cancel, progress: Callable[[int], object]) -> Tally:
        connectors, count = self._connectors, Count()
        years = connectors.usual_years()
        with connectors.holding(LOCAL, cancel):
            with connectors.reading() as tables:
                own, job = (
                    tables.calendar.own(),
                    calendar_jobs.ReadCalendars(path, tables.calendar.kept()),
                )
            with connectors.job(job, None, cancel, years) as reports:
                for batch in _batches(reports):
                    with connectors.writing() as tables:
                        for report in batch:
                            if isinstance(report, Entry):
                                _count(count, report, tables.calendar.take_in(report, years, own))
                            elif isinstance(report, jobs.Skipped):
                                (count.problem if report.is_fault else count.remark)(report.reason)
                    progress(sum(count.of.values()))
        self._expand((), cancel)
        return count.tally()

    def export(self, path: Path, cancel: Cancel) -> int:
        with self._connectors.reading() as tables:
            texts, own = tables.calendar.everything()
        with self._connectors.job(
            calendar_jobs.Export(tuple(texts), tuple(own)), None, cancel
        ) as reports:
            text = "".join(it.text for it in reports if isinstance(it, calendar_jobs.Text))
        try:
            write_private(path, text.encode())
        except OSError as error:
            raise HiroError(Code.INVALID, f"Cannot write {path}: {error.strerror}.") from None
        return len(texts) + len(own)

    def expand_series(self, request: ListEvents, cancel: Cancel) -> None:
        first, last = max(request.start.year, 1002), min(request.end.year, 8997)
        if last - first >= MAX_YEARS:
            raise HiroError(Code.TOO_LARGE, f"Ask for at most {MAX_YEARS} years at a time.")
        self._expand(tuple(range(first, last + 1)), cancel)

    def catch_up(self, cancel: Cancel) -> None:
        """Expand series ahead of any query, as after a migration or a change of zone."""
        self._expand(self._connectors.usual_years(), cancel)

    def _survey(self, name: str, cancel: Cancel) -> None:
        """Discover, once, whether the server notifies guests.
        Until then it would be assumed not to."""
        connectors = self._connectors
        with connectors.reading() as tables:
            account = tables.accounts.usable(name)
        if account.surveyed or account.feed:
            return
        # Where new events go is not in question, so a calendar that was renamed is no fault.
        reader = replace(account, write=False, calendar="")
        found = connectors.result(jobs.Discovered, jobs.Discover(), reader, cancel).account
        learnt = {
            it: getattr(found, it)
            for it in ("organizer", "aliases", "shared_calendars", "surveyed")
        }
        with connectors.writing() as tables:
            status = tables.accounts.get(name)
            save_account(tables, replace(status, account=replace(status.account, **learnt)))

    def _expand_briefly(self, request: ListEvents, cancel: Cancel) -> bool:
        """Expand for a limited time and return whether that finished. `catch_up` does the rest."""
        brief, enough = Cancel(), HiroError(Code.CANCELLED, "That is long enough.")
        try:
            with (
                brief.time_limit(_GLANCE_SECONDS, enough),
                cancel.interrupting(lambda: brief.set(enough)),
            ):
                self.expand_series(request, brief)
        except HiroError:
            cancel.check()
            if brief.reason is None:
                raise
            return False
        return True

    def _expand(self, years: tuple[int, ...], cancel: Cancel) -> None:
        self._mend()
        while True:
            with self._connectors.reading() as tables:
                if not tables.calendar.uncovered(years, 1):
                    return
            # Lock, or after a change of zone every reader would repeat the same work.
            with self._connectors.holding(_EXPANDING, cancel):
                self._expand_some(years, cancel)

    def _expand_some(self, years: tuple[int, ...], cancel: Cancel) -> None:
        connectors = self._connectors
        with connectors.reading() as tables:
            rows = tables.calendar.uncovered(years, _EXPANDED_AT_ONCE)
            accounts = {it.account.name: it.account for it in tables.accounts.listed()}
        if not rows:
            return
        owners = (accounts.get(row.account) for row in rows)
        job = calendar_jobs.Expand(
            tuple(row.ics for row in rows), tuple(it.addresses if it else () for it in owners)
        )
        wanted = tuple({*years, *(year for row in rows for year in row.outdated_years)})
        with connectors.job(job, None, cancel, wanted) as reports:
            entries = (it for it in reports if isinstance(it, Entry))
            for batch in _batches(zip(rows, entries, strict=True)):
                with connectors.writing() as tables:
                    for row, entry in batch:
                        tables.calendar.cover(row, entry, wanted)

    def _mend(self) -> None:
        """Mark misread entries for re-expansion, once per run,
        as a home may come from an older release."""
        if self._is_mended:
            return
        with self._connectors.reading() as tables:
            has_work = tables.calendar.misread()
        if has_work:
            with self._connectors.writing() as tables:
                tables.calendar.outdate(tables.calendar.misread())
        self._is_mended = True

    def _try_sync(self, name: str, cancel: Cancel) -> str | None:
        """Sync, and return any error.
        Slow failures and refused passwords are cached, to limit retries."""
        began = time.monotonic()
        error, stands_until = self._failures.get(name, (None, 0.0))
        if error is not None and began < stands_until:
            return error.message
        try:
            self.sync(name, cancel)
        except HiroError as failure:
            cancel.check()
            took, settings = time.monotonic() - began, self._connectors.settings.accounts
            if failure.code is Code.DENIED:
                self._failures[name] = (failure, began + settings.sync_seconds)
            elif took >= settings.timeout_seconds:
                self._failures[name] = (failure, time.monotonic() + took)
            return failure.message
        return None


def save_account(tables: StoredTables, status: AccountStatus) -> None:
    """Save an account. New addresses outdate its entries, as they decide which were declined."""
    account = status.account
    for was in (it.account for it in tables.accounts.listed() if it.account.name == account.name):
        if was.addresses != account.addresses:
            tables.calendar.outdate(tables.calendar.of_account(account.name))
    tables.accounts.save(status)


def _remove(tables: StoredTables, account: Account, gone: calendar_jobs.Gone) -> int:
    """Remove an entry. A feed dropping a past event does not count as a deletion."""
    has_aged = account.feed and not tables.calendar.lasts_past(account.name, gone.href, tables.now)
    is_deleted = gone.is_deleted and not has_aged
    return tables.calendar.remove(account.name, gone.href, is_deleted=is_deleted)


def _count(count: Count, entry: Entry, change: str) -> None:
    if entry.problem is not None:
        count.problem(entry.problem)
    else:
        count.of[change] += 1


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, _BATCH)):
        yield batch
