"""Imports calendar files, merging each event with its stored version and reporting any loss."""

import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from actors.connector import ics_identity, ics_text
from actors.connector.ics import Reader
from actors.connector.ics_text import Block
from actors.connector.ics_versions import current_versions, superseded
from launcher.files import read_bytes
from protocol.calendar_jobs import ReadCalendars
from protocol.connector import Order, Report, Skipped
from protocol.errors import Code, HiroError

MAX_FILE_BYTES = 256 * 1024 * 1024
#: Prefix of an import digest that excludes replies. Digests without it may cover replies.
_SIFTED = "="
_NOT_EVENTS = {"VTODO": "to-do", "VJOURNAL": "note", "VFREEBUSY": "free/busy list"}


def read(order: Order, job: ReadCalendars) -> Iterator[Report]:
    found = list[Block]()
    for name, data in _files(Path(job.path)):
        text = ics_text.as_text(data)
        if re.search(r"(?im)^\W*BEGIN: ?(?:VCALENDAR|VEVENT)", text):
            found += ics_text.blocks(text)
            if text.count("\ufffd") > data.count("\ufffd".encode()):
                remedy = "Save it as UTF-8, and import it again."
                yield _remark(f"Some letters of {name} are lost, as it is not UTF-8. {remedy}")
        elif name == job.path:
            raise HiroError(
                Code.INVALID, f"{name} is not an iCalendar file. Export the calendar as .ics."
            )
        else:
            yield Skipped(f"{name} could not be read as an iCalendar file.")
    for kind, count in Counter(it.kind for it in found if it.kind in _NOT_EVENTS).items():
        what = _NOT_EVENTS[kind] + "s" * (count > 1)
        yield Skipped(f"Left out {count} {what}: only events are imported.")
    for it in found:
        if it.kind == "VEVENT" and (notice := ics_identity.REMARKS.get(it.method)):
            yield _remark(f"Left out {notice} {_named(it)}: only its organizer changes an event.")
    yield from _entries(Reader(order), found, job)


def _entries(reader: Reader, found: list[Block], job: ReadCalendars) -> Iterator[Report]:
    families: dict[str, list[str]] = {}
    for name in job.kept:
        for uid in {name, ics_identity.first_uid(name)}:
            families.setdefault(uid, []).append(name)
    for uid, blocks in ics_identity.group_by_uid(found).items():
        kept = {
            name: [it for it in ics_text.blocks(job.kept[name].ics) if it.kind == "VEVENT"]
            for name in families.get(uid, ())
        }
        answers = _answers_kept(uid, blocks, kept.get(uid, []), job)
        if answers:
            kept[uid] = [it for it in kept[uid] if not it.is_main]
        for name, versions in ics_identity.split_reused_uid(uid, blocks, kept).items():
            imported = ics_text.digest("".join(it.text for it in current_versions(versions)))
            old = kept.get(name, [])
            # Re-importing the same file must not undo local changes.
            is_again = old and imported == job.kept[name].imported.removeprefix(_SIFTED)
            new = [] if is_again else versions
            parts = current_versions([*old, *new])
            gone = answers if name == uid else []
            if kept and not (old or gone):
                yield _remark(f"{_named(parts[0])} has the UID of another event. Both are kept.")
            yield from _losses([*gone, *old, *new], parts)
            yield replace(reader.entry(name, parts), imported=_SIFTED + imported)


def _answers_kept(
    uid: str, blocks: list[Block], kept: list[Block], job: ReadCalendars
) -> list[Block]:
    """Return replies that are stored in place of the event that `blocks` now restores."""
    if not kept or (imported := job.kept[uid].imported).startswith(_SIFTED):
        return []
    if imported == ics_text.digest("".join(it.text for it in current_versions(blocks))):
        return []
    return [it for it in kept if any(ics_identity.may_answer(it, event) for event in blocks)]


def _losses(versions: list[Block], parts: list[Block]) -> Iterator[Skipped]:
    """Report dropped versions: one with another title or start may be a different event."""
    if len(versions) == 1 or (main := next((it for it in parts if it.is_main), None)) is None:
        return
    places = {it.value("RECURRENCE-ID") for it in parts}
    for it in superseded(versions, main):
        if not (main.is_cancelled or it.is_cancelled or it.value("RECURRENCE-ID") in places):
            yield _remark(f"{_named(it)} is dropped: a later version of its series lacks it.")
    others = {_named(it) for it in versions if it.is_main and not it.is_cancelled}
    for other in sorted(others):
        if main.is_cancelled:
            yield _remark(f"{other} is cancelled.")
        elif other != _named(main):
            yield _remark(f"{other} is replaced by {_named(main)}, which has the same UID.")


def _named(block: Block) -> str:
    start = re.match(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z)?)?", block.value("DTSTART") or "")
    if start is None:
        return f'"{block.title}"'
    hour = f" {start[4]}:{start[5]}{' UTC' * bool(start[6])}" if start[4] else ""
    return f'"{block.title}" ({start[1]}-{start[2]}-{start[3]}{hour})'


def _remark(text: str) -> Skipped:
    return Skipped(text, is_fault=False)


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield (name, bytes) from a file, a zip (as Google exports) or a folder (as Apple keeps)."""
    if path.is_dir():
        if not (files := sorted(it for it in path.rglob("*") if it.suffix.lower() == ".ics")):
            raise HiroError(Code.INVALID, f"There is no .ics file in {path}.")
        for file in files:
            data = b""
            with suppress(HiroError):  # Reported like any file with no calendar.
                data = read_bytes(file, MAX_FILE_BYTES)
            yield os.fsencode(file).decode(errors="replace"), data
    elif not zipfile.is_zipfile(path):
        yield str(path), read_bytes(path, MAX_FILE_BYTES)
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                members = [it for it in archive.infolist() if it.filename.lower().endswith(".ics")]
                if not members or sum(it.file_size for it in members) > MAX_FILE_BYTES:
                    raise zipfile.BadZipFile(f"it needs .ics files, up to {MAX_FILE_BYTES:,} bytes")
                yield from ((it.filename, archive.read(it)) for it in members)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise HiroError(Code.INVALID, f"Cannot read {path}: {error}. Unpack it.") from None
