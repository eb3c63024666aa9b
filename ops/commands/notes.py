"""`hiro memory add`, `import`, `notes`, `show`, `export` and `forget`."""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from actors.note_files.folders import SUFFIXES
from actors.note_files.reading import (
    BATCH_NOTES,
    spelled,
)
from actors.setup.notes import await_erasure, import_path, summary
from launcher.files import decoded
from launcher.paths import typed_path
from ops import terminal
from ops.cli import Arguments, report
from ops.commands.backup import report_erasure
from ops.commands.claims import every_claim, every_version
from ops.commands.recall import offer_to_allow
from ops.connection import Running, connect
from protocol import memory
from protocol.errors import Code, HiroError
from protocol.memory import (
    DEFAULT_OWNER,
    MAX_JOTTED_CHARACTERS,
    MAX_NOTE_BYTES,
    WHERE_IT_MAY_STAY,
    Jotted,
    Note,
    StoredNote,
)
from protocol.message import Update

_PREVIEWED = 20
_TOO_LONG = f"That is over {MAX_JOTTED_CHARACTERS:,} characters. Import it as a file."


def import_notes(arguments: Arguments) -> int:
    path, owner = typed_path(arguments.path).resolve(), arguments.owner or DEFAULT_OWNER
    dry_run, read = arguments.dry_run, 0
    hiro = cache(connect)  # Nothing is started for a path that has no notes.

    def on_batch(batch: tuple[Note, ...]) -> None:
        nonlocal read
        for note in batch[: max(_PREVIEWED - read, 0)] if dry_run else ():
            terminal.note(f"{note.id}: {note.title} ({note.type})")
        if (read := read + len(batch)) >= BATCH_NOTES:
            progress(Update("progress", "Reading" if dry_run else "Importing", read))

    with terminal.Progress() as progress:
        totals = import_path(
            lambda it: hiro().call(it),
            path,
            owner,
            on_batch,
            dry_run=dry_run,
            prune=arguments.prune,
        )
    for reason in totals.skipped:
        terminal.note(f"Skipped: {reason}")
    if not (read or totals.skipped):
        terminal.note(f"There are no notes in {path}. Hiro reads {', '.join(SUFFIXES)} files.")
    report(arguments, totals, summary(totals, pruned=arguments.prune))
    if hiro.cache_info().currsize:
        offer_to_allow(hiro(), may_ask=not (dry_run or arguments.json))
    return 1 if totals.skipped else 0


def add(arguments: Arguments) -> None:
    text = _from_input() if arguments.text == ["-"] else " ".join(arguments.text)
    if not text.strip():
        raise HiroError(Code.INVALID, "A note needs some text. Say what to write down.")
    if len(text) > MAX_JOTTED_CHARACTERS:
        raise HiroError(Code.TOO_LARGE, _TOO_LONG)
    hiro = connect()
    note = hiro.call(memory.ShowNote(hiro.call(memory.AddNote(text.strip())).id))
    report(arguments, note, f"Kept as the note {note.id}: {note.title}")


def list_notes(arguments: Arguments) -> None:
    if arguments.limit < 1:
        raise HiroError(Code.INVALID, "--limit takes a number from 1 up.")
    hiro, owner, notes = connect(), arguments.owner or DEFAULT_OWNER, list[memory.NoteHeading]()
    while arguments.all or len(notes) <= arguments.limit:
        before = notes[-1].number if notes else None
        notes += (page := hiro.call(memory.BrowseNotes(owner, memory.MAX_BROWSED, before)))
        if len(page) < memory.MAX_BROWSED:
            break
    shown = notes if arguments.all else notes[: arguments.limit]
    text = terminal.table([("ID", "DATE", "TITLE"), *((it.id, it.date, it.title) for it in shown)])
    report(arguments, shown, text or "There are no notes. `hiro memory add TEXT` keeps one.")
    if len(shown) < len(notes):
        terminal.note("These are the latest to be added. --all lists the rest too.")


def show(arguments: Arguments) -> None:
    hiro, name = connect(), arguments.name
    if not (notes := _named(hiro, name, arguments.owner)):
        raise HiroError(
            Code.NOT_FOUND, f"There is no note {name!r}. `hiro memory notes` lists them."
        )
    _require_one(notes, name)
    note = hiro.call(memory.ShowNote(notes[0].number))
    report(arguments, note, f"{note.title} ({note.id})\n\n{note.text.strip()}")


def forget(arguments: Arguments) -> None:
    hiro, name = connect(), arguments.name
    may_be_claim = arguments.kind != "note" and not arguments.owner and 0 < len(name) <= 200
    claim = hiro.call(memory.GetClaim(name)) if may_be_claim else None
    notes = _named(hiro, name, arguments.owner) if arguments.kind != "fact" else []
    if claim and notes:
        raise HiroError(Code.AMBIGUOUS, f"{name!r} is both a fact and a note. Choose with --kind.")
    _require_one(notes, name)
    if claim:
        hiro.call(memory.ForgetClaim(claim.id))
    elif notes:
        hiro.call(memory.ForgetNote(notes[0].number))
        await_erasure(hiro.call)
    else:
        raise HiroError(
            Code.NOT_FOUND,
            f"There is no fact or note {name!r}. `hiro memory list` shows the keys of facts, and "
            "`hiro memory search` the ids of notes.",
        )
    file = " Your own file is untouched." if notes and not Jotted.is_name(name) else ""
    said = f"Forgotten, in all versions, and erased from conversations. {WHERE_IT_MAY_STAY}{file}"
    report_erasure(arguments, {"forgotten": "fact" if claim else "note"}, said)


def export(arguments: Arguments) -> None:
    """Print facts and notes as JSON, streaming them since they may not fit in memory."""
    hiro = connect()
    if arguments.notes_of:
        for it in (it for it in _every_note(hiro) if it.owner == arguments.notes_of):
            fields = ("id", "type", "title", "text", "date")
            terminal.say_json({name: getattr(it, name) for name in fields})
        return
    claims = (
        {**msgspec.structs.asdict(it), "history": every_version(hiro, it.key)}
        for it in every_claim(hiro)
    )
    for opening, items in (('{"claims": [', claims), ('], "notes": [', _every_note(hiro))):
        terminal.say(opening)
        for at, item in enumerate(items):
            terminal.say("," * bool(at), end="")
            terminal.say_json(item)
    terminal.say("]}")


def _from_input() -> str:
    data = sys.stdin.buffer.read(MAX_NOTE_BYTES + 1)
    if len(data) > MAX_NOTE_BYTES:
        raise HiroError(Code.TOO_LARGE, _TOO_LONG)
    return decoded(data, "The input")


def _named(hiro: Running, name: str, owner: str | None) -> list[memory.NoteName]:
    spellings = (name, spelled(Path(name).resolve()))
    found = (hiro.call(memory.FindNotes(owner or DEFAULT_OWNER, it)) for it in spellings)
    return next(filter(None, found), [])


def _require_one(notes: list[memory.NoteName], name: str) -> None:
    if len(notes) > 1:
        paths = ", ".join(it.path or f"id:{name}" for it in notes)
        raise HiroError(Code.AMBIGUOUS, f"Several notes have that id. Name one of: {paths}.")


def _every_note(hiro: Running) -> Iterator[StoredNote]:
    after = 0
    while page := hiro.call(memory.ListNotes(after)):
        yield from page
        after = page[-1].number
