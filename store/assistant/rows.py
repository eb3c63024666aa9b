"""A table for each kind of record: a column for each field, with nested ones as JSON."""

from typing import Any

from sqlmodel import JSON, Column, Field, SQLModel

from protocol.agenda import CalendarEvent, Draft, Mail, Proposal
from protocol.approvals import Approval
from protocol.lists import Reading, Task


class Row(SQLModel):
    id: int = Field(default=None, primary_key=True)
    status: str


class TaskRow(Row, table=True):
    __tablename__ = "tasks"
    title: str
    due: str | None
    due_at: str | None
    priority: int | None
    after: int | None


class ReadingRow(Row, table=True):
    __tablename__ = "reading"
    title: str
    author: str | None
    edition: str | None


class CalendarRow(Row, table=True):
    __tablename__ = "calendar"
    title: str
    start: str
    end: str


class ProposalRow(Row, table=True):
    __tablename__ = "proposals"
    slot: Any = Field(sa_column=Column(JSON))


class MailRow(Row, table=True):
    __tablename__ = "mail"
    sender: str
    to: Any = Field(sa_column=Column(JSON))
    subject: str
    text: str
    date: str


class DraftRow(Row, table=True):
    __tablename__ = "drafts"
    letter: Any = Field(sa_column=Column(JSON))


class ApprovalRow(Row, table=True):
    __tablename__ = "approvals"
    action: str
    scope: Any = Field(sa_column=Column(JSON))
    expires_at: str
    subject: int
    turn: str
    warnings: Any = Field(sa_column=Column(JSON))


ROWS: dict[type, type[Row]] = {
    Task: TaskRow,
    Reading: ReadingRow,
    CalendarEvent: CalendarRow,
    Proposal: ProposalRow,
    Mail: MailRow,
    Draft: DraftRow,
    Approval: ApprovalRow,
}
