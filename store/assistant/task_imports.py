"""Adding a file's tasks all at once, each only once, and taking them back."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlmodel import Field, Session, SQLModel, func, insert, select

from protocol.approvals import Change
from protocol.lists import folded
from protocol.task_files import Entry
from store.assistant import tasks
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

    def add(self, entries: Sequence[Entry], file: str) -> int:
        """How many were new."""
        known = dict(self._session.exec(select(OriginRow.name, OriginRow.task)).all())
        if not (new := self._new(entries, known)):
            return 0
        batch = (self._session.exec(select(func.max(TaskRow.id))).one() or 0) + 1
        ids = {it.names[0]: number for number, it in enumerate(new, batch)}
        known |= ids
        made = [replace(it.task, id=ids[it.names[0]], after=known.get(it.after)) for it in new]
        connection = self._session.connection()
        # A task may come after one that is further down in the file.
        connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        connection.execute(insert(TaskRow), msgspec.to_builtins(made))
        origins = [{"name": name, "task": it, "batch": batch} for name, it in ids.items()]
        connection.execute(insert(OriginRow), origins)
        tasks.label(self._session, made)
        title = f"{len(new):,} from {file or 'a file'}"
        self._changes.append(Change(TASK_IMPORT, None, {"id": batch, "title": title}))
        return len(new)

    def take_back(self, batch: int) -> bool:
        """Those that have been changed since stay. False if all have."""
        run = self._session.connection().exec_driver_sql
        query = "DELETE FROM task_origins WHERE batch = ? RETURNING task"
        if untouched := [tuple(it) for it in run(query, (batch,))]:
            run("UPDATE tasks SET status = 'removed' WHERE id = ?", untouched)
        return bool(untouched)

    def _new(self, entries: Sequence[Entry], known: dict[str, int]) -> list[Entry]:
        """Neither imported before, nor the twin of a task that is here, as in Hiro's own export."""
        found = {known[name] for it in entries for name in it.names if name in known}
        rows = self._session.connection().exec_driver_sql(
            "SELECT id, title, project, due, status FROM tasks WHERE status <> 'removed'"
        )
        twins = Counter(_looks(*row[1:]) for row in rows if row[0] not in found)
        new = []
        for entry in (it for it in entries if known.keys().isdisjoint(it.names)):
            it = entry.task
            twins[looks := _looks(it.title, it.project, it.due, it.status)] -= 1
            if twins[looks] < 0:
                new.append(entry)
        return new


def _looks(title: str, project: str | None, due: object, status: str) -> tuple[str, ...]:
    return folded(title), folded(project or ""), str(due), status
