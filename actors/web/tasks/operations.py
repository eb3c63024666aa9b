"""The JSON routes for tasks, and for changing a reminder."""

from datetime import date
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from actors.web.bus import Bus
from actors.web.operations import Line, Nothing, Operation
from protocol import lists, task_files
from protocol.approvals import Undo, Undone
from protocol.lists import Label, Tags, Task, TaskNote
from protocol.message import Name, Request, RowId
from protocol.reminders import ChangeReminder, Reminder
from protocol.task_pages import EditTask


class Tasks(Struct):
    status: lists.TaskStatus = "open"
    #: The id of the last task of the page before.
    after: RowId = 0
    project: Label | None = None
    tag: Label | None = None
    overdue: bool = False
    #: A date, or days in words: "today", "next week".
    due: Name | None = None
    order: Literal["id", "due"] = "id"


class NewTask(Struct):
    title: Line
    due: date | None = None
    priority: lists.Priority | None = None
    project: Label | None = None
    tags: Tags | None = None
    note: TaskNote | None = None
    repeat: Name | None = None
    at: lists.Clock | None = None


class _Change(Struct, kw_only=True):
    status: lists.TaskStatus | None = None
    title: Line | None = None
    #: null clears any of these five fields.
    priority: lists.Priority | UnsetType | None = UNSET
    due: date | UnsetType | None = UNSET
    project: Label | UnsetType | None = UNSET
    note: TaskNote | UnsetType | None = UNSET
    repeat: Name | UnsetType | None = UNSET
    #: Tags to add and to remove. null for `tags` removes them all.
    tags: Tags | UnsetType | None = UNSET
    untag: Tags | UnsetType | None = UNSET

    def of(self, task: int) -> lists.ChangeTask:
        return lists.ChangeTask(
            task,
            self.status,
            self.title,
            lists.Due(self.due) if isinstance(self.due, date) else self.due,
            None if self.priority is UNSET else self.priority or "none",
            project=self.project,
            tags=self.tags,
            untag=UNSET if self.untag is None else self.untag,
            note=self.note,
            repeat=self.repeat,
        )


class TaskChange(_Change):
    id: RowId


class TasksChange(_Change):
    ids: lists.TaskIds


class ReminderChange(Struct):
    id: RowId
    text: Line | None = None
    when: Name | None = None


class Snooze(Struct):
    id: RowId
    #: A length or a time. The default is ten minutes.
    when: Name | None = None


def _list(bus: Bus, it: Tasks, _: str) -> list[Task]:
    return bus.call(
        lists.ListTasks(
            (it.status,), it.after, it.project, it.tag, it.overdue, due=it.due, order=it.order
        )
    )


def _add(bus: Bus, it: NewTask, key: str) -> Task:
    request = lists.AddTask(
        " ".join(it.title.split()),
        lists.Due(it.due) if it.due else None,
        it.priority,
        project=it.project,
        tags=it.tags or (),
        note=it.note,
        repeat=it.repeat,
        at=it.at or UNSET,
    )
    return bus.call(request, key)


def _transfer(bus: Bus, it: Request[Any], key: str) -> object:
    return bus.call(it, key, seconds=it.timeout)


#: Fixed paths come before `{id}` routes, which would otherwise match them.
TASK_OPERATIONS = (
    Operation("GET", "/api/tasks", "Tasks, 1,000 at a time", Tasks, list[Task], _list),
    Operation("POST", "/api/tasks", "Add a task", NewTask, Task, _add),
    Operation(
        "POST",
        "/api/tasks/change",
        "Make one change to several tasks, or to none",
        TasksChange,
        list[Task],
        lambda bus, it, key: bus.call(lists.ChangeTasks(it.ids, it.of(0)), key),
    ),
    Operation(
        "POST",
        "/api/tasks/undo",
        "Take back the last change to tasks or reminders by a route or a command",
        Nothing,
        Undone,
        lambda bus, _, key: bus.call(Undo(lists.LAST_COMMAND), key),
    ),
    Operation(
        "POST",
        "/api/tasks/import",
        "Import the text of Todoist's CSV, Taskwarrior's JSON, a todo.txt or an .ics",
        task_files.ImportTasks,
        task_files.Imported,
        _transfer,
    ),
    Operation(
        "GET",
        "/api/tasks/export",
        "The open and done tasks, as the text of a file",
        task_files.ExportTasks,
        task_files.Exported,
        _transfer,
    ),
    Operation(
        "POST",
        "/api/tasks/{id}",
        "Tick off or change a task",
        TaskChange,
        Task,
        lambda bus, it, key: bus.call(it.of(it.id), key),
    ),
    Operation(
        "POST",
        "/api/tasks/{id}/edit",
        "Replace a task's fields, unless it has changed",
        EditTask,
        Task,
        Bus.call,
    ),
    Operation(
        "POST",
        "/api/reminders/{id}",
        "Change a reminder's text or time",
        ReminderChange,
        Reminder,
        lambda bus, it, key: bus.call(ChangeReminder(it.id, it.when, text=it.text), key),
    ),
    Operation(
        "POST",
        "/api/reminders/{id}/snooze",
        "Make a reminder come again later",
        Snooze,
        Reminder,
        lambda bus, it, key: bus.call(ChangeReminder(it.id, it.when, snooze=True), key),
    ),
)
