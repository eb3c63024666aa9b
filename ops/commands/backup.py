"""`hiro-supervisor backup` and `restore`."""

from launcher import backup_temp_files
from launcher.home import Home
from launcher.paths import typed_path
from ops import backup, terminal
from ops.cli import Arguments, report
from protocol.errors import Code, HiroError

_AFTERWARDS = (
    "The brain is rebuilt at the next start. Open approvals were revoked, and any account is off "
    "until you run `hiro accounts check`. A phone chat must be paired again "
    "(`hiro accounts pair`), and an MCP server's tools agreed to again (`hiro mcp agree`)."
)
_OUT_OF_REACH = "where forgetting does not reach"


def report_erasure(arguments: Arguments, result: dict[str, object], said: str) -> None:
    """Report an erasure, naming any data set aside by a restore. That data is never changed, since
    it is the only way to undo the restore."""
    if folders := [str(it) for it in backup_temp_files.set_aside(Home.find())]:
        said += (
            f"\nA restore set data aside in {', '.join(folders)}, {_OUT_OF_REACH}. Delete that "
            "once you need nothing else in it."
        )
    report(arguments, {**result, "set_aside": folders, "message": said}, said)


def save(arguments: Arguments) -> int:
    home, target = Home.find(), typed_path(arguments.file).resolve()
    if target.is_dir() or not target.parent.is_dir() or target.is_relative_to(home.data):
        raise HiroError(
            Code.INVALID, f"Cannot write {target}. Name a file in a folder outside {home.data}."
        )
    if target.exists() and not arguments.force:
        raise HiroError(Code.CONFLICT, f"{target} exists. Choose another name, or add --force.")
    manifest, left_out = backup.save(home, target)
    for error in left_out:
        terminal.note(f"Left out of the backup: {error.message}")
    result = {"file": str(target), "created_at": manifest.created_at, "files": manifest.files}
    report(arguments, result, f"Wrote and verified {target}: {', '.join(manifest.files)}.")
    return 1 if left_out else 0


def restore(arguments: Arguments) -> None:
    source = typed_path(arguments.file).resolve()
    if not source.is_file():
        raise HiroError(Code.INVALID, f"There is no file {source}.")
    manifest, aside = backup.restore(Home.find(), source, force=arguments.force)
    said = f"Restored the backup of {manifest.created_at:%Y-%m-%d %H:%M}."
    said += f" The data that was there is now in {aside}, {_OUT_OF_REACH}." if aside else ""
    result = {"created_at": manifest.created_at, "set_aside": aside and str(aside)}
    report(arguments, result, f"{said} {_AFTERWARDS}")
