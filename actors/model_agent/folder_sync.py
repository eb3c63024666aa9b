"""Syncs one followed folder's notes with its files."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from actors.note_files.folders import TEXT
from actors.note_files.reading import SecretError, in_batches, read_note, unreadable
from actors.note_files.survey import Survey
from actors.runtime.transactions import Transactions
from protocol.errors import HiroError
from protocol.memory import Folder, ImportNotes, Note, Stamp
from store.assistant.folders import FollowedFiles
from store.database import Database

#: Not every drive updates a folder's timestamp, so walk it at least this often.
_WALK_SECONDS = 300.0


class _Failure(NamedTuple):
    stamp: Stamp
    message: str


class Mirror:
    def __init__(
        self,
        folder: Folder,
        database: Database,
        transactions: Transactions,
        on_change: Callable[[], object],
        forget: Callable[[str, str], object],
    ) -> None:
        """`forget` is given the owner and the path of a file that is marked as a secret."""
        self._folder = folder
        self._database = database
        self._transactions = transactions
        self._on_change = on_change
        self._forget = forget
        self._survey: Survey | None = None
        self._walked_at = 0.0
        #: Files that could not be read. Each is tried again when it changes.
        self._failures: dict[str, _Failure] = {}
        self._held = 0
        #: Files read and files to read in the current scan.
        self.progress = (0, 0)

    def is_current(self) -> bool:
        is_recent = time.monotonic() < self._walked_at + _WALK_SECONDS
        return is_recent and self._survey is not None and self._survey.is_current()

    def catch_up(self) -> None:
        survey, last = Survey(Path(self._folder.path)), self._survey
        is_same = last and (last.present, last.is_there) == (survey.present, survey.is_there)
        if not (is_same and all(it.mark for it in survey.present.values()) and not self._held):
            self._take_in(survey)
            self._settle(survey)
            self._on_change()
        self._survey, self._walked_at = survey, time.monotonic()

    def status(self, *, counted: bool = True) -> Folder:
        survey, notes, forgotten = self._survey, 0, 0
        if counted or (survey and not survey.is_there):
            with self._database.read() as session:
                notes, forgotten = FollowedFiles(session, self._folder).counted()
        folder = replace(self._folder, notes=notes, forgotten=forgotten, missing=self._held)
        if survey is None:
            return folder
        skipped = [it.message for it in list(self._failures.values())]
        skipped += (unreadable(it).message for it in survey.unreadable)
        is_away = not survey.is_there and (notes or survey.unreadable)
        return replace(
            folder,
            state="unavailable" if is_away else "following",
            skipped=tuple(it.encode(errors="backslashreplace").decode() for it in skipped),
        )

    def _take_in(self, survey: Survey) -> None:
        self._failures = {
            path: it
            for path, it in self._failures.items()
            if it.stamp.mark and it.stamp == survey.present.get(path)
        }
        with self._database.read() as session:
            changed = FollowedFiles(session, self._folder).changed(survey.present)
        changed = [it for it in changed if it not in self._failures]
        texts = [it for it in changed if it.lower().endswith(TEXT)]
        documents = ([it] for it in changed if not it.lower().endswith(TEXT))
        self.progress = (0, len(changed))
        # Documents are slow, so they come last and each is kept as soon as it is read.
        for paths in (texts, *documents):
            for batch in in_batches(self._read(paths, survey)):
                with self._writing() as files:
                    files.take_in(batch, survey.present)
                self._on_change()
        self.progress = (0, 0)

    def _read(self, paths: Iterable[str], survey: Survey) -> Iterator[Note]:
        for path in paths:
            note = read_note(survey.files[path], Path(self._folder.path))
            self.progress = (self.progress[0] + 1, self.progress[1])
            if isinstance(note, SecretError):  # It may have been read before it was marked.
                self._forget(self._folder.owner, path)
            if isinstance(note, HiroError):
                self._failures[path] = _Failure(survey.present[path], note.message)
            else:
                yield note

    def _settle(self, survey: Survey) -> None:
        with self._database.read() as session:
            files = FollowedFiles(session, self._folder)
            missed, earlier = files.missed(survey.present), files.drives(survey.present)
        mounted = survey.drives(earlier)
        deleted = {it for it, drive in missed.items() if survey.was_deleted(it, drive, mounted)}
        if deleted:
            # The drive may have gone during the walk, or an editor been in the middle of saving.
            again = Survey(Path(self._folder.path))
            if again.present.keys() != survey.present.keys() or not again.is_there:
                deleted, mounted = set(), set()
        with self._writing() as files:
            files.settle(survey.present, deleted, mounted)
        self._held = sum(bool(drive) for it, drive in missed.items() if it not in deleted)

    @contextmanager
    def _writing(self) -> Iterator[FollowedFiles]:
        with self._transactions.attempted(ImportNotes.__name__), self._database.write() as session:
            yield FollowedFiles(session, self._folder)
