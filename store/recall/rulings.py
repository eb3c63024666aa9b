"""Store the recall gate's verdicts and the owner's decisions, which govern active-read."""

from typing import Literal, cast

from sqlmodel import Field, SQLModel, col, select

from store.columns import timestamp, to_json
from store.database import Database

Ruling = Literal["passed", "failed", "authorized", "revoked"]


class RulingRow(SQLModel, table=True):
    __tablename__ = "rulings"
    id: int = Field(default=None, primary_key=True)
    at: str
    brain: str
    ruling: str
    detail: str


def append(database: Database, brain: str, ruling: Ruling, detail: object = None) -> None:
    with database.write() as session:
        session.add(RulingRow(at=timestamp(), brain=brain, ruling=ruling, detail=to_json(detail)))


def about(database: Database, brain: str) -> list[Ruling]:
    query = select(RulingRow.ruling).where(RulingRow.brain == brain).order_by(col(RulingRow.id))
    with database.read() as session:
        return cast(list[Ruling], list(session.exec(query)))
