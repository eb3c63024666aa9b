"""`hiro memory`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from launcher.files import read_text
from ops import terminal
from ops.cli import Arguments, report
from ops.connection import connect
from ops.notes import read_notes
from protocol.client import Client
from protocol.errors import HiroError
from protocol.memory import DEFAULT_OWNER, Hit, ImportNotes, Note, SearchMemory, SyncMemory
from protocol.message import Update

_BATCH_NOTES = 250
_BATCH_CHARACTERS = 1_000_000
_MAX_QUERIES_BYTES = 16 * 1024 * 1024


class _Totals(msgspec.Struct):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[str] = []


def import_notes(arguments: Arguments) -> int:
    path = Path(arguments.path).expanduser().resolve()
    totals, hiro = _Totals(), None
    with terminal.Progress() as progress:
        for batch in _batches(read_notes(path), totals.skipped):
            hiro = hiro or connect()
            done = hiro.call(ImportNotes(arguments.owner or DEFAULT_OWNER, batch))
            totals.added += done.added
            totals.updated += done.updated
            totals.unchanged += done.unchanged
            if len(batch) == _BATCH_NOTES:
                progress(
                    Update(
                        "progress", "Importing", totals.added + totals.updated + totals.unchanged
                    )
                )
    for reason in totals.skipped:
        terminal.note(f"Skipped: {reason}")
    if hiro is None and not totals.skipped:
        terminal.note(f"There are no notes in {path}. Hiro reads .md, .markdown and .txt files.")
    said = f"{totals.added} added, {totals.updated} updated, {totals.unchanged} unchanged"
    report(arguments, totals, f"{said}, {len(totals.skipped)} skipped.")
    return 1 if totals.skipped else 0


def sync(arguments: Arguments) -> None:
    synced = connect().call(SyncMemory())
    refused = f" The brain refused {synced.dead_letters} notes." if synced.dead_letters else ""
    report(arguments, synced, f"The brain is up to date.{refused}")


def search(arguments: Arguments) -> None:
    queries = [arguments.query]
    if arguments.queries:
        text = read_text(Path(arguments.queries), _MAX_QUERIES_BYTES)
        queries = text.removesuffix("\n").split("\n") if text else []
    owner = arguments.owner or DEFAULT_OWNER
    with Client(connect().runtime.address) as client:
        results = [client.call(SearchMemory(query, owner, arguments.limit)) for query in queries]
    if results and (pending := results[0].pending):
        terminal.note(f"{pending} notes are not indexed yet. `hiro memory sync` waits for them.")
    hits = [found.hits for found in results]
    if arguments.queries:
        sections = (f"## {query}\n{_describe(it)}" for query, it in zip(queries, hits, strict=True))
        report(arguments, hits, "\n\n".join(sections))
    else:
        report(arguments, hits[0], _describe(hits[0]))


def _describe(hits: Iterable[Hit]) -> str:
    lines = (f"{hit.title} ({hit.id})\n  {' '.join(hit.snippet.split())}" for hit in hits)
    return "\n".join(lines) or "Nothing was found."


def _batches(notes: Iterable[Note | HiroError], skipped: list[str]) -> Iterator[tuple[Note, ...]]:
    batch: list[Note] = []
    size = 0
    for note in notes:
        if isinstance(note, HiroError):
            skipped.append(note.message.encode(errors="backslashreplace").decode())
            continue
        batch.append(note)
        size += len(note.text)
        if len(batch) == _BATCH_NOTES or size > _BATCH_CHARACTERS:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)
