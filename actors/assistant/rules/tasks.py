"""Adding, changing and listing tasks."""

from collections.abc import Iterable
from datetime import date, time

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from actors.assistant.rules import reminders
from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import moments, rescheduling, spans, task_repeats
from protocol.errors import Code, HiroError
from protocol.lists import (
    MAX_TAGS,
    AddTask,
    ChangeTask,
    ChangeTasks,
    Due,
    ListTasks,
    Task,
    folded,
)
from protocol.message import version_of
from protocol.task_pages import EditTask


def list_tasks(tables: Tables, request: ListTasks, key: str) -> list[Task]:
    if request.due:
        days = spans.days_of(request.due, tables.now)
        request = replace(request, due_from=days[0], due_to=days[-1])
    return tables.tasks(request)


def add_task(tables: Tables, request: AddTask, key: str) -> Task:
    if request.after is not None:
        require(tables, Task, request.after, "task", "tasks list")
    task = Task(
        0,
        request.title,
        "open",
        priority=request.priority,
        after=request.after,
        source=request.source,
        project=tidy_label(request.project),
        tags=tidy_tags(request.tags or ()),
        note=_note(request.note),
    )
    due = request.due
    if request.at is not UNSET:
        due = _timed(tables, due.day if due else None, request.at)
    task = _due(task, due)
    return tables.save(_repeating(tables, task, request.repeat, due) if request.repeat else task)


def change_task(tables: Tables, request: ChangeTask, key: str) -> Task:
    was = require(tables, Task, request.id, "task", "tasks list")
    task = _scheduled(tables, _edited(was, request), request)
    if (was.status, task.status) == ("open", "done"):
        task = _with_the_next(tables, task)
    elif task.status == "open" and task.next:
        task = _without_the_next(tables, task, task.next)
    task = tables.save(task)
    reminders.follow_task(tables, was, task)
    return task


def change_tasks(tables: Tables, request: ChangeTasks, key: str) -> list[Task]:
    changed = []
    for task_id in dict.fromkeys(request.ids):
        change = replace(request.change, id=task_id)
        if request.when:
            task = require(tables, Task, task_id, "task", "tasks list")
            change = replace(change, due=rescheduling.new_due(request.when, task, tables.now))
        changed.append(change_task(tables, change, key))
    return changed


def edit_task(tables: Tables, request: EditTask) -> Task:
    was = require(tables, Task, request.id, "task", "tasks list")
    if request.replaces not in (None, version_of(was)) and not request.anyway:
        raise HiroError(Code.CONFLICT, "This task has changed since you began to edit it.")
    tags = was.tags if request.tags is UNSET else request.tags
    kept = set(map(folded, tags))
    change = ChangeTask(
        was.id,
        title=" ".join(request.title.split()) if request.title else None,
        due=_edited_due(tables, was, request),
        priority=None if request.priority is UNSET else request.priority or "none",
        project=request.project,
        tags=request.tags,
        untag=tuple(it for it in was.tags if folded(it) not in kept),
        note=request.note,
        repeat=request.repeat,
    )
    return change_task(tables, change, "")


def tidy_label(text: str | None) -> str | None:
    """Normalise a project or tag, stripping the #, @ or + that other programs put before it."""
    return " ".join((text or "").strip().lstrip("#@+").split()) or None


def tidy_tags(given: Iterable[str]) -> tuple[str, ...]:
    tags: dict[str, str] = {}
    for tag in filter(None, map(tidy_label, given)):
        tags.setdefault(folded(tag), tag)
    if len(tags) > MAX_TAGS:
        raise HiroError(Code.INVALID, f"A task can have {MAX_TAGS} tags. Take some off.")
    return tuple(tags.values())


def _edited(task: Task, request: ChangeTask) -> Task:
    dropped = set(map(folded, tidy_tags(request.untag or ())))
    tags = () if request.tags is None else (*task.tags, *(request.tags or ()))
    has_text = request.title or request.project or request.tags or request.note
    return replace(
        task,
        status=request.status or task.status,
        title=request.title or task.title,
        priority=None if request.priority == "none" else request.priority or task.priority,
        source=(request.source if has_text else None) or task.source,
        project=task.project if request.project is UNSET else tidy_label(request.project),
        tags=tidy_tags(it for it in tags if folded(it) not in dropped),
        note=task.note if request.note is UNSET else _note(request.note),
    )


def _edited_due(tables: Tables, task: Task, request: EditTask) -> Due | UnsetType | None:
    """Return the edited due date. Changing only the day keeps the time, and vice versa."""
    if request.due is UNSET and request.at is UNSET:
        return UNSET
    day = task.due if request.due is UNSET else request.due
    had = f"{task.due_at.astimezone(tables.now.tzinfo):%H:%M}" if task.due_at and day else None
    return _timed(tables, day, had if request.at is UNSET else request.at)


def _timed(tables: Tables, day: date | None, clock: str | None) -> Due | None:
    if clock is None:
        return Due(day) if day else None
    if day is None:
        raise HiroError(Code.INVALID, "A time needs a day. Give a due date too.")
    if not 1000 < day.year < 9000:
        raise HiroError(Code.INVALID, f"The year {day.year} is out of range. Check the due date.")
    return Due(day, moments.at(day, time.fromisoformat(clock), tables.now))


def _scheduled(tables: Tables, task: Task, request: ChangeTask) -> Task:
    """Apply date and repeat changes.
    A new date moves only this occurrence; no date ends the repeat."""
    if request.due is not UNSET:
        task = _moved(task, request.due)
    if isinstance(request.repeat, str):
        due = request.due if isinstance(request.due, Due) else None
        return _repeating(tables, task, request.repeat, due)
    if request.repeat is None or task.due is None:
        return replace(task, repeat=None, rule=None)
    return task


def _repeating(tables: Tables, task: Task, phrase: str, due: Due | None) -> Task:
    if due:
        schedule = task_repeats.starting(phrase, due, tables.now)
    else:
        schedule = task_repeats.soonest(phrase, tables.now, task)
    return replace(_due(task, schedule.due), repeat=schedule.words, rule=schedule.rule)


def _with_the_next(tables: Tables, task: Task) -> Task:
    if (due := task_repeats.next_due(task, tables.now)) is None:
        return task
    rule = task.rule and replace(task.rule, moved_from=UNSET)
    following = _due(replace(task, id=0, status="open", rule=rule), due)
    return replace(task, next=tables.save(following).id)


def _without_the_next(tables: Tables, task: Task, next_id: int) -> Task:
    """Unlink a reopened task from its successor, since only one task of a series may repeat."""
    following = require(tables, Task, next_id, "task", "tasks list")
    if following.status == "open":
        change_task(tables, ChangeTask(next_id, "removed"), "")
    elif following.status == "done":
        task = replace(task, repeat=None, rule=None)
    return replace(task, next=None)


def _moved(task: Task, due: Due | None) -> Task:
    """Move a task, remembering its original day so that an occurrence done early does not recur."""
    moved = _due(task, due)
    if task.rule and not task.rule.moved_from and moved != task:
        return replace(moved, rule=replace(task.rule, moved_from=task.due or UNSET))
    return moved


def _due(task: Task, due: Due | None) -> Task:
    return replace(task, due=due.day if due else None, due_at=due.at if due else None)


def _note(text: str | None) -> str | None:
    return (text or "").strip() or None
