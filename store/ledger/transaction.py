"""One ledger transaction. Changes to the records it returns commit with their events."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar, cast

import msgspec
from sqlmodel import Session, col, select

from protocol.errors import Code, HiroError
from protocol.improve import Attempt, ItemEvent, Notice, Repository, Span
from store.columns import from_json, timestamp, to_json
from store.database import Database
from store.ledger import rows
from store.ledger.records import CanaryRecord, ItemRecord, Loop, Promotion, Watch
from store.ledger.rows import ItemRow

UNFINISHED = ("queued", "investigating", "candidate", "testing", "canary")
_ENDED_PLACE = 10**12
_SHOWN_EVENTS, _SHOWN_ATTEMPTS, _SHOWN_GAPS = 1000, 30, 500
_BATCH = 50
T = TypeVar("T")


@contextmanager
def writing(database: Database, now: datetime) -> Iterator["LedgerTransaction"]:
    with database.write() as session:
        yield (ledger := LedgerTransaction(session, now))
        ledger.flush()


@contextmanager
def reading(database: Database, now: datetime) -> Iterator["LedgerTransaction"]:
    with database.read() as session:
        yield LedgerTransaction(session, now, writes=False)


class LedgerTransaction:
    def __init__(self, session: Session, now: datetime, *, writes: bool = True) -> None:
        self.now = now
        #: Whether anything but the clock has changed.
        self.changed = False
        self.notices: list[Notice] = []
        self._session = session
        self._writes = writes
        self._held: dict[int, tuple[Any, Any]] = {}
        self.loop: Loop = self._hold(session.get_one(rows.LoopRow, 1), Loop)

    def flush(self) -> None:
        for row, record in self._held.values() if self._writes else ():
            if (text := to_json(record)) != row.record:
                self.changed |= not isinstance(record, Loop)
                row.record = text
                _index(row, record)

    def watches(self) -> list[Watch]:
        return [self._watch(it) for it in self._session.exec(select(rows.RepositoryRow))]

    def watch(self, path: str) -> Watch | None:
        row = self._session.get(rows.RepositoryRow, path)
        return self._watch(row) if row else None

    def put_repository(self, repository: Repository) -> Watch:
        path, settings = repository.path, to_json(repository)
        row = self._session.get(rows.RepositoryRow, path)
        self._add(row := row or rows.RepositoryRow(path=path, settings=settings))
        row.settings, watch = settings, self._watch(row)
        watch.repository = repository
        return watch

    def drop_repository(self, path: str) -> None:
        row = self._session.get_one(rows.RepositoryRow, path)
        self._held.pop(id(row), None)
        self._session.delete(row)
        self._session.flush()
        self.changed = True

    def add_item(
        self, item: ItemRecord, request_id: str, body: str, patch: bytes, fingerprint: str
    ) -> ItemRecord:
        given = {name: getattr(item, name) for name in ("repo", "title", "test", "state")}
        row = ItemRow(request_id=request_id, body=body, fingerprint=fingerprint, **given)
        item.id = self._add(row).id
        self._held[id(row)] = row, item
        if patch:
            self._add(rows.PatchRow(item_id=item.id, diff=patch))
        return item

    def item(self, item_id: int) -> ItemRecord:
        if (row := self._session.get(ItemRow, item_id)) is None:
            raise HiroError(Code.NOT_FOUND, f"There is no item {item_id}. See `hiro improve list`.")
        return self._item(row)

    def items(self, *states: str, repo: str | None = None) -> list[ItemRecord]:
        """Return the items in these states, by rank."""
        found = self._items(col(ItemRow.state).in_(states))
        return [it for it in found if repo in (None, it.repo)]

    def assigned_to(self, worker: str) -> Iterator[ItemRecord]:
        """Lazily yield the items that this worker acts on next, by rank."""
        after: tuple[int, int] | None = None
        while True:
            batch, after = self.page(after, _BATCH, ItemRow.duty == worker)
            yield from batch
            if after is None:
                return

    def page(
        self, after: tuple[int, int] | None, limit: int, *conditions: Any
    ) -> tuple[list[ItemRecord], tuple[int, int] | None]:
        self.flush()
        query = select(ItemRow).where(*conditions).order_by(col(ItemRow.place), col(ItemRow.id))
        # Two queries: with a single row-value comparison, SQLite would scan all items of equal
        # rank.
        parts = [query]
        if after:
            same = query.where(ItemRow.place == after[0], ItemRow.id > after[1])
            parts = [same, query.where(ItemRow.place > after[0])]
        found = [row for it in parts for row in self._session.exec(it.limit(limit + 1))]
        last = (found[limit - 1].place, found[limit - 1].id) if len(found) > limit else None
        return [self._item(it) for it in found[:limit]], last

    def page_in(
        self, state: str | None, after: tuple[int, int] | None, limit: int
    ) -> tuple[list[ItemRecord], tuple[int, int] | None]:
        return self.page(after, limit, *([ItemRow.state == state] if state else []))

    def twins(self, fingerprint: str) -> list[ItemRecord]:
        return self._items(ItemRow.fingerprint == fingerprint)

    def about(self, repo: str, tests: Sequence[str]) -> list[ItemRecord]:
        return self._items(ItemRow.repo == repo, col(ItemRow.test).in_(tests))

    def served(self, request_id: str) -> ItemRecord | None:
        row = self._session.get(rows.ItemRequestRow, request_id)
        return self.item(row.item_id) if row else None

    def serve(self, request_id: str, item: ItemRecord) -> None:
        self._add(rows.ItemRequestRow(id=request_id, item_id=item.id))

    def body(self, item: ItemRecord) -> str:
        return self._session.get_one(ItemRow, item.id).body

    def patch(self, item: ItemRecord) -> bytes:
        row = self._session.get(rows.PatchRow, item.id)
        return row.diff if row else b""

    def event(self, item: ItemRecord, kind: str, detail: str = "") -> None:
        at = timestamp(self.now)
        self._add(rows.ItemEventRow(item_id=item.id, at=at, type=kind, detail=detail[:2000]))

    def events(self, item: ItemRecord) -> list[ItemEvent]:
        found = self._latest(rows.ItemEventRow, item, _SHOWN_EVENTS)
        return [ItemEvent(it.type, it.at, it.detail) for it in found]

    def loop_event(self, kind: str) -> None:
        self._add(rows.LoopEventRow(at=timestamp(self.now), type=kind))

    def add_attempt(self, item: ItemRecord, attempt: Attempt) -> int:
        return self._add(rows.AttemptRow(item_id=item.id, record=to_json(attempt))).id

    def attempt(self, attempt: int) -> Attempt:
        row = self._session.get_one(rows.AttemptRow, attempt)
        return cast(Attempt, from_json(row.record, Attempt))

    def attempts(self, item: ItemRecord, limit: int = _SHOWN_ATTEMPTS) -> list[Attempt]:
        return [from_json(it.record, Attempt) for it in self._latest(rows.AttemptRow, item, limit)]

    def put(self, document: object) -> str:
        content = to_json(document)
        digest = hashlib.sha256(content.encode()).hexdigest()
        if self._session.get(rows.DocumentRow, digest) is None:
            self._add(rows.DocumentRow(digest=digest, content=content))
        return digest

    def get(self, digest: str | None, kind: type[T]) -> T:
        return cast(T, from_json(self._session.get_one(rows.DocumentRow, digest).content, kind))

    def add_canary(self, canary: CanaryRecord) -> CanaryRecord:
        canary.id = (row := self._add(rows.CanaryRow())).id
        self._held[id(row)] = row, canary
        return canary

    def canary(self, canary: int) -> CanaryRecord:
        return self._hold(self._session.get_one(rows.CanaryRow, canary), CanaryRecord)

    def canaries(self, repo: str | None = None) -> list[CanaryRecord]:
        """Return the canaries that have not ended, oldest first."""
        return [it for it in self._open(rows.CanaryRow, CanaryRecord) if repo in (None, it.repo)]

    def add_promotion(self, promotion: Promotion) -> Promotion:
        promotion.id = (row := self._add(rows.PromotionRow())).id
        self._held[id(row)] = row, promotion
        return promotion

    def promotion(self, promotion: int) -> Promotion:
        return self._hold(self._session.get_one(rows.PromotionRow, promotion), Promotion)

    def promotions(self, repo: str | None = None) -> list[Promotion]:
        return [it for it in self._open(rows.PromotionRow, Promotion) if repo in (None, it.repo)]

    def add_gap(self, span: Span) -> None:
        self._add(rows.GapRow(running=self.loop.running, span=to_json(span)))

    def gaps(self, start: float, end: float) -> list[Span]:
        query = select(rows.GapRow.span).where(col(rows.GapRow.running).between(start, end))
        query = query.order_by(col(rows.GapRow.running), col(rows.GapRow.id)).limit(_SHOWN_GAPS)
        return [from_json(it, Span) for it in self._session.exec(query)]

    def notice(self, kind: Any, text: str, item: ItemRecord | None = None) -> None:
        item_id = item.id if item else None
        row = self._add(
            rows.LoopNoticeRow(at=timestamp(self.now), kind=kind, text=text, item_id=item_id)
        )
        self.notices.append(Notice(row.id, self.now, kind, text, item_id))

    def notices_after(self, after: int, limit: int) -> list[Notice]:
        table = rows.LoopNoticeRow
        query = select(table).where(table.id > after).order_by(col(table.id)).limit(limit)
        return [
            msgspec.convert({**it.model_dump(), "item": it.item_id}, Notice)
            for it in self._session.exec(query)
        ]

    def tally(self, kind: str, name: str, more: int = 1) -> None:
        row = self._session.get(rows.TallyRow, (kind, name))
        (row or self._add(rows.TallyRow(kind=kind, name=name))).count += more

    def tallies(self, kind: str) -> dict[str, int]:
        query = select(rows.TallyRow).where(rows.TallyRow.kind == kind)
        return {it.name: it.count for it in self._session.exec(query) if it.count}

    def ban(self, item: ItemRecord) -> None:
        self._session.merge(rows.RevertedRow(repo=item.repo, fingerprint=item.fix, item_id=item.id))

    def banned(self, repo: str, fingerprint: str) -> int | None:
        """Return the item in which this fix was rolled back, if any."""
        row = self._session.get(rows.RevertedRow, (repo, fingerprint))
        return row.item_id if row else None

    def _add(self, row: T) -> T:
        self._session.add(row)
        self._session.flush()
        self.changed = True
        return row

    def _hold(self, row: Any, kind: type[T]) -> T:
        if id(row) not in self._held:
            self._held[id(row)] = row, from_json(row.record, kind)
        return cast(T, self._held[id(row)][1])

    def _watch(self, row: rows.RepositoryRow) -> Watch:
        watch = self._hold(row, Watch)
        watch.repository = watch.repository or from_json(row.settings, Repository)
        return watch

    def _item(self, row: ItemRow) -> ItemRecord:
        return self._hold(row, ItemRecord)

    def _items(self, *conditions: Any) -> list[ItemRecord]:
        self.flush()
        found = self._session.exec(select(ItemRow).where(*conditions)).all()
        return [self._item(it) for it in sorted(found, key=lambda it: (it.place, it.id))]

    def _open(self, table: Any, kind: type[T]) -> list[T]:
        self.flush()
        query = select(table).where(table.open == 1).order_by(table.id)
        return [self._hold(it, kind) for it in self._session.exec(query).all()]

    def _latest(self, table: Any, item: ItemRecord, limit: int) -> list[Any]:
        query = select(table).where(table.item_id == item.id).order_by(table.id.desc())
        return list(self._session.exec(query.limit(limit)))[::-1]


def _index(row: Any, record: object) -> None:
    match record:
        case ItemRecord():
            row.state, row.duty = record.state, record.worker
            row.place = -record.score if record.state in UNFINISHED else _ENDED_PLACE - record.id
        case CanaryRecord():
            row.open = int(record.state != "ended")
        case Promotion():
            row.open = int(record.state in ("intended", "restarting"))
