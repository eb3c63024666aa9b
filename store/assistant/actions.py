"""The append-only event log: the history of changes, and stored replies for idempotency keys."""

import hmac
from collections.abc import Callable
from datetime import datetime

from sqlmodel import Field, Session, SQLModel, col, select

from protocol.approvals import Action, Change, ListHistory, Undo
from store.columns import from_json
from store.database import Database


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    id: int = Field(default=None, primary_key=True)
    at: str
    type: str
    key: str
    turn: str | None
    digest: str
    result: str
    changes: str

    def action(self) -> Action:
        changes = from_json(self.changes, tuple[Change, ...])
        return Action(self.id, datetime.fromisoformat(self.at), self.type, self.turn, changes)


class SecretRow(SQLModel, table=True):
    __tablename__ = "secrets"
    name: str = Field(primary_key=True)
    value: bytes


Digest = Callable[[str], str]


def digester(session: Session) -> Digest:
    """Return a keyed, one-way hash function, for referring to text that may later be forgotten."""
    secret = session.get_one(SecretRow, "digest").value
    return lambda text: hmac.digest(secret, text.encode(), "sha256")[:16].hex()


def keyed_digest(session: Session, text: str) -> str:
    return digester(session)(text)


def has_happened(database: Database, key: str) -> bool:
    with database.read() as session:
        return session.exec(select(EventRow.id).where(EventRow.key == key)).first() is not None


def was_undone(database: Database, turn: str) -> bool:
    query = select(EventRow.id).where(EventRow.turn == turn, EventRow.type == Undo.__name__)
    with database.read() as session:
        return session.exec(query).first() is not None


def list_history(database: Database, request: ListHistory) -> list[Action]:
    query = select(EventRow).order_by(col(EventRow.id).desc()).limit(request.limit)
    query = query if request.before is None else query.where(EventRow.id < request.before)
    with database.read() as session:
        return [row.action() for row in session.exec(query)][::-1]
