"""Tolerant decoding of mail headers and address lists."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses
from itertools import islice

from actors.connector.charsets import decode

_MAX_HEADER_CHARACTERS = 20_000
#: A run of them is decoded together, since one character may be split between two.
_ENCODED_WORDS = re.compile(r"(?:(?:(?<=\?=)\s*)?=\?[\w*-]+\?[BbQq]\?[ ->@-~]*\?=)+", re.ASCII)
_NAME_FIRST = re.compile(r"(?P<name>.*)< ?(?P<address>[^<>]*?) ?(?:>|$)")
_NAME_LAST = re.compile(r"(?P<address>[^\s(]+) ?\((?P<name>.*)\)")


class Headers:
    def __init__(self, message: Message, charset: str | None) -> None:
        self._charset = charset
        self._values: dict[str, list[str]] = {}
        for name, value in message.raw_items():
            self._values.setdefault(name.lower(), []).append(value[:_MAX_HEADER_CHARACTERS])

    def raw(self, name: str) -> str:
        return self._values.get(name, [""])[0]

    def text(self, name: str) -> str:
        return decoded(self.raw(name), self._charset)

    def sender(self) -> str:
        """Return the sender. Parsing it as a list would split an unquoted "Doe, Jo" in two."""
        written = self.text("from") or self.text("sender")
        found = _NAME_FIRST.match(written) or _NAME_LAST.fullmatch(written)
        if found is None:
            return written
        name = found["name"].strip().strip('"').replace('\\"', '"')
        return f"{name} <{found['address']}>" if name else found["address"]

    def addresses(self, *names: str) -> tuple[str, ...]:
        return tuple(self.people(*names))

    def people(self, *names: str) -> dict[str, str]:
        """Each address, with its name or a blank."""
        values = [" ".join(it.split()) for name in names for it in self._values.get(name, ())]
        found = dict[str, str]()
        for name, address in (it for value in values for it in _pairs(value) if "@" in it[1]):
            found.setdefault(decoded(address, self._charset), decoded(name, self._charset)[:200])
        return dict(islice(found.items(), 500))


def charset_of(part: Message) -> str | None:
    """Return the declared charset, ignoring ASCII, which programs write by default."""
    charset = part.get_content_charset()
    return None if charset in ("us-ascii", "ascii") else charset


def _pairs(value: str) -> list[tuple[str, str]]:
    with suppress(RecursionError):
        return getaddresses([value])
    return []


def decoded(value: str, charset: str | None) -> str:
    """Decode a header: RFC 2047 words in their own charsets, and raw bytes in the body's."""

    def word(found: re.Match[str]) -> str:
        with suppress(HeaderParseError, ValueError):
            # A language may follow the name of the character set.
            parts = ((it, (name or "").partition("*")[0]) for it, name in decode_header(found[0]))
            return "".join(decode(it, name) if isinstance(it, bytes) else it for it, name in parts)
        return found[0]

    if not value.isascii():
        value = decode(value.encode(errors="surrogateescape"), charset)
    return " ".join(_ENCODED_WORDS.sub(word, value.replace("\0", "")).split())
