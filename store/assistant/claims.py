"""Store facts (claims) and their version history."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, get_args

import msgspec
from sqlmodel import Field, Session, SQLModel, col, delete, func, select, text, update

from protocol.memory import MAX_CLAIMS, Claim, SourceKind, WriteClaim
from store.assistant import turn_inputs
from store.assistant.actions import keyed_digest
from store.assistant.conversations import TurnRow
from store.assistant.erasing import Forgotten, erase_from_turns
from store.assistant.sources import SourceRow, source_id
from store.assistant.text_similarity import Likeness
from store.columns import timestamp

_VERSIONS_A_PAGE = 200


class ClaimRow(SQLModel, table=True):
    __tablename__ = "claims"
    id: int = Field(default=None, primary_key=True)
    key_digest: str
    key: str | None


class VersionRow(SQLModel, table=True):
    __tablename__ = "claim_versions"
    claim_id: int = Field(primary_key=True)
    version: int = Field(primary_key=True)
    state: str
    value: str | None
    trust: str
    source_id: int
    at: str


_COLUMNS: tuple[Any, ...] = (
    *(ClaimRow.id, func.coalesce(ClaimRow.key, ""), VersionRow.value, VersionRow.version),
    *(VersionRow.trust, SourceRow.kind, SourceRow.reference, VersionRow.at, VersionRow.state),
)
_CLAIMS = select(*_COLUMNS).where(
    VersionRow.claim_id == ClaimRow.id, VersionRow.source_id == SourceRow.id
)
_CURRENT = _CLAIMS.where(VersionRow.state == "current")


class StoredClaims:
    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now

    def current(self, offset: int = 0, limit: int = MAX_CLAIMS) -> list[Claim]:
        # Versions are never deleted, so rowid order is creation order.
        latest = _CURRENT.order_by(text("claim_versions.rowid DESC"))
        return self._read(latest.offset(offset).limit(limit))

    def count(self) -> int:
        query = select(func.count()).select_from(VersionRow).where(VersionRow.state == "current")
        return self._session.exec(query).one()

    def get(self, key: str) -> Claim | None:
        found = self._read(_CURRENT.where(ClaimRow.key_digest == self._digest(key)))
        return found[0] if found else None

    def numbered(self, ids: Collection[int]) -> list[Claim]:
        return self._read(_CURRENT.where(col(ClaimRow.id).in_(list(ids)))) if ids else []

    def history(self, key: str, until: int | None) -> list[Claim]:
        query = _CLAIMS.where(ClaimRow.key_digest == self._digest(key))
        query = query if until is None else query.where(VersionRow.version <= until)
        latest = query.order_by(col(VersionRow.version).desc()).limit(_VERSIONS_A_PAGE)
        return self._read(latest)[::-1]

    def append(self, key: str, request: WriteClaim, turn: str, *, wins: bool) -> tuple[int, int]:
        digest = self._digest(key)
        claim = self._session.exec(select(ClaimRow).where(ClaimRow.key_digest == digest)).first()
        claim = claim or ClaimRow(key_digest=digest, key=None)
        claim.key = claim.key or key
        self._session.add(claim)
        self._session.flush()
        if wins:
            replaced = update(VersionRow).where(
                col(VersionRow.claim_id) == claim.id, col(VersionRow.state) == "current"
            )
            self._session.exec(replaced.values(state="superseded"))
        said_in = select(TurnRow.conversation).where(TurnRow.request_id == turn)
        conversation = self._session.exec(said_in).first() or ""
        row = VersionRow(
            claim_id=claim.id,
            version=self._last_version(claim.id) + 1,
            state="current" if wins else "overruled",
            value=request.value,
            trust=request.trust,
            source_id=source_id(self._session, request.source, conversation),
            at=timestamp(self._now),
        )
        self._session.add(row)
        return claim.id, row.version

    def erase(self, claim_id: int) -> int | None:
        claim = self._session.get(ClaimRow, claim_id)
        if claim is None or claim.key is None:
            return None
        values = select(VersionRow.value).where(VersionRow.claim_id == claim_id)
        likeness = Likeness(filter(None, self._session.exec(values)), claim.key)
        erase_from_turns(self._session, Forgotten(turn_inputs.FACT, claim_id, claim.key, likeness))
        claim.key = None
        versions = update(VersionRow).where(col(VersionRow.claim_id) == claim_id)
        self._session.exec(versions.values(state="forgotten", value=None))
        return self._last_version(claim_id)

    def relink(self, conversation: str, new_name: str) -> None:
        """Point facts' sources at a conversation's new name, which is blank if it was deleted."""
        named = select(SourceRow.id, SourceRow.kind).where(
            SourceRow.reference == conversation, col(SourceRow.kind).in_(get_args(SourceKind))
        )
        for number, kind in self._session.exec(named).all():
            versions = update(VersionRow).where(col(VersionRow.source_id) == number)
            self._session.exec(versions.values(source_id=source_id(self._session, kind, new_name)))
            self._session.exec(delete(SourceRow).where(col(SourceRow.id) == number))

    def next_id(self) -> int:
        return (self._session.exec(select(func.max(ClaimRow.id))).one() or 0) + 1

    def _last_version(self, claim_id: int) -> int:
        query = select(func.max(VersionRow.version)).where(VersionRow.claim_id == claim_id)
        return self._session.exec(query).one() or 0

    def _digest(self, key: str) -> str:
        return keyed_digest(self._session, f"claim:{Claim.folded(key)}")

    def _read(self, query: Any) -> list[Claim]:
        fields = Claim.__struct_fields__
        rows = [dict(zip(fields, row, strict=True)) for row in self._session.exec(query)]
        return msgspec.convert(rows, list[Claim])
