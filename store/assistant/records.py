"""Imported notes, and the outbox that tells the bridge which of them have changed."""

from collections.abc import Iterable

import msgspec
from sqlmodel import Field, Session, SQLModel, col, func, select

from protocol.memory import Imported, ImportNotes
from store.assistant.actions import keyed_digest
from store.database import Database


class RecordRow(SQLModel, table=True):
    __tablename__ = "records"
    id: int = Field(default=None, primary_key=True)
    owner: str
    identity: str
    external_id: str
    type: str
    title: str
    text: str


class OutboxRow(SQLModel, table=True):
    __tablename__ = "outbox"
    id: int = Field(default=None, primary_key=True)
    record_id: int


class Projection(msgspec.Struct, frozen=True):
    """A record as it is now, with its place in the outbox."""

    position: int
    record_id: int
    namespace: str
    type: str
    title: str
    text: str


class RecordName(msgspec.Struct, frozen=True):
    external_id: str
    title: str


def import_notes(session: Session, request: ImportNotes) -> Imported:
    query = select(RecordRow).where(
        RecordRow.owner == request.owner,
        col(RecordRow.identity).in_([note.identity for note in request.notes]),
    )
    rows = {row.identity: row for row in session.exec(query)}
    known = len(rows)
    changed: list[RecordRow] = []
    for note in request.notes:
        row = rows.get(note.identity)
        if row is None:
            row = rows[note.identity] = RecordRow(
                owner=request.owner,
                identity=note.identity,
                external_id=note.id,
                type=note.type,
                title=note.title,
                text=note.text,
            )
        elif (row.type, row.title, row.text) == (note.type, note.title, note.text):
            continue
        else:
            row.type, row.title, row.text = note.type, note.title, note.text
        changed.append(row)
    session.add_all(changed)
    session.flush()
    session.add_all(OutboxRow(record_id=row.id) for row in changed)
    added = len(rows) - known
    return Imported(added, len(changed) - added, len(request.notes) - len(changed))


def namespace_of(database: Database, owner: str) -> str:
    with database.read() as session:
        return _namespace(session, owner)


def read_outbox(database: Database, after: int, limit: int) -> list[Projection]:
    query = select(OutboxRow.id, RecordRow).where(
        OutboxRow.id > after, OutboxRow.record_id == RecordRow.id
    )
    with database.read() as session:
        rows = session.exec(query.order_by(col(OutboxRow.id)).limit(limit)).all()
        spaces = {owner: _namespace(session, owner) for owner in {row.owner for _, row in rows}}
        return [
            Projection(position, row.id, spaces[row.owner], row.type, row.title, row.text)
            for position, row in rows
        ]


def outbox_end(database: Database) -> int:
    with database.read() as session:
        return session.exec(select(func.max(OutboxRow.id))).one() or 0


def record_names(database: Database, owner: str, ids: Iterable[int]) -> dict[int, RecordName]:
    query = select(RecordRow.id, RecordRow.external_id, RecordRow.title, RecordRow.owner)
    with database.read() as session:
        rows = session.exec(query.where(col(RecordRow.id).in_(list(ids))))
        return {id_: RecordName(name, title) for id_, name, title, its in rows if its == owner}


def _namespace(session: Session, owner: str) -> str:
    return keyed_digest(session, f"owner:{owner}")
