"""Store the bridge's position in the outbox, and the changes that the brain rejected."""

import os
from collections.abc import Collection
from datetime import datetime

from msgspec import Struct
from sqlmodel import Field, SQLModel, col, delete, func, select, update

from store.columns import timestamp
from store.database import Database

MAX_TRIES = 3


class CursorRow(SQLModel, table=True):
    __tablename__ = "cursor"
    id: int = Field(primary_key=True)
    position: int
    erased: int
    generation: str


class FailureRow(SQLModel, table=True):
    __tablename__ = "failures"
    position: int = Field(primary_key=True)
    record_id: int
    at: str = ""
    code: str = ""
    tries: int = 0
    dead: bool = False


class Cursor(Struct, frozen=True):
    position: int
    erased: int
    generation: str


class Failure(Struct, frozen=True):
    position: int
    code: str
    tries: int
    at: datetime


def read(database: Database) -> Cursor:
    return Cursor(*database.rows("SELECT position, erased, generation FROM cursor")[0])


def advance(database: Database, to: int, taken: Collection[int], deleted: Collection[int]) -> None:
    """Move the cursor, and clear the failures of `taken` positions and of `deleted` records."""
    with database.write() as session:
        session.get_one(CursorRow, 1).position = to
        moot = col(FailureRow.record_id).in_(deleted) & (col(FailureRow.position) < to)
        session.exec(delete(FailureRow).where(col(FailureRow.position).in_(taken) | moot))


def fail(database: Database, position: int, record_id: int, code: str, *, final: bool) -> None:
    """Record a failed try. After the last, the change is a dead letter and the cursor skips it."""
    with database.write() as session:
        row = session.get(FailureRow, position) or FailureRow(
            position=position, record_id=record_id
        )
        row.at, row.code, row.tries = timestamp(), code, row.tries + 1
        row.dead = final or row.tries >= MAX_TRIES
        session.add(row)
        if row.dead:
            cursor = session.get_one(CursorRow, 1)
            cursor.position = max(cursor.position, position)


def mark_erased(database: Database, through: int) -> None:
    with database.write() as session:
        session.get_one(CursorRow, 1).erased = through


def rewind(database: Database) -> None:
    with database.write() as session:
        cursor = session.get_one(CursorRow, 1)
        cursor.position, cursor.erased, cursor.generation = 0, 0, os.urandom(8).hex()
        session.exec(delete(FailureRow))


def revived(database: Database, limit: int) -> list[int]:
    """Return the positions behind the cursor that are to be retried."""
    query = (
        "SELECT f.position FROM failures f, cursor c WHERE NOT dead AND f.position <= c.position"
    )
    return [row[0] for row in database.rows(f"{query} ORDER BY 1 LIMIT ?", limit)]


def revive(database: Database, position: int | None) -> int:
    dead = update(FailureRow).where(col(FailureRow.dead))
    dead = dead if position is None else dead.where(col(FailureRow.position) == position)
    with database.write() as session:
        return int(session.exec(dead.values(dead=False, tries=0)).rowcount)


def dead_letters(database: Database, after: int, limit: int) -> list[Failure]:
    query = select(FailureRow).where(FailureRow.dead, FailureRow.position > after)
    with database.read() as session:
        rows = session.exec(query.order_by(col(FailureRow.position)).limit(limit))
        return [
            Failure(it.position, it.code, it.tries, datetime.fromisoformat(it.at)) for it in rows
        ]


def count_dead_letters(database: Database) -> int:
    with database.read() as session:
        return session.exec(select(func.count()).where(FailureRow.dead)).one()
