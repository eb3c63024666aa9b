"""Store the embedding vectors of searchable records. Missing ones are simply recomputed."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlmodel import Field, SQLModel

from store.assistant.searching import Item
from store.columns import to_json
from store.database import Database

_MARK = "vectors made by"
_IDS = "(SELECT value FROM json_each(?))"
_VECTORS = (
    "SELECT i.id, kind, record, part, vector, v.id FROM vectors v JOIN indexed i ON i.id = item"
)


class IndexedRow(SQLModel, table=True):
    __tablename__ = "indexed"
    id: int = Field(default=None, primary_key=True)
    kind: str
    record: int
    holder: str
    at: int
    heading: str | None
    body: str | None
    embedded: bool


class VectorRow(SQLModel, table=True):
    __tablename__ = "vectors"
    id: int = Field(default=None, primary_key=True)
    item: int
    part: int
    vector: bytes


class Vector(NamedTuple):
    item: Item
    part: int
    values: bytes
    id: int


class StoredVectors:
    def __init__(self, database: Database, maker: int) -> None:
        """`maker` identifies the model and passage splitting. Other makers' vectors are ignored."""
        self._database = database
        self._maker = maker

    def are_usable(self) -> bool:
        return bool(
            self._database.rows("SELECT 1 FROM marks WHERE (name, value) = (?, ?)", *self._mark)
        )

    def count_missing(self) -> int:
        missing = "WHERE NOT embedded" if self.are_usable() else ""
        return int(self._database.rows(f"SELECT count(*) FROM indexed {missing}")[0][0])

    def missing(self, limit: int) -> list[Item]:
        """Return the items that need vectors, newest first."""
        missing = "WHERE NOT embedded" if self.are_usable() else ""
        query = f"SELECT id, kind, record FROM indexed {missing} ORDER BY at DESC, id DESC LIMIT ?"
        return [Item(*row) for row in self._database.rows(query, limit)]

    def save(self, made: Mapping[Item, Sequence[bytes]]) -> None:
        """Store vectors, skipping items that have changed or been deleted since they were read."""
        is_first = not self.are_usable()
        with self._database.write() as session:
            run = session.connection().exec_driver_sql
            if is_first:
                run("DELETE FROM vectors")
                run("UPDATE indexed SET embedded = 0 WHERE embedded")
                run("INSERT OR REPLACE INTO marks VALUES (?, ?)", self._mark)
            for item, vectors in made.items():
                run("DELETE FROM vectors WHERE item = ?", (item.id,))
                is_there = run("UPDATE indexed SET embedded = 1 WHERE id = ?", (item.id,)).rowcount
                if is_there and (rows := [(item.id, *it) for it in enumerate(vectors)]):
                    run("INSERT INTO vectors (item, part, vector) VALUES (?, ?, ?)", rows)

    def page(self, after: int, limit: int) -> list[tuple[int, str, str, bytes]]:
        """Return a page of (vector id, record kind, holder, values)."""
        return self._database.rows(
            "SELECT v.id, kind, holder, vector FROM vectors v CROSS JOIN indexed i ON i.id = item "
            "WHERE v.id > ? ORDER BY v.id LIMIT ?",
            *(after, limit),
        )

    def numbered(self, ids: Collection[int]) -> list[Vector]:
        return self._read(f"v.id IN {_IDS}", ids)

    def of(self, items: Collection[Item]) -> list[Vector]:
        return self._read(f"item IN {_IDS}", [it.id for it in items])

    @property
    def _mark(self) -> tuple[str, int]:
        return _MARK, self._maker

    def _read(self, test: str, ids: Collection[int]) -> list[Vector]:
        rows: list[Any] = self._database.rows(f"{_VECTORS} WHERE {test}", to_json(list(ids)))
        return [Vector(Item(*row[:3]), *row[3:]) for row in rows]
