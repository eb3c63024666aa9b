"""Making, moving and cancelling routines."""

from msgspec.structs import replace

from actors.assistant.rules.reminders import ONLY_WHILE_RUNNING, local, moved
from actors.assistant.rules.tables import Tables, require
from actors.assistant.time import recurrence
from protocol.errors import Code, HiroError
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
    due_at, repeat = moved(routine.due_at, routine.repeat, request.when, now)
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
