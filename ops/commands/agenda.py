"""`hiro calendar` and `hiro mail import`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec

from actors.assistant.time import dates, spans
from actors.setup import reports
from launcher.paths import typed_path
from ops import exports, terminal
from ops.cli import Arguments, report
from ops.commands.approvals import offer
from ops.connection import connect
from ops.owner_time import owner_now
from protocol.accounts import ExportCalendar, Import
from protocol.agenda import CalendarEvent, Dismiss, ListEvents, Reversal
from protocol.approvals import GetApproval, UndoEvent
from protocol.booking import (
    Asking,
    AskToAnswer,
    AskToBook,
    AskToCancel,
    AskToChange,
    AskToMove,
    ListFreeTimes,
    ShowEvent,
)
from protocol.errors import Code, HiroError


def list_events(arguments: Arguments) -> None:
    now = owner_now()
    first = dates.resolve(arguments.first, now).day
    end = dates.resolve(arguments.end, now).day if arguments.end else first + timedelta(7)
    if end == first:  # Treat an empty range as that one day.
        end += timedelta(1)
    if end < first:
        raise HiroError(Code.INVALID, "--to must be a later day than --from: it is not included.")
    days = (spans.whole_day(day, now.tzinfo)[0] for day in (first, end))
    agenda = connect().call(ListEvents(*days), timeout=600)
    rows = [
        (
            it.id,
            spans.describe_event(it, now.tzinfo),
            it.title,
            it.location,
            "" if it.busy else "no",
        )
        for it in agenda.events
    ]
    sure = not (agenda.stale or agenda.unreadable)
    text = terminal.table([("ID", "WHEN", "TITLE", "WHERE", "BUSY"), *rows])
    period = f"from {dates.describe(first)} to {dates.describe(end - timedelta(1))}"
    none = f"There are no events {period}." if sure else f"No events are known {period}."
    report(arguments, [_plain(it) for it in agenda.events], text or none)
    if agenda.trouble:
        terminal.note(agenda.trouble)
    for it in agenda.unreadable:
        terminal.note(
            f'"{it.title}" could not be read ({it.problem}), and may fall in these days. Mend it '
            f"at its source, or run `hiro calendar dismiss {it.id}`."
        )


def free_times(arguments: Arguments) -> None:
    now = owner_now()
    gaps = connect().call(ListFreeTimes(arguments.when), timeout=600)
    text = "\n".join(spans.describe(it.start, it.end, now.tzinfo) for it in gaps)
    report(arguments, gaps, text or "No working hours are known to be free then.")


def show_event(arguments: Arguments) -> None:
    event = connect().call(ShowEvent(arguments.id))
    people = zip_longest(event.attendees, event.attendee_names)
    fields = {
        "Title": event.title,
        "When": spans.describe_event(event, owner_now().tzinfo)
        + ", one of a series" * event.recurs,
        "Status": "" if event.status == "confirmed" else event.problem or event.status,
        "Repeats": event.repeat,
        "Your answer": event.answer,
        "Busy": "" if event.busy else "no",
        "Where": event.location,
        "With": ", ".join(f"{name} <{it}>" if name else it for it, name in people),
        "Account": event.account,
    }
    heading = "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
    report(arguments, _plain(event), f"{heading}\n\n{event.description}".strip())


def take_in(arguments: Arguments) -> int:
    with _as_a_file(arguments.path) as path:
        tally = connect().call(Import(arguments.kind, str(path)))
    told = reports.of_an_import(tally, arguments.kind, arguments.path)
    for remark in told.remarks:
        terminal.note(remark)
    report(arguments, tally, told.summary)
    return 1 if tally.unreadable and not reports.has_read_any(tally) else 0


def export(arguments: Arguments) -> None:
    if (path := exports.target(arguments)) is None:
        with tempfile.TemporaryDirectory() as folder:
            count = connect().call(ExportCalendar(str(draft := Path(folder, "calendar.ics"))))
            data = draft.read_bytes()
        if arguments.json:
            terminal.say_json({"events": count, "text": data.decode()})
        elif sys.stdout.isatty():
            terminal.say(data.decode().replace("\r\n", "\n"), end="")
        else:
            terminal.say_bytes(data)
        return
    exports.require_free(arguments, path)
    count = connect().call(ExportCalendar(str(path)))
    report(arguments, {"events": count, "file": str(path)}, f"Wrote {count:,} events to {path}.")


def add_event(arguments: Arguments) -> int:
    details = (arguments.location, arguments.description, tuple(arguments.invite))
    request = AskToBook(
        arguments.title, arguments.when, *details, arguments.repeat, arguments.anyway
    )
    return _ask(request, arguments)


def move_event(arguments: Arguments) -> int:
    return _ask(AskToMove(arguments.id, arguments.when, arguments.anyway), arguments)


def cancel_event(arguments: Arguments) -> int:
    return _ask(AskToCancel(arguments.id, arguments.series), arguments)


def change_event(arguments: Arguments) -> int:
    texts = (arguments.title, arguments.location, arguments.description)
    people = (tuple(arguments.invite), tuple(arguments.uninvite))
    return _ask(AskToChange(arguments.id, *texts, *people, arguments.series), arguments)


def answer(arguments: Arguments) -> int:
    return _ask(AskToAnswer(arguments.id, arguments.answer, arguments.series), arguments)


def undo(arguments: Arguments) -> int:
    hiro = connect()
    approval = hiro.call(UndoEvent(arguments.id))
    if not isinstance(approval.scope, Reversal):
        report(arguments, approval, f"Took back approval {approval.id}, to {approval.summary}.")
        return 0
    # To a program, status 0 says that the change has been taken back.
    if arguments.json:
        waits = (
            "Nothing was taken back yet, since others may be told. To go on, run `hiro approvals "
            f"approve {approval.id}`."
        )
        terminal.note(waits)
        shown = msgspec.to_builtins(hiro.call(GetApproval(approval.id)))
        terminal.say_json({**shown, "error": {"code": Code.DENIED, "message": waits}})
        return 1
    offer(hiro, approval, arguments)
    outcome = hiro.call(GetApproval(approval.id)).outcome
    return 0 if outcome and outcome.state == "done" else 1


def dismiss(arguments: Arguments) -> None:
    event = connect().call(Dismiss(arguments.id))
    report(arguments, event, f'"{event.title}" no longer counts, unless it changes.')


def _ask(request: Asking, arguments: Arguments) -> int:
    hiro = connect()
    return offer(hiro, hiro.call(request), arguments)


def _plain(event: CalendarEvent) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(event)
    days = {"start": event.start.date(), "end": event.end.date()} if event.all_day else {}
    return {name: it for name, it in (fields | days).items() if name not in ("entry", "version")}


@contextmanager
def _as_a_file(given: str) -> Iterator[Path]:
    """Yield a path that another process can read, copying stdin or a pipe to a temporary file."""
    path = typed_path(given)
    if given != "-" and not path.exists():
        raise HiroError(Code.INVALID, f"There is no file or folder {path}.")
    if given != "-" and (path.is_dir() or path.is_file()) and str(path.resolve()).isprintable():
        yield path.resolve()
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input").resolve()
        if path.is_dir():
            shutil.copytree(path, copy)
        else:
            with (
                sys.stdin.buffer if given == "-" else path.open("rb") as source,
                copy.open("wb") as file,
            ):
                shutil.copyfileobj(source, file)
        yield copy
