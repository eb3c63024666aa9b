"""Take a consistent copy of a database that may be in use."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from protocol.errors import Code, HiroError
from store.schema import Schema, explain, is_sound, opened

# The offset of the two header bytes that select the journal mode, and their value for no WAL.
_LOG_AT, _NO_LOG = 18, b"\1\1"


@contextmanager
def copy_of(schema: Schema, folder: Path, scratch: Path) -> Iterator[BinaryIO]:
    """Yield an open, integrity-checked copy. The original is only read, so it keeps one writer.

    The copy is created at `scratch` and unlinked while still empty, so that it cannot outlive the
    process. Windows does not allow that.
    """
    path = schema.path(folder)
    with ExitStack() as stack:
        scratch.touch(mode=0o600, exist_ok=False)
        stack.callback(scratch.unlink, missing_ok=True)
        file = stack.enter_context(scratch.open("r+b", buffering=0))
        writer, checker = (
            stack.enter_context(closing(sqlite3.connect(f"{scratch.as_uri()}?{how}", uri=True)))
            for how in ("nolock=1", "immutable=1")
        )
        writer.execute("PRAGMA journal_mode = OFF")
        with suppress(PermissionError):
            scratch.unlink()
        with opened(path) as source:
            try:
                source.backup(writer)
            except sqlite3.OperationalError as error:
                raise explain(error, scratch.parent) or error from None
            file.seek(_LOG_AT)
            file.write(_NO_LOG)
            if not is_sound(checker, thorough=True):
                raise HiroError(
                    Code.STORAGE, f"{path} is damaged. See `hiro-supervisor doctor` for the remedy."
                )
        file.seek(0)
        yield file
