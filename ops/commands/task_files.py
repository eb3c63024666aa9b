"""`hiro tasks import` and `hiro tasks export`."""

from actors.setup import reports
from launcher.files import read_text, write_private
from launcher.paths import typed_path
from ops import exports, terminal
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
    path = exports.target(arguments)
    chosen = arguments.format or (SUFFIXES.get(path.suffix.lower()) if path else "ics")
    if chosen is None:
        raise HiroError(
            Code.INVALID, "The name does not say the format. End it in .ics, .json or .txt."
        )
    exports.require_free(arguments, path)
    done = connect().call(ExportTasks(chosen, arguments.project, arguments.tag))
    if path:
        write_private(path, done.text.encode())
        text = f"Wrote {done.tasks:,} task{'s' * (done.tasks != 1)} to {path}."
        report(arguments, {"tasks": done.tasks, "file": str(path)}, text)
    else:
        exports.to_stdout(arguments, done, done.text)
