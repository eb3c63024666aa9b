"""The mix of records in ops/benchmarks/search.py, found by their words.

A query is of a rare word, which as many records have in either home; or of the first record's own
words, which a like share of them have.
"""

from datetime import UTC, datetime

from ops.benchmarks.pages.notes import index_notes
from ops.benchmarks.recall import texts
from ops.benchmarks.rig import Rig
from ops.benchmarks.search import store
from protocol.lists import Task
from protocol.memory import DEFAULT_OWNER, ImportNotes, Note
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT

_RARE = 60
_COMMON = "+".join(next(texts(1)).split()[:3])
PAGES = (
    "/search",
    *(f"/search?q={words}{rest}" for words in ("boiler", _COMMON) for rest in ("", "&more=1")),
    *(f"/search?q={words}&kind={it}" for words in ("boiler", _COMMON) for it in ("note", "task")),
)


def fill(hiro: Rig, count: int) -> None:
    store(hiro, count, 60, with_vectors=False)
    with (
        Database(ASSISTANT, hiro.home.data) as database,
        transaction(database, datetime.now(UTC), writes=True) as tables,
    ):
        notes = (Note(f"boiler-{at}", "The boiler", it) for at, it in enumerate(texts(_RARE)))
        tables.notes.import_notes(ImportNotes(DEFAULT_OWNER, tuple(notes)))
        for text in texts(_RARE):
            tables.save(Task(0, f"Boiler {text}", "open"))
    index_notes(hiro)
