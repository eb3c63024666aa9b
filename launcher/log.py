"""Format and parse log lines, `LEVEL event key=value ...`. The supervisor collects the actors'.

Never log text from the user, a note or a model, or an unexpected exception's message.
"""

import json
import os
import re
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Literal

Level = Literal["INFO", "WARNING", "ERROR"]
LEVELS: tuple[Level, ...] = ("INFO", "WARNING", "ERROR")

_BARE = re.compile(r"[\w./:+-]+", re.ASCII)
_FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\S+)')
EVENT_LINE = re.compile(rf"({'|'.join(LEVELS)}) ([a-z.-]+)((?: {_FIELD.pattern})*)", re.ASCII)


def event_line(level: Level, event: str, **fields: object) -> str:
    """Format a log line. JSON quoting keeps newlines and control codes out of the values."""
    values = {key: str(value) for key, value in fields.items() if value is not None}
    pairs = (f"{key}={it if _BARE.fullmatch(it) else json.dumps(it)}" for key, it in values.items())
    return " ".join((level, event, *pairs))


def fields_of(pairs: str) -> dict[str, str]:
    return {key: json.loads(it) if it[0] == '"' else it for key, it in _FIELD.findall(pairs)}


def log(level: Level, event: str, **fields: object) -> None:
    with suppress(OSError):
        os.write(2, f"{event_line(level, event, **fields)}\n".encode())


def fault(error: BaseException) -> str:
    """Describe an exception by its type and source locations, innermost first, with no message."""
    frames = traceback.extract_tb(error.__traceback__)[:-9:-1]
    places = (f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {' < '.join(places)}"
