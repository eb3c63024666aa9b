"""`hiro tasks import` and `hiro tasks export`."""

import sys

from actors.setup import reports
from launcher.files import read_text, write_private
from launcher.paths import typed_path
from ops import terminal
from ops.cli import Arguments, report
from ops.connection import connect
from protocol.errors import Code, HiroError
from protocol.task_files import MAX_FILE_BYTES, SUFFIXES, ExportTasks, ImportTasks


def import_tasks(arguments: Arguments) -> None:
    path = typed_path(arguments.path)
    request = ImportTasks(read_text(path, MAX_FILE_BYTES), path.name, arguments.project or None)
    done = connect().call(request)
    told = reports.of_tasks(done, path.name)
    for remark in told.remarks:
        terminal.note(remark)
    report(arguments, done, told.summary + " `hiro tasks undo` takes that back." * bool(done.added))


def export(arguments: Arguments) -> None:
    path = None if arguments.path == "-" else typed_path(arguments.path).resolve()
    chosen = arguments.format or (SUFFIXES.get(path.suffix.lower()) if path else "ics")
    if chosen is None:
        raise HiroError(
            Code.INVALID, "The name does not say the format. End it in .ics, .json or .txt."
        )
    if path and path.exists() and not (arguments.force and path.is_file()):
        raise HiroError(Code.CONFLICT, f"{path} exists. Choose another name, or add --force.")
    done = connect().call(ExportTasks(chosen, arguments.project, arguments.tag))
    if path:
        write_private(path, done.text.encode())
        text = f"Wrote {done.tasks:,} task{'s' * (done.tasks != 1)} to {path}."
        report(arguments, {"tasks": done.tasks, "file": str(path)}, text)
    elif arguments.json or sys.stdout.isatty():
        report(arguments, done, done.text.replace("\r\n", "\n").rstrip())
    else:
        sys.stdout.buffer.write(done.text.encode())
        sys.stdout.buffer.flush()
