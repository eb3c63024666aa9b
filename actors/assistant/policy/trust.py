"""Which text is not the owner's word, and how that mark follows it into the records."""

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
    """Where the first that holds someone else's text has it from."""
    for it in records:
        if isinstance(it, Mail):
            return "mail"
        if isinstance(it, Passage):
            return "note"
        if isinstance(it, CalendarEvent):  # An invitation's title is as foreign as a mail.
            return "calendar"
        if isinstance(it, Approval | Proposal):  # Nothing says who wrote what it holds.
            return "conversation"
        is_own_fact = isinstance(it, Claim) and it.trust != "inferred"
        if not is_own_fact and (source := getattr(it, "source", None)):
            return source  # type: ignore[no-any-return]
    return None


def quoted_in(text: str, records: Iterable[object]) -> list[object]:
    """So that a tool which forgets to name a record does not make its text trusted."""

    def is_quoted(record: object) -> bool:
        own = (getattr(record, name, None) or "" for name in ("title", "text", "value", "location"))
        return any(len(it) > _HARMLESS_CHARACTERS and it[:60] in text for it in own)

    return [it for it in records if source_of([it]) and is_quoted(it)]


def marked(request: Request[Any], source: SourceKind) -> Request[Any]:
    """So that a new record's text is still untrusted when it is read back."""
    if isinstance(request, WriteClaim):
        return replace(request, trust="inferred", source=source)
    return replace(request, source=source) if hasattr(request, "source") else request


def stand_in(verb: str, shown: Sequence[Shown] = ()) -> str:
    """What a model is told in place of untrusted text."""
    counts = Counter(_NOUNS.get(name := type(it).__name__, name.lower()) for it in shown)
    what = " and ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items())
    return f"{verb} {what}".strip() + " (text left out)."
