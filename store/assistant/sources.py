"""The table of sources that notes and claims came from."""

from sqlmodel import Field, Session, SQLModel, select


class SourceRow(SQLModel, table=True):
    __tablename__ = "sources"
    id: int = Field(default=None, primary_key=True)
    kind: str
    reference: str


def source_id(session: Session, kind: str, reference: str) -> int:
    query = select(SourceRow).where(SourceRow.kind == kind, SourceRow.reference == reference)
    if (row := session.exec(query).first()) is None:
        session.add(row := SourceRow(kind=kind, reference=reference))
        session.flush()
    return row.id
