"""The table for each kind of record, with one column per field and nested fields as JSON."""

from typing import Any, TypeVar

import msgspec
from sqlmodel import JSON, Column, Field, SQLModel

from protocol.agenda import CalendarEvent, Draft, Mail, Proposal
from protocol.approvals import Approval, HeldFact
from protocol.lists import Reading, Task
from protocol.records import Record
from protocol.reminders import Reminder
from protocol.routines import Routine

T = TypeVar("T", bound=Record)

# Fields that are computed on each read, and have no column.
UNSTORED = ("card", "documents")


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
    source: str | None
    project: str | None
    tags: Any = Field(sa_column=Column(JSON))
    note: str | None
    repeat: str | None
    rule: Any = Field(sa_column=Column(JSON(none_as_null=True)))
    next: int | None


class ReadingRow(Row, table=True):
    __tablename__ = "reading"
    title: str
    author: str | None
    edition: str | None
    source: str | None


class CalendarRow(Row, table=True):
    __tablename__ = "calendar"
    title: str
    start: str
    end: str
    all_day: bool
    busy: bool
    location: str
    attendees: Any = Field(sa_column=Column(JSON))
    recurs: bool
    account: str | None
    problem: str | None
    entry: int | None
    version: str
    key: str = ""
    description: str
    attendee_names: Any = Field(sa_column=Column(JSON))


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
    account: str | None
    message_id: str | None
    references: Any = Field(sa_column=Column(JSON))
    reply_to: Any = Field(sa_column=Column(JSON))
    attachments: Any = Field(sa_column=Column(JSON))
    identity: str | None
    at: int
    unread: bool
    automated: bool
    answered: bool
    filed: str = ""
    outdated: bool = False
    cc: Any = Field(sa_column=Column(JSON))
    bcc: Any = Field(sa_column=Column(JSON))
    to_names: Any = Field(sa_column=Column(JSON))
    invitation: Any = Field(sa_column=Column(JSON(none_as_null=True)))


class DraftRow(Row, table=True):
    __tablename__ = "drafts"
    letter: Any = Field(sa_column=Column(JSON))
    source: str | None
    forwards: int | None
    left_out: Any = Field(sa_column=Column(JSON))


class ApprovalRow(Row, table=True):
    __tablename__ = "approvals"
    action: str
    scope: Any = Field(sa_column=Column(JSON))
    expires_at: str
    subject: int
    turn: str
    warnings: Any = Field(sa_column=Column(JSON))
    summary: str
    account: str | None
    via: str | None
    outcome: Any = Field(sa_column=Column(JSON(none_as_null=True)))


class HeldFactRow(Row, table=True):
    __tablename__ = "held_facts"
    key: str | None
    value: str | None


class ReminderRow(Row, table=True):
    __tablename__ = "reminders"
    text: str
    due_at: str
    when: str
    repeat: Any = Field(sa_column=Column(JSON(none_as_null=True)))
    task: int | None
    delivered_at: str | None
    warning: str | None
    source: str | None


class RoutineRow(Row, table=True):
    __tablename__ = "routines"
    request: str
    due_at: str
    when: str
    repeat: Any = Field(sa_column=Column(JSON(none_as_null=True)))
    warning: str | None


class MarkRow(SQLModel, table=True):
    """A named integer, such as a progress cursor."""

    __tablename__ = "marks"
    name: str = Field(primary_key=True)
    value: int


ROWS: dict[type, type[Row]] = {
    Task: TaskRow,
    Reading: ReadingRow,
    CalendarEvent: CalendarRow,
    Proposal: ProposalRow,
    Mail: MailRow,
    Draft: DraftRow,
    Approval: ApprovalRow,
    HeldFact: HeldFactRow,
    Reminder: ReminderRow,
    Routine: RoutineRow,
}


def as_record(kind: type[T], row: Row) -> T:
    names = zip(kind.__struct_fields__, kind.__struct_encode_fields__, strict=True)
    stored = {outside: getattr(row, name) for name, outside in names if name not in UNSTORED}
    return msgspec.convert(stored, kind)
