"""Terminal output for the commands: results go to stdout, and everything else to stderr."""

import os
import sys
import time
from collections.abc import Sequence

import msgspec

from protocol.message import Update
from protocol.plain_text import UNSAFE, safe

_PLAIN_PROGRESS_SECONDS = 10.0


def say(text: str, end: str = "\n") -> None:
    print(safe(text), end=end, flush=True)


def say_receipt(text: str) -> None:
    """Print a receipt. At a terminal it gets a coloured bar, which model text cannot imitate."""
    bar = "| " if os.environ.get("NO_COLOR") else "\x1b[36m|\x1b[0m "
    for line in safe(text).splitlines():
        print(f"{bar}{line}" if sys.stdout.isatty() else line, flush=True)


def note(text: str) -> None:
    if run := os.environ.get("HIRO_COMMAND"):
        text = text.replace("`hiro-supervisor ", f"`{run} supervisor ").replace(
            "`hiro ", f"`{run} "
        )
    print(safe(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    text = UNSAFE.sub(lambda it: f"\\u{ord(it[0]):04x}", msgspec.json.encode(value).decode())
    say_bytes(f"{text}\n".encode())


def say_bytes(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def table(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the heading. A column with nothing in it is left out."""
    cells = [[safe(" ".join(str("" if it is None else it).split())) for it in row] for row in rows]
    columns = [column for column in zip(*cells, strict=True) if any(column[1:])]
    widths = [min(max(map(len, column)), 60) for column in columns]
    lines = zip(*columns, strict=True)
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


class Progress:
    """Shows notices, and one line of progress: redrawn at a terminal, and occasional elsewhere."""

    def __init__(self) -> None:
        self._width = 0
        self._label = ""
        self._shown_at = 0.0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def __call__(self, update: Update) -> None:
        if update.kind == "notice":
            self.clear()
            note(update.text)
            return
        share = f": {update.done:,}" if update.done else "..."
        share = f": {100 * update.done // update.total}%" if update.total else share
        line = safe(f"{update.text}{share}")
        if sys.stderr.isatty():
            print(f"\r{line.ljust(self._width)}", end="", file=sys.stderr, flush=True)
            self._width = len(line)
        elif (
            update.text != self._label
            or time.monotonic() > self._shown_at + _PLAIN_PROGRESS_SECONDS
        ):
            self._label, self._shown_at = update.text, time.monotonic()
            note(line)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
