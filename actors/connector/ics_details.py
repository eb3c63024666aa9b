"""Reads an event's description, attendees and the owner's answer."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from icalendar import vUnknown

from actors.connector.html_text import visible_text
from protocol.agenda import DESCRIPTION_CHARACTERS

#: Lists tag names, since plain text can contain "<jo@example.com>" or "<https://example.com>".
MARKUP = re.compile(
    r"(?i)</?(?:a|b|i|u|p|br|hr|div|span|ul|ol|li|em|strong|font|table|h[1-6]|html|html-blob|body)"
    r"(?:\s+[\w-]+=[^<>]{0,2000})?\s*/?>"
)
#: Holds the owner's answer to an imported invitation when their attendee line is unknown.
OWN_ANSWER = "X-HIRO-ANSWER"
_MAX_HTML_CHARACTERS = 200_000


def listed(event: Any, name: str) -> list[Any]:
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]


def address_of(person: Any) -> str:
    """Return a person's address. Apple's server uses URLs, with the address in EMAIL."""
    written = str(person).strip().lower()
    if written.startswith("mailto:"):
        return written.removeprefix("mailto:")
    return parameter(person, "EMAIL").lower() or written


def owner_in(calendar: Any, addresses: Collection[str]) -> set[str]:
    """Return the owner's addresses, plus the calendar's name, which Google sets to one."""
    return {it.lower() for it in (*addresses, str(calendar.get("X-WR-CALNAME", "")))}


def others(event: Any, me: Collection[str]) -> dict[str, str]:
    """Map the other people's addresses to their names (or ""), organizer first."""
    found: dict[str, str] = {}
    for person in (*listed(event, "ORGANIZER"), *listed(event, "ATTENDEE")):
        address, name = address_of(person), parameter(person, "CN")
        if address and address not in me:
            found[address] = found.get(address) or ("" if name.lower() == address else name)
    return found


def has_declined(event: Any, me: Collection[str]) -> bool:
    return answer_in(event, me) == "DECLINED"


def answer_in(event: Any, me: Collection[str]) -> str:
    """Return the owner's PARTSTAT. A decline from any of their addresses wins."""
    mine = (it for it in listed(event, "ATTENDEE") if address_of(it) in me)
    given = [parameter(it, "PARTSTAT").upper() for it in mine] or [str(event.get(OWN_ANSWER, ""))]
    return "DECLINED" if "DECLINED" in given else given[0]


def description(event: Any) -> str:
    for it in (*listed(event, "DESCRIPTION"), *listed(event, "X-ALT-DESC")):
        written = str(it)[:_MAX_HTML_CHARACTERS]
        if isinstance(it, vUnknown):  # The library leaves its escapes in.
            written = re.sub(r"\\([\\;,nN])", lambda m: "\n" if m[1] in "nN" else m[1], written)
        if text := _as_text(written, parameter(it, "FMTTYPE").lower()):
            return text
    return ""


@lru_cache(maxsize=16)  # Called for every occurrence of a series.
def _as_text(text: str, kind: str) -> str:
    if kind == "text/html" or (not kind and MARKUP.search(text)):
        # Google mixes tags with line breaks that are meant.
        is_a_page = kind or re.search(r"(?i)<(?:html|body)[\s>]", text)
        text = visible_text(text if is_a_page else text.replace("\n", "<br>"), links=True)
    return text.replace("\0", "").encode(errors="replace").decode().strip()[:DESCRIPTION_CHARACTERS]


def parameter(value: Any, name: str) -> str:
    """Return a parameter as text, rejoining the list that the library makes of "Doe, Jo"."""
    written = getattr(value, "params", {}).get(name, "")
    return " ".join((", ".join(written) if isinstance(written, list) else written).split())[:254]
