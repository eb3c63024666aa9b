"""The bridge's queries on notes and their outbox. Plain SQL, since every search runs them."""

from collections.abc import Collection
from datetime import date
from functools import lru_cache

from msgspec import Struct

from store.assistant.actions import Digest, digester
from store.columns import to_json
from store.database import Database

_MOST_LINKS = 25


class Change(Struct, frozen=True):
    position: int
    operation: str
    record_id: int
    version: int
    owner: str
    type: str


class Content(Struct, frozen=True):
    title: str
    body: str
    properties: str
    # From a JSON Lines file, where neighbouring notes may be related, as chat messages are.
    in_sequence: bool


class Name(Struct, frozen=True):
    version: int
    external_id: str
    title: str
    dated: date | None


def digest_of(database: Database) -> Digest:
    with database.read() as session:
        return digester(session)


def end(database: Database) -> int:
    return int(database.rows("SELECT max(id) FROM outbox")[0][0] or 0)


def last_erasure(database: Database) -> int:
    return int(database.rows("SELECT max(id) FROM outbox WHERE erases")[0][0] or 0)


def changes(database: Database, after: int, limit: int) -> list[Change]:
    rows = database.rows(
        "SELECT o.id, operation, r.id, o.version, owner, type "
        "FROM outbox o JOIN records r ON r.id = record_id WHERE o.id > ? ORDER BY o.id LIMIT ?",
        after,
        limit,
    )
    return [Change(*row) for row in rows]


def content(database: Database, change: Change) -> Content | None:
    rows = database.rows(
        "SELECT title, substr(text, body_at + 1), properties, identity GLOB 'id:*' "
        "FROM records WHERE id = ? AND version = ? AND status = 'live'",
        change.record_id,
        change.version,
    )
    return next((Content(*it) for it in rows), None)


def names(database: Database, owner: str, ids: Collection[int]) -> dict[int, Name]:
    rows = database.rows(
        "SELECT id, version, external_id, title, dated FROM records INDEXED BY records_as_hits "
        "WHERE id IN (SELECT value FROM json_each(?)) AND owner = ? AND status = 'live'",
        to_json(list(ids)),
        owner,
    )
    return {row[0]: Name(row[1], row[2], row[3], _day(row[4])) for row in rows}


def opening(database: Database, record_id: int, characters: int) -> str:
    query = "SELECT substr(text, body_at + 1, ?) FROM records WHERE id = ?"
    return str(database.rows(query, characters, record_id)[0][0])


def linked(database: Database, record_id: int) -> dict[int, bool]:
    """The notes that it links to (True), and then those that link to it (False)."""
    rows = database.rows(
        "SELECT b.record_id, a.is_link FROM mentions a JOIN mentions b "
        "ON (b.owner, b.is_link, b.name) = (a.owner, 1 - a.is_link, a.name) "
        "WHERE a.record_id = ? AND b.record_id <> a.record_id ORDER BY a.is_link DESC LIMIT ?",
        record_id,
        _MOST_LINKS,
    )
    return {other: bool(outward) for other, outward in reversed(rows)}


def count(database: Database) -> int:
    return _count(database, end(database))


@lru_cache(1)
def _count(database: Database, as_of: int) -> int:
    """Count live notes, cached by outbox position: adding or removing one always adds a row."""
    return int(database.rows("SELECT count(*) FROM records WHERE status = 'live'")[0][0])


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
