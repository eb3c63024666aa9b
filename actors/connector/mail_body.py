"""Combines a message's MIME parts into the text that a reader would see."""

import re
from contextlib import suppress
from datetime import tzinfo
from email.message import Message
from typing import NamedTuple

from actors.connector.charsets import decode
from actors.connector.flowed import unwrapped
from actors.connector.html_text import visible_text
from actors.connector.mail_headers import Headers, charset_of, decoded
from actors.text.terms import words
from protocol.agenda import Invited

_TEXT = ("text/plain", "text/html")
#: These can be read as they are written.
_NEARLY_PLAIN = ("text/markdown", "text/enriched")
_A_PAGE = re.compile(r"(?i)<(?:!doctype html|html|body)[\s>]")
CALENDAR_TYPES = ("text/calendar", "text/x-vcalendar", "application/ics")
_MAX_CALENDARS = 3
#: A plain part is a stub if it lacks this share of another's words, clamped to these counts.
_LACKING_SHARE, _LACKING_AT_LEAST, _LACKING_ENOUGH = 0.25, 2, 8


class _Text(NamedTuple):
    shown: str
    #: The first of each set of alternatives, wrapped as it was sent. See `Parsed.former`.
    literal: str


class Body:
    def __init__(self, message: Message) -> None:
        self.attachments: list[str] = []
        #: The MIME part of each attachment.
        self.parts: list[Message] = []
        #: The distinct iCalendar texts, as written.
        self.calendars: list[str] = []
        self.text, self.literal = self._read(message, leads=True)

    def with_invitations(self, zone: tzinfo) -> str:
        """Return the text with event details first, where no signature or quote can hide them."""
        if not self.calendars:
            return self.text
        from actors.connector import invitations  # Its library is slow to load.

        told = [invitations.in_words(it, zone) for it in self.calendars]
        said = " ".join(self.text.split())
        more = (it for _, it in told if " ".join(it.split()) not in said)
        parts = dict.fromkeys([*(it for it, _ in told), self.text, *more])
        return "\n\n".join(filter(None, parts))

    def invitation(self, zone: tzinfo) -> tuple[Invited | None, str]:
        """Return the first invitation that could be added to a calendar, and its iCalendar text."""
        if not self.calendars:
            return None, ""
        from actors.connector import invitations

        found = ((invitations.invited(it, zone), it) for it in self.calendars)
        return next((it for it in found if it[0]), (None, ""))

    def _read(self, part: Message, *, leads: bool) -> _Text:
        """Extract a part's text. One that `leads` the message is the body even if it is named."""
        if not part.is_multipart():
            return self._leaf(part, leads=leads)
        kind = part.get_content_type()
        inner = [it for it in part.get_payload() if isinstance(it, Message)]
        if kind == "multipart/alternative":
            inner.sort(key=lambda it: it.get_content_type() != "text/plain")
            return _fullest([self._read(it, leads=leads) for it in inner])
        texts = []
        for it in inner:
            if kind == "message/rfc822":
                headers = Headers(it, None)
                line = f"Forwarded from {headers.sender()}: {headers.text('subject')}"
                texts.append(_Text(line, line))
            texts.append(self._read(it, leads=leads and it is inner[0]))
        return _Text(*("\n\n".join(filter(None, (it[at] for it in texts))) for at in (0, 1)))

    def _leaf(self, part: Message, *, leads: bool) -> _Text:
        kind, name, place = (
            part.get_content_type(),
            _file_name(part),
            part.get_content_disposition(),
        )
        is_calendar = kind in CALENDAR_TYPES or name.lower().endswith(".ics")
        if is_calendar and len(self.calendars) < _MAX_CALENDARS:
            # A fold may come in the middle of a character.
            calendar = _text(re.sub(rb"(?:\r?\n|\r)[ \t]", b"", _data(part)), charset_of(part))
            self.calendars += [calendar] * (calendar not in self.calendars)
        if place == "attachment" or (name and not (place == "inline" and kind in _TEXT)):
            self.attachments.append(name or kind)
            self.parts.append(part)
            is_the_body = leads and place != "attachment" and not is_calendar
            return _Text(_as_text(part).shown if is_the_body else "", "")
        return _as_text(part)


def _as_text(part: Message) -> _Text:
    if (kind := part.get_content_type()) == "text/html":
        return _Text(text := _html(part), text)
    if kind == "text/plain" or kind.startswith("multipart/"):
        return _plain(part)
    return _Text(_plain(part).shown if kind in _NEARLY_PLAIN else "", "")


def _fullest(forms: list[_Text]) -> _Text:
    """Prefer plain text, which marks quotations, unless another alternative says much more."""
    literal = next((it.literal for it in forms if it.literal.strip()), "")
    texts = [it.shown for it in forms if it.shown.strip()]
    # Some programs send a page's source as its plain form.
    shown, *others = [it for it in texts if not _A_PAGE.match(it)] or texts or [""]
    for other in others:
        theirs = _words(other)
        lacking = theirs - _words(shown)
        # In a short mail, a single missing code may be the whole point.
        at_least = _LACKING_AT_LEAST if all(map(str.isalpha, lacking)) else 1
        if len(lacking) >= max(at_least, min(_LACKING_SHARE * len(theirs), _LACKING_ENOUGH)):
            # A stub cannot always be told from a short message, so keep its unique lines too.
            own = "\n".join(it for it in shown.split("\n") if _words(it) - theirs)
            shown = f"{other}\n\n{own}".strip()
    return _Text(shown, literal)


def _words(text: str) -> set[str]:
    return set(words(text))


def _plain(part: Message) -> _Text:
    shown = literal = _text(_data(part), charset_of(part))
    if str(part.get_param("format")).lower() == "flowed":
        shown = unwrapped(literal, delete_space=str(part.get_param("delsp")).lower() == "yes")
    return _Text(shown.strip(), literal.strip())


def _html(part: Message) -> str:
    data, charset = _data(part), charset_of(part)
    if not charset and (meta := re.search(rb"(?i)charset=[\"']?([\w-]+)", data[:2000])):
        charset = meta[1].decode()
    return visible_text(_text(data, charset))


def _text(data: bytes, charset: str | None) -> str:
    return decode(data, charset).replace("\r\n", "\n").replace("\r", "\n")


def _data(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def content_of(part: Message) -> bytes | None:
    """Return an attachment's bytes, or None if Apple Mail or Thunderbird detached it."""
    if "x-apple-content-length" in part or "x-mozilla-altered" in part:
        return None
    # With a space or a comment after the encoding's name, Python would leave the part encoded.
    if encoding := re.search(r"[\w-]+", str(part.get("content-transfer-encoding", ""))):
        part.replace_header("content-transfer-encoding", encoding[0])
    return _data(part)


def _file_name(part: Message) -> str:
    with suppress(ValueError, TypeError, LookupError):
        return decoded((part.get_filename() or "")[:300], None)
    return ""
