"""Streams messages from .eml, .emlx, mbox and Maildir files, and folders of them."""

import io
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from actors.connector import eml, mail_flags
from launcher.files import read_bytes, unicode_encoding
from protocol.connector import Order, Report, Skipped
from protocol.errors import Code, HiroError
from protocol.mail_jobs import MAX_MESSAGE_BYTES, Flags, Mails, Parsed, ReadMail

_BATCH_MESSAGES, _BATCH_CHARACTERS = 500, 2_000_000
#: Longer data may have been truncated at the size limit, allowing for a file's preamble.
_SURELY_WHOLE = MAX_MESSAGE_BYTES - 100
_BOM = b"\xef\xbb\xbf"
#: An unescaped body line can also start with "From ". So a separator must have a well-formed date
#: or be followed by a mail header.
_SEPARATOR = re.compile(rb"From .{0,300} \w{3} \w{3} +\d\d? \d\d:\d\d[\w :+-]{5,20}\s*$")
_HEADER = re.compile(
    rb"(?i)(?:from|to|date|subject|received|return-path|status|(?:x|message|mime|content"
    rb"|delivered|envelope|reply|dkim|arc|authentication)-[\w-]+):"
)
_QUOTED = re.compile(rb">+From ")
_DELETED_IN_THUNDERBIRD = re.compile(rb"(?m)^X-Mozilla-Status: ...[89a-fA-F]")
_OUTLOOK = (b"\xd0\xcf\x11\xe0", b"!BDN")


class _Found(NamedTuple):
    label: str
    data: bytes
    #: Flags recorded outside the message, and the default if none are recorded anywhere.
    noted: Flags | None = None
    usual: Flags | None = None
    #: Its place or its flags make it spam, trash or a draft.
    left_out: bool = False


def read(order: Order, job: ReadMail) -> Iterator[Report]:
    batch: list[Parsed] = []
    size, zone, top = 0, eml.zone_of(order), Path(job.path)
    garbled: list[str] = []
    wants_all = mail_flags.is_named_outright(top)
    for path in _files(top):
        is_in_sent = mail_flags.is_in_sent(path, top)
        try:
            changed = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
            with path.open("rb") as file:
                for label, data, noted, usual, left_out in _messages(path, top, file):
                    try:
                        parsed = eml.parse(data, changed, zone, whole=len(data) < _SURELY_WHOLE)
                    except ValueError as error:
                        yield Skipped(f"{label} could not be read: {error}.")
                        continue
                    flags = noted or parsed.flags or usual
                    filed = "sent" if is_in_sent and not parsed.filed else parsed.filed
                    left_out = (left_out or parsed.left_out) and not wants_all
                    batch.append(replace(parsed, flags=flags, filed=filed, left_out=left_out))
                    size += len(parsed.calendar) + sum(
                        len(it.content or b"") for it in parsed.parts
                    )
                    if not left_out and _has_lost_letters(parsed, data):
                        garbled.append(label)
                    size += len(parsed.text) * (2 if parsed.former else 1)
                    if len(batch) >= _BATCH_MESSAGES or size >= _BATCH_CHARACTERS:
                        yield Mails(tuple(batch))
                        batch, size = [], 0
        except OSError as error:
            yield Skipped(f"{_label(path)} could not be read: {error.strerror}.")
        except HiroError as error:
            yield Skipped(error.message)
    yield Mails(tuple(batch))
    if garbled:
        others = f" and {len(garbled) - 1:,} more" * (len(garbled) > 1)
        cause = "the character set is not declared, misnamed or unknown"
        remedy = "To have them, save the mail as UTF-8, and import that."
        yield Skipped(
            f"Letters are lost in {garbled[0]}{others}: {cause}. {remedy}", is_fault=False
        )


def _has_lost_letters(parsed: Parsed, data: bytes) -> bool:
    said = (parsed.sender, parsed.subject, parsed.text)
    return any("\ufffd" in it for it in said) and "\ufffd".encode() not in data


def _files(top: Path) -> Iterator[Path]:
    """Yield the files that look like mail, skipping the indexes that mail programs keep there."""
    if not top.is_dir():
        yield top
        return
    try:
        with os.scandir(top) as entries:
            for entry in entries:
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    if not (entry.name == "tmp" and (top / "cur").is_dir()):
                        yield from _files(path)
                elif not entry.name.startswith(".") and not entry.is_dir() and _is_mail(path):
                    yield path
    except OSError:
        yield top  # Opening it fails too, and that is reported.


def _is_mail(path: Path) -> bool:
    if not path.is_file():
        return path.is_symlink()
    named = path.suffix.lower() in (".eml", ".emlx", ".mbox", ".msg", ".pst")
    if named or path.parent.name in ("cur", "new"):
        return True
    try:
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(_BOM)
    except OSError:
        return True
    return bool(re.match(rb"From |(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?i:from|received):", start))


def _messages(path: Path, top: Path, file: IO[bytes]) -> Iterator[_Found]:
    start, label, noted = file.read(4096), _label(path), mail_flags.of_maildir(path)
    if start.startswith(_OUTLOOK):
        raise HiroError(Code.INVALID, f"{label} is in Outlook's own format. Save it as .eml.")
    if (encoding := unicode_encoding(start)).startswith(("utf-16", "utf-32")):
        text = read_bytes(path, MAX_MESSAGE_BYTES).decode(encoding, errors="replace")
        start = (file := io.BytesIO(text.encode())).read(4096)
    file.seek(len(start) - len(start.removeprefix(_BOM).lstrip(b"\r\n")))
    if re.match(rb"From (?!\s*:)", start.removeprefix(_BOM).lstrip(b"\r\n")):
        left_out = mail_flags.is_kept_to_leave_out(path, top, is_mbox=True)
        for number, data in enumerate(_split(file), 1):
            if not _DELETED_IN_THUNDERBIRD.search(data, 0, 200):
                yield _Found(
                    f"Message {number} of {label}", data, noted, Flags(unread=True), left_out
                )
    elif start or path.suffix.lower() != ".mbox":
        data = file.read(MAX_MESSAGE_BYTES)
        left_out = mail_flags.is_kept_to_leave_out(path, top, is_mbox=False)
        if counted := re.match(rb"(\d{1,10}) *\r?\n", data):  # As in .emlx.
            end = counted.end() + int(counted[1])
            left_out = left_out or mail_flags.is_emlx_to_leave_out(data[end:])
            data, noted = data[counted.end() : end], mail_flags.of_emlx(data[end:])
        yield _Found(label, data, noted, None, left_out)


def _split(file: IO[bytes]) -> Iterator[bytes]:
    file.readline()
    message = bytearray()
    lines = chain(iter(lambda: file.readline(1 << 20), b""), [b""])
    for line, following in pairwise(lines):
        if line.startswith(b"From ") and (_SEPARATOR.match(line) or _HEADER.match(following)):
            yield bytes(message)
            message.clear()
        elif len(message) < MAX_MESSAGE_BYTES:
            message += line[1:] if line.startswith(b">") and _QUOTED.match(line) else line
    yield bytes(message)


def _label(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
