"""What mail programs note of a message in a file: whether it was read, answered or sent."""

import re
from collections.abc import Callable
from pathlib import Path

from protocol.connector import Flags

#: Windows allows no colon in a name, so programs there write another mark.
_MAILDIR_INFO = re.compile(r"[:;!]2,([A-Za-z]*)")
_EMLX = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_SENT_FOLDER = re.compile(r"(?i)(?:.*\.)?sent(?:[ -](?:mail|items|messages))?(?:\.mbox)?")
_MOZILLA_READ, _MOZILLA_ANSWERED = 1, 2
_APPLE_READ, _APPLE_ANSWERED = 1, 4


def of_headers(header: Callable[[str], str]) -> Flags | None:
    """None if they do not say."""
    if labels := gmail_labels(header):
        return Flags(unread="unread" in labels and not labels & {"spam", "trash"})
    if re.fullmatch(r"[0-9A-Fa-f]{4}", written := header("x-mozilla-status")):
        bits = int(written, 16)
        return Flags(not bits & _MOZILLA_READ, bool(bits & _MOZILLA_ANSWERED))
    status, more = header("status").upper(), header("x-status").upper()
    return Flags("R" not in status, "A" in more) if status or more else None


def gmail_labels(header: Callable[[str], str]) -> set[str]:
    return {it.strip() for it in header("x-gmail-labels").lower().split(",")} - {""}


def of_maildir(path: Path) -> Flags | None:
    """None for any other file."""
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
    """By the name of its mbox or of a folder, within what was imported."""
    names = path.relative_to(top.parent).parts
    return any(map(_SENT_FOLDER.fullmatch, names))
