"""Connections to one SQLite file: a single writer with durable commits, and a pool of readers."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Engine, create_engine, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import QueuePool
from sqlmodel import Session

from protocol.control import Problem
from protocol.errors import Code, HiroError
from store.schema import Schema, connect, explain


class Database:
    """A SQLite database. The writing process checks and migrates it; others open it `read_only`."""

    def __init__(self, schema: Schema, folder: Path, *, read_only: bool = False) -> None:
        self._schema = schema
        self.path = schema.path(folder)
        self._trouble: HiroError | None = None
        self._writing = threading.Lock()
        self._readers = _engine(self.path, writes=False)
        self._writer = None
        self._ready = not read_only
        #: Counts this process's writes, so that a poll can tell that nothing has changed.
        self.commits = 0
        if not read_only:
            schema.migrate(folder)
            self._writer = _engine(self.path, writes=True)
            self._inode = self.path.stat().st_ino
            # Held open, so that the write-ahead log stays for other processes' readers.
            self._writer.connect().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._readers.dispose()
        if self._writer is not None:
            # Another process may still be reading, and then closing alone would leave the log.
            with suppress(sqlite3.Error), closing(self._writer.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)")
            self._writer.dispose()

    def is_ready(self) -> bool:
        """False for a reader until the writing process has created and migrated the file."""
        self._ready = self._ready or self._schema.is_current(self.path)
        return self._ready

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Yield a session on a consistent snapshot. It never waits for the writer."""
        self._require_ready()
        with self._explaining(), Session(self._readers) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Yield a session that commits durably when the block ends, or rolls back on an error."""
        with self._writing, self._explaining():
            self._require_same_file()
            with Session(self._writer, expire_on_commit=False) as session:
                yield session
                session.commit()
                self.commits += 1

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run one read-only statement without a session, at a tenth of the cost."""
        self._require_ready()
        with self._explaining(), closing(self._readers.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(query, parameters)
            return list(cursor.fetchall())

    def rewrite(self) -> None:
        """Purge deleted data from the file and its log. This costs a full copy of the file."""
        assert self._writer is not None
        with self._writing, self._explaining(), closing(self._writer.raw_connection()) as writer:
            cursor = writer.cursor()
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if cursor.fetchall()[0][0]:
                raise HiroError(
                    Code.BUSY,
                    f"It is forgotten, but a program that is reading {self.path} keeps it in the "
                    "write-ahead log. Hiro clears that within a minute of the reading's end.",
                )

    def problems(self) -> list[Problem]:
        return [Problem(self._trouble.message, fatal=True)] if self._trouble else []

    def recheck(self) -> None:
        """Raise if the file has gone, and clear the last error if it can be written again."""
        self._require_same_file()
        if self._trouble is not None:
            self._schema.inspect(self.path.parent)
            with self.write() as session:
                version = self._schema.version
                session.connection().exec_driver_sql(f"PRAGMA user_version = {version}")
            self._trouble = None

    def _require_ready(self) -> None:
        if not self.is_ready():
            raise HiroError(
                Code.UNAVAILABLE, f"{self.path} is not ready. See `hiro-supervisor status`."
            )

    def _require_same_file(self) -> None:
        # SQLite would go on committing to a deleted file, and all of that would be lost.
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self._trouble = HiroError(
                Code.STORAGE,
                f"{self.path} was removed or replaced while Hiro ran. Stop Hiro, then put the "
                "file back or run `hiro-supervisor restore FILE`.",
            )
            raise self._trouble

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            trouble = explain(getattr(error, "orig", error), self.path)
            if trouble is None:
                raise
            self._trouble = trouble
            raise trouble from None


def run_sql(session: Session, sql: str, *values: object) -> Any:
    """Run plain SQL, for what the tables' models cannot express."""
    return session.connection().exec_driver_sql(sql, values)


def fetch_rows(session: Session, sql: str, *values: object) -> list[Any]:
    return list(run_sql(session, sql, *values).fetchall())


def _engine(path: Path, *, writes: bool) -> Engine:
    def open_connection() -> sqlite3.Connection:
        return connect(path, writes=writes)

    engine = create_engine(
        "sqlite://",
        creator=open_connection,
        poolclass=QueuePool,
        pool_size=1 if writes else 4,
        max_overflow=0 if writes else -1,
        hide_parameters=True,
    )
    # The driver opens no transaction for a read, so a read-then-write could lose an update.
    begin = "BEGIN IMMEDIATE" if writes else "BEGIN"
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine
