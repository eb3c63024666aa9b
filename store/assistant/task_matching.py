"""Match imported tasks against stored ones, to avoid duplicates."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, time
from typing import NamedTuple

from protocol.lists import Task, folded
from protocol.task_files import PART_OF, Entry


class Held(NamedTuple):
    """A stored task's columns."""

    id: int
    title: str
    project: str | None
    due: str | None
    due_at: str | None
    status: str
    note: str | None
    tags: str
    repeat: str | None
    # It was not imported, or has been changed since.
    is_changed: bool


def new_among(
    entries: Sequence[Entry], known: dict[str, int], here: dict[int, Held]
) -> tuple[list[Entry], list[str]]:
    """Return the new entries, and warnings. Each stored task matches at most one entry, since two
    identical lines are two tasks."""
    matches: dict[int, Held] = {}
    for at, entry in enumerate(entries):
        for name in entry.names:
            if name in known:
                matches.setdefault(at, here[known[name]])
    named = set(matches)
    taken = {it.id for at, it in matches.items() if _looks(it) == _looks(entries[at].task)}

    def match(at: int, held: Held) -> None:
        matches[at] = held
        taken.add(held.id)

    twins = defaultdict(list)
    for held in reversed(here.values()):
        if held.status != "removed":
            twins[_looks(held)].append(held)

    def match_a_twin(at: int) -> None:
        alike = twins[_looks(entries[at].task)]
        while alike:
            if (held := alike.pop()).id not in taken:
                match(at, held)
                break

    # In Hiro's own export, one occurrence of a series may have the import id of another.
    for at in [at for at, it in matches.items() if _looks(it) != _looks(entries[at].task)]:
        match_a_twin(at)
    taken.update(it.id for it in matches.values())
    for at in range(len(entries)):
        if at not in matches:
            match_a_twin(at)
    for at, entry in enumerate(entries):
        for held in (here[known[it]] for it in entry.vague_names if it in known):
            is_alike = _what(held) == _what(entry.task) and _when(held) == _when(entry.task)
            if at not in matches and held.id not in taken and (is_alike or held.is_changed):
                match(at, held)
    # A repeating task may have moved on to a later occurrence, here or in the file.
    going_on = {it.id for at, it in matches.items() if entries[at].task.status == "open"}
    series = defaultdict(list)
    for held in here.values():
        if held.repeat and held.status == "open" and held.id not in going_on:
            series[_what(held), held.repeat].append(held)
    for at, entry in enumerate(entries):
        it = entry.task
        if at not in matches and it.repeat and (alike := series[_what(it), it.repeat]):
            match(at, alike.pop())
    warnings = [
        f'"{entries[at].task.title[:60]}" is taken for task {held.id}, but the file has {what}. '
        "Set that with `hiro tasks edit`, or add it with `hiro tasks add`."
        for at, held in sorted(matches.items())
        if (what := _difference(entries[at].task, held, is_named=at in named))
    ]
    return [it for at, it in enumerate(entries) if at not in matches], warnings


def _difference(task: Task, held: Held, *, is_named: bool) -> str:
    if is_named and held.is_changed:
        return ""
    if not is_named and _when(task) != _when(held):
        return f"it due {task.due}" if task.due else "no date"
    if folded(task.note or "") not in folded(held.note or ""):
        return "another note"
    if task.repeat and not held.repeat:
        return "a repeat"
    tags = set(map(folded, task.tags))
    return "other tags" if tags and tags - set(map(folded, json.loads(held.tags))) else ""


def _looks(it: Task | Held) -> tuple[object, ...]:
    return _what(it), _when(it), it.status


def _what(it: Task | Held) -> tuple[str, ...]:
    parents = (line for line in (it.note or "").splitlines() if line.startswith(PART_OF))
    return folded(it.title), folded(it.project or ""), *map(folded, parents)


def _when(it: Task | Held) -> tuple[str, int | None]:
    at = datetime.fromisoformat(it.due_at) if isinstance(it.due_at, str) else it.due_at
    # A file may hold no seconds, and its midnight means the whole day.
    return str(it.due), int(at.timestamp() // 60) if at and at.time() != time() else None
