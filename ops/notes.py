"""Read notes as people keep them. A file that cannot be read is reported, and loses no other."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import msgspec

from launcher.files import read_text
from protocol.errors import Code, HiroError
from protocol.memory import MAX_NOTE_BYTES, Note, RecordType

_TEXT = (".md", ".markdown", ".txt")
_JSON_LINES = (".jsonl", ".ndjson")
_MAX_JSON_LINES_BYTES = 512 * 1024 * 1024
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"\s*#[ \t]+(.+)")


class _Line(msgspec.Struct):
    id: str | int
    text: str
    title: str | None = None
    type: str | None = None


def read_notes(path: Path) -> Iterator[Note | HiroError]:
    if not path.exists():
        raise HiroError(Code.INVALID, f"There is no file or folder {path}.")
    if path.is_dir():
        for file in _files_in(path):
            yield file if isinstance(file, HiroError) else _from_text(file, path)
    elif path.suffix.lower() in _JSON_LINES:
        lines = read_text(path, _MAX_JSON_LINES_BYTES).split("\n")
        yield from (
            _from_json(it, f"{path}, line {at}") for at, it in enumerate(lines, 1) if it.strip()
        )
    elif path.suffix.lower() in _TEXT:
        yield _from_text(path, path.parent)
    else:
        kinds = ", ".join((*_TEXT, *_JSON_LINES))
        raise HiroError(Code.INVALID, f"Cannot import {path}. Give a folder, or a file of {kinds}.")


def _files_in(folder: Path) -> Iterator[Path | HiroError]:
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() in _TEXT and not file.is_fifo())
    for error in unreadable:
        yield HiroError(Code.INVALID, f"Cannot read {error.filename}: {error.strerror}.")


def _from_text(file: Path, root: Path) -> Note | HiroError:
    try:
        text = read_text(file, MAX_NOTE_BYTES)
    except HiroError as error:
        return error
    fields: dict[str, str] = {}
    if front := _FRONT_MATTER.match(text):
        found = re.findall(r"(?im)^(title|type)[ \t]*:[ \t]*(.*\S)", front[1] or "")
        fields = {key.lower(): value.strip("\"'") for key, value in found}
    heading = _HEADING.match(text, front.end() if front else 0)
    title = fields.get("title") or (heading[1] if heading else file.stem)
    # People's own types, such as "recipe", are all documents to Hiro.
    kind = _type(fields.get("type"))
    kind = kind if kind in get_args(RecordType) else "document"
    note = _note(str(file), file.relative_to(root).as_posix(), title, text, kind)
    path = os.fsencode(file).decode(errors="backslashreplace")
    return note if isinstance(note, HiroError) else msgspec.structs.replace(note, path=path)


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
    return _note(place, str(row.id), row.title or str(row.id), row.text, kind)


def _type(written: str | None) -> str:
    return re.sub(r"[\s_]+", "-", (written or "document").strip().lower())


def _note(place: str, id_: str, title: str, text: str, kind: str) -> Note | HiroError:
    if "\0" in text or re.search("[\ud800-\udfff]", id_):
        return HiroError(Code.INVALID, f"{place} is not text, or its name is not UTF-8.")
    fields = {"id": id_, "title": " ".join(title.split())[:1000] or id_, "text": text, "type": kind}
    try:
        return msgspec.convert(fields, Note)
    except msgspec.ValidationError as error:
        return HiroError(Code.INVALID, f"{place}: {error}.")
