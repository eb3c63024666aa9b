"""The one log file. Only the supervisor writes it, so it can rotate it by renaming."""

import os
import queue
import threading
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from launcher.log import Level, event_line
from protocol.message import SUPERVISOR

ROTATED_FILES = 3


def log_files(path: Path) -> list[Path]:
    """Return the log's rotated and current files, oldest first."""
    return [*(Path(f"{path}.{number}") for number in range(ROTATED_FILES, 0, -1)), path]


def _print_from(entries: "queue.Queue[str]") -> None:
    """Echo entries to stderr on a separate thread, so a paused reader cannot block the system."""
    with suppress(OSError):
        while True:
            os.write(2, entries.get().encode())


class LogFile:
    """A rotating log. Write failures are reported through health, and never stop the system."""

    def __init__(self, path: Path, max_bytes: int, *, echo: bool = False) -> None:
        self._path = path
        self.max_bytes = max_bytes
        self._echo: queue.Queue[str] | None = queue.Queue(1000) if echo else None
        if self._echo is not None:
            threading.Thread(target=_print_from, args=(self._echo,), daemon=True).start()
        self._lock = threading.Lock()
        self.trouble: str | None = None

    def event(self, level: Level, event: str, **fields: object) -> None:
        self.write(SUPERVISOR, event_line(level, event, **fields))

    def write(self, actor: str, line: str) -> None:
        level, _, rest = line.partition(" ")
        with self._lock:
            stamp = datetime.now().astimezone().isoformat(timespec="milliseconds")
            entry = f"{stamp} {level} {actor} {rest}\n"
            try:
                self._append(entry.encode())
                self.trouble = None
            except OSError as error:
                self.trouble = f"Cannot write {self._path}: {error.strerror}."
            if self._echo is not None:
                with suppress(queue.Full):
                    self._echo.put_nowait(entry)

    def _append(self, entry: bytes) -> None:
        # Opened for each line, so a file that someone has deleted or moved is simply made again.
        if not self._path.parent.exists():
            self._path.parent.mkdir(mode=0o700)
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "ab") as file:
            file.write(entry)
            full = file.tell() >= self.max_bytes
        if full:
            for older, newer in pairwise(log_files(self._path)):
                if newer.exists():
                    newer.replace(older)
            self._path.touch(mode=0o600)
