"""View functions for the mail and draft pages."""

from typing import Literal

from msgspec import Struct

from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.views import One, Page, Reader
from protocol import inbox
from protocol.message import RowId


class Listing(Struct, frozen=True):
    show: inbox.Folder | Literal["drafts"] = "received"
    before: RowId | None = None


class Addressed(Struct, frozen=True):
    to: str = ""


def listing(hiro: Reader, query: Listing) -> View:
    found: list[object]
    if query.show == "drafts":
        found = [*hiro.ask(inbox.RecentDrafts(query.before, ROWS + 1))]
    else:
        found = [*hiro.ask(inbox.ListThreads(query.show, query.before, ROWS + 1))]
    return {"show": query.show, "listed": hiro.paged(found, "before")}


def mail(hiro: Reader, query: One) -> View:
    thread = hiro.ask(inbox.OpenThread(query.id))
    return {
        "thread": thread,
        "asked": next(it.mail for it in thread.mails if it.mail.id == query.id),
    }


def draft(hiro: Reader, query: One) -> View:
    return {"opened": hiro.ask(inbox.OpenDraft(query.id))}


PAGES: dict[str, Page] = {
    "/inbox": Page("inbox/list", listing, Listing),
    "/inbox/mail": Page("inbox/mail", mail, One),
    "/inbox/draft": Page("inbox/draft", draft, One),
    "/inbox/new": Page("inbox/new", lambda _, it: {"to": it.to}, Addressed),
}
