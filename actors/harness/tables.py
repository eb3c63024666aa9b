"""The simulated world's records, in dictionaries."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import count
from typing import Any, TypeVar, cast

import msgspec

from actors.harness.claims import SimulatedClaims
from actors.harness.contacts import SimulatedContacts
from actors.harness.mail import SimulatedMail
from actors.harness.notes import SimulatedNotes
from protocol.accounts import AccountKind
from protocol.agenda import CalendarEvent, Mail
from protocol.approvals import Approval, OutcomeState, Outlet
from protocol.lists import PAGE_ROWS, ListTasks, Task, folded
from protocol.memory import Claim
from protocol.message import Request
from protocol.records import KINDS, Record
from protocol.search import Passage

T = TypeVar("T", bound=Record)


class State(msgspec.Struct):
    records: dict[str, dict[int, Record]] = msgspec.field(
        default_factory=lambda: {name: {} for name in KINDS}
    )
    #: By key: the request's fingerprint and its result.
    results: dict[str, tuple[str, object]] = {}
    claims: list[Claim] = []
    notes: list[Passage] = []

    def copy(self) -> "State":
        records = {name: dict(it) for name, it in self.records.items()}
        return State(records, dict(self.results), list(self.claims), list(self.notes))


class SimulatedTables:
    """One transaction. It works on a copy of the state, which the world keeps only on success."""

    def __init__(self, state: State, now: datetime) -> None:
        self.state = state
        self.now = now
        self.claims = SimulatedClaims(state.claims, now)
        self.notes = SimulatedNotes(state.notes)
        #: Each record that was saved, and whether it is new.
        self.saved: list[tuple[Record, bool]] = []

    def get(self, kind: type[T], record_id: int) -> T | None:
        return self._of(kind).get(record_id)

    def page(self, kind: type[T], statuses: Sequence[str], after: int = 0) -> list[T]:
        records = self._of(kind).values()
        return [it for it in records if it.status in statuses and it.id > after][:PAGE_ROWS]

    def tasks(self, request: ListTasks) -> list[Task]:
        ordered = list(self._of(Task).values())
        if request.order == "due":
            ordered.sort(key=_urgency)
        ids = [0, *(it.id for it in ordered)]
        rest = ordered[ids.index(request.after) :] if request.after in ids else []
        return [it for it in rest if _is_listed(it, request, self.now)][:PAGE_ROWS]

    def save(self, record: T) -> T:
        records = self._of(type(record))
        # Records from an owner's case keep their original ids, so there may be gaps.
        free = (it for it in count(len(records) + 1) if it not in records)
        saved = msgspec.structs.replace(record, id=record.id or next(free))
        self.saved.append((saved, saved.id not in records))
        records[saved.id] = saved
        return saved

    def events_between(self, start: datetime, end: datetime) -> list[CalendarEvent]:
        events = (it for it in self._of(CalendarEvent).values() if it.status != "cancelled")
        return [it for it in events if it.start < end and (it.end > start or it.start == start)]

    @property
    def mail(self) -> SimulatedMail:
        return SimulatedMail(self._of(Mail).values())

    @cached_property
    def contacts(self) -> SimulatedContacts:
        return SimulatedContacts(self.state.records, self.save)

    def has_file(self, sha256: str) -> bool:
        """Always true, since file contents are not simulated."""
        return True

    def outlet(self, kind: AccountKind, account: str | None = None) -> Outlet:
        return Outlet()

    def unexpired(self, statuses: Sequence[str]) -> list[Approval]:
        approvals = self._of(Approval).values()
        return [it for it in approvals if it.status in statuses and it.expires_at > self.now]

    def with_outcome(self, state: OutcomeState) -> list[Approval]:
        approvals = self._of(Approval).values()
        return [it for it in approvals if it.outcome and it.outcome.state == state]

    def is_a_service(self) -> bool:
        return False

    def fingerprint(self, request: Request[Any]) -> str:
        return type(request).__name__ + msgspec.json.encode(request).decode()

    def earlier(self, key: str, request: Request[Any]) -> tuple[str, object] | None:
        return self.state.results.get(key)

    def remember(self, key: str, request: Request[Any], result: object) -> None:
        self.state.results[key] = (self.fingerprint(request), result)

    def _of(self, kind: type[T]) -> dict[int, T]:
        return cast(dict[int, T], self.state.records[kind.__name__])


def _urgency(task: Task) -> tuple[date, int, str]:
    return task.due or date.max, task.priority or 3, f"{task.due_at:%H:%M}" if task.due_at else "~"


def _is_listed(task: Task, request: ListTasks, now: datetime) -> bool:
    first, last = request.due_from, request.due_to
    is_within = task.due is not None and (first or date.min) <= task.due <= (last or date.max)
    return (
        task.status in request.statuses
        and (not request.project or folded(request.project) == folded(task.project or ""))
        and (not request.tag or folded(request.tag) in map(folded, task.tags))
        and (not request.overdue or task.is_overdue(now))
        and (is_within or not (first or last))
    )
