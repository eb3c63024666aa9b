"""Snapshots a followed folder, and tells deleted files from those on an unmounted drive."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from actors.note_files.folders import listing
from actors.note_files.reading import spelled
from protocol.memory import Stamp

#: Some drives' timestamps are this coarse, so two quick changes can leave the same stamp.
_COARSEST_SECONDS = 2.0
_UNREADABLE = Stamp("unreadable", "")


class Survey:
    def __init__(self, folder: Path) -> None:
        began, found = time.time(), listing(folder)
        self._stamps = {str(it): _stamp(it, began) for it in (folder, *found.folders, *found.files)}
        self.files = {spelled(it): it for it in found.files}
        # Another folder in its place counts as another drive, as under a bind mount.
        self._root = _inode(folder)
        self.present = {path: self._placed(it) for path, it in self.files.items()}
        self.unreadable = found.unreadable
        #: False for an empty or missing folder, which is how an unmounted drive looks.
        self.is_there = not found.is_empty
        self._drive = self._placed(folder).drive

    def is_current(self) -> bool:
        """Check cheaply for no change: adding or removing a file alters its folder's stamp."""
        now = time.time()
        return all(it.mark and _stamp(path, now) == it for path, it in self._stamps.items())

    def drives(self, earlier: Collection[str]) -> set[str]:
        """Return the ids of the mounted drives, including `earlier`, the ids they had before."""
        now = {self._drive, *(it.drive for it in self.present.values())}
        return {*now, *earlier} if self.is_there else set()

    def was_deleted(self, path: str, drive: str | None, mounted: Collection[str]) -> bool:
        """Whether a missing file was deleted. `drive` is None if it was not seen since import."""
        if any(Path(path).is_relative_to(spelled(Path(it.filename))) for it in self.unreadable):
            return False
        return drive in mounted if drive else bool(self.files) and not os.path.lexists(path)

    def _placed(self, path: Path) -> Stamp:
        it = self._stamps[str(path)]
        return Stamp(it.mark, it.drive and f"{it.drive} {self._root}")


def _inode(folder: Path) -> int:
    try:
        return folder.stat().st_ino
    except OSError:
        return 0


def _stamp(path: Path | str, since: float) -> Stamp:
    try:
        it = os.stat(path)  # noqa: PTH116 - making a Path would cost more than the call
    except OSError:
        return _UNREADABLE
    earliest, latest = since - _COARSEST_SECONDS, time.time() + _COARSEST_SECONDS
    is_recent = earliest < it.st_mtime < latest or earliest < it.st_ctime < latest
    mark = "" if is_recent else f"{it.st_size} {it.st_mtime_ns} {it.st_ctime_ns}"
    return Stamp(mark, str(it.st_dev))
