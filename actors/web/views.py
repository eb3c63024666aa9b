"""The types shared by all page views, and the view functions for the general pages."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from starlette.requests import Request as HttpRequest

from actors.web.bus import Bus, require_answering
from actors.web.observatory import View
from actors.web.paging import ROWS, Paged
from actors.web.turns import Turns
from actors.web.urls import url
from launcher.home import Home
from protocol import approvals as decisions
from protocol import improve as loop
from protocol import lists, recall, reminders
from protocol import memory as facts
from protocol.control import GetStatus
from protocol.errors import Code, HiroError
from protocol.message import R, Request, RowId
from protocol.task_pages import BrowseTasks

#: Timeout for optional page sections, which are better omitted than late.
ASIDE_SECONDS = 2.0
_DUE = 50

T = TypeVar("T")


class Query(Struct, frozen=True):
    """The default URL parameters, for pages that declare no type of their own."""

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


class One(Struct, frozen=True):
    """The URL parameters of a single record's page."""

    id: RowId


class Reader:
    """Fetches one page's data from the actors, failing fast if one is known to be down."""

    def __init__(
        self,
        bus: Bus,
        home: Home,
        turns: Turns,
        zone: tzinfo,
        asked: HttpRequest,
        takes: type[Struct] = Query,
    ) -> None:
        self._fields = takes.__struct_fields__
        self.home = home
        self.turns = turns
        self.zone = zone
        self._asked = asked
        self.status = bus.call(GetStatus())
        self._bus = bus

    def ask(self, request: Request[R], *, seconds: float | None = None) -> R:
        require_answering(self.status, request.to)
        return self._bus.call(request, seconds=seconds)

    def attempt(self, request: Request[R], *, seconds: float | None = None) -> R | HiroError:
        """Like `ask`, but return any error, for a section that may fail without the page."""
        try:
            return self.ask(request, seconds=seconds)
        except HiroError as error:
            return error

    def has_already(self, region: str) -> bool:
        """Whether this is a refresh that does not want that `data-live="once"` region again."""
        return region in self._asked.headers.get("hiro-settled", "").split()

    def paged(
        self,
        rows: Sequence[T],
        field: str,
        cursor: Callable[[T], object] = attrgetter("id"),
        size: int = ROWS,
    ) -> Paged[T]:
        """Cut `rows` to a page. If there are more, the next URL sets `field` to the `cursor`."""
        path, given = self._asked.scope["path"], self._asked.query_params
        kept = {name: it for name, it in given.items() if name in self._fields}

        def at(place: object) -> str:
            return url(path, **{**kept, field: place})

        following = at(cursor(rows[size - 1])) if len(rows) > size else None
        return Paged(rows[:size], following, at(None) if given.get(field) else None)


class MovedError(Exception):
    """Raised to redirect. Its message is the new URL."""


class Page(NamedTuple):
    template: str
    #: Called with the URL parameters, parsed as `takes`.
    view: Callable[[Reader, Any], View]
    takes: type[Struct] = Query


def today(hiro: Reader, query: Query) -> View:
    brief = hiro.ask(reminders.GetBrief(with_lists=False))
    due = [] if query.number else hiro.ask(BrowseTasks(limit=_DUE + 1, due="today"))
    later = hiro.ask(BrowseTasks(after=query.number or 0, limit=ROWS + 1, due="later"))
    queue = hiro.attempt(loop.ListItems(limit=ROWS, state="canary"), seconds=ASIDE_SECONDS)
    items = () if isinstance(queue, HiroError) else queue.items
    reading = hiro.ask(lists.ListReading(("reading", "unread"), query.more))
    coming = hiro.ask(reminders.NextReminders(query.before or 0, ROWS + 1))
    return {
        "brief": brief,
        "clashing": set(brief.clashing),
        "due": due[:_DUE],
        "are_more_due": len(due) > _DUE,
        "tasks": hiro.paged(later, "after"),
        "reading": hiro.paged(reading, "more"),
        "reminders": hiro.paged(coming, "before"),
        "promotions": [it for it in items if it.awaits_owner],
    }


def approvals(hiro: Reader, query: Query) -> View:
    still_open = hiro.ask(decisions.ListApprovals(query.more, only_open=True))
    recent = hiro.ask(decisions.RecentApprovals(query.before, ROWS + 1))
    return {"waiting": hiro.paged(still_open, "more"), "recent": hiro.paged(recent, "before")}


def history(hiro: Reader, query: Query) -> View:
    actions = hiro.ask(decisions.ListHistory(2 * ROWS + 1, query.before))[::-1]
    return {"actions": hiro.paged(actions, "before", size=2 * ROWS)}


def notifications(hiro: Reader, query: Query) -> View:
    found = hiro.ask(reminders.ListNotifications(before=query.before, limit=ROWS + 1))
    return {"notifications": hiro.paged(found.items, "before")}


def memory(hiro: Reader, query: Query) -> View:
    if query.q:
        raise MovedError(url("/search", q=query.q))
    offset = query.number or 0
    found = hiro.ask(facts.FindClaims("", ROWS + 1, offset))
    letters = hiro.attempt(recall.ListDeadLetters(query.more, ROWS + 1))
    return {
        "facts": hiro.paged(found, "after", lambda _: offset + ROWS),
        "recall": hiro.attempt(recall.GetMemoryStatus()),
        "letters": None if isinstance(letters, HiroError) else hiro.paged(letters, "more"),
    }


def fact(hiro: Reader, query: Query) -> View:
    claim = hiro.ask(facts.GetClaim(query.key))
    if claim is None:
        raise HiroError(Code.NOT_FOUND, "There is no such fact. It may have been forgotten.")
    versions = hiro.ask(facts.ClaimHistory(query.key, query.before))[::-1]
    return {"claim": claim, "versions": hiro.paged(versions, "before", lambda it: it.version - 1)}
