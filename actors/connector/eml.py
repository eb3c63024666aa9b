"""Parses one email message into displayable fields. A malformed header affects no other field."""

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
from protocol.connector import Order
from protocol.gathering import ROBOT
from protocol.mail_jobs import Filed, Former, Parsed, Part

MAX_TEXT_CHARACTERS = 1_000_000
_MAIL_HEADERS = ("from", "to", "subject", "date", "message-id", "received", "content-type")
_ID = re.compile(r"<[!-;=?-~]{1,900}>")
#: Headers that only mailing lists and automated senders set.
_OF_PROGRAMS = (
    *("list-id", "list-unsubscribe", "list-post", "list-help", "mailing-list", "feedback-id"),
    *("x-autoreply", "x-autorespond", "x-failed-recipients", "x-campaign", "x-campaignid"),
)
#: Headers that a server adds on delivery.
_OF_DELIVERY = ("delivered-to", "x-original-to", "envelope-to", "authentication-results")


def zone_of(order: Order) -> tzinfo:
    return owner_zone(AssistantSettings(timezone=order.zone))


def parse(data: bytes, arrived: datetime, zone: tzinfo = UTC, *, whole: bool = False) -> Parsed:
    """Parse a message. Raises ValueError if `data` is not one.

    `arrived` is the fallback date. Invitation times are shown in `zone`. Attachment bytes are
    included only if the message is known to be `whole`.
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
    people, date = headers.people("to", "cc"), _date(headers.raw("date"))
    to = tuple(people)
    message_id = next(iter(_ID.findall(headers.raw("message-id"))), None)
    thread = _ID.findall(headers.raw("references")) or _ID.findall(headers.raw("in-reply-to"))
    envelope = (message_id, sender, to, subject, headers.raw("date"))
    text, literal = _cut(body.with_invitations(zone)), _cut(body.literal)
    # Do not hash `text`: its invitation times depend on the owner's time zone.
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
        to_names=tuple(people.values()) if any(people.values()) else (),
    )


def _cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT_CHARACTERS else f"{text[:MAX_TEXT_CHARACTERS]}\n{LEFT_OUT}"


def _identity(envelope: tuple[object, ...], text: str) -> str:
    """Hash the envelope and normalized text. Message-IDs are not unique, and mailbox formats differ
    in line endings and "From " quoting."""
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
    if any(map(headers.raw, _OF_DELIVERY)):  # Checked first: a sender can forge labels.
        return "delivered"
    return "sent" if "sent" in mail_flags.gmail_labels(headers.text) else ""


def _date(written: str) -> datetime | None:
    for read in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, TypeError, OverflowError, IndexError):
            moment: datetime = read(written.strip())
            if 1900 < moment.year < 9000:
                return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
