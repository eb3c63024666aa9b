"""Import a file's tasks as one undoable batch, skipping those already stored."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlmodel import Field, Session, SQLModel, func, insert, select

from protocol.approvals import Change
from protocol.task_files import Entry
from store.assistant import task_matching, tasks
from store.assistant.rows import TaskRow

#: The history has one change of this kind for an import, however large that is.
TASK_IMPORT = "TaskImport"


class OriginRow(SQLModel, table=True):
    __tablename__ = "task_origins"
    name: str = Field(primary_key=True)
    task: int
    batch: int | None


class StoredImports:
    def __init__(self, session: Session, changes: list[Change]) -> None:
        self._session = session
        self._changes = changes

    def add(self, entries: Sequence[Entry], file: str) -> tuple[int, list[str]]:
        """Add the new entries. Return their count, and warnings for skipped ones that differ."""
        known = dict(self._session.exec(select(OriginRow.name, OriginRow.task)).all())
        new, warnings = self._new(entries, known)
        if not new:
            return 0, warnings
        batch = (self._session.exec(select(func.max(TaskRow.id))).one() or 0) + 1
        ids = {it.names[0]: number for number, it in enumerate(new, batch)}
        known |= ids
        made = [replace(it.task, id=ids[it.names[0]], after=known.get(it.after)) for it in new]
        connection = self._session.connection()
        # A task may depend on one that is further down in the file.
        connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        connection.execute(insert(TaskRow), msgspec.to_builtins(made))
        origins = [{"name": name, "task": it, "batch": batch} for name, it in ids.items()]
        connection.execute(insert(OriginRow), origins)
        tasks.label(self._session, made)
        title = f"{len(new):,} from {file or 'a file'}"
        self._changes.append(Change(TASK_IMPORT, None, {"id": batch, "title": title}))
        return len(new), warnings

    def take_back(self, batch: int) -> bool:
        """Undo an import, keeping tasks that have changed since. False if all of them have."""
        run = self._session.connection().exec_driver_sql
        query = "DELETE FROM task_origins WHERE batch = ? RETURNING task"
        if untouched := [tuple(it) for it in run(query, (batch,))]:
            run("UPDATE tasks SET status = 'removed' WHERE id = ?", untouched)
        return bool(untouched)

    def _new(
        self, entries: Sequence[Entry], known: dict[str, int]
    ) -> tuple[list[Entry], list[str]]:
        rows = self._session.connection().exec_driver_sql(
            "SELECT id, title, project, due, due_at, status, note, tags, repeat, batch IS NULL "
            "FROM tasks LEFT JOIN task_origins ON task = id"
        )
        here = {row[0]: task_matching.Held(*row) for row in rows}
        return task_matching.new_among(entries, known, here)
