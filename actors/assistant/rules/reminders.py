"""Setting and cancelling reminders."""

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import recurrence
from protocol.errors import Code, HiroError
from protocol.lists import Task
from protocol.records import every_page
from protocol.reminders import AddReminder, CancelReminder, Reminder

ONLY_WHILE_RUNNING = (
    "It fires only while Hiro runs. `hiro-supervisor service install` keeps Hiro running."
)


def add_reminder(tables: Tables, request: AddReminder, key: str) -> Reminder:
    if not (text := " ".join(request.text.split())):
        raise HiroError(Code.INVALID, "The reminder is empty. Say what to remind you of.")
    if request.task is not None:
        require(tables, Task, request.task, "task", "tasks list")
    due_at, repeat = recurrence.resolve(request.when, tables.now)
    warning = None if tables.is_a_service() else ONLY_WHILE_RUNNING
    when = recurrence.describe(due_at, repeat)
    return tables.save(
        Reminder(0, text, "active", due_at, when, repeat, request.task, warning=warning)
    )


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
