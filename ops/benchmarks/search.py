"""The one search's speed: `python -m ops.benchmarks.search scale|encoder`.

Of each hundred records, 40 are mail, 30 notes, 20 events, 9 tasks and 1 a fact, with the words and
queries of `recall`. In `scale` the stored vectors are random, and only a query's is real. In
`encoder` all are real, and a text has 15 words. Both need the embedding model.
"""

import argparse
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

import numpy as np

from actors.model_agent.search.embedding import Embedding
from actors.runtime.transactions import Transactions
from ops.benchmarks.recall import Peak, race, texts
from ops.benchmarks.rig import Rig
from ops.benchmarks.vector_rig import vector_rig
from protocol.agenda import CalendarEvent, Mail
from protocol.clock import AwakeClock
from protocol.lists import Task
from protocol.memory import DEFAULT_OWNER, ImportNotes, Note, WriteClaim
from protocol.search import Search
from store.assistant.tables import StoredTables, transaction
from store.database import Database
from store.schema import ASSISTANT

_DIMENSIONS, _AT_A_TIME = 384, 500


def store(hiro: Rig, count: int, words: int, *, with_vectors: bool) -> None:
    """Through the store's own code, while Hiro is stopped."""
    hiro.home.create()
    numbered = enumerate(" ".join(it.split()[:words]) for it in texts(count))
    with Database(ASSISTANT, hiro.home.data) as database:
        while batch := list(islice(numbered, _AT_A_TIME)):
            with transaction(database, datetime.now(UTC), writes=True) as tables:
                notes = [note for it in batch if (note := _add(tables, *it))]
                tables.notes.import_notes(ImportNotes(DEFAULT_OWNER, tuple(notes)))
        if with_vectors:
            (transactions := Transactions(AwakeClock(), lambda: None)).set_draining(False)
            Embedding(database, transactions, _random_vectors).catch_up()


def _add(tables: StoredTables, number: int, text: str) -> Note | None:
    """A note is returned, to be imported with others."""
    *first, body = text.split(maxsplit=3)
    title, at, share = " ".join(first), tables.now - timedelta(hours=number - 1000), number % 100
    if share < 40:
        # Threads of three.
        links = (f"<{number - number % 3}>",) if number % 3 else ()
        sender = f"p{number % 499}@example.com"
        tables.save(Mail(0, sender, (), title, body, at, "received", None, f"<{number}>", links))
    elif share < 70:
        return Note(str(number), title, body)
    elif share < 90:
        tables.save(CalendarEvent(0, title, at, at + timedelta(hours=1), description=body))
    elif share < 99:
        tables.save(Task(0, text, "open"))
    else:
        tables.claims.append(str(number), WriteClaim(None, text, "entered", "web"), "", wins=True)
    return None


def _random_vectors(passages: Sequence[str]) -> list[bytes]:
    rows = np.random.default_rng().standard_normal((len(passages), _DIMENSIONS), np.float32)
    return [it.tobytes() for it in rows]


def _index(hiro: Rig, count: int, words: int, *, with_vectors: bool) -> float:
    """The seconds from the first record to the end of `memory sync`."""
    started = time.perf_counter()
    with Peak(hiro, with_this_process=True) as peak:
        store(hiro, count, words, with_vectors=with_vectors)
        hiro.command("hiro", "memory", "sync")
    seconds = time.perf_counter() - started
    with Database(ASSISTANT, hiro.home.data, read_only=True) as database:
        ((vectors, missing),) = database.rows(
            "SELECT (SELECT count(*) FROM vectors), sum(NOT embedded) FROM indexed"
        )
    if missing:
        raise SystemExit("There is no embedding model. Run `hiro model prepare`.")
    print(f"{count:,} records, {vectors:,} vectors: {seconds:.1f} s, at most {peak.mib:.0f} MiB")
    return seconds


def at_scale() -> None:
    with vector_rig() as small:
        few = _index(small, 10_000, 60, with_vectors=True)
    with vector_rig() as hiro, closing(sqlite3.connect(hiro.home.path / "raw.db")) as raw:
        many = _index(hiro, 100_000, 60, with_vectors=True)
        print(f"100,000 / 10,000: {many / few:.2f}")
        raw.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize = porter)")
        with raw:
            raw.executemany("INSERT INTO t VALUES (?)", zip(texts(100_000)))
        ranked = "SELECT rowid, text FROM t(?) ORDER BY rank LIMIT 10"

        def plainly(query: str) -> object:
            return raw.execute(ranked, (query.replace(" ", " OR "),)).fetchall()

        with hiro.client() as client:
            if client.call(Search(next(texts(1))[:20])).matches[0].meaning is None:
                raise SystemExit("There is no embedding model. Run `hiro model prepare`.")
            searches = {"search": lambda it: client.call(Search(it)).matches, "raw FTS5": plainly}
            figures = race(100_000, searches)
    print(f"search / raw FTS5, p95: {figures['search'][1] / figures['raw FTS5'][1]:.2f}")


def with_the_encoder() -> None:
    seconds = []
    for count in (300, 3000):
        with vector_rig() as hiro:
            seconds.append(_index(hiro, count, 15, with_vectors=False))
    print(f"3,000 / 300: {seconds[1] / seconds[0]:.2f}")


if __name__ == "__main__":
    parts = {"scale": at_scale, "encoder": with_the_encoder}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
