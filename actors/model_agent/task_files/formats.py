"""Which format a file is in, and the module that reads or writes each."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import PurePath

from actors.model_agent.task_files import taskwarrior, todo_txt, todoist, vtodo
from actors.model_agent.task_files.foreign import ForeignTask
from protocol.errors import Code, HiroError
from protocol.lists import Task
from protocol.task_files import SUFFIXES, ExportFormat

_READERS: dict[str, Callable[[str, str, datetime], list[ForeignTask]]] = {
    "ics": vtodo.read,
    "taskwarrior": taskwarrior.read,
    "todo.txt": todo_txt.read,
    "todoist": todoist.read,
}
WRITERS: dict[ExportFormat, Callable[[Sequence[Task], datetime], str]] = {
    "ics": vtodo.write,
    "taskwarrior": taskwarrior.write,
    "todo.txt": todo_txt.write,
}


def read(text: str, name: str, now: datetime) -> tuple[str, list[ForeignTask]]:
    # DOS ended a file with Ctrl-Z.
    text = re.sub(r"\r*\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    found = _format_of(text, PurePath(name).suffix.lower())
    return found, _READERS[found](text, name, now)


def _format_of(text: str, suffix: str) -> str:
    """Detect the format. Any text parses as todo.txt, so that needs a fitting file name."""
    if re.search(r"(?im)^BEGIN:V(?:CALENDAR|TODO)\b", text[:10_000]):
        return "ics"
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text[:10_000]) or text.strip() == "[]":
        return "taskwarrior"
    if todoist.header_of(text) or suffix == ".csv":
        return "todoist"
    if "\0" in text or (found := SUFFIXES.get(suffix or ".txt", "ics")) == "ics":
        raise HiroError(
            Code.INVALID,
            "It is not Todoist's CSV, Taskwarrior's JSON or iCalendar. If it is a todo.txt, give "
            "it a name that ends in .txt.",
        )
    return found
