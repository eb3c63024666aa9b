"""Making, moving and cancelling routines."""

from datetime import datetime

from msgspec.structs import replace

from actors.assistant.rules.reminders import ONLY_WHILE_RUNNING, local
from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import recurrence, rescheduling
from protocol.errors import Code, HiroError
from protocol.repeats import Repeat
from protocol.routines import (
    BRIEF,
    MAX_ROUTINES,
    AddRoutine,
    CancelRoutine,
    MoveRoutine,
    Routine,
)


def add(tables: Tables, request: AddRoutine, key: str) -> Routine:
    if not (text := " ".join(request.request.split())):
        raise HiroError(Code.INVALID, "The request is empty. Say what the routine is to ask.")
    if len(tables.page(Routine, ("active",))) >= MAX_ROUTINES:
        raise HiroError(
            Code.DENIED,
            f"Hiro keeps {MAX_ROUTINES} routines. Cancel one: see `hiro routines list`.",
        )
    due_at, repeat = recurrence.resolve(request.when, local(request.said_at, tables))
    warning = None if tables.is_a_service() else ONLY_WHILE_RUNNING
    when = recurrence.describe(due_at, repeat)
    return tables.save(Routine(0, text, "active", due_at, when, repeat, warning))


def move(tables: Tables, request: MoveRoutine, key: str) -> Routine:
    if (routine := find(tables, request.id)).status != "active":
        raise HiroError(Code.CONFLICT, f"Routine {routine.id} is {routine.status}. Add a new one.")
    now = local(request.said_at, tables)
    due_at, repeat = _moved(routine, request.when, now)
    when = recurrence.describe(due_at, repeat)
    return tables.save(replace(routine, due_at=due_at, when=when, repeat=repeat))


def cancel(tables: Tables, request: CancelRoutine, key: str) -> Routine:
    return tables.save(replace(find(tables, request.id), status="cancelled"))


def find(tables: Tables, number: int) -> Routine:
    if number == BRIEF:
        raise HiroError(
            Code.INVALID, 'That is the morning brief. Set [reminders] brief_at to a time, or "off".'
        )
    return require(tables, Routine, number, "routine", "routines list")


def _moved(routine: Routine, phrase: str, now: datetime) -> tuple[datetime, Repeat | None]:
    """Reschedule. A new time of day applies from the next run, so that no run happens twice."""
    if recurrence.repeats(phrase):
        return recurrence.resolve(phrase, now)
    was = routine.due_at.astimezone(now.tzinfo)
    due_at = rescheduling.new_moment(phrase, was, now)
    if routine.repeat and due_at.date() != was.date():
        raise HiroError(
            Code.AMBIGUOUS, "It repeats. Give a time of day, or a schedule such as every Thursday."
        )
    return due_at, routine.repeat and replace(routine.repeat, at=due_at.time())
