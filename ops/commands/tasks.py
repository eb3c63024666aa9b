"""`hiro tasks`."""

from collections.abc import Callable
from typing import get_args

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from actors.assistant.time import dates
from actors.assistant.tools import tasks
from ops.cli import Arguments, report
from ops.commands import history
from ops.commands.lists import typed_title
from ops.connection import connect
from ops.owner_time import owner_now
from ops.terminal import table
from protocol import lists
from protocol.errors import Code, HiroError
from protocol.lists import Task
from protocol.records import every_page

_HEADING = ("ID", "STATUS", "TITLE", "DUE", "PRIORITY", "PROJECT", "TAGS", "REPEATS")


def list_tasks(arguments: Arguments) -> None:
    hiro = connect()

    def page(after: int) -> list[Task]:
        request = lists.ListTasks(
            get_args(lists.TaskStatus) if arguments.all else ("open",),
            after,
            arguments.project,
            arguments.tag,
            arguments.overdue,
            due=arguments.due,
            order="id" if arguments.all else "due",
        )
        return hiro.call(request)

    found = every_page(page)
    is_filtered = arguments.project or arguments.tag or arguments.overdue or arguments.due
    none = "No task fits that." if is_filtered else "There are no open tasks."
    report(arguments, found, table([_HEADING, *map(_row, found)]) or none)


def show(arguments: Arguments) -> None:
    page = connect().call(lists.ListTasks(get_args(lists.TaskStatus), max(arguments.id - 1, 0)))
    if not page or (task := page[0]).id != arguments.id:
        raise HiroError(Code.NOT_FOUND, f"There is no task {arguments.id}. See `hiro tasks list`.")
    report(arguments, task, f"{table([_HEADING, _row(task)])}\n\n{task.note or ''}".strip())


def add(arguments: Arguments) -> None:
    is_dated = arguments.due is not None and not tasks.clears_date(arguments.due)
    request = lists.AddTask(
        typed_title(arguments.title),
        dates.resolve(arguments.due, owner_now()) if is_dated else None,
        None if arguments.priority == "none" else arguments.priority,
        project=arguments.project or None,
        tags=tuple(filter(None, arguments.tag)),
        note=arguments.note,
        repeat=arguments.repeat,
    )
    task = connect().call(request)
    report(arguments, task, f"Added task {task.id}: {tasks.label(task)}")


def edit(arguments: Arguments) -> None:
    clears_date = arguments.due is not None and tasks.clears_date(arguments.due)
    change = lists.ChangeTask(
        0,
        title=None if arguments.title is None else typed_title(arguments.title),
        due=None if clears_date else UNSET,
        priority=arguments.priority,
        project=_clearable(arguments.project),
        tags=tuple(filter(None, arguments.tag)) or UNSET,
        untag=tuple(filter(None, arguments.untag)) or UNSET,
        note=_clearable(arguments.note),
        repeat=_clearable(arguments.repeat),
    )
    if change == lists.ChangeTask(0) and arguments.due is None:
        raise HiroError(
            Code.INVALID,
            "Say what to change: --title, --due, --priority, --project, --tag, --untag, --note "
            "or --repeat.",
        )
    request = lists.ChangeTasks(
        tuple(arguments.ids), change, None if clears_date else arguments.due
    )
    _change(arguments, request, lambda it: f"Task {it.id} is now {tasks.label(it)}")


def set_status(arguments: Arguments) -> None:
    def line(task: Task) -> str:
        then = tasks.next_time(task, owner_now()) if task.next and task.status == "done" else ""
        return f"Task {task.id} is {task.status}: {tasks.label(task)}{'.' * bool(then)}{then}"

    change = lists.ChangeTask(0, arguments.status)
    _change(arguments, lists.ChangeTasks(tuple(arguments.ids), change), line)


def undo(arguments: Arguments) -> int:
    return history.undo_command(arguments, lists.LAST_COMMAND)


def _change(arguments: Arguments, request: lists.ChangeTasks, line: Callable[[Task], str]) -> None:
    if request.ids[1:] or request.when is not None:
        changed = connect().call(request)
    else:  # A single ChangeTask, so that the history records it under that name.
        changed = [connect().call(replace(request.change, id=request.ids[0]))]
    report(arguments, changed if request.ids[1:] else changed[0], "\n".join(map(line, changed)))


def _row(it: Task) -> tuple[object, ...]:
    due = it.due and dates.describe(it.due, it.due_at)
    return it.id, it.status, it.title, due, it.priority, it.project, ", ".join(it.tags), it.repeat


def _clearable(given: str | None) -> str | UnsetType | None:
    if given is None:
        return UNSET
    return None if given.strip().lower() in ("", "none") else given
