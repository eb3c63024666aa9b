"""A consistent copy of a database that may be in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from store.schema import Schema, explain, opened


def copy_database(schema: Schema, folder: Path, into: Path) -> None:
    """It only reads the original, so the owner stays its one writer."""
    with opened(schema.path(folder)) as source, closing(sqlite3.connect(schema.path(into))) as copy:
        try:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # One whole file, with no log beside it.
        except sqlite3.OperationalError as error:
            raise explain(error, into.parent.parent) or error from None
