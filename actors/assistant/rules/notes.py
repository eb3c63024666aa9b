"""The rule for adding a note that is given as text and has no file."""

import re
from typing import Protocol

from actors.text.sanitise import without_secrets
from actors.text.terms import pieces
from protocol.errors import Code, HiroError
from protocol.memory import AddNote, Jotted

_TITLE_CHARACTERS = 60


class Notes(Protocol):
    def jot(self, title: str, text: str) -> Jotted: ...


def add(notes: Notes, request: AddNote) -> Jotted:
    if not request.text.strip() or "\0" in request.text:
        raise HiroError(Code.INVALID, "A note needs some text. Say what to write down.")
    # Redact before truncating, since a truncated secret might not be recognised.
    first = " ".join(without_secrets(request.text).strip().partition("\n")[0].split())
    first = re.sub(r"^#+ ", "", first)
    return notes.jot(next(pieces(first, _TITLE_CHARACTERS)).strip(), request.text)
