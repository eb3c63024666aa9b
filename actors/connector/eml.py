"""One message's bytes, as what a reader would see. A bad header loses nothing else."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_string
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime

from actors.connector import mail_flags
from actors.connector.charsets import decode
from actors.connector.html_text import visible_text
from actors.connector.patience import within
from protocol.connector import Filed, Parsed

MAX_TEXT_CHARACTERS = 1_000_000
_MAX_HEADER_CHARACTERS = 20_000
_MAIL_HEADERS = ("from", "to", "subject", "date", "message-id", "received", "content-type")
_TEXT = ("text/plain", "text/html")
_HTML_SECONDS = 5.0
#: A run of them is decoded together, since one character may be split between two.
_ENCODED_WORDS = re.compile(r"(?:(?:(?<=\?=)\s*)?=\?[\w*-]+\?[BbQq]\?[ ->@-~]*\?=)+", re.ASCII)
_NAME_FIRST = re.compile(r"(?P<name>.*)< ?(?P<address>[^<>]*?) ?(?:>|$)")
_NAME_LAST = re.compile(r"(?P<address>[^\s(]+) ?\((?P<name>.*)\)")
_ID = re.compile(r"<[!-;=?-~]{1,900}>")
#: Only lists and programs write these.
_OF_PROGRAMS = (
    *("list-id", "list-unsubscribe", "list-post", "list-help", "mailing-list", "feedback-id"),
    *("x-autoreply", "x-autorespond", "x-failed-recipients", "x-campaign", "x-campaignid"),
)
_NO_REPLY = re.compile(
    r"(?i)(?<![a-z])(?:(?:no|do[-_.]?not|dont)[-_.]?reply|mailer-daemon|postmaster|bounces?)"
    r"(?![a-z])[^@]*@"
)
#: A server adds these as it takes a message in.
_OF_DELIVERY = ("delivered-to", "x-original-to", "envelope-to", "authentication-results")


def parse(data: bytes, arrived: datetime) -> Parsed:
    """Raises ValueError for what is not a message. `arrived` stands in for a missing date."""
    try:
        message = message_from_string(data.decode("ascii", errors="surrogateescape"))
        if not any(name in message for name in _MAIL_HEADERS):
            raise ValueError("it has no mail headers")
        attachments: list[str] = []
        text = "\n\n".join(filter(None, _texts(message, attachments)))
        charset = next(filter(None, message.get_charsets()), None)
    except (RecursionError, TimeoutError, LookupError, TypeError, AssertionError) as error:
        raise ValueError(f"it is too tangled to read ({type(error).__name__})") from None
    headers = _Headers(message, charset)
    if len(text) > MAX_TEXT_CHARACTERS:
        text = f"{text[:MAX_TEXT_CHARACTERS]}\n[The rest is left out.]"
    sender, subject = headers.sender(), headers.text("subject")
    to, date = headers.addresses("to", "cc"), _date(headers.raw("date"))
    message_id = next(iter(_ID.findall(headers.raw("message-id"))), None)
    thread = _ID.findall(headers.raw("references")) or _ID.findall(headers.raw("in-reply-to"))
    # Message-IDs repeat, and each kind of file ends and quotes lines in its own way.
    words = " ".join(re.sub(r"(?m)^>+From ", "From ", text).split())
    identity = repr((message_id, sender, to, subject, headers.raw("date"), words))
    return Parsed(
        hashlib.sha256(identity.encode()).hexdigest()[:32],
        sender,
        to,
        subject,
        text,
        date or _date(headers.raw("received").rpartition(";")[2]) or arrived,
        message_id,
        tuple(thread[:1] + thread[1:][-20:]),
        headers.addresses("reply-to"),
        tuple(attachments[:100]),
        _is_automated(headers),
        mail_flags.of_headers(headers.text),
        _filed(headers),
    )


class _Headers:
    def __init__(self, message: Message, charset: str | None) -> None:
        self._charset = charset
        self._values: dict[str, list[str]] = {}
        for name, value in message.raw_items():
            self._values.setdefault(name.lower(), []).append(value[:_MAX_HEADER_CHARACTERS])

    def raw(self, name: str) -> str:
        return self._values.get(name, [""])[0]

    def text(self, name: str) -> str:
        return _decoded(self.raw(name), self._charset)

    def sender(self) -> str:
        """Not parsed as a list, which would make two people of an unquoted "Doe, Jo"."""
        written = self.text("from") or self.text("sender")
        found = _NAME_FIRST.match(written) or _NAME_LAST.fullmatch(written)
        if found is None:
            return written
        name = found["name"].strip().strip('"').replace('\\"', '"')
        return f"{name} <{found['address']}>" if name else found["address"]

    def addresses(self, *names: str) -> tuple[str, ...]:
        values = [" ".join(it.split()) for name in names for it in self._values.get(name, ())]
        found = (address for it in values for _, address in _pairs(it) if "@" in address)
        return tuple(dict.fromkeys(_decoded(it, self._charset) for it in found))[:500]


def _is_automated(headers: _Headers) -> bool:
    def word(name: str) -> str:
        return headers.text(name).partition(";")[0].strip().lower()

    return (
        any(map(headers.raw, _OF_PROGRAMS))
        or word("precedence") in ("bulk", "list", "junk", "auto_reply")
        or word("auto-submitted") not in ("", "no")
        or word("return-path") == "<>"
        or word("content-type") == "multipart/report"
        or word("x-spam-flag") == "yes"
        or "spam" in mail_flags.gmail_labels(headers.text)
        or bool(_NO_REPLY.search(headers.sender().rpartition("<")[2][:320]))
    )


def _filed(headers: _Headers) -> Filed:
    if any(map(headers.raw, _OF_DELIVERY)):  # First, since any sender can write a label.
        return "delivered"
    return "sent" if "sent" in mail_flags.gmail_labels(headers.text) else ""


def _pairs(value: str) -> list[tuple[str, str]]:
    with suppress(RecursionError):
        return getaddresses([value])
    return []


def _decoded(value: str, charset: str | None) -> str:
    """Encoded words in their own character sets, and bare bytes in the body's."""

    def word(found: re.Match[str]) -> str:
        with suppress(HeaderParseError, ValueError):
            parts = decode_header(found[0])
            return "".join(decode(it, name) if isinstance(it, bytes) else it for it, name in parts)
        return found[0]

    if not value.isascii():
        value = decode(value.encode(errors="surrogateescape"), charset)
    return " ".join(_ENCODED_WORDS.sub(word, value.replace("\0", "")).split())


def _date(written: str) -> datetime | None:
    for read in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, TypeError, OverflowError, IndexError):
            moment: datetime = read(written.strip())
            if 1900 < moment.year < 9000:
                return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _texts(part: Message, attachments: list[str]) -> Iterator[str]:
    kind, name = part.get_content_type(), _file_name(part)
    shown = part.get_content_disposition()
    if part.is_multipart():
        inner = [it for it in part.get_payload() if isinstance(it, Message)]
        if kind == "multipart/alternative":
            inner.sort(key=lambda it: it.get_content_type() != "text/plain")
            # Each is read, since Apple Mail keeps attachments in the HTML one.
            forms = ["\n\n".join(_texts(it, attachments)) for it in inner]
            yield next((it for it in forms if it.strip()), "")
            return
        for it in inner:
            if kind == "message/rfc822":
                headers = _Headers(it, None)
                yield f"Forwarded from {headers.sender()}: {headers.text('subject')}"
            yield from _texts(it, attachments)
    elif shown == "attachment" or (name and not (shown == "inline" and kind in _TEXT)):
        attachments.append(name or kind)
    elif kind in _TEXT or kind.startswith("multipart/"):
        payload = part.get_payload(decode=True)
        data = payload if isinstance(payload, bytes) else b""
        yield _body(data, part.get_content_charset(), html=kind == "text/html")


def _body(data: bytes, charset: str | None, *, html: bool) -> str:
    if html and not charset and (meta := re.search(rb"(?i)charset=[\"']?([\w-]+)", data[:2000])):
        charset = meta[1].decode()
    text = decode(data, charset).replace("\r\n", "\n")
    if not html:
        return text.strip()
    with within(_HTML_SECONDS):
        return visible_text(text).encode(errors="replace").decode()


def _file_name(part: Message) -> str:
    with suppress(ValueError, TypeError, LookupError):
        return _decoded((part.get_filename() or "")[:300], None)
    return ""
