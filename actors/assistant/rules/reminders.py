"""Setting, changing and cancelling reminders."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import moments, recurrence, rescheduling, spans
from protocol.errors import Code, HiroError
from protocol.lists import Task
from protocol.records import every_page
from protocol.reminders import AddReminder, CancelReminder, ChangeReminder, Reminder
from protocol.repeats import Repeat

ONLY_WHILE_RUNNING = (
    "It fires only while Hiro runs. `hiro-supervisor service install` keeps Hiro running."
)
_SNOOZE = "10 minutes"
_JUST_NOW = timedelta(hours=12)


def add_reminder(tables: Tables, request: AddReminder, key: str) -> Reminder:
    text = _text(request.text)
    if request.task is not None:
        require(tables, Task, request.task, "task", "tasks list")
    due_at, repeat = recurrence.resolve(request.when, local(request.said_at, tables))
    warning = None if tables.is_a_service() else ONLY_WHILE_RUNNING
    when = recurrence.describe(due_at, repeat)
    reminder = Reminder(0, text, "active", due_at, when, repeat, request.task, warning=warning)
    return tables.save(replace(reminder, source=request.source))


def change_reminder(tables: Tables, request: ChangeReminder, key: str) -> Reminder:
    reminder = require(tables, Reminder, request.id, "reminder", "reminders list")
    if reminder.status in ("cancelled", "removed"):
        raise HiroError(Code.CONFLICT, f"Reminder {reminder.id} is cancelled. Set a new one.")
    if not (request.text or request.when or request.snooze):
        raise HiroError(Code.INVALID, "Say what to change: the reminder's text or its time.")
    if request.text:
        source = request.source or reminder.source
        reminder = replace(reminder, text=_text(request.text), source=source)
    now = local(request.said_at, tables)
    if request.snooze:
        due_at, repeat = _snoozed(reminder, request.when or _SNOOZE, now), reminder.repeat
    elif request.when:
        due_at, repeat = _moved(reminder, request.when, now)
    else:
        return tables.save(reminder)
    if due_at.timestamp() <= now.timestamp():
        raise HiroError(Code.AMBIGUOUS, "That time has passed. When should I remind you?")
    when = recurrence.describe(due_at, repeat)
    return tables.save(replace(reminder, status="active", due_at=due_at, when=when, repeat=repeat))


def has_just_come(reminder: Reminder, now: datetime) -> bool:
    return reminder.delivered_at is not None and now - reminder.delivered_at < _JUST_NOW


def cancel_reminder(tables: Tables, request: CancelReminder, key: str) -> Reminder:
    reminder = require(tables, Reminder, request.id, "reminder", "reminders list")
    if reminder.status == "delivered":
        raise HiroError(Code.CONFLICT, f"Reminder {reminder.id} has been delivered already.")
    return tables.save(replace(reminder, status="cancelled"))


def follow_task(tables: Tables, was: Task, task: Task) -> None:
    """Update a task's reminders: they move with it, and are suspended while it is closed."""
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


def _moved(reminder: Reminder, phrase: str, now: datetime) -> tuple[datetime, Repeat | None]:
    """Reschedule. If it repeats, a new time of day moves every occurrence;
    a new day only the next."""
    if recurrence.repeats(phrase):
        return recurrence.resolve(phrase, now)
    was = now if reminder.status == "delivered" else reminder.due_at.astimezone(now.tzinfo)
    due_at, repeat = rescheduling.new_moment(phrase, was, now), reminder.repeat
    if repeat and due_at.date() == was.date():
        repeat = replace(repeat, at=due_at.time())
        due_at = recurrence.following(repeat, now) or due_at
    return due_at, repeat


def _snoozed(reminder: Reminder, phrase: str, now: datetime) -> datetime:
    """Return the snoozed time.
    A duration counts from now if it just fired, else from its due time."""
    has_come = reminder.status == "delivered" or has_just_come(reminder, now)
    was = now.replace(microsecond=0) if has_come else reminder.due_at.astimezone(now.tzinfo)
    if spans.LENGTH.fullmatch(length := phrase.strip().removeprefix("for ")):
        return moments.after(was, spans.length_of(length))
    return rescheduling.new_moment(phrase, was, now)


def _text(given: str) -> str:
    if not (text := " ".join(given.split())):
        raise HiroError(Code.INVALID, "The reminder is empty. Say what to remind you of.")
    return text


def local(moment: datetime | None, tables: Tables) -> datetime:
    return (moment or tables.now).astimezone(tables.now.tzinfo)
