"""Content-addressed storage for attachments, keyed by SHA-256."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import partial

from sqlmodel import Field, Session, SQLModel

from store.database import run_sql

# How long a file is kept after a draft drops it, so that this can be undone.
GRACE = timedelta(days=1)

_DRAFTED = """SELECT json_extract(value, '$.sha256')
FROM drafts, json_each(letter, '$.attachments') WHERE status = 'draft'"""
_FREE = f"DELETE FROM files WHERE sha256 = ? AND NOT imported AND sha256 NOT IN ({_DRAFTED})"


class FileRow(SQLModel, table=True):
    __tablename__ = "files"
    sha256: str = Field(primary_key=True)
    size: int
    imported: bool
    content: bytes


class FileLeaseRow(SQLModel, table=True):
    __tablename__ = "file_leases"
    sha256: str = Field(primary_key=True)
    at: int


class StoredFiles:
    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._run = partial(run_sql, session)
        self._now = now

    def keep(self, content: bytes, *, imported: bool = False) -> str:
        """Store a file. Unless `imported`, it is deleted once no draft has used it for GRACE."""
        sha256 = hashlib.sha256(content).hexdigest()
        self._run(
            """INSERT INTO files VALUES (?, ?, ?, ?) ON CONFLICT (sha256)
            DO UPDATE SET imported = 1 WHERE excluded.imported AND NOT imported""",
            *(sha256, len(content), imported, content),
        )
        if not imported:
            self.renew([sha256])
        return sha256

    def renew(self, files: Iterable[str]) -> None:
        for it in files:
            query = "INSERT OR REPLACE INTO file_leases VALUES (?, ?)"
            self._run(query, it, int(self._now.timestamp()))

    def size(self, sha256: str) -> int | None:
        size: int | None = self._run("SELECT size FROM files WHERE sha256 = ?", sha256).scalar()
        return size

    def content(self, sha256: str) -> bytes | None:
        query = "SELECT content FROM files WHERE sha256 = ?"
        content: bytes | None = self._run(query, sha256).scalar()
        return content

    def imported_bytes(self) -> int:
        query = "SELECT ifnull(sum(size), 0) FROM files INDEXED BY files_imported WHERE imported"
        return int(self._run(query).scalar())

    def lapsed(self) -> list[str]:
        query = f"SELECT sha256 FROM file_leases WHERE at < ? AND sha256 NOT IN ({_DRAFTED})"
        return list(self._run(query, (self._now - GRACE).timestamp()).scalars())

    def free(self, files: Iterable[str]) -> None:
        """Delete those of `files` that no draft or imported mail uses."""
        for it in files:
            self._run(_FREE, it)
            query = f"DELETE FROM file_leases WHERE sha256 = ? AND sha256 NOT IN ({_DRAFTED})"
            self._run(query, it)
