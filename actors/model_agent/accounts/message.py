"""Encodes an OutgoingMail as the MIME message that its recipients get, with no Bcc header."""

import hashlib
import mimetypes
from collections.abc import Callable
from datetime import datetime
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from protocol.agenda import Attachment, OutgoingMail
from protocol.client import new_request_id
from protocol.errors import Code, HiroError

_CRLF = "\r\n"


def compose(
    letter: OutgoingMail, sender: str, at: datetime, content_of: Callable[[str], bytes | None]
) -> tuple[str, bytes]:
    """Return the Message-ID and the message. `content_of` gives a file's bytes by SHA-256."""
    if odd := next((it for it in (sender, *letter.recipients) if not it.isascii()), None):
        raise HiroError(
            Code.DENIED, f"Nothing was sent: Hiro cannot write to {odd}, which is not ASCII."
        )
    message = EmailMessage(SMTP)
    message_id = f"<{new_request_id()}{new_request_id()}@{sender.rpartition('@')[2]}>"
    try:
        message["From"], message["To"] = sender, ", ".join(letter.to)
        if letter.cc:
            message["Cc"] = ", ".join(letter.cc)
        message["Date"] = format_datetime(at)
        message.set_content(letter.body, cte="quoted-printable")
        for it in letter.attachments:
            _attach(message, it, content_of(it.sha256))
    except ValueError as error:
        raise HiroError(Code.DENIED, f"That mail cannot be written: {error}.") from None
    # By hand: Python would decode a subject that looks encoded, and encode a long Message-ID.
    plain = letter.subject.isascii() and letter.subject.isprintable() and "=?" not in letter.subject
    subject = Header(letter.subject, "us-ascii" if plain else "utf-8", header_name="Subject")
    headers = [f"Message-ID: {message_id}", f"Subject: {subject.encode(linesep=_CRLF)}"]
    if letter.references:
        headers.append(f"In-Reply-To: {letter.references[-1]}")
        headers.append(f"References: {f'{_CRLF} '.join(letter.references)}")
    return message_id, f"{_CRLF.join(headers)}{_CRLF}".encode() + message.as_bytes()


def _attach(message: EmailMessage, file: Attachment, content: bytes | None) -> None:
    if content is None or hashlib.sha256(content).hexdigest() != file.sha256:
        raise ValueError(f"the copy of {file.name} is not what you approved")
    kind, packing = mimetypes.guess_type(file.name)
    # A part of these types may not be in base64, and in any other form its bytes would change.
    if kind is None or packing or kind.startswith(("message/", "multipart/")):
        kind = "application/octet-stream"
    message.add_attachment(content, *kind.split("/"), filename=file.name)
