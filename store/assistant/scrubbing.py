"""Forgotten text lingers in free space and in the write-ahead log, until the file is rewritten."""

from sqlmodel import Field, Session, SQLModel, col, delete, func, select

from store.assistant.conversations import unfinished_turns
from store.database import Database


class ScrubRow(SQLModel, table=True):
    __tablename__ = "scrubs_due"
    id: int = Field(default=None, primary_key=True)


def demand(session: Session) -> None:
    session.add(ScrubRow())


def scrub_if_due(database: Database) -> bool:
    """Whether it was."""
    with database.read() as session:
        last = session.exec(select(func.max(ScrubRow.id))).one()
    if last is None:
        return False
    # The journal of a turn under way may hold the text, so that takes another pass at its end.
    is_final = not unfinished_turns(database)
    with database.write() as session:
        # Until its parts are merged, the index only notes that the words were taken out.
        for it in ("indexed_words", "contact_words"):
            session.connection().exec_driver_sql(f"INSERT INTO {it} ({it}) VALUES ('optimize')")
    database.rewrite()
    if is_final:
        with database.write() as session:
            session.exec(delete(ScrubRow).where(col(ScrubRow.id) <= last))
    return True
