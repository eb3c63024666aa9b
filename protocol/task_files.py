"""Messages for importing and exporting tasks in other programs' file formats."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.lists import Label, Task
from protocol.message import MODEL_AGENT, Message, Request

#: So that a file fits in one message.
MAX_FILE_BYTES = 15_000_000
MAX_TASKS = 100_000
#: Begins the line of a subtask's note that names its parent.
PART_OF = "Part of: "

ExportFormat = Literal["ics", "taskwarrior", "todo.txt"]
SUFFIXES: dict[str, ExportFormat] = {".ics": "ics", ".json": "taskwarrior", ".txt": "todo.txt"}


class Entry(Message, frozen=True):
    """A task that was read from a file."""

    task: Task
    # Its import ids. The first is stored; if any is already known, it has been imported before.
    names: tuple[str, ...]
    #: The name of the one that must be done first.
    after: str = ""
    # The ids that older imports gave it, which do not include its date or parent.
    vague_names: tuple[str, ...] = ()


class Imported(Message, frozen=True):
    format: str
    added: int
    # How many were already stored.
    known: int
    #: What could not be kept as it was: the first few, and then a count.
    warnings: tuple[str, ...]


class ImportTasks(Request[Imported], frozen=True):
    """Import a file's tasks, atomically."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 600.0
    text: str
    # The file's name. A Todoist export gives its project only there.
    name: Annotated[str, Meta(max_length=255)] = ""
    # Overrides any project in the file.
    project: Label | None = None


class Exported(Message, frozen=True):
    tasks: int
    text: str


class ExportTasks(Request[Exported], frozen=True):
    """Export the open and the done tasks."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = 600.0
    format: ExportFormat = "ics"
    project: Label | None = None
    tag: Label | None = None
