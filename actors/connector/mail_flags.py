"""Reads the flags that mail programs store with message files: read, sent, spam, trash, draft."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from imapclient import imap_utf7

from actors.connector import mail_folders
from protocol.mail_jobs import Flags

#: Windows allows no colon in a name, so programs there write another mark.
_MAILDIR_INFO = re.compile(r"[:;!]2,([A-Za-z]*)")
_EMLX = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_SENT_FOLDER = re.compile(r"(?i)(?:.*\.)?sent(?:[ -](?:mail|items|messages))?(?:\.mbox)?")
_MOZILLA_READ, _MOZILLA_ANSWERED = 1, 2
_APPLE_READ, _APPLE_ANSWERED = 1, 4
_APPLE_DELETED, _APPLE_DRAFT, _APPLE_JUNK = 1 << 1, 1 << 6, 1 << 24


def of_headers(header: Callable[[str], str]) -> Flags | None:
    """Return the flags recorded in the headers, or None if there are none."""
    if labels := gmail_labels(header):
        return Flags(unread="unread" in labels)
    if re.fullmatch(r"[0-9A-Fa-f]{4}", written := header("x-mozilla-status")):
        bits = int(written, 16)
        return Flags(not bits & _MOZILLA_READ, bool(bits & _MOZILLA_ANSWERED))
    status, more = header("status").upper(), header("x-status").upper()
    return Flags("R" not in status, "A" in more) if status or more else None


def gmail_labels(header: Callable[[str], str]) -> set[str]:
    """Parse X-Gmail-Labels as CSV, since a label containing a comma is quoted."""
    labels = next(csv.reader([header("x-gmail-labels").lower()], skipinitialspace=True))
    return {it.strip() for it in labels} - {""}


def is_marked_to_leave_out(header: Callable[[str], str], *, delivered: bool) -> bool:
    """Whether its headers mark it as spam, trash or a draft."""
    labels = (it.removeprefix("[imap]/") for it in gmail_labels(header))
    is_unsent = bool(header("x-mozilla-draft-info")) or header("x-unsent") == "1"
    # D is for deleted, and T for a draft.
    is_flagged = re.fullmatch("[AF]*[DT][AFDT]*", header("x-status")) is not None
    return mail_folders.is_left_out(labels) or is_flagged or (is_unsent and not delivered)


def is_kept_to_leave_out(path: Path, top: Path, *, is_mbox: bool) -> bool:
    """Whether the file's name, or a folder below `top`, marks it as spam, trash or a draft."""
    names = path.relative_to(top).parts[: None if is_mbox else -1]
    marks = info[1] if (info := _MAILDIR_INFO.search(path.name)) else ""
    is_draft = "D" in marks and not is_in_sent(path, top)
    return "T" in marks or is_draft or any(map(_is_left_out, names))


def is_named_outright(top: Path) -> bool:
    """Whether the owner explicitly chose a single message, or a spam, trash or drafts folder."""
    return top.suffix.lower() in (".eml", ".emlx") or _is_left_out(top.name)


def is_emlx_to_leave_out(trailer: bytes) -> bool:
    found = _EMLX.search(trailer)
    return bool(found and int(found[1]) & (_APPLE_DELETED | _APPLE_DRAFT | _APPLE_JUNK))


def of_maildir(path: Path) -> Flags | None:
    """Return the flags in a Maildir file's name, or None for any other file."""
    info, folder = _MAILDIR_INFO.search(path.name), path.parent.name
    if info is None and (folder not in ("cur", "new") or path.suffix.lower() in (".eml", ".mbox")):
        return None
    marks = info[1] if info else ""
    return Flags("S" not in marks, "R" in marks)


def of_emlx(trailer: bytes) -> Flags | None:
    if (found := _EMLX.search(trailer)) is None:
        return None
    return Flags(not int(found[1]) & _APPLE_READ, bool(int(found[1]) & _APPLE_ANSWERED))


def is_in_sent(path: Path, top: Path) -> bool:
    """Whether the mbox, or a folder within the import, is named like a Sent folder."""
    names = path.relative_to(top.parent).parts
    return any(map(_SENT_FOLDER.fullmatch, names))


def _is_left_out(name: str) -> bool:
    """Whether a name means spam, trash or drafts. Maildir joins IMAP-encoded names with dots, and
    other formats add .sbd or .mbox."""
    with suppress(UnicodeError):
        name = imap_utf7.decode(name.encode("ascii"))
    return mail_folders.is_left_out(name.split("."))
