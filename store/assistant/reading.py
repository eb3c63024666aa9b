"""The owner's reading list."""

import msgspec
from sqlmodel import Field, Session, SQLModel, col, select

from protocol.errors import Code, HiroError
from protocol.lists import PAGE_ROWS, AddReading, ChangeReading, ListReading, Reading
from store.assistant.actions import once
from store.database import Database


class ReadingRow(SQLModel, table=True):
    __tablename__ = "reading"
    id: int = Field(default=None, primary_key=True)
    title: str
    status: str
    author: str | None = None
    edition: str | None = None

    def reading(self) -> Reading:
        return msgspec.convert(self, Reading, from_attributes=True)


def list_reading(database: Database, request: ListReading) -> list[Reading]:
    query = select(ReadingRow).where(
        col(ReadingRow.status).in_(request.statuses), ReadingRow.id > request.after
    )
    with database.read() as session:
        rows = session.exec(query.order_by(col(ReadingRow.id)).limit(PAGE_ROWS))
        return [row.reading() for row in rows]


def add_reading(database: Database, request: AddReading, key: str) -> Reading:
    def add(session: Session) -> Reading:
        row = ReadingRow(
            title=request.title, status="unread", author=request.author, edition=request.edition
        )
        session.add(row)
        session.flush()
        return row.reading()

    return once(database, key, request, add)


def change_reading(database: Database, request: ChangeReading, key: str) -> Reading:
    def change(session: Session) -> Reading:
        row = session.get(ReadingRow, request.id)
        if row is None:
            raise HiroError(
                Code.NOT_FOUND,
                f"There is no reading item {request.id}. `hiro reading list` shows the ids.",
            )
        row.status = request.status
        return row.reading()

    return once(database, key, request, change)
