"""Reads notes from files and folders. An unreadable file is reported and does not stop the rest."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import msgspec

from actors.note_files.folders import SUFFIXES, TEXT, listing
from actors.note_files.front_matter import date_in, describe, logseq_aliases
from actors.note_files.links import link_name, links, names_of
from launcher import documents
from launcher.files import read_bytes, read_lines, read_text
from protocol.errors import Code, HiroError
from protocol.memory import MAX_NOTE_BYTES, Note, RecordType

BATCH_NOTES = 250
_BATCH_CHARACTERS = 1_000_000
_JSON_LINES = (".jsonl", ".ndjson")
#: JSON escaping can turn one byte into six characters.
_MAX_LINE_CHARACTERS = 7 * MAX_NOTE_BYTES
_SECRET_TYPES = ("secret", "password", "credential", "credentials")
_MAX_PROPERTIES = 20_000


class _Line(msgspec.Struct):
    id: str | int
    text: str
    title: str | None = None
    type: str | None = None
    date: str | None = None


class SecretError(HiroError):
    def __init__(self, file: Path) -> None:
        super().__init__(Code.DENIED, f"{file} is marked as a secret, so Hiro keeps none of it.")
        self.path = spelled(file)


def read_notes(path: Path, passed_over: list[Path] | None = None) -> Iterator[Note | HiroError]:
    """Yield each note or error. Trash and old copies are skipped and added to `passed_over`."""
    if not path.exists():
        raise HiroError(Code.INVALID, f"There is no file or folder {path}.")
    if path.is_dir():
        yield from _from_folder(path, [] if passed_over is None else passed_over)
    elif is_json_lines(path):
        yield from _from_lines(path)
    elif path.suffix.lower() in SUFFIXES:
        yield read_note(path, path.parent)
    else:
        kinds = ", ".join((*SUFFIXES, *_JSON_LINES))
        raise HiroError(Code.INVALID, f"Cannot import {path}. Give a folder, or a file of {kinds}.")


def is_json_lines(path: Path) -> bool:
    return path.suffix.lower() in _JSON_LINES


def spelled(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def read_note(file: Path, root: Path) -> Note | HiroError:
    """Read one file as a note, whose id is its path relative to `root`."""
    if file.suffix.lower() in TEXT:
        return _from_text(file, root)
    return _from_document(file, root)


def unreadable(error: OSError) -> HiroError:
    return HiroError(Code.INVALID, f"Cannot read {error.filename}: {error.strerror}.")


def in_batches(notes: Iterable[Note]) -> Iterator[tuple[Note, ...]]:
    """Group notes into batches small enough for one message and one short transaction."""
    batch: list[Note] = []
    size = 0
    for note in notes:
        batch.append(note)
        size += len(note.text) * 2 + len(note.properties)
        if len(batch) == BATCH_NOTES or size > _BATCH_CHARACTERS:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)


def _from_folder(folder: Path, passed_over: list[Path]) -> Iterator[Note | HiroError]:
    found = listing(folder)
    passed_over += found.passed_over
    yield from (read_note(it, folder) for it in found.files)
    yield from map(unreadable, found.unreadable)


def _from_document(file: Path, root: Path) -> Note | HiroError:
    """Read a document, titled by its file name: its own title is often just "Document1"."""
    try:
        data = read_bytes(file, documents.LIMITS.file_bytes)
    except HiroError as error:
        return error
    try:
        text = documents.text_of(data)
    except HiroError as error:
        return HiroError(error.code, f"Cannot read {file}. {error.message}")
    note = _note(str(file), file.relative_to(root).as_posix(), file.stem, text, "document")
    if isinstance(note, HiroError):
        return note
    return msgspec.structs.replace(note, path=spelled(file), dated=date_in(file.stem))


def _from_text(file: Path, root: Path) -> Note | HiroError:
    try:
        text = read_text(file, MAX_NOTE_BYTES)
    except HiroError as error:
        return error
    about = describe(text)
    kind = _type(about.first("type"))
    if kind in _SECRET_TYPES:
        return SecretError(file)
    title = about.first("title") or about.heading or file.stem
    # People's own types, such as "recipe", are all documents to Hiro.
    kind = kind if kind in get_args(RecordType) else "document"
    note = _note(str(file), file.relative_to(root).as_posix(), title, text, kind)
    if isinstance(note, HiroError):
        return note
    told = {key: it for key, it in about.fields.items() if key not in ("title", "type") and any(it)}
    properties = [f"{key}: {', '.join(it)}" for key, it in told.items() if about.body_at]
    properties += [] if file.stem.casefold() in title.casefold() else [file.stem]
    aliases = (*about.fields.get("aliases", ()), *about.fields.get("alias", ()))
    aliases += logseq_aliases(text)
    return msgspec.structs.replace(
        note,
        path=spelled(file),
        body_at=about.body_at,
        properties="\n".join(properties)[:_MAX_PROPERTIES],
        dated=date_in(about.first("updated", "modified", "date", "created")) or date_in(file.stem),
        names=(*note.names, *map(link_name, aliases)),
    )


def _from_lines(path: Path) -> Iterator[Note | HiroError]:
    seen: set[int] = set()
    for at, line in enumerate(read_lines(path, _MAX_LINE_CHARACTERS), 1):
        note = _from_json(line, place := f"{path}, line {at}") if line.strip() else None
        if isinstance(note, Note) and hash(note.id) in seen:
            yield HiroError(Code.INVALID, f"{place}: an earlier line has that id. Give it its own.")
        elif note is not None:
            seen |= {hash(note.id)} if isinstance(note, Note) else set()
            yield note


def _from_json(line: str, place: str) -> Note | HiroError:
    try:
        row = msgspec.json.decode(line, type=_Line)
    except (msgspec.DecodeError, RecursionError) as error:
        return HiroError(Code.INVALID, f"{place}: {error}. Each line needs an id and a text.")
    if len(row.text.encode()) > MAX_NOTE_BYTES:
        return HiroError(Code.TOO_LARGE, f"{place} is over {MAX_NOTE_BYTES:,} bytes. Split it.")
    if (kind := _type(row.type)) not in get_args(RecordType):
        kinds = ", ".join(get_args(RecordType))
        return HiroError(Code.INVALID, f"{place}: the type {row.type!r} is not one of {kinds}.")
    note = _note(place, str(row.id), row.title or str(row.id), row.text, kind)
    if isinstance(note, HiroError) or not row.date:
        return note
    return msgspec.structs.replace(note, dated=date_in(row.date), properties=row.date[:100])


def _type(written: str | None) -> str:
    return re.sub(r"[\s_]+", "-", (written or "document").strip().lower())


def _note(place: str, id_: str, title: str, text: str, kind: str) -> Note | HiroError:
    if "\0" in text + title or re.search("[\ud800-\udfff]", id_ + title):
        return HiroError(Code.INVALID, f"{place} is not text, or its name is not UTF-8.")
    title = " ".join(title.split())[:1000] or id_
    names = tuple(dict.fromkeys((*names_of(id_), unicodedata.normalize("NFC", title.casefold()))))
    fields = {"id": id_, "title": title, "text": text, "type": kind}
    try:
        return msgspec.convert({**fields, "names": names, "links": links(text)}, Note)
    except msgspec.ValidationError as error:
        return HiroError(Code.INVALID, f"{place}: {error}.")
