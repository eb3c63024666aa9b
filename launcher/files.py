"""Read the user's files within size limits, and write private files atomically."""

import io
import json
import os
from collections.abc import Iterator
from pathlib import Path

from protocol.errors import Code, HiroError


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise HiroError(Code.INVALID, f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise HiroError(Code.TOO_LARGE, f"{path} is over the limit of {limit:,} bytes. Split it.")
    return data


def unicode_encoding(data: bytes) -> str:
    """UTF-8, or whichever encoding the byte order mark names."""
    return json.detect_encoding(data)


def read_text(path: Path, limit: int) -> str:
    return decoded(read_bytes(path, limit), str(path))


def decoded(data: bytes, name: str) -> str:
    try:
        text = data.decode(unicode_encoding(data))
    except UnicodeError:
        raise HiroError(Code.INVALID, f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, limit: int) -> Iterator[str]:
    """Yield lines decoded as `read_text` does. `limit` is the maximum characters per line."""
    try:
        with path.open("rb") as file:
            encoding = unicode_encoding(file.peek(4)[:4])
            with io.TextIOWrapper(file, encoding) as text:
                while line := text.readline(limit + 1):
                    if len(line) > limit:
                        message = f"{path} has a line of over {limit:,} characters. Split it."
                        raise HiroError(Code.TOO_LARGE, message)
                    yield line
    except OSError as error:
        raise HiroError(Code.INVALID, f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise HiroError(Code.INVALID, f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def write_private(path: Path, data: bytes) -> None:
    """Atomically replace `path` with a file that only its owner can read."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
