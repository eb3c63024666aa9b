"""Rewrite the database after a deletion, so that no text lingers in free pages or the WAL."""

from sqlmodel import Field, Session, SQLModel, col, delete, func, select

from store.assistant.conversations import unfinished_turns
from store.database import Database


class ScrubRow(SQLModel, table=True):
    __tablename__ = "scrubs_due"
    id: int = Field(default=None, primary_key=True)


def demand(session: Session) -> None:
    session.add(ScrubRow())


def scrub_if_due(database: Database) -> bool:
    """Scrub the database if that has been requested, and return whether it had."""
    with database.read() as session:
        last = session.exec(select(func.max(ScrubRow.id))).one()
    if last is None:
        return False
    # A running turn's journal may hold the text, so keep the request for another pass after it.
    is_final = not unfinished_turns(database)
    with database.write() as session:
        # FTS5 only marks words as deleted until its segments are merged.
        for it in ("indexed_words", "contact_words"):
            session.connection().exec_driver_sql(f"INSERT INTO {it} ({it}) VALUES ('optimize')")
    database.rewrite()
    if is_final:
        with database.write() as session:
            session.exec(delete(ScrubRow).where(col(ScrubRow.id) <= last))
    return True
