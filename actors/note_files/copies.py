"""Detects trash folders and backup copies among notes, which could outrank the originals."""

import re
from collections.abc import Sequence
from pathlib import Path

#: Trash folders of Notes, Simplenote, QOwnNotes, VNote, desktops, NAS boxes and zip files.
_BINS = re.compile(
    r"(?i)_?trash(?:ed)?|recently deleted|deleted (?:items|notes)|(?:vx_|_v_|\$)?recycle[ ._]?bin"
    r"|[#@]recycle|#snapshot|@recently-snapshot|@eadir|__macosx"
)
_OF_LOGSEQ = ("bak", "version-files")
#: People also use these names for real folders, so only copies of live notes in them are skipped.
#: Plain "History" is not matched, since it may be a subject.
_BACKUPS = re.compile(
    r"(?i)(?:.*[ ._-])?(?:back-?ups?|bak)(?:[ ._-][\d ._-]*)?|_?versions|_history"
)
#: Any folder may have one of these, so the same name does not imply a copy.
_FRONT_PAGES = {"readme", "index", "_index"}
#: What is added to a copy's name: a time or a number.
_STAMP = re.compile(r"(?i)(?:\.md)?[ ._~(-]+(?:v?\d|bak|backup)[\dTZ ._:()-]*$")
#: Names of the copies that Syncthing, Dropbox, Nextcloud and editors put next to a note.
_BESIDE = re.compile(r"(?i)(.+?)(?:\.sync-conflict-.*| \([^()]*conflicted copy.*\)|\.bak|\.backup)")


def is_bin(folder: Path) -> bool:
    is_of_logseq = folder.parent.name == "logseq" and folder.name in _OF_LOGSEQ
    return is_of_logseq or bool(_BINS.fullmatch(folder.name))


def copies_among(files: Sequence[Path], top: Path) -> set[Path]:
    folders = {it.parent for it in files}
    backups = {it for it in folders if any(map(_BACKUPS.fullmatch, it.relative_to(top).parts))}
    live = {it.stem.casefold() for it in files if it.parent not in backups} - _FRONT_PAGES
    known = set(files)

    def is_copy(file: Path) -> bool:
        if (beside := _BESIDE.fullmatch(file.stem)) and file.with_stem(beside[1]) in known:
            return True
        if file.parent not in backups:
            return False
        # Some apps keep a folder for each note, and name its copies by their times.
        name = file.stem if file.stem.strip("0123456789TZ ._-") else file.parent.name
        names = (file.stem, _STAMP.sub("", name), name.removesuffix(".md"))
        return any(it.casefold() in live for it in names)

    return set(filter(is_copy, files))
