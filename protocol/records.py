"""The union of the owner's record types. Each has an id and a status, and is never deleted."""

from collections.abc import Callable
from typing import TypeVar, get_args

from protocol.agenda import CalendarEvent, Draft, Mail, Proposal
from protocol.approvals import Approval, HeldFact
from protocol.lists import PAGE_ROWS, Reading, Task
from protocol.people import Contact
from protocol.reminders import Reminder
from protocol.routines import Routine

Record = (
    Task
    | Reading
    | CalendarEvent
    | Proposal
    | Mail
    | Draft
    | Approval
    | HeldFact
    | Reminder
    | Contact
    | Routine
)
KINDS: dict[str, type[Record]] = {kind.__name__: kind for kind in get_args(Record)}

T = TypeVar("T", bound=Record)


def every_page(page: Callable[[int], list[T]]) -> list[T]:
    """Collect all pages. `page` is called with the id after which to start."""
    records = last = page(0)
    while len(last) == PAGE_ROWS:
        last = page(last[-1].id)
        records += last
    return records
