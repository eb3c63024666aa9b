"""The owner's tasks."""

import msgspec
from sqlmodel import Field, Session, SQLModel, col, select

from protocol.errors import Code, HiroError
from protocol.lists import PAGE_ROWS, AddTask, ChangeTask, Due, ListTasks, Task
from store.assistant.actions import once
from store.database import Database


class TaskRow(SQLModel, table=True):
    __tablename__ = "tasks"
    id: int = Field(default=None, primary_key=True)
    title: str
    status: str
    due: str | None = None
    due_at: str | None = None
    priority: int | None = None

    def set_due(self, due: Due | None) -> None:
        self.due = due.day.isoformat() if due else None
        self.due_at = due.at.isoformat() if due and due.at else None

    def task(self) -> Task:
        return msgspec.convert(self, Task, from_attributes=True)


def list_tasks(database: Database, request: ListTasks) -> list[Task]:
    query = select(TaskRow).where(
        col(TaskRow.status).in_(request.statuses), TaskRow.id > request.after
    )
    with database.read() as session:
        rows = session.exec(query.order_by(col(TaskRow.id)).limit(PAGE_ROWS))
        return [row.task() for row in rows]


def add_task(database: Database, request: AddTask, key: str) -> Task:
    def add(session: Session) -> Task:
        row = TaskRow(title=request.title, status="open", priority=request.priority)
        row.set_due(request.due)
        session.add(row)
        session.flush()
        return row.task()

    return once(database, key, request, add)


def change_task(database: Database, request: ChangeTask, key: str) -> Task:
    def change(session: Session) -> Task:
        row = session.get(TaskRow, request.id)
        if row is None:
            raise HiroError(
                Code.NOT_FOUND, f"There is no task {request.id}. `hiro tasks list` shows the ids."
            )
        row.status = request.status or row.status
        row.title = request.title or row.title
        row.priority = request.priority or row.priority
        if request.due is not msgspec.UNSET:
            row.set_due(request.due)
        return row.task()

    return once(database, key, request, change)
