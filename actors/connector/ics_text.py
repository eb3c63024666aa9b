"""Splits iCalendar text into components without a full parse, so a bad event affects no other."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec import Struct

from actors.connector.charsets import decode
from launcher.files import unicode_encoding

HEAD = "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//Hiro//EN\n"
TAIL = "END:VCALENDAR\n"
TIMES = "DTSTART|DTEND|DURATION|RRULE|RDATE|EXDATE|RECURRENCE-ID"
#: Marks a placeholder for events that a server withholds. Its value is the reason.
UNREADABLE = "X-HIRO-UNREADABLE"
_PARAMETERS = r'(?:;(?:"[^"\n]*"|[^":\n])*)?'
_ALARM = r"\nBEGIN:VALARM(?:\n(?!BEGIN:VALARM|END:V(?:ALARM|EVENT)).*)*(?:\nEND:VALARM)?"
_KINDS = ("VEVENT", "VTIMEZONE", "VTODO", "VJOURNAL", "VFREEBUSY")
_OF_THE_CALENDAR = ("X-WR-TIMEZONE", "X-WR-CALNAME", "CALSCALE")
#: An escaped semicolon is ordinary text, not a parameter.
_TZID = re.compile(r'(?i)(?<!\\);TZID=(?:"([^"\n]*)"|([^;:\n]*))')
#: Exchange has been seen to give a zone no name.
_UNNAMED_ZONE = re.compile(r'(?m)^(TZID:)(?=\r?$)|(?<!\\)(;TZID=)(?:"")?(?=:\d{8})')
_PUNCTUATED = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?")


class Block(Struct):
    """One unfolded component, with its calendar's settings and time zones."""

    kind: str
    text: str
    #: Shared by all the blocks of one calendar.
    settings: dict[str, str]
    zones: dict[str, str]

    @property
    def is_whole(self) -> bool:
        return self.text.endswith(f"END:{self.kind}\n")

    def value(self, name: str) -> str | None:
        """Return a property's value or, if its line has no colon, everything after the name."""
        found = re.search(rf"(?im)^{name}(?:{_PARAMETERS}:|(?![\w-]))(.*)", self.bare().text)
        return found[1].strip() if found else None

    def line(self, name: str) -> str:
        """Return everything after a property's name, including its parameters."""
        found = re.search(rf"(?im)^{name}([;:].*)", self.bare().text)
        return found[1] if found else ""

    def put(self, name: str, line: str) -> None:
        self.drop(name)
        self.text = self.text.replace("\n", f"\n{name}{line}\n", 1)

    def drop(self, names: str) -> None:
        """Remove properties matching the pattern `names`, except those inside alarms."""
        self.text = re.sub(rf"(?i)({_ALARM})|\n(?:{names})[;:].*", r"\1", self.text)

    def is_beside(self, other: "Block") -> bool:
        """Whether they came in one calendar."""
        return self.settings is other.settings

    def bare(self) -> "Block":
        """Return the block without its alarms, which have their own times and errors."""
        if "\nBEGIN:VALARM" not in self.text:
            return self
        return Block(self.kind, re.sub(_ALARM, "", self.text), self.settings, self.zones)

    @property
    def is_main(self) -> bool:
        """Whether this is an event or series rather than an override of one occurrence."""
        return self.value("RECURRENCE-ID") is None

    @property
    def is_cancelled(self) -> bool:
        return (self.value("STATUS") or "").upper() == "CANCELLED"

    @property
    def method(self) -> str:
        return self.settings.get("METHOD", "").upper()

    @property
    def title(self) -> str:
        return re.sub(r"\\(.)", r"\1", self.value("SUMMARY") or "(no title)")[:1000]

    @property
    def sequence(self) -> int:
        written = self.value("SEQUENCE") or ""
        return int(written) if re.fullmatch(r"[0-9]{1,10}", written) else 0


def as_text(data: bytes) -> str:
    """Unfold lines and then decode, since a fold may split a multi-byte character."""
    if (encoding := unicode_encoding(data)) != "utf-8":
        data = data.decode(encoding, errors="replace").encode() if "-8" not in encoding else data
    lines = re.split(rb"\r*\n|\r", re.sub(rb"(?:\r*\n|\r)+[ \t]", b"", data))
    return "\n".join(map(decode, lines))


def blocks(text: str) -> Iterator[Block]:
    settings: dict[str, str] = {}
    zones: dict[str, str] = {}
    kind, lines = "", list[str]()
    text = _UNNAMED_ZONE.sub(r"\1\2Unnamed", text)
    for line in [*re.sub(r"(?:\r?\n)+[ \t]", "", text).split("\n"), "END:VCALENDAR"]:
        name, _, value = (line := line.rstrip("\r")).partition(":")
        name, value = name.partition(";")[0].strip().upper(), value.strip()
        if edge := name in ("BEGIN", "END"):
            line = f"{name}:{(value := value.upper())}"
        closes = edge and (name, value) == ("END", kind)
        if kind and (closes or (edge and value in (*_KINDS, "VCALENDAR"))):
            block = Block(kind, "\n".join([*lines, *[line] * closes, ""]), settings, zones)
            if kind == "VTIMEZONE" and closes:
                zones[(block.value("TZID") or "").replace("\\", "")] = block.text
            yield block
            kind = ""
        if name == "BEGIN" and value == "VCALENDAR":
            settings, zones = {}, {}
        elif name == "BEGIN" and value in _KINDS:
            kind, lines = value, [line]
        elif kind and line.strip():
            lines.append(_plain_times(line))
        elif name in (*_OF_THE_CALENDAR, "METHOD"):
            settings[name] = value


def calendar_of(parts: list[Block]) -> str:
    settings = {name: value for it in parts for name, value in it.settings.items()}
    lines = (f"{name}:{settings[name]}\n" for name in _OF_THE_CALENDAR if name in settings)
    return "".join([HEAD, *lines, *zones_of(parts).values(), *(it.text for it in parts), TAIL])


def zones_of(parts: list[Block]) -> dict[str, str]:
    """Return the definitions of the time zones that `parts` use."""
    return {name: it.zones[name] for it in parts for name in zones_in(it.text) if name in it.zones}


@lru_cache(maxsize=256)
def known_zone(name: str) -> ZoneInfo | None:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def zones_in(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _TZID.findall(text)]


def digest(text: str) -> str:
    """Hash the text without DTSTAMP, which Google sets to the time of each export."""
    return hashlib.sha256(re.sub(r"(?im)^DTSTAMP\b.*\n", "", text).encode()).hexdigest()[:32]


def folded(text: str) -> str:
    """Fold lines as the standard requires: CRLF endings, and at most 75 bytes each."""
    piece = re.compile(rb".{1,74}(?![\x80-\xbf])", re.DOTALL)
    lines = (b"\r\n ".join(piece.findall(line)) for line in text.encode().split(b"\n"))
    return b"\r\n".join(lines).decode()


def _plain_times(line: str) -> str:
    def plain(it: re.Match[str]) -> str:
        return "".join(it.groups()[:3]) + (f"T{it[4]}{it[5]}{it[6] or '00'}" if it[4] else "")

    found = re.match(rf"(?i)((?:{TIMES}){_PARAMETERS}:)([^:]*(?::\d\d[^:]*)*)$", line)
    if found is None:
        return line
    head, value = found[1], _PUNCTUATED.sub(plain, found[2].strip().upper())
    if re.search(r"(?i);VALUE=DATE[;:]", head):
        value = re.sub(r"T000000Z?", "", value)
    # A day has no zone. The library would make it that zone's midnight.
    return (_TZID.sub("", head) if re.fullmatch(r"\d{8}(?:,\d{8})*", value) else head) + value
