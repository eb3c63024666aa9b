"""List tasks through an index, so that a page's cost does not grow with the number of tasks."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlmodel import Field, Session, SQLModel, select, text

from protocol.lists import PAGE_ROWS, ListTasks, Task, folded
from store.assistant.rows import TaskRow, as_record

IS_OVERDUE = "iif(t.due_at IS NULL, t.due < :today, julianday(t.due_at) < julianday(:now))"
_HAS_THE_OTHER = "EXISTS (SELECT 1 FROM task_labels WHERE id = i.id AND label = :other)"


class LabelRow(SQLModel, table=True):
    __tablename__ = "task_labels"
    id: int = Field(primary_key=True)
    label: str = Field(primary_key=True)
    status: str
    urgency: str


def page(session: Session, request: ListTasks, now: datetime) -> list[Task]:
    """Return a page of tasks. `i` is the table scanned: task_labels if filtering by label."""
    labels = _labels(request.project, [request.tag] if request.tag else [])
    if len(labels) > 1:
        labels.sort(key=lambda it: _rough_count(session, it))
    given: dict[str, object] = {f"status{at}": it for at, it in enumerate(request.statuses)}
    tests = [f"i.status IN ({', '.join(f':{name}' for name in given)})"]

    def require(test: str, **values: object) -> None:
        tests.append(test)
        given.update(values)

    if labels:
        require("i.label = :label", label=labels[0])
    if labels[1:]:
        require(_HAS_THE_OTHER, other=labels[1])
    last = request.due_to
    if request.overdue:
        require(IS_OVERDUE, today=now.date().isoformat(), now=now.isoformat())
        # A time that has passed may be on tomorrow's date, in the zone where it was set.
        last = min(filter(None, (last, now.date() + timedelta(1))))
    if request.due_from:
        require("i.urgency >= :first", first=request.due_from.isoformat())
    if last or request.due_from:
        require("i.urgency < :end", end=f"{last or ''}~")
    order = "i.urgency, i.id" if request.order == "due" else "i.id"
    if request.order == "id":
        require("i.id > :after", after=request.after)
    elif request.after:
        require(
            "(i.urgency, i.id) > (SELECT urgency, id FROM tasks WHERE id = :after)",
            after=request.after,
        )
    if request.order == "id" and (last or request.due_from):
        order = "+i.id"  # Or SQLite would scan all tasks by id, instead of only those days.
    query = (
        f"SELECT t.* FROM {'task_labels' if labels else 'tasks'} i CROSS JOIN tasks t "
        f"ON t.id = i.id WHERE {' AND '.join(tests)} ORDER BY {order} LIMIT {PAGE_ROWS}"
    )
    rows = session.scalars(select(TaskRow).from_statement(text(query)), given)
    return [as_record(Task, row) for row in rows]


def label(session: Session, tasks: Iterable[Task]) -> None:
    """Add the project and tag rows for tasks that have none yet."""
    if rows := [(name, it.id) for it in tasks for name in _labels(it.project, it.tags)]:
        session.connection().exec_driver_sql(
            "INSERT INTO task_labels SELECT id, ?, status, urgency FROM tasks WHERE id = ?", rows
        )


def relabel(session: Session, task: Task) -> None:
    session.connection().exec_driver_sql("DELETE FROM task_labels WHERE id = ?", (task.id,))
    label(session, [task])


def _labels(project: str | None, tags: Iterable[str]) -> list[str]:
    names = [f"+{folded(project)}"] if project else []
    return [*names, *{f"@{folded(it)}" for it in tags}]


def _rough_count(session: Session, name: str) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM task_labels WHERE label = ? LIMIT {PAGE_ROWS})"
    return int(session.connection().exec_driver_sql(query, (name,)).scalar_one())
