"""`hiro memory add`, `import`, `notes`, `show`, `export` and `forget`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from actors.note_files.folders import SUFFIXES
from actors.note_files.reading import (
    BATCH_NOTES,
    SecretError,
    in_batches,
    is_json_lines,
    read_notes,
    spelled,
)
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
from protocol.recall import SyncMemory

_PREVIEWED = 20
_NAMED = 5
_TOO_LONG = f"That is over {MAX_JOTTED_CHARACTERS:,} characters. Import it as a file."


class _Totals(memory.Imported, frozen=True):
    #: Notes of this folder whose files are gone.
    gone: int = 0
    skipped: list[str] = []
    dry_run: bool = False
    #: The folders and files of trash and old copies; and the notes that had come from them.
    passed_over: list[str] = []
    copies_removed: int = 0


def import_notes(arguments: Arguments) -> int:
    path, owner = typed_path(arguments.path).resolve(), arguments.owner or DEFAULT_OWNER
    is_folder, dry_run = path.is_dir(), arguments.dry_run
    source = spelled(path if is_folder or is_json_lines(path) else path.parent)
    counts, hiro, read = Counter[str](), None, 0
    skipped: list[HiroError] = []
    passed_over: list[Path] = []
    with terminal.Progress() as progress:
        for batch in in_batches(_readable(read_notes(path, passed_over), skipped)):
            hiro = hiro or connect()
            done = hiro.call(memory.ImportNotes(owner, batch, source, not is_folder, dry_run))
            counts.update(msgspec.structs.asdict(done))
            for note in batch[: max(_PREVIEWED - read, 0)] if dry_run else ():
                terminal.note(f"{note.id}: {note.title} ({note.type})")
            if (read := read + len(batch)) >= BATCH_NOTES:
                progress(Update("progress", "Reading" if dry_run else "Importing", read))
    if hiro is not None and passed_over:
        within = tuple(map(spelled, passed_over))
        counts["copies_removed"] = hiro.call(memory.PruneNotes(owner, source, dry_run, within))
    if is_folder and (hiro or arguments.prune):
        hiro = hiro or connect()
        counts["gone"] = hiro.call(memory.PruneNotes(owner, source, dry_run or not arguments.prune))
    secrets = [it.path for it in skipped if isinstance(it, SecretError) and not dry_run]
    for secret in secrets:  # It may have been imported before it was marked.
        hiro = hiro or connect()
        for kept in hiro.call(memory.FindNotes(owner, secret)):
            hiro.call(memory.ForgetNote(kept.number))
    has_removed = counts["copies_removed"] or (counts["gone"] and arguments.prune)
    if hiro is not None and (secrets or (has_removed and not dry_run)):
        _await_erasure(hiro)
    reasons = [it.message.encode(errors="backslashreplace").decode() for it in skipped]
    places = [spelled(it.relative_to(path)) for it in passed_over]
    totals = _Totals(**counts, skipped=reasons, dry_run=dry_run, passed_over=places)
    for reason in totals.skipped:
        terminal.note(f"Skipped: {reason}")
    if not (read or totals.skipped):
        terminal.note(f"There are no notes in {path}. Hiro reads {', '.join(SUFFIXES)} files.")
    report(arguments, totals, _summary(totals, pruned=arguments.prune))
    if hiro is not None:
        offer_to_allow(hiro, may_ask=not (dry_run or arguments.json))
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
        _await_erasure(hiro)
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
    """Piece by piece, since all of it may not fit in memory."""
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


def _await_erasure(hiro: Running) -> None:
    try:
        hiro.call(SyncMemory(erasures_only=True))
    except HiroError as error:
        raise HiroError(
            error.code,
            "The note is forgotten, and no search shows it. It leaves the brain's files once the "
            f"bridge can work: run `hiro memory sync` to be sure. {error.message}",
        ) from None


def _every_note(hiro: Running) -> Iterator[StoredNote]:
    after = 0
    while page := hiro.call(memory.ListNotes(after)):
        yield from page
        after = page[-1].number


def _summary(it: _Totals, *, pruned: bool) -> str:
    counts = f"{it.added} added, {it.updated} updated, {it.unchanged} unchanged"
    removed = f", {it.gone} removed" if pruned else ""
    lines = [f"{counts}{removed}, {len(it.skipped)} skipped."]
    if it.dry_run:
        lines = [f"Nothing was changed. An import would give: {lines[0]}"]
    if it.passed_over:
        named, more = ", ".join(it.passed_over[:_NAMED]), len(it.passed_over[_NAMED:])
        lines.append(
            f"Passed over as trash or old copies: {named}{f' and {more} more' * bool(more)}. "
            "Import one by name to have it."
        )
    if it.copies_removed:
        lines.append(f"{it.copies_removed} notes that had been imported from those are removed.")
    if it.forgotten:
        lines.append(
            f"{it.forgotten} that you forgot stay out. Import one by name to have it back."
        )
    if it.revived:
        lines.append(f"{it.revived} that you forgot are back, since this file still has them.")
    if it.taken_over:
        lines.append(
            f"{it.taken_over} replace notes of the same id from another file. To keep both, give "
            "them other ids or another --owner, and import both files again."
        )
    if it.gone and not pruned:
        lines.append(f"The files of {it.gone} earlier notes are gone. --prune removes those notes.")
    return "\n".join(lines)


def _readable(notes: Iterable[Note | HiroError], skipped: list[HiroError]) -> Iterator[Note]:
    for note in notes:
        if isinstance(note, HiroError):
            skipped.append(note)
        else:
            yield note
