"""ForeignTask, the common form that every task file reader produces."""

from datetime import date, datetime, time, tzinfo
from uuid import NAMESPACE_URL, UUID, uuid5

from msgspec import Struct

from protocol.lists import Due, Task, TaskStatus

#: Programs that have no all-day dates write the day's first or last moment.
_WHOLE_DAY = (time(), time(23, 59, 59))


class ForeignTask(Struct):
    #: Where it is in the file, such as "Line 3".
    place: str
    title: str
    status: TaskStatus = "open"
    due: Due | None = None
    priority: int | None = None
    project: str | None = None
    tags: list[str] = []
    notes: list[str] = []
    #: The repeat in words, and the number of occurrences if that is limited.
    repeat: str = ""
    times: int | None = None
    #: The occurrence at `due` is done, so import the next one.
    resumes: bool = False
    #: Its id in that program. Without one it is known by its words, its dates and its parent.
    uid: str = ""
    made: str = ""
    #: Its date as written, where `due` may depend on the day of the import.
    when: str = ""
    parent: str = ""
    #: The uid of the one that must be done first.
    after: str = ""
    warnings: list[str] = []

    def keep_as_text(self, what: str, written: object) -> None:
        """Keep an unparsable value in the task's note, with a warning,
        rather than guess or lose it."""
        self.notes.append(f"{what.capitalize()}: {written}")
        self.warnings.append(
            f"the {what} {str(written)[:60]!r} is unclear or not one that Hiro has, so it is in "
            "the task's note. Set it with `hiro tasks edit`"
        )


def due_of(moment: date, zone: tzinfo | None) -> Due:
    if not 1900 <= moment.year <= 3000:
        raise ValueError(moment)
    if not isinstance(moment, datetime):
        return Due(moment)
    local = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    return Due(local.date(), None if local.time() in _WHOLE_DAY else local)


def uid_of(task: Task) -> UUID:
    """Return a UID that is stable across exports. The title keeps two homes' tasks apart."""
    return uuid5(NAMESPACE_URL, f"hiro:task:{task.id}:{task.title}")
