"""Walks a folder and lists the files in it that are notes."""

import os
from pathlib import Path
from typing import NamedTuple

from actors.note_files.copies import copies_among, is_bin
from launcher import documents

TEXT = (".md", ".markdown", ".txt")
SUFFIXES = (*TEXT, *documents.SUFFIXES)
#: Hidden files, and the locks that Word keeps beside an open document.
_UNSEEN = (".", "~$")


class Listing(NamedTuple):
    files: list[Path]
    #: Trash and old copies.
    passed_over: list[Path]
    unreadable: list[OSError]
    #: The folders that were walked.
    folders: list[Path]
    #: Whether it has no entries at all, not even hidden ones.
    is_empty: bool


def listing(folder: Path) -> Listing:
    unreadable: list[OSError] = []
    seen, files, passed_over = {folder.resolve()}, list[Path](), list[Path]()
    walked, is_empty = list[Path](), True
    for parent, folders, names in os.walk(folder, onerror=unreadable.append, followlinks=True):
        walked.append(Path(parent))
        is_empty = is_empty and not (folders or names)
        inner = [Path(parent, name) for name in sorted(folders) if not name.startswith(".")]
        passed_over += (bins := list(filter(is_bin, inner)))
        folders[:] = [it.name for it in inner if it not in bins and _is_new(it, seen)]
        named = (it for it in sorted(names) if it.lower().endswith(SUFFIXES))
        visible = (Path(parent, it) for it in named if not it.startswith(_UNSEEN))
        files += filter(_may_be_read, visible)
    copies = copies_among(files, folder)
    notes = [it for it in files if it not in copies]
    return Listing(notes, passed_over + sorted(copies), unreadable, walked, is_empty)


def _may_be_read(file: Path) -> bool:
    """Exclude pipes and devices, whose reads never end. Keep broken links, to report them."""
    return os.path.isfile(file) or not os.path.exists(file)  # noqa: PTH110, PTH113 - these never raise


def _is_new(folder: Path, seen: set[Path]) -> bool:
    """Whether to enter a folder: false for a symlink that loops or duplicates another folder."""
    if not os.path.islink(folder):  # noqa: PTH114 - this never raises
        return True
    real = folder.resolve()
    is_new = not any(real.is_relative_to(it) or it.is_relative_to(real) for it in seen)
    seen.update([real] * is_new)
    return is_new
