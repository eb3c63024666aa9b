"""`hiro routines`."""

from datetime import UTC, datetime
from typing import get_args

from launcher.home import Home
from launcher.settings_file import load_settings
from ops import terminal
from ops.cli import Arguments, report
from ops.connection import connect
from ops.owner_time import repeat_rule
from protocol import routines
from protocol.records import every_page


def add(arguments: Arguments) -> None:
    it = connect().call(routines.AddRoutine(arguments.request, " ".join(arguments.when)))
    report(arguments, it, f'Routine {it.id} asks "{it.request}" {it.when}.')
    if it.warning:
        terminal.note(it.warning)


def move(arguments: Arguments) -> None:
    it = connect().call(routines.MoveRoutine(arguments.id, " ".join(arguments.when)))
    report(arguments, it, f"Routine {it.id} now runs {it.when}.")


def cancel(arguments: Arguments) -> None:
    it = connect().call(routines.CancelRoutine(arguments.id))
    report(arguments, it, f'Routine {it.id} is cancelled: "{it.request}".')


def run(arguments: Arguments) -> int:
    done = connect().call(routines.RunRoutine(arguments.id))
    report(arguments, done, done.answer)
    if done.error:
        terminal.note(done.error)
    return int(bool(done.error))


def list_routines(arguments: Arguments) -> None:
    hiro = connect()
    statuses = get_args(routines.RoutineStatus) if arguments.all else ("active",)
    found = every_page(lambda after: hiro.call(routines.ListRoutines(statuses, after)))
    rows = [(it.id, it.status, _next_run(it), it.request, repeat_rule(it)) for it in found]
    text = terminal.table([("ID", "STATUS", "NEXT", "REQUEST", "REPEATS"), *rows])
    report(arguments, found, text or "You have added no routines.")
    if (at := load_settings(Home.find()).reminders.brief_at) != "off" and not arguments.json:
        terminal.note(f"Routine {routines.BRIEF} is the morning brief, at {at} every day.")


def _next_run(routine: routines.Routine) -> str:
    is_due = routine.status == "active" and routine.due_at <= datetime.now(UTC)
    return "now, after your own turns" if is_due else f"{routine.due_at:%a %Y-%m-%d %H:%M}"
