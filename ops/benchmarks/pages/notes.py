"""Notes in many folders, which link to each other and share names. One has 4 MiB."""

from datetime import UTC, datetime

from actors.note_files.links import links, names_of
from actors.note_files.reading import in_batches
from ops.benchmarks.recall import texts
from ops.benchmarks.rig import Rig
from protocol.memory import DEFAULT_OWNER, MAX_NOTE_BYTES, ImportNotes, Note
from protocol.recall import SyncMemory
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT

PAGES = (
    *("/notes", "/notes?before=500", "/notes/note?id=50/501.md", "/notes/note?id=50/index.md"),
    *("/notes/note?id=long.md", "/notes/note?id=long.md&part=80"),
)


def fill(hiro: Rig, count: int) -> None:
    long = "## A day\n\nSome **words**, and [[501]].\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
    long += f"{next(texts(1))}\n\n"
    notes = [_note("long.md", long * (MAX_NOTE_BYTES // len(long)))]
    for number, text in enumerate(texts(count - 1)):
        name = f"{number // 10}/{number if number % 10 else 'index'}.md"
        notes.append(_note(name, f"{text}\n\n[[index]], [[{number + 1}]], [up](../0/1.md)"))
    hiro.home.create()
    with Database(ASSISTANT, hiro.home.data) as database:
        for batch in in_batches(notes):
            with transaction(database, datetime.now(UTC), writes=True) as tables:
                tables.notes.import_notes(ImportNotes(DEFAULT_OWNER, batch))
    index_notes(hiro)


def index_notes(hiro: Rig) -> None:
    """By their words alone, or the pages would be timed beside the making of vectors."""
    hiro.command("hiro-supervisor", "start")
    with hiro.client() as client:
        client.call(SyncMemory())
    hiro.command("hiro-supervisor", "stop")


def _note(name: str, text: str) -> Note:
    return Note(name, text[:20], text, names=tuple(names_of(name)), links=links(text))
