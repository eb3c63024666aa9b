"""The bridge's place in the outbox, and the records that the brain would not take."""

from collections.abc import Mapping

from sqlmodel import Field, SQLModel, col, delete, func, select

from store.columns import timestamp
from store.database import Database


class CursorRow(SQLModel, table=True):
    __tablename__ = "cursor"
    id: int = Field(primary_key=True)
    position: int


class DeadLetterRow(SQLModel, table=True):
    __tablename__ = "dead_letters"
    record_id: int = Field(primary_key=True)
    at: str
    code: str


def position(database: Database) -> int:
    with database.read() as session:
        return session.get_one(CursorRow, 1).position


def advance(database: Database, to: int, outcomes: Mapping[int, str | None]) -> None:
    """`outcomes` has, for each record, the code with which the brain refused it, or None."""
    with database.write() as session:
        session.get_one(CursorRow, 1).position = to
        session.exec(delete(DeadLetterRow).where(col(DeadLetterRow.record_id).in_(outcomes)))
        session.add_all(
            DeadLetterRow(record_id=record_id, at=timestamp(), code=code)
            for record_id, code in outcomes.items()
            if code is not None
        )


def rewind(database: Database) -> None:
    with database.write() as session:
        session.get_one(CursorRow, 1).position = 0
        session.exec(delete(DeadLetterRow))


def dead_letters(database: Database) -> int:
    with database.read() as session:
        return session.exec(select(func.count()).select_from(DeadLetterRow)).one()
