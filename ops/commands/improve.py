"""`hiro improve`."""

import os
import shlex
import shutil
import textwrap
import time
from datetime import datetime
from pathlib import Path

from launcher import git, process, sandbox
from launcher.files import read_bytes, read_text, unicode_encoding
from launcher.home import Home
from launcher.settings_file import load_settings
from ops import terminal
from ops.cli import Arguments, report
from ops.connection import Running, connect
from protocol import improve
from protocol.errors import Code, HiroError
from protocol.improve import Item

_MAX_BODY_BYTES = 1024 * 1024
_MEANINGS = {
    "queued": "waiting for the builder",
    "testing": "the builder is trying it",
    "candidate": "it passed, and is yours to apply: Hiro does not change your repository",
    "rejected": "it failed a gate",
    "cancelled": "it will not be tried",
}


def init(arguments: Arguments) -> None:
    root = _root(arguments.repo)
    command = _test_command(arguments.test, root)
    allow = tuple(glob.removeprefix(f"{root}{os.sep}") for glob in arguments.allow)
    if any(Path(glob).is_absolute() or ".." in Path(glob).parts or not glob for glob in allow):
        raise HiroError(Code.INVALID, f"--allow takes paths inside {root}, such as 'src/**'.")
    if load_settings(Home.find()).improve.sandbox == "required":
        sandbox.require(root)
    else:
        terminal.note("The sandbox is off, so a patch's code will run with your own rights.")
    request = improve.AddRepository(improve.Repository(str(root), command, allow))
    report(arguments, connect().call(request), f"Hiro will now try patches against {root}.")


def remove(arguments: Arguments) -> None:
    path = str(Path(arguments.repo).expanduser().resolve())
    removed = connect().call(improve.RemoveRepository(path))
    said = "Hiro no longer tries patches against" if removed else "Hiro was not set up for"
    report(arguments, {"path": path, "removed": removed}, f"{said} {path}.")


def add(arguments: Arguments) -> int:
    if arguments.test.startswith(("-", "@")):
        raise HiroError(Code.INVALID, "--test takes a test's id, such as tests/test_a.py::test_b.")
    request = improve.AddItem(
        arguments.title,
        arguments.test,
        _patch(Path(arguments.patch)),
        read_text(Path(arguments.body), _MAX_BODY_BYTES) if arguments.body else "",
        str(_root(arguments.repo)) if arguments.repo else None,
    )
    hiro = connect()
    item = hiro.call(request)
    if not arguments.wait:
        report(arguments, item, f"Queued item {item.id}. `hiro improve show {item.id}` follows it.")
        return 0
    item = _await_result(hiro, item)
    report(arguments, item, _describe(item))
    return 0 if item.state == "candidate" else 1


def show(arguments: Arguments) -> None:
    item = connect().call(improve.ShowItem(arguments.id))
    report(arguments, item, _describe(item))


def cancel(arguments: Arguments) -> None:
    item = connect().call(improve.CancelItem(arguments.id))
    report(arguments, item, f"Item {item.id} is cancelled.")


def list_items(arguments: Arguments) -> None:
    items = connect().call(improve.ListItems())
    rows = [(it.id, it.state, it.title, it.repo, it.waiting_for) for it in items]
    text = terminal.table([("ID", "STATE", "TITLE", "REPOSITORY", "WAITING FOR"), *rows])
    report(arguments, items, text or "There are no items.")


def _await_result(hiro: Running, item: Item) -> Item:
    terminal.note(f"Queued item {item.id}. Waiting for its result; Ctrl-C leaves it queued.")
    while item.state in ("queued", "testing") and item.waiting_for is None:
        time.sleep(0.2)
        item = hiro.call(improve.ShowItem(item.id))
    return item


def _describe(item: Item) -> str:
    lines = [f"Item {item.id}: {item.title}", f"State: {item.state} ({_MEANINGS[item.state]})"]
    lines += [f"Waiting, to be tried again: {item.waiting_for}"] if item.waiting_for else []
    lines.append(f"Repository: {item.repo}")
    lines += ["It ran with no sandbox."] if item.sandboxed is False else []
    for gate in item.gates:
        lines.append(f"{'passed' if gate.passed else 'FAILED'}  {gate.name}")
        lines.append(textwrap.indent(gate.detail, " " * 8))
    for event in item.events:
        lines.append(
            f"{datetime.fromisoformat(event.at).astimezone():%Y-%m-%d %H:%M:%S}  {event.type}"
        )
    return "\n".join(lines)


def _root(given: str) -> Path:
    folder = Path(given).expanduser().resolve()
    if not folder.is_dir():
        raise HiroError(Code.INVALID, f"There is no folder {folder}.")
    code, output = git.attempt(folder, "rev-parse", "--show-toplevel", "--verify", "HEAD")
    if code != 0:
        raise HiroError(Code.INVALID, f"{folder} is not a Git repository with a commit.")
    return Path(output.splitlines()[0]).resolve()


def _test_command(text: str, root: Path) -> tuple[str, ...]:
    """With the interpreter by its real place, which a worktree and a sandbox can both reach."""
    try:
        program, *rest = shlex.split(text, posix=os.name != "nt")
    except ValueError:
        raise HiroError(Code.INVALID, "--test needs a command, with its quotes closed.") from None
    found = shutil.which(str(root / Path(program).expanduser())) or shutil.which(program)
    if found and Path(found).stem == "pytest":
        beside = shutil.which("python", path=Path(found).parent)
        found, rest = beside or shutil.which("python3"), ["-m", "pytest", *rest]
    if found is None:
        raise HiroError(Code.INVALID, f"There is no program {program} in {root} or on the PATH.")
    code, output = process.run([found, "-I", "-c", "import sys; print(sys.executable)"], root)
    if code != 0 or process.run([found, *rest, "--version"], root).code != 0:
        raise HiroError(
            Code.INVALID,
            f"{text!r} does not run pytest. Give one like '.venv/bin/python -m pytest'.",
        )
    return (output.strip().rpartition("\n")[2], *rest)


def _patch(path: Path) -> bytes:
    """Undo what an editor or PowerShell does to a diff, and keep the bytes of what it changes."""
    data = read_bytes(path, improve.MAX_PATCH_BYTES)
    patch = data.decode(unicode_encoding(data), "surrogateescape").encode(errors="surrogateescape")
    # Git ends its own lines with LF, so a CR there means that every line was converted.
    if any(line.startswith(b"+++ ") and line.endswith(b"\r") for line in patch.split(b"\n")):
        patch = patch.replace(b"\r\n", b"\n")
    if b"\n+++ " not in patch and b"diff --git " not in patch:
        raise HiroError(Code.INVALID, f"{path} is not a unified diff. Make one with `git diff`.")
    return patch if patch.endswith(b"\n") else patch + b"\n"
