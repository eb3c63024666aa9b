"""Track the temporary copies and set-aside data that backups and restores leave behind.

They matter because forgetting a fact or a note does not erase it from them.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from launcher.files import write_private
from launcher.home import Home
from launcher.runtime import holding
from protocol.errors import HiroError

STAGED, SET_ASIDE = "restoring-", "replaced-"
_LOCK, _FOLDERS = "copying.lock", "copying.folders"
_OF_AN_EARLIER_RELEASE = {"copies", "check", "draft.zip"}


@contextmanager
def copying(home: Home, folder: Path) -> Iterator[tuple[Path, Path]]:
    """Allow one backup or restore at a time, and yield two temporary file paths in `folder`."""
    with holding(home.path / _LOCK, -1):
        _sweep(home, folder)
        for old in folder.glob(".hiro-backup-*"):
            with suppress(OSError):
                if {it.name for it in old.iterdir()} <= _OF_AN_EARLIER_RELEASE:
                    shutil.rmtree(old)
        with suppress(OSError):  # A full disk must not block a backup to another disk.
            _note(home, [*_folders(home), folder])
        try:
            yield _drafts(home, folder)
        finally:
            _sweep(home, folder)


def sweep(home: Home) -> None:
    """Remove the temporary copies of a killed backup or restore, unless one is running now."""
    with suppress(HiroError, OSError), holding(home.path / _LOCK, 0):
        _sweep(home)


def set_aside(home: Home) -> list[Path]:
    return sorted(it.parent for it in home.path.glob(f"{SET_ASIDE}*/data"))


def _sweep(home: Home, *more: Path) -> None:
    for staged in home.path.glob(f"{STAGED}*"):
        shutil.rmtree(staged, ignore_errors=True)
    left = _folders(home)
    for folder in {*left, *more}:
        with suppress(OSError):
            for draft in _drafts(home, folder):
                draft.unlink(missing_ok=True)
            if folder.is_dir():  # A missing folder may be on an unplugged drive.
                left = [it for it in left if it != folder]
    with suppress(OSError):
        _note(home, left)


def _drafts(home: Home, folder: Path) -> tuple[Path, Path]:
    """Return temporary paths unique to this home, since two homes may share a backup folder."""
    stem = f".hiro-draft-{hashlib.sha256(bytes(home.path)).hexdigest()[:16]}"
    return folder / f"{stem}.zip", folder / f"{stem}.db"


def _folders(home: Home) -> list[Path]:
    with suppress(FileNotFoundError):
        return [Path(os.fsdecode(it)) for it in (home.path / _FOLDERS).read_bytes().split(b"\0")]
    return []


def _note(home: Home, folders: list[Path]) -> None:
    if folders:
        write_private(home.path / _FOLDERS, b"\0".join(map(bytes, folders)))
    else:
        (home.path / _FOLDERS).unlink(missing_ok=True)
