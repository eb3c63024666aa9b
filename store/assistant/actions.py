"""Every change to the owner's data happens once, and commits together with its event."""

import hmac
from collections.abc import Callable
from typing import cast

from sqlmodel import Field, Session, SQLModel, select

from protocol.errors import Code, HiroError
from protocol.message import R, Request, reply_type
from store.columns import from_json, timestamp, to_json
from store.database import Database


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    id: int = Field(default=None, primary_key=True)
    at: str
    type: str
    key: str
    digest: str
    result: str


class SecretRow(SQLModel, table=True):
    __tablename__ = "secrets"
    name: str = Field(primary_key=True)
    value: bytes


def keyed_digest(session: Session, text: str) -> str:
    """Stands for text that may one day be forgotten, and cannot be turned back into it."""
    secret = session.get_one(SecretRow, "digest")
    return hmac.digest(secret.value, text.encode(), "sha256")[:16].hex()


def once(database: Database, key: str, request: Request[R], change: Callable[[Session], R]) -> R:
    """Make the change, or return its first result if `key` has been used for it before."""
    name = type(request).__name__
    with database.write() as session:
        digest = keyed_digest(session, name + to_json(request))
        earlier = session.exec(select(EventRow).where(EventRow.key == key)).first()
        if earlier is None:
            result = change(session)
            session.add(
                EventRow(at=timestamp(), type=name, key=key, digest=digest, result=to_json(result))
            )
            return result
        if earlier.digest != digest:
            raise HiroError(
                Code.CONFLICT, f"The id {key} belongs to a different change. Send a new id."
            )
        return cast(R, from_json(earlier.result, reply_type(type(request))))


def has_happened(database: Database, key: str) -> bool:
    with database.read() as session:
        return session.exec(select(EventRow.id).where(EventRow.key == key)).first() is not None
