"""New databases, without running every migration again for each test."""

import tempfile
from functools import cache
from pathlib import Path

from store.database import Database


def new_database(schema, folder):
    """It opens a copy of a file that was just migrated, unless the folder has one already."""
    if not (path := schema.path(folder)).exists():
        path.touch(mode=0o600)
        path.write_bytes(_migrated(schema))
    return Database(schema, folder)


@cache
def _migrated(schema):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "data")).mkdir()
        schema.migrate(folder)
        return schema.path(folder).read_bytes()
