"""One message's bytes, as what a reader would see. A bad header loses nothing else."""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from email import message_from_string
from email.utils import parsedate_to_datetime

from actors.connector import mail_flags
from actors.connector.html_text import LEFT_OUT
from actors.connector.mail_body import Body, content_of
from actors.connector.mail_headers import Headers, charset_of
from launcher.settings import AssistantSettings
from launcher.zone import owner_zone
from protocol.connector import Filed, Former, Order, Parsed, Part
from protocol.gathering import ROBOT

MAX_TEXT_CHARACTERS = 1_000_000
_MAIL_HEADERS = ("from", "to", "subject", "date", "message-id", "received", "content-type")
_ID = re.compile(r"<[!-;=?-~]{1,900}>")
#: Only lists and programs write these.
_OF_PROGRAMS = (
    *("list-id", "list-unsubscribe", "list-post", "list-help", "mailing-list", "feedback-id"),
    *("x-autoreply", "x-autorespond", "x-failed-recipients", "x-campaign", "x-campaignid"),
)
#: A server adds these as it takes a message in.
_OF_DELIVERY = ("delivered-to", "x-original-to", "envelope-to", "authentication-results")


def zone_of(order: Order) -> tzinfo:
    return owner_zone(AssistantSettings(timezone=order.zone))


def parse(data: bytes, arrived: datetime, zone: tzinfo = UTC, *, whole: bool = False) -> Parsed:
    """Raises ValueError for what is not a message.

    `arrived` stands in for a missing date. An invitation's times are told in `zone`. Only of
    a message that is known to be `whole` are the attachments' bytes given.
    """
    try:
        message = message_from_string(data.decode("ascii", errors="surrogateescape"))
        if not any(name in message for name in _MAIL_HEADERS):
            raise ValueError("it has no mail headers")
        body = Body(message)
        charset = next(filter(None, map(charset_of, message.walk())), None)
    except (RecursionError, LookupError, TypeError, AssertionError) as error:
        raise ValueError(f"it is too tangled to read ({type(error).__name__})") from None
    headers = Headers(message, charset)
    sender, subject = headers.sender(), headers.text("subject")
    to, date = headers.addresses("to", "cc"), _date(headers.raw("date"))
    message_id = next(iter(_ID.findall(headers.raw("message-id"))), None)
    thread = _ID.findall(headers.raw("references")) or _ID.findall(headers.raw("in-reply-to"))
    envelope = (message_id, sender, to, subject, headers.raw("date"))
    text, literal = _cut(body.with_invitations(zone)), _cut(body.literal)
    # Not of `text`, whose times depend on where the owner is.
    identity = _identity(envelope, "\n".join([_cut(body.text), *body.calendars]))
    filed, addressed = _filed(headers), set(headers.addresses("to"))
    return Parsed(
        identity,
        sender,
        to,
        subject,
        text,
        date or _date(headers.raw("received").rpartition(";")[2]) or arrived,
        message_id,
        tuple(thread[:1] + thread[1:][-20:]),
        headers.addresses("reply-to"),
        tuple(body.attachments[:100]),
        _is_automated(headers),
        mail_flags.of_headers(headers.text),
        filed,
        mail_flags.is_marked_to_leave_out(headers.text, delivered=filed == "delivered"),
        None if text == literal else Former(_identity(envelope, literal), literal),
        tuple(it for it in to if it not in addressed),
        tuple(
            Part(
                it.get_content_type()[:200].encode(errors="replace").decode(),
                content_of(it) if whole else None,
            )
            for it in body.parts[:100]
        ),
        *body.invitation(zone),
    )


def _cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT_CHARACTERS else f"{text[:MAX_TEXT_CHARACTERS]}\n{LEFT_OUT}"


def _identity(envelope: tuple[object, ...], text: str) -> str:
    """Message-IDs repeat, and each kind of file ends and quotes lines in its own way."""
    words = " ".join(re.sub(r"(?m)^>+From ", "From ", text).split())
    return hashlib.sha256(repr((*envelope, words)).encode()).hexdigest()[:32]


def _is_automated(headers: Headers) -> bool:
    def word(name: str) -> str:
        return headers.text(name).partition(";")[0].strip().lower()

    return (
        any(map(headers.raw, _OF_PROGRAMS))
        or word("precedence") in ("bulk", "list", "junk", "auto_reply")
        or word("auto-submitted") not in ("", "no")
        or word("return-path") == "<>"
        or word("content-type") == "multipart/report"
        or word("x-spam-flag") == "yes"
        or bool(ROBOT.search(headers.sender().rpartition("<")[2][:320]))
    )


def _filed(headers: Headers) -> Filed:
    if any(map(headers.raw, _OF_DELIVERY)):  # First, since any sender can write a label.
        return "delivered"
    return "sent" if "sent" in mail_flags.gmail_labels(headers.text) else ""


def _date(written: str) -> datetime | None:
    for read in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, TypeError, OverflowError, IndexError):
            moment: datetime = read(written.strip())
            if 1900 < moment.year < 9000:
                return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
