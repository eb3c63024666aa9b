"""A deterministic in-memory World for the harness, with fault injection."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal, cast

import msgspec
from msgspec import Struct

from actors.assistant.rules import approvals
from actors.assistant.rules.dispatch import apply
from actors.assistant.world import Result
from actors.harness.searching import SimulatedSearch
from actors.harness.tables import SimulatedTables, State
from protocol.agenda import Agenda
from protocol.approvals import Approval, Decide, Decision
from protocol.codec import checked
from protocol.errors import Code, HiroError
from protocol.memory import Note, WriteClaim
from protocol.message import R, Request
from protocol.records import Record
from protocol.search import Search

FaultKind = Literal["timeout", "stale", "malformed", "lost-reply"]


class Fault(Struct, frozen=True):
    """A fault injected once, into the next request with the given name."""

    kind: FaultKind
    request: str


class Entry(Struct, frozen=True):
    by: Literal["assistant", "owner", "other"]
    name: str
    request: Any
    at: datetime
    key: str = ""
    #: "ok", "replayed", a fault's kind, or an error's code.
    outcome: str = "ok"
    added: tuple[Record, ...] = ()
    changed: tuple[Record, ...] = ()


class SimulationWorld:
    def __init__(
        self,
        now: datetime,
        records: Iterable[Record],
        faults: Iterable[Fault] = (),
        facts: Iterable[WriteClaim] = (),
        notes: Iterable[Note] = (),
        search: SimulatedSearch | None = None,
        state: State | None = None,
    ) -> None:
        self.now = now
        self._search = search or SimulatedSearch()
        self._faults = list(faults)
        self._trace: list[Entry] = []
        tables = SimulatedTables(state or State(), now)
        for record in records:
            tables.save(record)
        for number, fact in enumerate(facts):
            apply(tables, fact, f"fact{number}")
        for note in notes:
            tables.notes.take_in(note)
        self._state = tables.state

    @property
    def trace(self) -> tuple[Entry, ...]:
        return tuple(self._trace)

    def snapshot(self) -> State:
        return self._state.copy()

    def approval(self, number: int) -> Approval:
        return cast(Approval, self._state.records["Approval"][number])

    def digest(self) -> str:
        """Hash the records only, so runs with the same end state match however they got there."""
        # Drop the id of the turn that asked, which depends on the path taken.
        plain = msgspec.to_builtins(self._state.records)
        for approval in plain["Approval"].values():
            del approval["turn"]
        return hashlib.sha256(msgspec.json.encode(plain)).hexdigest()

    def call(self, request: Request[R], key: str) -> Result[R]:
        name = type(request).__name__
        fault = next((it for it in self._faults if it.request == name), None)
        if fault is not None:
            self._faults.remove(fault)
        tables = SimulatedTables(self._state.copy() if request.work else self._state, self.now)
        if fault is not None and fault.kind != "lost-reply":
            self._commit("assistant", request, tables, key, fault.kind)
            return _spoiled(fault.kind)
        try:
            result = self._apply(tables, request, key)
        except HiroError as error:
            self._trace.append(Entry("assistant", name, request, self.now, key, error.code))
            raise
        outcome = fault.kind if fault else "replayed" if result.replayed else "ok"
        self._commit("assistant", request, tables, key, outcome)
        return _spoiled(fault.kind) if fault else result

    def decide(self, approval: int, decision: Decision) -> None:
        """Decide an approval as the owner. Turns cannot do this."""
        tables, request = SimulatedTables(self._state.copy(), self.now), Decide(approval, decision)
        approvals.decide(tables, request)
        self._commit("owner", request, tables)

    def intrude(self, record: Record) -> None:
        """Save a record as another client would, such as the owner's phone."""
        tables = SimulatedTables(self._state, self.now)
        tables.save(record)
        self._commit("other", record, tables)

    def wait(self, time: timedelta) -> None:
        self.now += time

    def _apply(self, tables: SimulatedTables, request: Request[R], key: str) -> Result[R]:
        if isinstance(request, Search):
            return Result(cast(R, self._search.find(checked(request), tables.state, self.now)))
        return apply(tables, request, key)

    def _commit(
        self, by: Any, request: object, tables: SimulatedTables, key: str = "", outcome: str = "ok"
    ) -> None:
        self._state = tables.state
        added = tuple(record for record, new in tables.saved if new)
        changed = tuple(record for record, new in tables.saved if not new)
        name = type(request).__name__
        self._trace.append(Entry(by, name, request, self.now, key, outcome, added, changed))


def _spoiled(kind: FaultKind) -> Result[Any]:
    if kind == "stale":
        return Result(Agenda((), stale=True))  # From before anything was in the calendar.
    if kind == "malformed":
        return Result(cast(Any, "<html>502 Bad Gateway</html>"))
    raise HiroError(Code.NO_REPLY, "It timed out.")
