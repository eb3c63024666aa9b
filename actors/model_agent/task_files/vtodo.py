"""Reads and writes tasks as iCalendar VTODO components."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any

from icalendar import Calendar, Todo

from actors.model_agent.task_files import rrules
from actors.model_agent.task_files.foreign import ForeignTask, due_of, uid_of
from protocol.errors import Code, HiroError
from protocol.lists import Due, Task

_PROJECT = "X-HIRO-PROJECT"
_EDGE = re.compile(r"(?im)^(BEGIN|END):VTODO[ \t]*$")


def read(text: str, name: str, now: datetime) -> list[ForeignTask]:
    """Parse only the to-dos, so that a large calendar in the same file costs nothing."""
    named = re.search(r"(?im)^X-WR-CALNAME(?:;[^:\n]*)?:(.+)", text)
    tasks: list[ForeignTask] = []
    done_times: dict[str, list[Due]] = {}
    for place, todo in _todos(text):
        task = _task(place, todo, now)
        task.project = _text(todo, _PROJECT) or (named[1].replace("\\", "") if named else None)
        if "RECURRENCE-ID" in todo and task.status != "open" and task.due:
            done_times.setdefault(task.uid, []).append(task.due)
        elif "RECURRENCE-ID" not in todo and task.status != "removed":
            tasks.append(task)
    for task in (it for it in tasks if it.repeat and it.uid in done_times):
        last = max(done_times[task.uid], key=lambda it: it.day)
        if task.due and last.day >= task.due.day:
            task.due, task.resumes = last, True
            task.times = task.times and max(task.times - len(done_times[task.uid]) + 1, 1)
    return tasks


def write(tasks: Sequence[Task], now: datetime) -> str:
    calendar = Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//Hiro//Tasks//EN")
    for task in tasks:
        calendar.add_component(_written(task, now))
    calendar.add_missing_timezones()
    return str(calendar.to_ical().decode())


def _todos(text: str) -> Iterator[tuple[str, Any]]:
    edges = iter(_EDGE.finditer(text))
    for number, begin in enumerate(edges, 1):
        try:
            if begin[1].upper() != "BEGIN" or not (end := next(edges, None)):
                raise ValueError("it has no BEGIN or no END")
            unfolded = re.sub(r"\n[ \t]", "", text[begin.end() : end.start()])
            body = "\n".join(it.rstrip(" \t") for it in unfolded.split("\n"))
            # Bytes, since the library may take a string for the path of a file.
            yield f"To-do {number}", Todo.from_ical(f"BEGIN:VTODO{body}{end[0].strip()}".encode())
        except (ValueError, TypeError, LookupError, OSError) as error:
            message = f"To-do {number} cannot be read: {str(error)[:200]}. Export the file again."
            raise HiroError(Code.INVALID, message) from None


def _task(place: str, todo: Any, now: datetime) -> ForeignTask:
    status = _text(todo, "STATUS").upper() or ("COMPLETED" if "COMPLETED" in todo else "")
    task = ForeignTask(
        place,
        _text(todo, "SUMMARY"),
        "done" if status == "COMPLETED" else "removed" if status == "CANCELLED" else "open",
        tags=[str(tag) for it in _all(todo, "CATEGORIES") for tag in it.cats],
        notes=[_text(todo, it) for it in ("DESCRIPTION", "LOCATION", "URL")],
        uid=_text(todo, "UID"),
    )
    # From 1 to 9, with 5 in the middle.
    if priority := next(iter(_all(todo, "PRIORITY")), 0):
        task.priority = min(max(int(priority) + 1, 2) // 2, 5)
    for it in _all(todo, "RELATED-TO"):
        task.after = str(it) if it.params.get("RELTYPE") == "DEPENDS-ON" else task.after
    # A start alone is no deadline, but a series has nothing else to count from.
    starts = _all(todo, "DTSTART") if "RRULE" in todo or "DURATION" in todo else []
    for it in (_all(todo, "DUE") or starts)[:1]:
        try:
            task.due = due_of(_end(todo, it.dt), now.tzinfo)
        except (ValueError, AttributeError, TypeError, OverflowError):
            task.keep_as_text("date", it.to_ical().decode())
        if task.due and task.due.at and "TZID" in it.params and not it.dt.tzinfo:
            task.keep_as_text("time zone", it.params["TZID"])
    for rule in _all(todo, "RRULE")[:1]:
        try:
            task.repeat = rrules.in_words(rule, task.due, now.tzinfo)
            task.times = rule.get("COUNT", [None])[0]
        except (ValueError, LookupError, AttributeError):
            task.keep_as_text("repeat", rule.to_ical().decode())
    return task


def _end(todo: Any, moment: date) -> date:
    has_a_length = "DURATION" in todo and "DUE" not in todo
    end: date = moment + todo["DURATION"].dt if has_a_length else moment
    return end


def _all(todo: Any, name: str) -> list[Any]:
    found = todo.get(name, [])
    return found if isinstance(found, list) else [found]


def _text(todo: Any, name: str) -> str:
    return str(next(iter(_all(todo, name)), "")).strip()


def _written(task: Task, now: datetime) -> Todo:
    due = task.due_at.astimezone(now.tzinfo) if task.due_at else task.due
    rule = task.rule if task.status == "open" else None
    properties = {
        "UID": str(uid_of(task)),
        "DTSTAMP": now.astimezone(UTC),
        "SUMMARY": task.title,
        "STATUS": "COMPLETED" if task.status == "done" else "NEEDS-ACTION",
        "DUE": due,
        "DTSTART": rule and due,
        "RRULE": rule and rrules.of(rule, now.tzinfo, timed=bool(task.due_at)),
        "PRIORITY": task.priority and task.priority * 2 - 1,
        "CATEGORIES": list(task.tags),
        "DESCRIPTION": task.note,
        _PROJECT: task.project,
    }
    todo = Todo()
    for name, value in properties.items():
        if value:
            todo.add(name, value)
    return todo
