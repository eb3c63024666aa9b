"""Returns whole notes, for requests to read or list them rather than to find a passage."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from actors.text.sanitise import TITLE_CHARACTERS, sanitised
from protocol.search import Match, Passage, Search

#: How much of a note is read out.
CHARACTERS = 3000
#: How much is scanned to get that, since secrets and instructions are removed first.
SCANNED = 2 * CHARACTERS


def opened(request: Search, found: Sequence[Match], notes: Iterable[Passage]) -> tuple[Match, ...]:
    """Return the requested notes from their start, sanitised for a prompt.
    `notes` has all candidates."""
    known = {it.id: it for it in sorted(notes, key=lambda it: -it.id)}
    if request.query:
        named = [it for it in known.values() if it.name == request.query]
        found = [Match("", 1, 1, note=it) for it in named] or found
    else:
        found = [Match("", 1, 1, note=known[it]) for it in request.among or known if it in known]
    pairs = ((it, known[it.note.id]) for it in found[: request.limit] if it.note)
    return tuple(replace(it, note=_cleaned(note)) for it, note in pairs)


def _cleaned(note: Passage) -> Passage:
    text = sanitised(note.text[:SCANNED], CHARACTERS + 1)
    if len(text) > CHARACTERS or len(note.text) > SCANNED:
        text = f"{text[: CHARACTERS - 1]}…"
    return replace(note, title=sanitised(note.title, TITLE_CHARACTERS), text=text)
