"""Store imported and jotted notes. Each change commits together with its outbox rows."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import count
from pathlib import PurePath

from sqlalchemy.orm import defer
from sqlmodel import Field, Session, SQLModel, col, delete, func, insert, select, union

from protocol.approvals import Change
from protocol.memory import (
    DEFAULT_OWNER,
    BrowseNotes,
    FindNotes,
    Imported,
    ImportNotes,
    Jotted,
    Note,
    NoteHeading,
    NoteName,
    PruneNotes,
    StoredNote,
)
from store.assistant import scrubbing, turn_inputs
from store.assistant.actions import Digest, digester
from store.assistant.erasing import Forgotten, erase_from_turns
from store.assistant.sources import SourceRow, source_id
from store.assistant.text_similarity import Likeness

# The Change kind under which the history records a jotted note.
NOTE = "Note"

BY_ID, _IMPORT = "id:", "import"
_PAGE_CHARACTERS = 1_000_000
_PAGE_NOTES = 500


class RecordRow(SQLModel, table=True):
    __tablename__ = "records"
    id: int = Field(default=None, primary_key=True)
    owner: str
    #: Its path, or its id. A tombstone keeps only a keyed digest of that.
    identity: str
    external_id: str = ""
    type: str = "document"
    title: str = ""
    text: str = ""
    status: str = "removed"
    version: int = 0
    source_id: int | None = None
    digest: str = ""
    body_at: int = 0
    properties: str = ""
    dated: date | None = None

    @property
    def path(self) -> str | None:
        return None if self.identity.startswith(BY_ID) else self.identity


class MentionRow(SQLModel, table=True):
    __tablename__ = "mentions"
    record_id: int = Field(primary_key=True)
    is_link: bool = Field(primary_key=True)
    name: str = Field(primary_key=True)
    owner: str


class OutboxRow(SQLModel, table=True):
    __tablename__ = "outbox"
    id: int = Field(default=None, primary_key=True)
    record_id: int
    operation: str
    version: int
    erases: bool = False


_WITHOUT_TEXT = select(RecordRow).options(defer(RecordRow.text))  # type: ignore[arg-type]


class StoredNotes:
    def __init__(self, session: Session, changes: list[Change] | None = None) -> None:
        self._session = session
        self._changes = [] if changes is None else changes
        #: Whether there is something new in the outbox.
        self.have_changed = False

    def jot(self, title: str, text: str) -> Jotted:
        digest = digester(self._session)
        number = (self._session.exec(select(func.max(RecordRow.id))).one() or 0) + 1
        notes = (Note(Jotted.name_of(it), title, text) for it in count(number))
        # The name may be taken by a note imported from another home.
        note = next(it for it in notes if not self._known(DEFAULT_OWNER, [it], digest))
        row = RecordRow(owner=DEFAULT_OWNER, identity=note.identity)
        self._write([(row, note)], source_id(self._session, "conversation", ""), digest)
        # The history is never erased, so it gets the note's id instead of its title.
        self._changes.append(Change(NOTE, None, {"id": row.id, "title": note.id}))
        return Jotted(row.id, note.id)

    def take_back(self, number: int) -> bool:
        """Undo a jotted note, or return False if it has changed since."""
        row = self._session.get_one(RecordRow, number)
        if is_as_it_was := (row.status, row.version) == ("live", 1):
            self._empty(row, "removed")
            self._scrub()
        return is_as_it_was

    def import_notes(self, request: ImportNotes) -> Imported:
        digest = digester(self._session)
        notes = list({note.identity: note for note in request.notes}.values())
        rows = self._known(request.owner, notes, digest)
        changed: list[tuple[RecordRow, Note]] = []
        counts = dict.fromkeys(Imported.__struct_fields__, 0)
        counts["updated"] = len(request.notes) - len(notes)
        sources = select(SourceRow.id).where(
            SourceRow.kind == _IMPORT, SourceRow.reference == request.source
        )
        source = self._session.exec(sources).first()
        mentions = self._mentions([it.id for it in rows.values()])
        for note in notes:
            row = rows.get(note.identity) or RecordRow(owner=request.owner, identity=note.identity)
            same = (row.type, row.title, row.digest) == (note.type, note.title, digest(note.text))
            if note.path and row.external_id == note.id:  # Older releases read fewer links.
                same = same and mentions[row.id] == _mentioned(note)
            if row.status == "forgotten" and not request.revive:
                counts["forgotten"] += 1
            elif same and row.dated == note.dated and note.path in (None, row.path):
                counts["unchanged"] += 1
            else:
                is_live = row.status == "live"
                counts["updated" if is_live else "added"] += 1
                counts["revived"] += row.status == "forgotten"
                counts["taken_over"] += is_live and not note.path and row.source_id != source
                changed.append((row, note))
        if changed and not request.dry_run:
            self._write(changed, source_id(self._session, _IMPORT, request.source), digest)
        return Imported(**counts)

    def prune(self, request: PruneNotes) -> int:
        inside = col(RecordRow.identity).startswith(request.folder + os.sep, autoescape=True)
        query = select(RecordRow.id, RecordRow.identity).where(
            RecordRow.owner == request.owner, RecordRow.status == "live", inside
        )
        if request.within:
            source = select(SourceRow.id).where(SourceRow.reference == request.folder)
            rows = self._session.exec(query.where(col(RecordRow.source_id).in_(source)))
            places = set(map(PurePath, request.within))
            gone = [it for it, path in rows if places & {PurePath(path), *PurePath(path).parents}]
        else:
            gone = [it for it, path in self._session.exec(query) if not os.path.lexists(path)]
        self.remove(() if request.dry_run else gone)
        return len(gone)

    def remove(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self._empty(self._session.get_one(RecordRow, number), "removed")
        if numbers:
            self._scrub()

    def paths_in(self, owner: str, folder: str) -> dict[str, int]:
        """Map the note paths in a folder to ids. Tombstones have no path, so the index suffices."""
        start = folder.removesuffix(os.sep) + os.sep
        end = start[:-1] + chr(ord(os.sep) + 1)
        query = select(RecordRow.identity, RecordRow.id).where(
            RecordRow.owner == owner, RecordRow.identity >= start, RecordRow.identity < end
        )
        return dict(self._session.exec(query).all())

    def knows(self, owner: str, note: Note) -> bool:
        """Whether a note with exactly this identity is stored or was forgotten."""
        row = self._at(owner, note)
        return row is not None and row.status != "removed"

    def forgotten_among(self, owner: str, notes: Sequence[Note]) -> list[Note]:
        rows = self._known(owner, notes, digester(self._session))
        return [it for it in notes if (row := rows.get(it.identity)) and row.status == "forgotten"]

    def keep_out(self, owner: str, note: Note) -> None:
        """Add a tombstone at the new path of a forgotten note's file, unless a note is there."""
        digest = digester(self._session)
        new = RecordRow(owner=owner, identity=BY_ID + digest(note.identity))
        if (row := self._at(owner, note) or new).status == "removed":
            row.status, row.digest = "forgotten", _tombstone(note.id, digest(note.text), digest)
            self._session.add(row)

    def browse(self, request: BrowseNotes) -> list[NoteHeading]:
        rows = self._session.connection().exec_driver_sql(
            "SELECT id, external_id, title, dated FROM records INDEXED BY records_as_hits "
            "WHERE status = 'live' AND owner = ? AND id < ? ORDER BY id DESC LIMIT ?",
            (
                request.owner,
                sys.maxsize if request.before is None else request.before,
                request.limit,
            ),
        )
        return [
            NoteHeading(number, name, title, date.fromisoformat(day) if day else None)
            for number, name, title, day in rows
        ]

    def find(self, request: FindNotes) -> list[NoteName]:
        # With an OR in place of the union, SQLite reads all of the owner's notes.
        owned = select(RecordRow.id).where(RecordRow.owner == request.owner)
        named = union(
            *(owned.where(it == request.name) for it in (RecordRow.external_id, RecordRow.identity))
        )
        query = _WITHOUT_TEXT.where(col(RecordRow.id).in_(named), RecordRow.status == "live")
        return [NoteName(it.id, it.path, it.version) for it in self._session.exec(query)]

    def forget(self, number: int) -> bool:
        row = self._session.get(RecordRow, number)
        if row is None or row.status != "live":
            return False
        if row.owner == DEFAULT_OWNER:  # Turns never see other owners' notes.
            record = Forgotten(turn_inputs.NOTE, number, row.external_id, Likeness([row.text]))
            erase_from_turns(self._session, record)
        self._empty(row, "forgotten")
        self._scrub()
        return True

    def show(self, number: int) -> StoredNote | None:
        return next((it for it in self.page(number - 1, 1) if it.number == number), None)

    def page(self, after: int, limit: int = _PAGE_NOTES) -> list[StoredNote]:
        query = select(RecordRow, SourceRow.reference).where(
            RecordRow.status == "live", RecordRow.id > after
        )
        query = query.outerjoin(SourceRow, col(RecordRow.source_id) == SourceRow.id)
        query = query.order_by(col(RecordRow.id)).limit(limit).execution_options(yield_per=1)
        notes, size = [], 0
        for it, source in self._session.exec(query):
            named = (it.id, it.owner, it.external_id, it.type, it.title, it.text, it.path)
            notes.append(StoredNote(*named, it.version, source or "", it.dated))
            if (size := size + len(it.text)) > _PAGE_CHARACTERS:
                break
        return notes

    def _known(self, owner: str, notes: Sequence[Note], digest: Digest) -> dict[str, RecordRow]:
        """Map each note's identity to its existing row, matched by identity or as a moved file."""
        owned = _WITHOUT_TEXT.where(RecordRow.owner == owner)
        identities = {it.identity: it.identity for it in notes}
        identities |= {BY_ID + digest(it): it for it in identities}
        query = owned.where(col(RecordRow.identity).in_(identities))
        known = {identities[row.identity]: row for row in self._session.exec(query)}
        unknown = [it for it in notes if it.identity not in known]
        texts = {it.identity: digest(it.text) for it in unknown}
        # An exported line with the same id and text as a file's note is that same note.
        exported = {(it.id, texts[it.identity]): it for it in unknown if not it.path}
        query = owned.where(col(RecordRow.digest).in_([text for _, text in exported]))
        for row in self._session.exec(query.where(col(RecordRow.identity).not_like(f"{BY_ID}%"))):
            if note := exported.get((row.external_id, row.digest)):
                known[note.identity] = row
        for note in (it for it in unknown if it.path):
            marks = (texts[note.identity], _tombstone(note.id, texts[note.identity], digest))
            tests = (RecordRow.external_id == note.id, col(RecordRow.digest).in_(marks))
            alike = (row for it in tests for row in self._session.exec(owned.where(it).limit(20)))
            free = (row for row in alike if all(row is not taken for taken in known.values()))
            if moved := next((it for it in free if _has_moved(it, note)), None):
                known[note.identity] = moved
        return known

    def _at(self, owner: str, note: Note) -> RecordRow | None:
        identities = (note.identity, BY_ID + digester(self._session)(note.identity))
        query = _WITHOUT_TEXT.where(RecordRow.owner == owner)
        return self._session.exec(query.where(col(RecordRow.identity).in_(identities))).first()

    def _mentions(self, numbers: list[int]) -> dict[int, set[tuple[bool, str]]]:
        query = select(MentionRow.record_id, MentionRow.is_link, MentionRow.name)
        found = defaultdict(set)
        for number, is_link, name in self._session.exec(
            query.where(col(MentionRow.record_id).in_(numbers))
        ):
            found[number].add((is_link, name))
        return found

    def _write(self, changed: list[tuple[RecordRow, Note]], source: int, digest: Digest) -> None:
        self.have_changed = True
        replaced = [(row.id, row.version) for row, _ in changed if row.status == "live"]
        for row, note in changed:
            row.identity, row.external_id, row.source_id = note.identity, note.id, source
            row.type, row.title, row.text, row.dated = note.type, note.title, note.text, note.dated
            row.body_at, row.properties = note.body_at, note.properties
            row.status, row.version, row.digest = "live", row.version + 1, digest(note.text)
            self._session.add(row)
        self._session.flush()
        numbers = [number for number, _ in replaced]
        self._session.exec(delete(MentionRow).where(col(MentionRow.record_id).in_(numbers)))
        mentions = [
            {"record_id": row.id, "is_link": is_link, "name": name, "owner": row.owner}
            for row, note in changed
            for is_link, name in _mentioned(note)
        ]
        if mentions:
            self._session.exec(insert(MentionRow), params=mentions)
        changes = [("delete", *it) for it in replaced]
        changes += [("put", row.id, row.version) for row, _ in changed]
        fields = ("operation", "record_id", "version")
        self._session.exec(
            insert(OutboxRow), params=[dict(zip(fields, it, strict=True)) for it in changes]
        )

    def _empty(self, row: RecordRow, status: str) -> None:
        self.have_changed = True
        digest = digester(self._session)
        row.identity = BY_ID + digest(row.identity)
        row.digest = _tombstone(row.external_id, row.digest, digest)
        row.status, row.dated, row.source_id = status, None, None
        row.external_id = row.title = row.text = row.properties = ""
        self._session.exec(delete(MentionRow).where(col(MentionRow.record_id) == row.id))
        self._session.add(
            OutboxRow(record_id=row.id, operation="delete", version=row.version, erases=True)
        )

    def _scrub(self) -> None:
        """Delete unused import sources, as folder names can be sensitive, and request a scrub."""
        in_use = select(RecordRow.source_id).where(col(RecordRow.source_id).is_not(None))
        unused = (col(SourceRow.kind) == _IMPORT) & col(SourceRow.id).not_in(in_use)
        self._session.exec(delete(SourceRow).where(unused))
        scrubbing.demand(self._session)


def _mentioned(note: Note) -> set[tuple[bool, str]]:
    return {(False, it) for it in note.names} | {(True, it) for it in note.links}


def _tombstone(note_id: str, text_digest: str, digest: Digest) -> str:
    """Hash a file's name and text, to match it after a move but not others from its template."""
    return digest(f"{note_id.rpartition('/')[2]}:{text_digest}")


def _has_moved(row: RecordRow, note: Note) -> bool:
    """Whether `note` is `row`'s file after a move. A missing file may only be on an unplugged
    drive, so the text must be similar too."""
    if row.path is None or os.path.lexists(row.path):
        return row.status == "forgotten"
    old, new = set(row.text.split()), set(note.text.split())
    return len(old & new) * 2 > len(old | new)
