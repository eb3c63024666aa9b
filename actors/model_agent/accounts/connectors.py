"""Shared services for account work: the store, the clock, locks and starting connector jobs."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, tzinfo
from typing import TypeVar

from msgspec.structs import replace

from launcher import connector
from launcher.home import Home
from launcher.settings import Settings
from protocol.accounts import Account, Tally
from protocol.cancel import Cancel
from protocol.connector import Job, Report
from protocol.errors import Code, HiroError
from store.assistant.tables import StoredTables, transaction
from store.database import Database

_MAX_PROBLEMS = 100

T = TypeVar("T")


class Connectors:
    def __init__(
        self,
        database: Database,
        home: Home,
        settings: Settings,
        zone: tzinfo,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        self.database = database
        self.home = home
        self.settings = settings
        self.zone = zone
        self.now = clock or (lambda: datetime.now(zone))
        #: Called after a change that a chore may have to act on.
        self.wake_chores: Callable[[], object] = lambda: None
        self._locks: dict[str, threading.RLock] = defaultdict(threading.RLock)

    def reading(self) -> AbstractContextManager[StoredTables]:
        return transaction(self.database, self.now(), writes=False)

    def writing(self) -> AbstractContextManager[StoredTables]:
        return transaction(self.database, self.now(), writes=True)

    @contextmanager
    def holding(self, account: str, cancel: Cancel) -> Iterator[None]:
        """Lock the account, so that only one sync or write runs at a time."""
        lock = self._locks[account]
        while not lock.acquire(timeout=0.05):
            cancel.check()
        try:
            yield
        finally:
            lock.release()

    def job(
        self,
        job: Job,
        account: Account | None,
        cancel: Cancel,
        years: tuple[int, ...] = (),
        before_commit: Callable[[], object] = lambda: None,
    ) -> AbstractContextManager[Iterator[Report]]:
        order = connector.order_for(job, account, self.settings.accounts)
        order = replace(order, zone=getattr(self.zone, "key", None), years=years)
        silence = connector.allowed_silence(order)
        return connector.started(order, self.home.path, cancel, silence, before_commit)

    def result(
        self,
        kind: type[T],
        job: Job,
        account: Account | None,
        cancel: Cancel,
        also: Iterable[int] = (),
    ) -> T:
        """Run a job and return its report of that kind.
        Series are expanded for the usual years and `also`."""
        with self.job(job, account, cancel, tuple({*self.usual_years(), *also})) as reports:
            return connector.single_report(kind, reports)

    def usual_years(self) -> tuple[int, ...]:
        """Return the years for which series are always expanded. Others are expanded on demand."""
        year = self.now().year
        return (year, year + 1)

    @contextmanager
    def syncing(self, name: str) -> Iterator["Count"]:
        """Wrap a sync, recording how it ends in the account's state,
        audit log and notifications."""
        count = Count()
        try:
            yield count
        except HiroError as error:
            if error.code not in (Code.CANCELLED, Code.DRAINING, Code.NOT_FOUND, Code.TIMEOUT):
                self.report_trouble(name, "sync", error)
            raise
        if (tally := count.tally()).added or tally.updated or tally.removed:
            detail = f"{tally.added} added, {tally.updated} updated, {tally.removed} removed"
            detail += f", {tally.unreadable} not read" if tally.unreadable else ""
            with self.writing() as tables:
                tables.accounts.audit(name, "sync", "done", detail=detail)

    def report_trouble(self, name: str, action: str, error: HiroError) -> None:
        with self.writing() as tables:
            if tables.accounts.troubled(name, error.message):
                tables.accounts.audit(name, action, "failed", detail=error.message)
                # Unlike a lost network, these will not mend themselves.
                if error.code is Code.DENIED or (action, error.code) == ("push", Code.NO_REPLY):
                    key, title = f"account:{name}:{tables.now.date()}", f"The account {name}"
                    tables.notifications.add(key, "account", f"{title} needs you", error.message)
        self.wake_chores()


class Count:
    def __init__(self) -> None:
        self.of = dict.fromkeys(("added", "updated", "unchanged", "removed", "unreadable"), 0)
        self.of |= {"left_out": 0, "waiting": 0}
        self._problems: list[str] = []
        self._remarks: list[str] = []

    def problem(self, text: str) -> None:
        self.of["unreadable"] += 1
        if len(self._problems) < _MAX_PROBLEMS:
            self._problems.append(text)

    def remark(self, text: str) -> None:
        self._remarks.append(text)

    def tally(self, own: tuple[str, ...] = ()) -> Tally:
        remarks = self._remarks[:_MAX_PROBLEMS]
        if more := len(self._remarks) - len(remarks):
            remarks.append(f"There are {more:,} more of these.")
        return Tally(**self.of, problems=tuple(self._problems), own=own, remarks=tuple(remarks))
