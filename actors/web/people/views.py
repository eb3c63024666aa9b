"""View functions for the contacts pages."""

from calendar import month_name

from msgspec import Struct

from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.views import One, Page, Reader
from protocol import people
from protocol.inbox import ListThreadsWith
from protocol.message import RowId


class Listing(Struct, frozen=True):
    q: people.Postal = ""
    own: bool = False
    after: RowId = 0


def listing(hiro: Reader, query: Listing) -> View:
    found = hiro.ask(people.BrowseContacts(query.q, query.after, query.own, ROWS + 1))
    return {
        "query": query,
        "people": hiro.paged(found.contacts, "after"),
        "is_partial": found.is_partial,
    }


def person(hiro: Reader, query: One) -> View:
    contact = hiro.ask(people.ShowContact(query.id))
    return {
        "person": contact,
        "birthday": contact.birthday and _in_words(contact.birthday),
        "threads": hiro.ask(ListThreadsWith(contact.emails)),
    }


def _in_words(birthday: str) -> str:
    year, month, day = birthday.rsplit("-", 2)
    return f"{int(day)} {month_name[int(month)]} {year.strip('-')}".strip()


PAGES: dict[str, Page] = {
    "/people": Page("people/list", listing, Listing),
    "/people/person": Page("people/person", person, One),
    "/people/new": Page("people/new", lambda *_: {"blank": people.Details("")}),
}
