"""`hiro-supervisor logs`."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from actors.supervisor.log import log_files
from launcher.home import Home
from launcher.log import LEVELS, fields_of
from ops import terminal
from ops.cli import Arguments
from protocol.errors import Code, HiroError

_LINE = re.compile(rf"(\d{{4}}-\S+) ({'|'.join(LEVELS)}) (\S+) (\S+)(.*)")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_BEFORE_FOLLOWING = 50


def show(arguments: Arguments) -> None:
    path = Home.find().log
    wanted = _filter(arguments)
    count = arguments.lines
    if count is None and arguments.follow and not arguments.since:
        count = _BEFORE_FOLLOWING
    with ExitStack() as stack:
        files = []
        for name in log_files(path):
            with suppress(FileNotFoundError):
                files.append(stack.enter_context(name.open("rb")))
        lines = (line for file in files for line in _whole_lines(file))
        past = deque(filter(wanted, lines), None if count is None else min(max(count, 0), 10**9))
        if arguments.json and not arguments.follow:
            terminal.say_json([_record(line) for line in past])
            return
        emit = (lambda line: terminal.say_json(_record(line))) if arguments.json else _print
        for line in past:
            emit(line)
        if arguments.follow:
            with suppress(KeyboardInterrupt):
                for line in filter(wanted, _follow(path, files[-1] if files else None)):
                    emit(line)


def _print(line: re.Match[str]) -> None:
    terminal.say(line[0])


def _record(line: re.Match[str]) -> dict[str, object]:
    at, level, actor, event, fields = line.groups()
    return {"at": at, "level": level, "actor": actor, "event": event, "fields": fields_of(fields)}


def _whole_lines(file: BinaryIO) -> Iterator[re.Match[str]]:
    while (raw := file.readline()).endswith(b"\n"):
        if line := _LINE.fullmatch(raw.decode(errors="replace").rstrip()):
            yield line
    file.seek(-len(raw), os.SEEK_CUR)  # A line that is still being written is read next time.


def _follow(path: Path, file: BinaryIO | None) -> Iterator[re.Match[str]]:
    """Yield new log lines, reopening the file when it is rotated, deleted or truncated."""
    while True:
        with suppress(FileNotFoundError):
            file = file or path.open("rb")
            yield from _whole_lines(file)
            now = path.stat()
            if not os.path.samestat(now, os.fstat(file.fileno())) or now.st_size < file.tell():
                yield from _whole_lines(file)
                file.close()
                file = None
                continue
        time.sleep(0.1)


def _filter(arguments: Arguments) -> Callable[[re.Match[str]], bool]:
    levels = LEVELS[LEVELS.index((arguments.level or "info").upper()) :]
    since, until = _moment(arguments.since), _moment(arguments.until)

    def wanted(line: re.Match[str]) -> bool:
        at, level, actor, _, fields = line.groups()
        return (
            level in levels
            and arguments.actor in (None, actor)
            and (not arguments.request or f" request={arguments.request}" in fields)
            and (since is None or datetime.fromisoformat(at) >= since)
            and (until is None or datetime.fromisoformat(at) <= until)
        )

    return wanted


def _moment(text: str | None) -> datetime | None:
    if text is None:
        return None
    now = datetime.now().astimezone()
    try:
        if age := re.fullmatch(r"([\d.]+) ?([smhd])[a-z]*(?: ago)?", text.lower()):
            return now - timedelta(**{_UNITS[age[2]]: float(age[1])})
        today = f"{now:%Y-%m-%d}T" if re.match(r"\d\d:", text) else ""
        return datetime.fromisoformat(today + text).astimezone()
    except (ValueError, OverflowError):
        raise HiroError(
            Code.INVALID,
            f"Cannot read {text!r} as a time. Give an age such as 10m, 2h or 1d, or a time such "
            f"as 09:30 or {now:%Y-%m-%dT%H:%M}.",
        ) from None
