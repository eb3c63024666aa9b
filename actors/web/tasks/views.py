"""View functions for the task pages."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import partial
from itertools import groupby
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import asdict

from actors.web.observatory import View
from actors.web.urls import url
from actors.web.views import One, Page, Reader
from protocol.approvals import Action
from protocol.lists import Label, Priority, Task, TaskStatus, folded
from protocol.message import RowId, version_of
from protocol.task_pages import (
    MOST_COUNTED,
    BrowseTasks,
    DueFilter,
    LabelKind,
    LastTaskChange,
    ListLabels,
    ShowTask,
)

_ROWS = 50
#: How many projects, and how many tags, to show beside the list.
_BESIDE = 12
_VERBS = {"done": "Ticked off", "removed": "Removed", "open": "Reopened"}


class Filters(Struct, frozen=True):
    status: TaskStatus | None = None
    project: Label | None = None
    tag: Label | None = None
    due: DueFilter | None = None
    priority: Priority | None = None
    q: Annotated[str, Meta(max_length=200)] = ""
    after: RowId = 0


class Labels(Struct, frozen=True):
    kind: LabelKind = "project"
    after: str = ""


class Undoable(NamedTuple):
    turn: str
    words: str
    tasks: Sequence[int]


def tasks(hiro: Reader, query: Filters) -> View:
    request = BrowseTasks(
        query.status or "open",
        query.after,
        _ROWS + 1,
        query.project,
        query.tag,
        query.priority,
        query.q.strip() or None,
        query.due,
    )
    chosen = asdict(query) | {"after": None}
    return {
        "query": query,
        "tasks": hiro.paged(hiro.ask(request), "after", size=_ROWS),
        "by_urgency": _by_urgency,
        "narrowed": partial(url, "/tasks", **chosen),
        "folded": folded,
        "undoable": _undoable(hiro.ask(LastTaskChange())),
        "projects": hiro.ask(ListLabels("project", limit=_BESIDE + 1)),
        "tags": hiro.ask(ListLabels("tag", limit=_BESIDE + 1)),
        "beside": _BESIDE,
        "most_counted": MOST_COUNTED,
    }


def task(hiro: Reader, query: One) -> View:
    found = hiro.ask(ShowTask(query.id))
    last = _undoable(hiro.ask(LastTaskChange()))
    related = {"first": found.after, "following": found.next}
    return {
        "task": found,
        "version": version_of(found),
        "undoable": last if last and found.id in last.tasks else None,
        "projects": hiro.ask(ListLabels("project", limit=_BESIDE)),
        **{name: it and hiro.ask(ShowTask(it)) for name, it in related.items()},
    }


def labels(hiro: Reader, query: Labels) -> View:
    found = hiro.ask(ListLabels(query.kind, query.after, _ROWS + 1))
    return {
        "kind": query.kind,
        "labels": hiro.paged(found, "after", lambda it: it.name, _ROWS),
        "most_counted": MOST_COUNTED,
    }


def _by_urgency(listed: Sequence[Task], now: datetime) -> list[tuple[str, list[Task]]]:
    groups = groupby(listed, lambda it: _heading(it.due, now.date()))
    return [(heading, list(members)) for heading, members in groups]


def _heading(due: date | None, today: date) -> str:
    if due is None:
        return "No date"
    limits = ((-1, "Overdue"), (0, "Today"), (1, "Tomorrow"), (7, "Next 7 days"))
    return next((name for days, name in limits if (due - today).days <= days), "Later")


def _undoable(action: Action | None) -> Undoable | None:
    if action is None or action.turn is None:
        return None
    changes = [it for it in action.changes if it.kind == Task.__name__]
    # Ticking off a task that repeats makes the next, and reopening it removes that.
    made = {record["next"] for it in changes for record in (it.before, it.after) if record}
    own = [it for it in changes if it.after["id"] not in made]
    ids = [it.after["id"] for it in changes]
    if len(own) != 1:
        words = f"Changed {len(own):,} tasks." if own else "Imported tasks."
        return Undoable(action.turn, words, ids)
    before, after = own[0].before, own[0].after
    verb = "Added"
    if before is not None:
        verb = "Changed" if before["status"] == after["status"] else _VERBS[after["status"]]
    return Undoable(action.turn, f"{verb} “{after['title']}”", ids)


PAGES = {
    "/tasks": Page("tasks/list", tasks, Filters),
    "/tasks/task": Page("tasks/task", task, One),
    "/tasks/labels": Page("tasks/labels", labels, Labels),
}
