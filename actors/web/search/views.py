"""The view function for the search page."""

import re
from datetime import date
from typing import NamedTuple

from markupsafe import Markup
from msgspec import Struct

from actors.text.terms import excerpt
from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.search.marking import marked, without_markdown
from actors.web.urls import address, note_address
from actors.web.views import Page, Reader
from protocol import recall
from protocol.agenda import CalendarEvent, Mail
from protocol.errors import HiroError
from protocol.lists import Task
from protocol.memory import Claim, is_markdown
from protocol.search import KINDS, Match, Passage, RecordKind, Search, Source

_STATUS_SECONDS = 5.0
_SNIPPET_CHARACTERS = 240
_NO_NOTES = "Notes were not searched, since their index is not available just now."
_NOTES_OFF = (
    "Notes were not searched, since that is off. Turn it on with `hiro memory mode shadow`."
)
#: Rewrites the search's warnings, which are worded for a terminal.
_PLAINLY = {
    r" `hiro memory sync` waits for them\.": "",
    r"(`hiro memory sync`) fetches it": r"Fetch it with \1",
    r"have no vector yet": "cannot be found by meaning yet",
    r"Without the embedding model": "Without the model that finds by meaning",
}


class SearchForm(Struct, frozen=True):
    q: str = ""
    kind: RecordKind | None = None
    #: As many as a search can give.
    more: bool = False


class Result(NamedTuple):
    kind: RecordKind
    address: str | None
    title: Markup
    snippet: Markup
    #: Whom or where it is from.
    origin: Markup
    when: date | None
    is_done: bool
    #: It matched by meaning or through a link, not by any of the words.
    is_related: bool


def search(hiro: Reader, query: SearchForm) -> View:
    words = query.q.strip()[: recall.MAX_QUERY_CHARACTERS]
    view: View = {"query": query, "words": words, "results": None}
    if not words or hiro.has_already("results"):
        return view
    kinds, gaps, will_change = (query.kind,) if query.kind else KINDS, [], False
    if "note" in kinds:
        lack, will_change = _state_of_notes(hiro)
        if lack:  # Skip notes, or the other kinds would wait for them.
            kinds, gaps = tuple(it for it in kinds if it != "note"), [lack]
    most, matches = recall.MAX_HITS if query.more else ROWS, list[Match]()
    if kinds:
        found = hiro.ask(Search(words, min(most + 1, recall.MAX_HITS), kinds))
        matches, will_change = list(found.matches), will_change or found.searched != kinds
        gaps += map(_plainly, found.gaps)
    return view | {
        "results": [_result(it) for it in matches[:most]],
        "has_more": len(matches) > most,
        "is_at_the_limit": len(matches) == recall.MAX_HITS,
        "was_searched": bool(kinds),
        "gaps": gaps,
        "will_change": will_change,
    }


def _state_of_notes(hiro: Reader) -> tuple[str | None, bool]:
    """Return why notes cannot be searched, if so, and whether results will soon change."""
    status = hiro.attempt(recall.GetMemoryStatus(), seconds=_STATUS_SECONDS)
    if isinstance(status, HiroError):
        return _NO_NOTES, True
    if status.mode == "off":
        return _NOTES_OFF, False
    if status.notes and status.brain_state != "up":
        return _NO_NOTES, True
    return None, status.pending > 0


def _plainly(gap: str) -> str:
    for pattern, words in _PLAINLY.items():
        gap = re.sub(pattern, words, gap)
    return gap


def _result(match: Match) -> Result:
    source, words = Source.of(record := match.record), match.found or ()
    title, snippet, href = source.title, match.snippet, address(source.kind, source.id)
    origin, is_done = "", False
    when: date | None = None
    match record:
        case CalendarEvent():
            people = filter(None, (*record.attendee_names, *record.attendees))
            told = f"{record.description} {', '.join(people)}"
            snippet = excerpt(told, " ".join(words), _SNIPPET_CHARACTERS)
            origin, when = record.location, record.start.date() if record.all_day else record.start
        case Mail():
            origin = record.sender if record.status == "received" else f"To {', '.join(record.to)}"
            when = record.date
        case Passage():
            href, origin = note_address(record.name, record.id), record.name.rpartition("/")[0]
            if is_markdown(record.name):
                snippet = without_markdown(snippet.removeprefix(f"# {title}"))
        case Task():
            when, is_done = record.due_at or record.due, record.status == "done"
        case Claim() if record.has_own_key:
            title = snippet
    return Result(
        source.kind,
        href,
        marked(title.strip()[:_SNIPPET_CHARACTERS] or "(no title)", words),
        marked("" if snippet.split() == title.split() else snippet, words),
        marked(origin[:_SNIPPET_CHARACTERS], words),
        when,
        is_done,
        not words,
    )


PAGES = {"/search": Page("search/page", search, SearchForm)}
