"""Importing notes, from a path or from a file that was uploaded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from actors.note_files.reading import SecretError, in_batches, is_json_lines, read_notes, spelled
from actors.setup.call_type import Call
from protocol import memory
from protocol.errors import HiroError
from protocol.memory import DEFAULT_OWNER, Note
from protocol.recall import SyncMemory

_NAMED = 5


class Totals(memory.Imported, frozen=True):
    #: Notes of this folder whose files are gone.
    gone: int = 0
    skipped: list[str] = []
    dry_run: bool = False
    #: Skipped trash and old copies, and how many notes imported from them were removed.
    passed_over: list[str] = []
    copies_removed: int = 0


def import_path(
    call: Call,
    path: Path,
    owner: str,
    on_batch: Callable[[tuple[Note, ...]], object],
    *,
    dry_run: bool,
    prune: bool,
) -> Totals:
    is_folder = path.is_dir()
    source = spelled(path if is_folder or is_json_lines(path) else path.parent)
    counts, has_read = Counter[str](), False
    skipped: list[HiroError] = []
    passed_over: list[Path] = []
    for batch in in_batches(_readable(read_notes(path, passed_over), skipped)):
        counts.update(
            asdict(call(memory.ImportNotes(owner, batch, source, not is_folder, dry_run)))
        )
        has_read = True
        on_batch(batch)
    if has_read and passed_over:
        within = tuple(map(spelled, passed_over))
        counts["copies_removed"] = call(memory.PruneNotes(owner, source, dry_run, within))
    if is_folder and (has_read or prune):
        counts["gone"] = call(memory.PruneNotes(owner, source, dry_run or not prune))
    secrets = [it.path for it in skipped if isinstance(it, SecretError) and not dry_run]
    for secret in secrets:  # It may have been imported before it was marked.
        for kept in call(memory.FindNotes(owner, secret)):
            call(memory.ForgetNote(kept.number))
    has_removed = counts["copies_removed"] or (counts["gone"] and prune)
    if secrets or (has_removed and not dry_run):
        await_erasure(call)
    places = [spelled(it.relative_to(path)) for it in passed_over]
    return Totals(**counts, skipped=_reasons(skipped), dry_run=dry_run, passed_over=places)


def import_upload(call: Call, file: Path) -> Totals:
    """Import an uploaded file. It is temporary, so its note has a name but no path."""
    counts, skipped = Counter[str](), list[HiroError]()
    notes = (replace(it, path=None) for it in _readable(read_notes(file), skipped))
    for batch in in_batches(notes):
        counts.update(asdict(call(memory.ImportNotes(DEFAULT_OWNER, batch, file.name, True))))
    if any(isinstance(it, SecretError) for it in skipped):
        for kept in call(memory.FindNotes(DEFAULT_OWNER, file.name)):
            if kept.path is None:
                call(memory.ForgetNote(kept.number))
        await_erasure(call)
    return Totals(**counts, skipped=_reasons(skipped), dry_run=False, passed_over=[])


def await_erasure(call: Call) -> None:
    try:
        call(SyncMemory(erasures_only=True))
    except HiroError as error:
        raise HiroError(
            error.code,
            "The note is forgotten, and no search shows it. It leaves the brain's files once the "
            f"bridge can work: run `hiro memory sync` to be sure. {error.message}",
        ) from None


def summary(it: Totals, *, pruned: bool) -> str:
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
        lines.append(f"Brought back {it.revived} that you forgot, which this file still has.")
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


def _reasons(skipped: list[HiroError]) -> list[str]:
    return [it.message.encode(errors="backslashreplace").decode() for it in skipped]
