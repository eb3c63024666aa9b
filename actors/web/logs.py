"""Reads and parses the end of the log file, a page at a time."""

import zlib
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from launcher.log import fields_of

_LINES = 100
_WINDOW_BYTES = 64 * 1024


class Lines(Struct, frozen=True):
    #: The earliest first.
    lines: tuple[str, ...]
    #: Pass this as `before` for the lines before these. None at the start of the current file.
    next: int | None


class Entry(Struct, frozen=True):
    line: str
    event: str = ""
    at: datetime | None = None
    level: str = ""
    actor: str = ""
    fields: dict[str, str] = {}

    @property
    def mark(self) -> int:
        """A stable id for the line, so it stays expanded when the page refreshes."""
        return zlib.crc32(self.line.encode())


def entry(line: str) -> Entry:
    """Parse a log line. A truncated one is kept as raw text."""
    try:
        stamp, level, actor, event, *rest = line.split(" ", 4)
        at, fields = datetime.fromisoformat(stamp), fields_of("".join(rest))
        return Entry(line, event, at, level, actor, fields)
    except ValueError:
        return Entry(line)


def tail(path: Path, before: int | None) -> Lines:
    try:
        with path.open("rb") as file:
            size = file.seek(0, 2)
            end = size if before is None else min(before, size)
            start = file.seek(max(end - _WINDOW_BYTES, 0))
            window = file.read(end - start)
    except FileNotFoundError:
        return Lines((), None)
    # The window may open in the middle of a line, which is kept only if it fills the window.
    lines = window.splitlines(keepends=True)
    lines = (lines[start > 0 :] or lines)[-_LINES:]
    first = end - sum(map(len, lines))
    return Lines(tuple(it.decode(errors="replace").rstrip() for it in lines), first or None)
