"""The Observatory page that lists the owner's marked turns. It is never exported."""

from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.views import Page, Query, Reader
from protocol.feedback import ListMarks, ShowProgress


def own_cases(hiro: Reader, query: Query) -> View:
    marks = hiro.ask(ListMarks(ROWS + 1, query.before))
    return {
        "progress": hiro.ask(ShowProgress()),
        "marks": hiro.paged(marks, "before", lambda it: it.number),
    }


PAGES = {"/observatory/yours": Page("feedback/own_cases", own_cases)}
