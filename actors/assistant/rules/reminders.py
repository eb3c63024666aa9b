"""Setting and cancelling reminders."""

from datetime import datetime

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import recurrence, rescheduling
from protocol.errors import Code, HiroError
from protocol.lists import Task
from protocol.records import every_page
from protocol.reminders import AddReminder, CancelReminder, ChangeReminder, Reminder

ONLY_WHILE_RUNNING = (
    "It fires only while Hiro runs. `hiro-supervisor service install` keeps Hiro running."
)


def add_reminder(tables: Tables, request: AddReminder, key: str) -> Reminder:
    if not (text := " ".join(request.text.split())):
        raise HiroError(Code.INVALID, "The reminder is empty. Say what to remind you of.")
    if request.task is not None:
        require(tables, Task, request.task, "task", "tasks list")
    due_at, repeat = recurrence.resolve(request.when, _local(request.said_at, tables))
    warning = None if tables.is_a_service() else ONLY_WHILE_RUNNING
    when = recurrence.describe(due_at, repeat)
    reminder = Reminder(0, text, "active", due_at, when, repeat, request.task, warning=warning)
    return tables.save(replace(reminder, source=request.source))


def change_reminder(tables: Tables, request: ChangeReminder, key: str) -> Reminder:
    """Of one that repeats, a new time of day moves them all, and a new day only the next."""
    reminder = require(tables, Reminder, request.id, "reminder", "reminders list")
    now, was = _local(request.said_at, tables), _local(reminder.due_at, tables)
    if recurrence.repeats(request.when):
        due_at, repeat = recurrence.resolve(request.when, now)
    else:
        due_at, repeat = rescheduling.new_moment(request.when, was, now), reminder.repeat
        if repeat and due_at.date() == was.date():
            repeat = replace(repeat, at=due_at.time())
            due_at = recurrence.following(repeat, now) or due_at
    if due_at.timestamp() <= now.timestamp():
        raise HiroError(Code.AMBIGUOUS, "That time has passed. When should I remind you?")
    when = recurrence.describe(due_at, repeat)
    return tables.save(replace(reminder, due_at=due_at, when=when, repeat=repeat))


def cancel_reminder(tables: Tables, request: CancelReminder, key: str) -> Reminder:
    reminder = require(tables, Reminder, request.id, "reminder", "reminders list")
    if reminder.status == "delivered":
        raise HiroError(Code.CONFLICT, f"Reminder {reminder.id} has been delivered already.")
    return tables.save(replace(reminder, status="cancelled"))


def follow_task(tables: Tables, was: Task, task: Task) -> None:
    """A task's reminder moves with it, and is put away for as long as the task is closed."""
    moved = (was.due, was.due_at) != (task.due, task.due_at)
    if not moved and (was.title, was.status) == (task.title, task.status):
        return
    wanted = task.status == "open" and not (moved and task.due is None)
    statuses = ("active", "delivered", "removed") if wanted else ("active",)
    reminders = every_page(lambda after: tables.page(Reminder, statuses, after))
    for reminder in (it for it in reminders if it.task == task.id):
        if not wanted:
            tables.save(replace(reminder, status="cancelled" if moved else "removed"))
            continue
        due_at, when = reminder.due_at, reminder.when
        if moved and task.due is not None:
            clock = (task.due_at or due_at).astimezone(tables.now.tzinfo)
            due_at = clock.replace(year=task.due.year, month=task.due.month, day=task.due.day)
            when = recurrence.describe(due_at, None)
        if reminder.status == "active" or due_at.timestamp() > tables.now.timestamp():
            tables.save(
                replace(reminder, status="active", text=task.title, due_at=due_at, when=when)
            )


def _local(moment: datetime | None, tables: Tables) -> datetime:
    return (moment or tables.now).astimezone(tables.now.tzinfo)
