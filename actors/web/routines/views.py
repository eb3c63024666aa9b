"""The view function for the routines page."""

from actors.web.observatory import View
from actors.web.views import Page, Reader
from protocol.routines import ListRoutines


def listing(hiro: Reader, _: object) -> View:
    return {"routines": sorted(hiro.ask(ListRoutines()), key=lambda it: it.due_at)}


PAGES: dict[str, Page] = {"/routines": Page("routines", listing)}
