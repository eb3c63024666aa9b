"""Read-only queries over finished turns, for the audit of conversations."""

from sqlmodel import col, select

from store.assistant.conversations import StoredTurn, TurnRow
from store.assistant.marks import FeedbackRow
from store.database import Database


def turns_after(database: Database, after: int, limit: int) -> list[StoredTurn]:
    query = select(TurnRow).where(TurnRow.id > after, col(TurnRow.answer).is_not(None))
    with database.read() as session:
        return [it.stored() for it in session.exec(query.order_by(col(TurnRow.id)).limit(limit))]


def turn_before(database: Database, turn: StoredTurn) -> StoredTurn | None:
    query = select(TurnRow).where(TurnRow.conversation == turn.conversation, TurnRow.id < turn.id)
    with database.read() as session:
        row = session.exec(query.order_by(col(TurnRow.id).desc()).limit(1)).first()
        return row.stored() if row else None


def is_marked_wrong(database: Database, turn: StoredTurn) -> bool:
    query = select(FeedbackRow.id).where(
        FeedbackRow.turn_id == turn.id, FeedbackRow.verdict == "wrong"
    )
    with database.read() as session:
        return session.exec(query).first() is not None
