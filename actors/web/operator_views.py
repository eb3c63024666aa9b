"""View functions for the improvement loop and system pages."""

from actors.web import logs
from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.timeline import timeline
from actors.web.views import Query, Reader
from protocol import improve as loop
from protocol.feedback import ListMarks, ShowProgress


def improve(hiro: Reader, query: Query) -> View:
    return {
        "repositories": hiro.ask(loop.ListRepositories()),
        "page": hiro.ask(loop.ListItems(query.after, ROWS, query.state)),
        "funnel": hiro.ask(loop.ShowFunnel()),
        "query": query,
    }


def item(hiro: Reader, query: Query) -> View:
    found = hiro.ask(loop.ShowItem(query.id))
    marks = hiro.attempt(ListMarks(1, found.mark + 1)) if found.mark else []
    own = [it for it in marks if it.number == found.mark] if isinstance(marks, list) else []
    return {
        "item": found,
        "timeline": timeline(found.canary) if found.canary else None,
        "mark": next(iter(own), None),
        "fixed_on": hiro.ask(ShowProgress()).fixed_on if own else "",
    }


def system(hiro: Reader, query: Query) -> View:
    log = logs.tail(hiro.home.log, query.before)
    return {
        "log": log,
        "entries": [*map(logs.entry, reversed(log.lines))],
        "awaited": dict.fromkeys(it.partition(":")[0] for it in hiro.status.waiting_for),
        "query": query,
    }
