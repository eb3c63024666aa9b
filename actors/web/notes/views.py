"""View functions for the notes pages."""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from actors.note_files.front_matter import describe
from actors.note_files.links import link_name
from actors.web.notes.parts import parts_of, standing_alone
from actors.web.notes.rendering import TooIntricateError, rendered
from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.urls import note_address
from actors.web.views import Page, Reader
from protocol import memory
from protocol.errors import Code, HiroError
from protocol.memory import DEFAULT_OWNER, StoredNote
from protocol.message import RowId


class Listing(Struct, frozen=True):
    before: RowId | None = None


class Reading(Struct, frozen=True):
    id: str = ""
    #: Two folders can each have a note with that id.
    number: RowId | None = None
    part: Annotated[int, Meta(ge=1)] = 1
    as_written: bool = False


def notes(hiro: Reader, query: Listing) -> View:
    latest = hiro.ask(memory.BrowseNotes(limit=ROWS + 1, before=query.before))
    return {
        "notes": hiro.paged(latest, "before", lambda it: it.number),
        "folders": [it for it in hiro.ask(memory.GlanceAtFolders()) if it.owner == DEFAULT_OWNER],
    }


def note(hiro: Reader, query: Reading) -> View:
    named = hiro.ask(memory.FindNotes(DEFAULT_OWNER, query.id))
    found = [it for it in named if query.number in (None, it.number)]
    if not found:
        raise HiroError(Code.NOT_FOUND, "There is no such note. It may have been forgotten.")
    view: View = {"query": query, "note": None, "namesakes": found if len(found) > 1 else ()}
    # A refresh reads and lays out the text again only if it has changed.
    edition = f"edition-{found[0].number}-{found[0].version}"
    if len(found) > 1 or hiro.has_already(edition):
        return view
    stored = hiro.ask(memory.ShowNote(found[0].number))
    return view | {"note": stored, "edition": edition} | _text(hiro, stored, query)


def _text(hiro: Reader, stored: StoredNote, query: Reading) -> View:
    is_markdown = memory.is_markdown(stored.id)
    is_laid_out = is_markdown and not query.as_written
    about = describe(stored.text if is_laid_out else "")
    parts = parts_of(stored.text[about.body_at :])
    at, html = min(query.part, len(parts)) - 1, None
    if is_laid_out:
        with suppress(TooIntricateError):
            html = rendered(standing_alone(parts, at), stored.title, partial(_locate, hiro, stored))
    told = about.fields.items() if about.body_at and at == 0 else ()
    return {
        "is_markdown": is_markdown,
        "properties": {key: values for key, values in told if key != "title" and any(values)},
        "html": html,
        "text": parts[at],
        "part": at + 1,
        "parts": len(parts),
    }


def _locate(hiro: Reader, start: StoredNote, targets: Collection[str]) -> dict[str, str]:
    names = {it: _names(start, it) for it in targets}
    asked = tuple({name for each in names.values() for name in each})
    known = hiro.ask(memory.FindLinked(start.number, asked)) if asked else {}
    meant = {it: next(filter(None, map(known.get, each)), None) for it, each in names.items()}
    return {target: note_address(it.id, it.number) for target, it in meant.items() if it}


def _names(start: StoredNote, target: str) -> list[str]:
    """List the names a link may mean, likeliest first: relative to this note, then global."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(start.id), target))
    file = os.path.normpath(Path(start.path).parent / target) if start.path else ""
    return [it for it in (file, beside, link_name(beside), target, link_name(target)) if it]


PAGES = {
    "/notes": Page("notes/list", notes, Listing),
    "/notes/note": Page("notes/note", note, Reading),
}
