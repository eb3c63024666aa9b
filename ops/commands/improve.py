"""`hiro improve`: the commands that change the queue."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from launcher.files import read_bytes, read_text, unicode_encoding
from launcher.paths import typed_path
from ops import terminal
from ops.cli import Arguments, report
from ops.commands.improve_setup import root_of
from ops.commands.improve_views import describe
from ops.connection import Running, connect
from protocol import improve
from protocol.errors import Code, HiroError
from protocol.improve import Item
from protocol.message import Update

_MAX_BODY_BYTES = 1024 * 1024
_AT_WORK = ("queued", "investigating", "candidate", "testing")
#: A line of content may begin with --- or +++ too, so those count only just before a hunk.
_DIFF_HEADER = re.compile(
    rb"^(?:--- .*\n\+\+\+ .*\n@@ |(?:diff|index|new|old|deleted|rename|copy) ).*", re.MULTILINE
)


def add(arguments: Arguments) -> int:
    if arguments.test.startswith(("-", "@")):
        raise HiroError(Code.INVALID, "--test takes a test's id, such as tests/test_a.py::test_b.")
    request = improve.AddItem(
        arguments.title,
        improve.SCENARIO + arguments.scenario if arguments.scenario else _test_id(arguments.test),
        read_patch(Path(arguments.patch)) if arguments.patch else b"",
        read_text(Path(arguments.body), _MAX_BODY_BYTES) if arguments.body else "",
        str(root_of(arguments.repo)) if arguments.repo else None,
    )
    hiro = connect()
    item = hiro.call(request)
    is_twin = any("reported" in it.why for it in item.ranking)
    said = f"That is item {item.id} already" if is_twin else f"Queued item {item.id}"
    if not arguments.wait:
        report(arguments, item, f"{said}. `hiro improve show {item.id}` follows it.")
        return 0
    terminal.note(f"{said}. Waiting for the gates; Ctrl-C leaves it queued.")
    item = follow(hiro, item, lambda it: it.state in _AT_WORK and not it.branch)
    report(arguments, item, describe(item))
    return 0 if item.state in ("canary", "implemented") or item.branch else 1


def discover(arguments: Arguments) -> None:
    count = connect().call(improve.Discover())
    said = "Hiro is looking. `hiro improve list` shows what it finds."
    report(arguments, {"repositories": count}, said if count else "The improvement loop is off.")


def retry(arguments: Arguments) -> None:
    item = connect().call(improve.RetryItem(arguments.id, arguments.hint))
    report(arguments, item, f"Item {item.id} is queued.")


def approve(arguments: Arguments) -> None:
    item = connect().call(improve.ApproveItem(arguments.id))
    report(arguments, item, f"Item {item.id} is approved, and waits for {item.waiting_for}.")


def cancel(arguments: Arguments) -> None:
    item = connect().call(improve.CancelItem(arguments.id))
    report(arguments, item, f"Item {item.id} is cancelled.")


def rollback(arguments: Arguments) -> int:
    hiro = connect()
    item = hiro.call(improve.RollBackItem(arguments.id))
    item = follow(hiro, item, lambda it: it.state == "implemented" and bool(it.waiting_for))
    if item.state == "rolled-back":
        said = f"Item {item.id} is rolled back. {item.outcome}"
    elif item.waiting_for:
        said = f"Item {item.id} will be rolled back, but that waits for {item.waiting_for}"
    else:
        said = item.events[-1].detail
    report(arguments, item, said)
    return 0 if item.state == "rolled-back" else 1


def follow(hiro: Running, item: Item, goes_on: Callable[[Item], bool]) -> Item:
    """Poll an item while `goes_on` holds, stopping early if it is waiting on an error."""
    with terminal.Progress() as progress:
        while goes_on(item := hiro.call(improve.ShowItem(item.id))) and not item.troubled:
            progress(Update("progress", f"{item.state}: waiting for {item.waiting_for}"))
            time.sleep(0.1)
    return item


def _test_id(given: str) -> str:
    """Normalise a test id to the form that pytest prints from the repository's root."""
    file, mark, rest = given.strip().partition("::")
    if file and (path := typed_path(file)).exists():
        place = path.parent.resolve() / path.name
        root = next((it for it in place.parents if (it / ".git").exists()), None)
        is_ours = root and (path.is_absolute() or root != Path.cwd().resolve())
        file = place.relative_to(root).as_posix() if root and is_ours else file
    return file.replace(os.sep, "/").removeprefix("./").rstrip("/") + mark + rest


def read_patch(path: Path) -> bytes:
    """Read a diff, repairing damage by editors or PowerShell but keeping its content's bytes."""
    data = read_bytes(path, improve.MAX_PATCH_BYTES)
    try:
        text = data.decode(unicode_encoding(data), "surrogateescape")
    except UnicodeError:
        text = ""
    patch = text.encode(errors="surrogateescape")
    # Git ends its own lines with LF, so a CR there means that every line was converted.
    if any(line.startswith(b"+++ ") and line.endswith(b"\r") for line in patch.split(b"\n")):
        patch = patch.replace(b"\r\n", b"\n")
    # Likewise, whitespace at the end of every line, including the headers, is only padding.
    lines = [it for it in patch.split(b"\n") if it]
    if padding := min((len(it) - len(it.rstrip(b" \t")) for it in lines), default=0):
        patch = b"\n".join(it[:-padding] for it in patch.split(b"\n"))
    patch = _DIFF_HEADER.sub(lambda it: b"\n".join(map(bytes.rstrip, it[0].split(b"\n"))), patch)
    if b"\n+++ " not in patch and b"diff --git " not in patch:
        raise HiroError(Code.INVALID, f"{path} is not a unified diff. Make one with `git diff`.")
    return patch if patch.endswith(b"\n") else patch + b"\n"
