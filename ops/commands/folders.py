"""`hiro memory follow`, `unfollow` and `following`."""

from actors.note_files.reading import spelled
from launcher.paths import typed_path
from ops.cli import Arguments, report
from ops.commands.recall import offer_to_allow
from ops.connection import connect
from protocol import memory
from protocol.errors import Code, HiroError
from protocol.memory import DEFAULT_OWNER, Folder
from protocol.plain_text import safe


def follow(arguments: Arguments) -> None:
    hiro = connect()
    number = hiro.call(memory.FollowFolder(_path(arguments), arguments.owner or DEFAULT_OWNER))
    folder = next((it for it in hiro.call(memory.SyncFolders()) if it.id == number), None)
    if folder is None:
        raise HiroError(Code.CANCELLED, "Another command has stopped following it meanwhile.")
    report(arguments, folder, f"{_described(folder)}\nChanges now show up by themselves.")
    offer_to_allow(hiro, may_ask=not arguments.json)


def unfollow(arguments: Arguments) -> None:
    path = _path(arguments)
    connect().call(memory.UnfollowFolder(path, arguments.owner or DEFAULT_OWNER))
    report(arguments, {"unfollowed": path}, f"Hiro no longer follows {path}. Its notes are kept.")


def following(arguments: Arguments) -> None:
    folders = connect().call(memory.ListFolders())
    none = "No folder is followed. `hiro memory follow FOLDER` follows one."
    report(arguments, folders, "\n".join(map(_described, folders)) or none)


def _path(arguments: Arguments) -> str:
    if not arguments.path:
        raise HiroError(Code.INVALID, "The folder's name is blank. Give one, or `.` for this one.")
    return spelled(typed_path(arguments.path).resolve())


def _described(it: Folder) -> str:
    whose = f" (of {it.owner})" * (it.owner != DEFAULT_OWNER)
    lines = [f"{it.path}{whose}: {it.state}, {it.notes:,} note{'s' * (it.notes != 1)}"]
    if it.missing:
        lines.append(
            f"The files of {it.missing:,} may be on a drive that is away, so those notes are kept. "
            "If they are gone for good, `hiro memory import --prune` on the folder removes them."
        )
    if it.forgotten:
        lines.append(f"{it.forgotten:,} that you forgot stay out. Import one by name to have it.")
    lines += (f"Skipped: {reason}" for reason in it.skipped)
    return "\n  ".join(safe(" ".join(line.splitlines())) for line in lines)
