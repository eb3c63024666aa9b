"""What the export commands share: where the output goes, and writing it to stdout."""

import sys
from pathlib import Path

from launcher.paths import typed_path
from ops import terminal
from ops.cli import Arguments, report
from protocol.errors import Code, HiroError


def target(arguments: Arguments) -> Path | None:
    """Return the file to write, or None for stdout."""
    return None if arguments.path == "-" else typed_path(arguments.path).resolve()


def require_free(arguments: Arguments, path: Path | None) -> None:
    if path and path.exists() and not (arguments.force and path.is_file()):
        raise HiroError(Code.CONFLICT, f"{path} exists. Choose another name, or add --force.")


def to_stdout(arguments: Arguments, result: object, text: str) -> None:
    """Print `result` as JSON, `text` made safe for a terminal, or else its exact bytes."""
    if arguments.json or sys.stdout.isatty():
        report(arguments, result, text.replace("\r\n", "\n").rstrip())
    else:
        terminal.say_bytes(text.encode())
