"""Store followed folders, and the last seen state of each of their files."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath

from sqlmodel import Field, Session, SQLModel, col, delete, literal, select

from protocol.errors import Code, HiroError
from protocol.memory import Folder, ImportNotes, Note, Stamp
from store.assistant import scrubbing
from store.assistant.actions import digester
from store.assistant.notes import BY_ID, RecordRow, StoredNotes

# The stamp of a forgotten note's file once the file has disappeared.
_GONE = "gone"
# The stamp of a file with a forgotten note's text. That may be a template, so it is imported once
# it changes.
_COPY = "copy"
_SAMPLED_LINES = 16


class FolderRow(SQLModel, table=True):
    __tablename__ = "followed_folders"
    id: int = Field(default=None, primary_key=True)
    owner: str
    path: str


class FileRow(SQLModel, table=True):
    __tablename__ = "followed_files"
    folder_id: int = Field(primary_key=True)
    name: str = Field(primary_key=True)
    stamp: str
    drive: str
    digest: str
    sample: str


def listed(session: Session) -> list[Folder]:
    rows = session.exec(select(FolderRow).order_by(col(FolderRow.id)))
    return [Folder(it.id, it.owner, it.path) for it in rows]


def follow(session: Session, owner: str, path: str) -> int:
    for it in (it for it in listed(session) if it.owner == owner):
        if it.path == path:
            return it.id
        if PurePath(path).is_relative_to(it.path) or PurePath(it.path).is_relative_to(path):
            raise HiroError(
                Code.CONFLICT,
                f"Hiro follows {it.path} already, and one of the two is inside the other. To "
                "change over, run `hiro memory unfollow` on that first.",
            )
    session.add(row := FolderRow(owner=owner, path=path))
    session.flush()
    return row.id


def unfollow(session: Session, owner: str, path: str) -> int:
    found = [it.id for it in listed(session) if (it.owner, it.path) == (owner, path)]
    if not found:
        message = f"Hiro does not follow {path}. `hiro memory following` lists the folders."
        raise HiroError(Code.NOT_FOUND, message)
    session.exec(delete(FolderRow).where(col(FolderRow.id) == found[0]))
    scrubbing.demand(session)
    return found[0]


class FollowedFiles:
    """The files of one followed folder. `present` maps the paths there now to their stamps."""

    def __init__(self, session: Session, folder: Folder) -> None:
        if session.get(FolderRow, folder.id) is None:
            raise HiroError(Code.NOT_FOUND, "That folder is no longer followed.")
        self._session = session
        self._folder = folder
        self._notes = StoredNotes(session)
        self._digest = digester(session)
        self._own = select(FileRow).where(FileRow.folder_id == folder.id)

    def changed(self, present: Mapping[str, Stamp]) -> list[str]:
        stamps, out = self._stamps(), {it.name for it in self._forgotten()}
        live = self._live()

        def is_known(path: str, name: str) -> bool:
            is_same = name in stamps and stamps[name].mark == present[path].mark != ""
            return is_same and (path in live or name in out)

        return [it for it in present if not is_known(it, self._digest(it))]

    def take_in(self, notes: Sequence[Note], present: Mapping[str, Stamp]) -> None:
        owner, wanted = self._folder.owner, []
        forgotten = self._forgotten()
        names = set(map(self._digest, present)) if forgotten else set()
        for note in notes:
            row = self._row(note, present[note.identity])
            origins = [it for it in forgotten if _continues(row, it, is_there=it.name in names)]
            if any(it.name not in names for it in origins):
                self._notes.keep_out(owner, note)
            elif (origins or self._was_a_copy(row)) and not self._notes.knows(owner, note):
                row.stamp = _COPY
            self._session.merge(row)
            wanted += [note] * (row.stamp != _COPY)
        if self._notes.import_notes(ImportNotes(owner, tuple(wanted), self._folder.path)).forgotten:
            for note in self._notes.forgotten_among(owner, wanted):
                self._notes.keep_out(owner, note)

    def missed(self, present: Mapping[str, Stamp]) -> dict[str, str | None]:
        """Return the paths of notes whose files are missing, each with its last known drive."""
        stamps = self._stamps()
        found = {it: stamps.get(self._digest(it)) for it in self._live() if it not in present}
        return {path: it.drive if it else None for path, it in found.items()}

    def drives(self, present: Mapping[str, Stamp]) -> set[str]:
        """Return the drive ids last recorded for these files. A reboot can change the ids."""
        stamps = self._stamps()
        names = (self._digest(path) for path, it in present.items() if it.drive)
        return {stamps[it].drive for it in names if it in stamps}

    def settle(
        self, present: Mapping[str, Stamp], deleted: Collection[str], drives: Collection[str]
    ) -> None:
        """Remove `deleted` paths' notes, and update file rows. `drives` are known to be mounted."""
        self._notes.remove([number for path, number in self._live().items() if path in deleted])
        now = {self._digest(path): it for path, it in present.items()}
        live, out = set(map(self._digest, self._live())), {it.name for it in self._forgotten()}
        for row in self._session.exec(self._own).all():
            if row.name in now:
                row.drive = now[row.name].drive or row.drive
            elif row.name in out and row.drive in drives:
                row.stamp = _GONE
            elif row.name not in live and row.name not in out:
                self._session.delete(row)

    def counted(self) -> tuple[int, int]:
        """Return the number of notes, and of files excluded because their notes were forgotten."""
        return len(self._live()), sum(it.stamp != _GONE for it in self._forgotten())

    def _was_a_copy(self, row: FileRow) -> bool:
        last = self._session.get(FileRow, (row.folder_id, row.name))
        return last is not None and (last.stamp, last.digest) == (_COPY, row.digest)

    def _live(self) -> dict[str, int]:
        return self._notes.paths_in(self._folder.owner, self._folder.path)

    def _stamps(self) -> dict[str, Stamp]:
        query = select(FileRow.name, FileRow.stamp, FileRow.drive)
        rows = self._session.exec(query.where(FileRow.folder_id == self._folder.id))
        return {name: Stamp(mark, drive) for name, mark, drive in rows}

    def _forgotten(self) -> list[FileRow]:
        tombstone = select(RecordRow.id).where(
            RecordRow.owner == self._folder.owner,
            RecordRow.identity == literal(BY_ID).concat(FileRow.name),
            RecordRow.status == "forgotten",
        )
        return list(self._session.exec(self._own.where(tombstone.exists())))

    def _row(self, note: Note, stamp: Stamp) -> FileRow:
        lines = {it.strip() for it in note.text[note.body_at :].splitlines()} - {""}
        sample = heapq.nsmallest(_SAMPLED_LINES, (self._digest(it)[:8] for it in lines))
        return FileRow(
            folder_id=self._folder.id,
            name=self._digest(note.identity),
            stamp=stamp.mark,
            drive=stamp.drive,
            digest=self._digest(note.text),
            sample=" ".join(sample),
        )


def _continues(new: FileRow, old: FileRow, *, is_there: bool) -> bool:
    """Whether `new` is `old` copied or moved: it has the same text, or it appeared as `old`
    disappeared and has half of its lines."""
    if new.name == old.name or not new.sample:
        return False
    lines, has_just_gone = set(old.sample.split()), not is_there and old.stamp != _GONE
    is_alike = 2 * len(lines.intersection(new.sample.split())) >= max(len(lines), 1)
    return new.digest == old.digest or (has_just_gone and is_alike)
