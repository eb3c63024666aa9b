"""The approval of a write to the owner's own records. Once approved, it runs as a plain request."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from actors.assistant.approvals import facts, states
from actors.assistant.approvals.kind import Kind, Terms
from actors.assistant.rules.tables import Tables
from protocol.approvals import Approval, Card, Field, LocalWrite, RequestApproval
from protocol.codec import pack, plain, unpack
from protocol.errors import Code, HiroError
from protocol.memory import WHERE_IT_MAY_STAY, AddNote, Claim, ForgetClaim, WriteClaim, Written
from protocol.message import Request, reply_type
from protocol.records import KINDS
from protocol.reminders import Reminder
from protocol.routines import Routine

#: For each request type, the fields that must stay erasable, mapped to HeldFact fields.
_HELD = {WriteClaim.__name__: {"key": "key", "value": "value"}, AddNote.__name__: {"text": "value"}}
_OF_A_FACT = {
    "unchanged": "I had it already.",
    "overruled": "What you told me yourself still stands over it.",
    "forgotten": WHERE_IT_MAY_STAY,
}


class LocalWriteKind(Kind[LocalWrite]):
    action = "local_write"

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        write = self._request(self.scope.fields)
        scope = replace(LocalWrite.of(write, self.scope.summary), before=_target(tables, write))
        if scope.before is None and "id" in scope.fields:
            raise HiroError(Code.NOT_FOUND, f"There is nothing there to {scope.summary}.")
        if names := _HELD.get(scope.request):
            text = {held: getattr(write, name) for name, held in names.items()}
            rest = {name: it for name, it in scope.fields.items() if name not in names}
            scope = replace(scope, fields=rest)
            scope = scope.holding(facts.hold(tables, text.get("key"), text["value"], scope))
        return Terms(scope, scope.summary, scope.before["id"] if scope.before else 0)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        scope, is_open = self.scope, states.is_open(approval)
        before = {name: it for name, it in (scope.before or {}).items() if it not in (None, [])}
        if is_open and (claim := self._claim(tables)):
            before = {"key": claim.key, "value": claim.value}
        before.pop("id", None)
        text = self._text(tables) if is_open else {}
        asked = {name: it for name, it in text.items() if it} | scope.fields
        fields = (Field("Action", scope.summary), *_fields(asked), *_fields(before, "current "))
        return Card("Change your records", fields)

    def recheck(self, tables: Tables, approval: Approval) -> None:
        now, before = _target(tables, self._approved(tables)), self.scope.before
        if _as_far_as(before, now) != before:
            raise HiroError(Code.CONFLICT, "It has changed since you were asked.")

    def carry_out(self, tables: Tables, approval: Approval, key: str) -> Any:
        from actors.assistant.rules.dispatch import apply  # Avoids an import cycle.

        try:
            # It gets its own event, so that history and undo treat it as a plain write.
            return apply(tables, self._approved(tables), f"{key}.write").value
        except HiroError as error:  # A retry would fail too, so have it withdrawn.
            raise HiroError(Code.CONFLICT, error.message) from None

    def receipt(self, approval: Approval, record: Any, now: datetime) -> str:
        note = _OF_A_FACT.get(record.outcome, "") if isinstance(record, Written) else ""
        if isinstance(record, Reminder | Routine) and record.status == "active":
            note = f"It is set for {record.when}. {record.warning or ''}"
        return f"Done, as you approved: {approval.summary}. {note}".strip()

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        if fact := facts.held(tables, self.scope):
            facts.release(tables, fact, is_written=approval.status == "used")
        return []

    def _approved(self, tables: Tables) -> Request[Any]:
        return self._request(self.scope.fields | self._text(tables))

    def _request(self, fields: dict[str, Any]) -> Request[Any]:
        from actors.assistant.rules.dispatch import RULES  # Avoids an import cycle.

        kind = next((it for it in RULES if it.__name__ == self.scope.request), None)
        if kind is None or not kind.work or kind.__module__ == Approval.__module__:
            states.deny(f"{self.scope.request} is not a write to your records")
        request: Request[Any] = unpack(pack(fields), kind)
        return request

    def _text(self, tables: Tables) -> dict[str, Any]:
        fact = facts.held(tables, self.scope)
        names = _HELD[self.scope.request] if fact else {}
        return {name: getattr(fact, held) for name, held in names.items()}

    def _claim(self, tables: Tables) -> Claim | None:
        """Return the fact that would be replaced or forgotten, if it is unchanged."""
        before = self.scope.before
        if before is None or self.scope.request not in (WriteClaim.__name__, ForgetClaim.__name__):
            return None
        claim = facts.current(tables, before["id"])
        return claim if _version(claim) == before else None


def _target(tables: Tables, request: Request[Any]) -> dict[str, Any] | None:
    """Return the current state of the record that the request would change, if any."""
    if isinstance(request, WriteClaim):
        return _version(tables.claims.get(request.key) if request.key else None)
    if isinstance(request, ForgetClaim):
        return _version(facts.current(tables, request.id))
    if (record_id := msgspec.structs.asdict(request).get("id")) is None:
        return None
    # A request that changes a record replies with it.
    if (kind := reply_type(type(request))) not in KINDS.values():
        states.deny(f"I cannot tell what {type(request).__name__} would change")
    record: dict[str, Any] | None = plain(tables.get(kind, record_id))
    return record


def _as_far_as(before: Any, now: Any) -> Any:
    """Restrict `now` to the fields in `before`, recursively,
    since an upgrade may have added some."""
    if not (isinstance(before, dict) and isinstance(now, dict)):
        return now
    return {name: _as_far_as(it, now.get(name)) for name, it in before.items()}


def _version(claim: Claim | None) -> dict[str, Any] | None:
    return {"id": claim.id, "version": claim.version} if claim else None


def _fields(values: dict[str, Any], prefix: str = "") -> Iterator[Field]:
    for name, value in values.items():
        label = f"{prefix}{name}".replace("_", " ").capitalize()
        if isinstance(value, dict):
            inner = {part: it for part, it in value.items() if it not in (None, [])}
            inner.pop("kind", None)
            yield from _fields(inner, f"{label} ")
        elif isinstance(value, list) and value:
            yield Field(label, tuple(map(str, value)))
        elif isinstance(value, bool):
            yield Field(label, "yes" if value else "no")
        else:
            yield Field(label, "none" if value in (None, []) else str(value))
