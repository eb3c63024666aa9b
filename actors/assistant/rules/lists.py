"""Tasks and the reading list."""

from msgspec import UNSET
from msgspec.structs import replace

from actors.assistant.rules import reminders
from actors.assistant.rules.tables import Tables, require
from protocol.lists import AddReading, AddTask, ChangeReading, ChangeTask, Due, Reading, Task


def add_task(tables: Tables, request: AddTask, key: str) -> Task:
    if request.after is not None:
        require(tables, Task, request.after, "task", "tasks list")
    task = Task(0, request.title, "open", priority=request.priority, after=request.after)
    return tables.save(_due(replace(task, source=request.source), request.due))


def change_task(tables: Tables, request: ChangeTask, key: str) -> Task:
    task = was = require(tables, Task, request.id, "task", "tasks list")
    task = replace(
        task,
        status=request.status or task.status,
        title=request.title or task.title,
        priority=request.priority or task.priority,
        source=(request.source if request.title else None) or task.source,
    )
    task = tables.save(task if request.due is UNSET else _due(task, request.due))
    reminders.follow_task(tables, was, task)
    return task


def add_reading(tables: Tables, request: AddReading, key: str) -> Reading:
    item = Reading(0, request.title, "unread", request.author, request.edition, request.source)
    return tables.save(item)


def change_reading(tables: Tables, request: ChangeReading, key: str) -> Reading:
    item = require(tables, Reading, request.id, "reading item", "reading list")
    return tables.save(replace(item, status=request.status))


def _due(task: Task, due: Due | None) -> Task:
    return replace(task, due=due.day if due else None, due_at=due.at if due else None)
