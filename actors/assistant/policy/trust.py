"""Tracks untrusted text (not written by the owner), and marks the records that come from it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from protocol.agenda import CalendarEvent, Mail, Proposal
from protocol.approvals import Approval
from protocol.memory import Claim, SourceKind, WriteClaim
from protocol.message import Request
from protocol.records import Record
from protocol.search import Passage

Shown = Record | Claim | Passage

_HARMLESS_CHARACTERS = 15
_NOUNS = {"CalendarEvent": "event", "Claim": "fact", "Passage": "note", "Reading": "book"}


def source_of(records: Iterable[object]) -> SourceKind | None:
    """Return the source of the first record that holds untrusted text, or None."""
    for it in records:
        if isinstance(it, Mail):
            return "mail"
        if isinstance(it, Passage):
            return "note"
        if isinstance(it, CalendarEvent):  # An invitation's title is as untrusted as a mail.
            return "calendar"
        if isinstance(it, Approval | Proposal):  # Its author is not recorded.
            return "conversation"
        is_own_fact = isinstance(it, Claim) and it.trust != "inferred"
        if not is_own_fact and (source := getattr(it, "source", None)):
            return source  # type: ignore[no-any-return]
    return None


def quoted_in(text: str, records: Iterable[object]) -> list[object]:
    """Return the untrusted records that `text` quotes, in case a tool forgot to declare them."""

    def is_quoted(record: object) -> bool:
        own = (getattr(record, name, None) or "" for name in ("title", "text", "value", "location"))
        return any(len(it) > _HARMLESS_CHARACTERS and it[:60] in text for it in own)

    return [it for it in records if source_of([it]) and is_quoted(it)]


def marked(request: Request[Any], source: SourceKind) -> Request[Any]:
    """Tag the request with `source`, so that its text is still untrusted when read back."""
    if isinstance(request, WriteClaim):
        return replace(request, trust="inferred", source=source)
    return replace(request, source=source) if hasattr(request, "source") else request


def stand_in(verb: str, shown: Sequence[Shown] = ()) -> str:
    """Return the placeholder that a model sees instead of untrusted text."""
    counts = Counter(_NOUNS.get(name := type(it).__name__, name.lower()) for it in shown)
    what = " and ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items())
    return f"{verb} {what}".strip() + " (text left out)."
