"""Record each note search's outcome and latency. Queries are stored only as keyed digests."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct, structs
from sqlmodel import Field, SQLModel, col, delete, func, insert, select

from protocol.recall import Figures
from store.columns import to_json
from store.database import Database

_KEPT = 100_000
_COUNTED = 1000

Status = Literal["found", "empty", "timeout", "unavailable"]


class EvidenceRow(SQLModel, table=True):
    __tablename__ = "evidence"
    id: int = Field(default=None, primary_key=True)
    request: str
    at: str
    asker: str
    query_digest: str
    slugs: str
    milliseconds: float
    status: str
    used: bool


class Evidence(Struct, frozen=True):
    request: str
    at: str
    asker: Literal["owner", "turn"]
    query_digest: str
    slugs: tuple[str, ...]
    milliseconds: float
    status: Status
    used: bool


def record(database: Database, batch: Sequence[Evidence]) -> None:
    """Store search records. A turn's timeout overrides the search's own result, in either order."""
    with database.write() as session:
        for verb, gave_up in (("OR IGNORE", False), ("OR REPLACE", True)):
            chosen = (it for it in batch if (it.status == "timeout") == gave_up)
            if rows := [{**structs.asdict(it), "slugs": to_json(it.slugs)} for it in chosen]:
                session.exec(insert(EvidenceRow).prefix_with(verb), params=rows)
        last = session.exec(select(func.max(EvidenceRow.id))).one() or 0
        session.exec(delete(EvidenceRow).where(col(EvidenceRow.id) <= last - _KEPT))


def figures(database: Database) -> Figures:
    query = select(EvidenceRow.status, EvidenceRow.milliseconds, EvidenceRow.used)
    with database.read() as session:
        rows = session.exec(query.order_by(col(EvidenceRow.id).desc()).limit(_COUNTED)).all()
    if not rows:
        return Figures()
    times = [ms for status, ms, _ in rows if status in ("found", "empty")]
    return Figures(
        searches=len(rows),
        completion_rate=round(len(times) / len(rows), 4),
        empty_rate=round(sum(status == "empty" for status, _, _ in rows) / len(rows), 4),
        fallback_rate=round(1 - len(times) / len(rows), 4),
        used_in_prompts=sum(used for _, _, used in rows),
        mean_ms=round(fmean(times), 2) if times else None,
        p95_ms=round(p95(times), 2) if times else None,
    )


def p95(times: Sequence[float]) -> float:
    return sorted(times)[len(times) * 95 // 100]
