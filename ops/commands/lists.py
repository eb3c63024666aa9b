"""`hiro tasks` and `hiro reading`."""

from datetime import datetime
from typing import get_args

from msgspec import UNSET

from actors.assistant.time import dates, rescheduling
from actors.assistant.tools import reading, tasks
from actors.assistant.tools.tool import one_line
from launcher.home import Home
from launcher.settings_file import load_settings
from launcher.zone import owner_zone
from ops.cli import Arguments, report
from ops.connection import connect
from ops.terminal import table
from protocol import lists
from protocol.errors import Code, HiroError
from protocol.records import every_page


def list_tasks(arguments: Arguments) -> None:
    hiro = connect()
    statuses = get_args(lists.TaskStatus) if arguments.all else lists.ListTasks().statuses
    found = every_page(lambda after: hiro.call(lists.ListTasks(statuses, after)))
    rows = [
        (it.id, it.status, it.title, it.due and dates.describe(it.due, it.due_at), it.priority)
        for it in found
    ]
    heading = ("ID", "STATUS", "TITLE", "DUE", "PRIORITY")
    report(arguments, found, table([heading, *rows]) or "There are no open tasks.")


def add_task(arguments: Arguments) -> None:
    due = None if arguments.due is None else _due(arguments.due)
    request = lists.AddTask(_title(arguments.title), due, arguments.priority)
    task = connect().call(request)
    report(arguments, task, f"Added task {task.id}: {tasks.label(task)}")


def edit_task(arguments: Arguments) -> None:
    if arguments.title is arguments.due is arguments.priority is None:
        raise HiroError(Code.INVALID, "Say what to change: --title, --due or --priority.")
    title = None if arguments.title is None else _title(arguments.title)
    hiro, statuses = connect(), get_args(lists.TaskStatus)
    page = hiro.call(lists.ListTasks(statuses, max(arguments.id - 1, 0))) if arguments.due else []
    was = next((it for it in page if it.id == arguments.id), None)
    due = UNSET if arguments.due is None else _due(arguments.due, was)
    task = hiro.call(lists.ChangeTask(arguments.id, None, title, due, arguments.priority))
    report(arguments, task, f"Task {task.id} is now {tasks.label(task)}")


def set_task_status(arguments: Arguments) -> None:
    task = connect().call(lists.ChangeTask(arguments.id, arguments.status))
    report(arguments, task, f"Task {task.id} is {task.status}: {tasks.label(task)}")


def list_reading(arguments: Arguments) -> None:
    hiro = connect()
    statuses = get_args(lists.ReadingStatus) if arguments.all else lists.ListReading().statuses
    found = every_page(lambda after: hiro.call(lists.ListReading(statuses, after)))
    rows = [(it.id, it.status, it.title, it.author, it.edition) for it in found]
    heading = ("ID", "STATUS", "TITLE", "AUTHOR", "EDITION")
    report(arguments, found, table([heading, *rows]) or "The reading list is empty.")


def add_reading(arguments: Arguments) -> None:
    author, edition = (one_line(it or "") or None for it in (arguments.author, arguments.edition))
    request = lists.AddReading(_title(arguments.title), author, edition)
    item = connect().call(request)
    report(arguments, item, f"Added item {item.id}: {reading.label(item)}")


def set_reading_status(arguments: Arguments) -> None:
    item = connect().call(lists.ChangeReading(arguments.id, arguments.status))
    report(arguments, item, f"Item {item.id} is now {item.status}: {reading.label(item)}")


def _title(text: str) -> str:
    if not text.strip():
        raise HiroError(Code.INVALID, "The title is empty. Give it a few words.")
    return one_line(text)


def _due(phrase: str, task: lists.Task | None = None) -> lists.Due | None:
    if tasks.clears_date(phrase):
        return None
    now = datetime.now(owner_zone(load_settings(Home.find()).assistant))
    return rescheduling.new_due(phrase, task, now) if task else dates.resolve(phrase, now)
