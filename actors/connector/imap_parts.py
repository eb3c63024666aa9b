"""Fetching messages without their attachments, of which only the headers are needed."""

from collections.abc import Iterator, Mapping
from email import message_from_bytes
from itertools import islice
from typing import Any

from actors.connector.imap_session import Fetched, Session, section
from actors.connector.mail_body import CALENDAR_TYPES
from protocol.mail_jobs import Folder

MAX_BYTES = 1024 * 1024
#: Up to this size, a message costs less than asking for it part by part.
_SMALL_BYTES = 64 * 1024
_MAX_PARTS = 100
_READ = ("text/plain", "text/html", "message/rfc822")


def fetch_messages(session: Session, folder: Folder, sizes: Mapping[int, int]) -> dict[int, bytes]:
    """Fetch messages by UID, omitting any that the server refuses."""
    large = [uid for uid, size in sizes.items() if size > _SMALL_BYTES]
    found = {}
    for uid, it in session.fetch(folder, large, "BODYSTRUCTURE").items():
        found[uid] = _in_parts(session, folder, uid, it.get(b"BODYSTRUCTURE"))
    rest = [uid for uid in sizes if found.get(uid) is None]
    whole = session.fetch(folder, rest, f"BODY.PEEK[]<0.{MAX_BYTES}>")
    found |= {uid: section(it, "]") for uid, it in whole.items()}
    return {uid: it for uid, it in found.items() if it is not None}


def _in_parts(session: Session, folder: Folder, uid: int, structure: Any) -> bytes | None:
    """Fetch a message's readable parts. None if it has no parts or a bad BODYSTRUCTURE."""
    try:
        parts = list(islice(_parts(structure, ""), _MAX_PARTS + 1))
        if not 0 < len(parts) <= _MAX_PARTS:
            return None
        items, room = ["BODY.PEEK[HEADER]"], MAX_BYTES
        for number, part in parts:
            items.append(f"BODY.PEEK[{number}.MIME]")
            if room > 0 and _is_read(part):
                items.append(f"BODY.PEEK[{number}]<0.{room}>")
                room -= part[6]
        return _joined(session.fetch(folder, [uid], *items)[uid], structure, "")
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return None


def _parts(structure: Any, above: str) -> Iterator[tuple[str, Any]]:
    for at, part in enumerate(structure[0] if structure.is_multipart else (), 1):
        yield f"{above}{at}", part
        yield from _parts(part, f"{above}{at}.")


def _is_read(part: Any) -> bool:
    if part.is_multipart:
        return False
    kind = b"/".join(part[:2]).decode().lower()
    # Where the disposition stands among the fields depends on the type.
    said = [it[0] for it in part[7:] if isinstance(it, tuple) and it and isinstance(it[0], bytes)]
    is_attached = kind.startswith("text/") and b"attachment" in map(bytes.lower, said)
    return kind in CALENDAR_TYPES or (kind in _READ and not is_attached)


def _joined(fetched: Fetched, part: Any, number: str) -> bytes:
    """Reassemble a MIME part, with empty bodies for the parts that were not fetched."""
    if (head := section(fetched, f"{number}.MIME]" if number else "HEADER]")) is None:
        raise LookupError(number)
    if not part.is_multipart:
        return head + (section(fetched, f"{number}]") or b"")
    if (boundary := message_from_bytes(head).get_boundary()) is None:
        raise LookupError(number)
    mark = b"\r\n--" + boundary.encode()
    inner = (_joined(fetched, it, f"{number}.{at}".lstrip(".")) for at, it in enumerate(part[0], 1))
    return head + b"".join(mark + b"\r\n" + it for it in inner) + mark + b"--\r\n"
