"""Reads Todoist's CSV: one project, with a row for each task, section and comment."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import PurePath
from zoneinfo import ZoneInfo

from actors.assistant.time import dates, recurrence
from actors.model_agent.task_files.foreign import ForeignTask, due_of
from protocol.errors import Code, HiroError
from protocol.lists import Due
from protocol.task_files import PART_OF

#: Todoist's 4 means no priority.
_PRIORITIES = {"1": 1, "2": 2, "3": 3, "4": None, "": None}
_LABEL = re.compile(r"(?<!\S)@(\S+)")
#: A backup adds the project's id to the name, and a browser numbers a second download.
_NUMBERING = re.compile(r"(?: \[\w+\])?(?: ?\(\d+\))?$")
#: A spreadsheet may have put lines above the header.
_HEADER_WITHIN = 10
_FAR_AHEAD = timedelta(days=183)


def header_of(text: str) -> tuple[int, str] | None:
    """Return the header row's line index and delimiter, or None if there is no header."""
    for number, line in enumerate(text[:10_000].split("\n")[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            if {"TYPE", "CONTENT"} <= {it.strip('" ').upper() for it in line.split(delimiter)}:
                return number, delimiter
    return None


def read(text: str, name: str, now: datetime) -> list[ForeignTask]:
    project = _NUMBERING.sub("", PurePath(name).stem)
    tasks: list[ForeignTask] = []
    section, parents, last = "", dict[int, str](), None
    for place, row in _rows(text):
        kind, content = row.get("TYPE", "").lower(), row.get("CONTENT", "")
        if kind == "section":
            section, last = content, None
        elif kind == "note" and last:
            last.notes.append(content)
        elif kind == "task":
            tasks.append(last := _task(place, row, now))
            last.project = project
            last.tags += [section] * bool(section)
            depth = int(it[0]) if (it := re.match("[1-9]", row.get("INDENT", ""))) else 1
            parents[depth] = last.title
            last.parent = parents.get(depth - 1, "")
            last.notes += [PART_OF + last.parent] if last.parent else []
        elif content and kind not in ("note", "meta"):
            raise HiroError(
                Code.INVALID, f"{place} has the TYPE {kind[:40]!r}. Write task, section or note."
            )
    return tasks


def _rows(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    if (header := header_of(text)) is None:
        raise HiroError(
            Code.INVALID, "It has no columns TYPE and CONTENT. Export it from Todoist as CSV."
        )
    skipped, delimiter = header
    lines = io.StringIO(text.split("\n", skipped)[-1])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        names = [it.strip().upper() for it in next(reader)]
        for cells in reader:
            row = dict(zip(names, map(str.strip, cells), strict=False))
            yield f"Line {skipped + reader.line_num}", row
    except csv.Error as error:
        message = f"Line {skipped + reader.line_num} is not CSV ({error}). Check its quotes."
        raise HiroError(Code.INVALID, message) from None


def _task(place: str, row: dict[str, str], now: datetime) -> ForeignTask:
    content, priority = row.get("CONTENT", ""), row.get("PRIORITY", "").removesuffix(".0")
    task = ForeignTask(
        place,
        _LABEL.sub("", content).strip() or content,
        priority=_PRIORITIES.get(priority),
        tags=_LABEL.findall(content),
        notes=[row.get("DESCRIPTION", "")],
    )
    if priority not in _PRIORITIES:
        task.keep_as_text("priority", priority)
    when, deadline = row.get("DATE", ""), row.get("DEADLINE", "")
    if when and deadline:
        task.notes.append(f"Deadline: {deadline}")
    # "every!" counts from the day that it was done, and here from the day that it was due.
    if when := (when or deadline).replace("!", ""):
        task.when = when
        _schedule(task, when, row.get("TIMEZONE", ""), now)
    return task


def _schedule(task: ForeignTask, when: str, zone: str, now: datetime) -> None:
    if recurrence.repeats(when):
        task.repeat = when
    elif (due := _due(when, zone, now)) is None:
        task.keep_as_text("date", when)
    else:
        task.due = due
        if due.day - now.date() > _FAR_AHEAD and str(due.day.year) not in when:
            task.warnings.append(
                f"{when[:60]!r} is taken as {dates.spell(due)}. If it is overdue instead, set it "
                "with `hiro tasks edit`"
            )


@lru_cache(maxsize=1024)
def _due(when: str, zone: str, now: datetime) -> Due | None:
    there = now
    with suppress(KeyError, ValueError, OSError):
        there = now.astimezone(ZoneInfo(zone))
    try:
        due = dates.resolve(when, there)
        # A spreadsheet gives a plain day the time 00:00.
        return due_of(due.at if due.at and due.at.hour + due.at.minute else due.day, now.tzinfo)
    except (HiroError, ValueError):
        return None
