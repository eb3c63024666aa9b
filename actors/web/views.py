"""What each page shows, read from the actors a page at a time."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar

from msgspec import Struct

from actors.web.bus import Bus, require_answering
from actors.web.observatory import View
from launcher.home import Home
from protocol import approvals as decisions
from protocol import chat as talk
from protocol import improve as loop
from protocol import lists, recall, reminders
from protocol import memory as facts
from protocol.client import new_request_id
from protocol.control import GetStatus
from protocol.errors import Code, HiroError
from protocol.message import R, Request, RowId
from protocol.search import SearchNotes

_ROWS, _TURNS = 25, 20
#: For a part that a page is better off without than late.
_ASIDE_SECONDS = 2.0

T = TypeVar("T")


class Query(Struct, frozen=True):
    """What any page's address may hold."""

    id: RowId = 0
    after: str | None = None
    before: RowId | None = None
    #: For a page's second list.
    more: RowId = 0
    q: str = ""
    key: str = ""
    name: str = ""
    state: loop.ItemState | None = None
    run_id: str = ""
    first: str = ""
    second: str = ""
    mastered: bool = False

    @property
    def number(self) -> int | None:
        if self.after is not None and not (self.after.isdecimal() and len(self.after) < 19):
            raise HiroError(Code.INVALID, "There is no such page of that list.")
        return None if self.after is None else int(self.after)


class Reader:
    """One page's reads. It does not wait for an actor that is known to be down."""

    def __init__(self, bus: Bus, home: Home) -> None:
        self.home = home
        self.status = bus.call(GetStatus())
        self._bus = bus

    def ask(self, request: Request[R], *, seconds: float | None = None) -> R:
        require_answering(self.status, request.to)
        return self._bus.call(request, seconds=seconds)

    def attempt(self, request: Request[R], *, seconds: float | None = None) -> R | HiroError:
        """For a part of a page, which may fail without the rest."""
        try:
            return self.ask(request, seconds=seconds)
        except HiroError as error:
            return error


def today(hiro: Reader, query: Query) -> View:
    brief = hiro.ask(reminders.GetBrief())
    due = {it.id for it in brief.tasks}
    others = [it for it in hiro.ask(lists.ListTasks(after=query.number or 0)) if it.id not in due]
    queue = hiro.attempt(loop.ListItems(limit=_ROWS, state="canary"), seconds=_ASIDE_SECONDS)
    items = () if isinstance(queue, HiroError) else queue.items
    return {
        "brief": brief,
        "clashing": set(brief.clashing),
        "tasks": _page(others),
        "reading": _page(hiro.ask(lists.ListReading(("reading", "unread"), query.more))),
        "reminders": _page(hiro.ask(reminders.ListReminders(after=query.before or 0))),
        "promotions": [it for it in items if it.awaits_owner],
        "query": query,
    }


def chat(hiro: Reader, query: Query) -> View:
    turns: list[talk.PastTurn] = []
    try:
        if query.name:
            turns = hiro.ask(talk.ShowConversation(query.name, _TURNS + 1, query.before))
    except HiroError as error:
        if error.code is not Code.NOT_FOUND:
            raise
    asked = (it for turn in turns for it in turn.reply.pending_approvals)
    return {
        "name": query.name or f"web-{datetime.now(UTC):%Y%m%d-%H%M%S}-{new_request_id()[:4]}",
        "turns": turns[-_TURNS:],
        "has_earlier": len(turns) > _TURNS,
        "cards": {it: hiro.ask(decisions.GetApproval(it)) for it in asked},
        "conversations": _page(hiro.ask(talk.ListConversations(_ROWS + 1, query.more or None))),
        "query": query,
    }


def approvals(hiro: Reader, query: Query) -> View:
    still_open = hiro.ask(decisions.ListApprovals(query.more, only_open=True))
    recent = hiro.ask(decisions.RecentApprovals(query.before, _ROWS + 1))
    return {"waiting": _page(still_open), "recent": _page(recent), "query": query}


def history(hiro: Reader, query: Query) -> View:
    actions = hiro.ask(decisions.ListHistory(2 * _ROWS + 1, query.before))[::-1]
    return {"actions": _page(actions, 2 * _ROWS), "query": query}


def notifications(hiro: Reader, query: Query) -> View:
    found = hiro.ask(reminders.ListNotifications(before=query.before, limit=_ROWS + 1))
    return {"notifications": _page(found.items), "query": query}


def memory(hiro: Reader, query: Query) -> View:
    asked = query.q.strip()[: recall.MAX_QUERY_CHARACTERS]
    return {
        "query": query,
        "facts": _page(hiro.ask(facts.FindClaims(asked, _ROWS + 1, query.number or 0))),
        "found": hiro.attempt(SearchNotes(asked)) if asked else None,
        "recall": hiro.attempt(recall.GetMemoryStatus()),
        "letters": hiro.attempt(recall.ListDeadLetters(query.more, _ROWS + 1)),
        "rows": _ROWS,
    }


def fact(hiro: Reader, query: Query) -> View:
    if not (versions := hiro.ask(facts.ClaimHistory(query.key, query.before))):
        raise HiroError(Code.NOT_FOUND, "Nothing is kept under that key.")
    claim = hiro.ask(facts.GetClaim(query.key))
    return {"key": query.key, "claim": claim, "versions": versions[::-1], "query": query}


def _page(rows: Sequence[T], size: int = _ROWS) -> tuple[Sequence[T], T | None]:
    """The rows to show, and the last of them if there are more."""
    return rows[:size], rows[size - 1] if len(rows) > size else None
