"""Version, migrate and integrity-check the databases. Plain sqlite3, so `doctor` can use it.

Migration N is the Nth file of `store/NAME/migrations`. It commits together with `PRAGMA
user_version = N`, so a crash leaves the file at one version or the next.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from protocol.errors import Code, HiroError


def _remedy(path: Path) -> str:
    if path.stem == RECALL.name:
        return (
            "Stop Hiro and delete it: it holds only figures, and the authorization of active-read"
        )
    return "Nothing was changed. Stop Hiro and run `hiro-supervisor restore FILE` with a backup"


def connect(path: Path, *, writes: bool) -> sqlite3.Connection:
    """Open an existing database file. Never creates one."""
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode={'rw' if writes else 'ro'}",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
    )
    if writes:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync is not durable.
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 16777216")
    return connection


def explain(error: BaseException | None, path: Path) -> HiroError | None:
    """Turn a file or disk error into a HiroError for the user. None for a bug in our own SQL."""
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            message = f"{path} is damaged ({error}). {_remedy(path)}."
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            message = f"Cannot write {path}: the disk is full or failing. Free some space on it."
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            message = f"Cannot use {path} ({error}). Check its permissions, and its folder's."
        case sqlite3.SQLITE_BUSY:
            message = f"Another program has locked {path}. Close that program."
        case _:
            return None
    return HiroError(Code.STORAGE, message)


@contextmanager
def opened(path: Path, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
    try:
        with closing(connect(path, writes=writes)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise explain(error, path) or error from None


class Schema:
    def __init__(self, name: str, migrations: Path | None = None) -> None:
        self.name = name
        folder = migrations or Path(__file__).parent / name / "migrations"
        self._migrations = sorted(folder.glob("*.sql"))
        self.version = len(self._migrations)

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.db"

    def created_marker(self, folder: Path) -> Path:
        """Return the marker file that shows the database was created, so a lost one is not taken
        for new."""
        return folder.with_name(f"{folder.name}.created") / self.name

    def mark_created(self, folder: Path) -> None:
        if not (marker := self.created_marker(folder)).exists():
            marker.parent.mkdir(mode=0o700, exist_ok=True)
            marker.touch(mode=0o600)

    def inspect(self, folder: Path, *, thorough: bool = False) -> int:
        """The file's version, 0 if it is yet to be made. Changes nothing."""
        path, marker = self.path(folder), self.created_marker(folder)
        if not path.exists() or path.stat().st_size == 0:
            if marker.exists() and self is not RECALL:
                raise HiroError(
                    Code.STORAGE,
                    f"{path} is missing or empty. {_remedy(path)}, or delete {marker} to start "
                    "again with nothing.",
                )
            return 0
        with opened(path) as connection:
            version = _version(connection)
            if version > self.version:
                raise HiroError(
                    Code.STORAGE,
                    f"{path} is from a newer Hiro (format {version}; this one reads up to "
                    f"{self.version}). Nothing was changed. Upgrade Hiro.",
                )
            if not is_sound(connection, thorough=thorough):
                raise HiroError(Code.STORAGE, f"{path} is damaged. {_remedy(path)}.")
        return version

    def migrate(self, folder: Path) -> None:
        version = self.inspect(folder)
        path = self.path(folder)
        if version < self.version:
            path.touch(mode=0o600)
            with opened(path, writes=True) as connection:
                for number, file in enumerate(self._migrations[version:], version + 1):
                    script = file.read_text(encoding="utf-8")
                    connection.executescript(
                        f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {number};\nCOMMIT;"
                    )
        self.mark_created(folder)

    def is_current(self, path: Path) -> bool:
        if not path.exists():
            return False
        with opened(path) as connection:
            return _version(connection) == self.version


def is_sound(connection: sqlite3.Connection, *, thorough: bool) -> bool:
    check = "integrity_check" if thorough else "quick_check"
    # SQLite 3.40 wrongly reports this for every row of that table, until migration 11 reorders it.
    untrue = ("NULL value in task_labels.",) * (_version(connection) < 11)
    with closing(connection.execute(f"PRAGMA {check}({2**31 - 1})")) as verdicts:
        return all(it == "ok" or it.startswith(untrue) for (it,) in verdicts)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


ASSISTANT = Schema("assistant")
RECALL = Schema("recall")
LEDGER = Schema("ledger")
SCHEMAS = (ASSISTANT, RECALL, LEDGER)
