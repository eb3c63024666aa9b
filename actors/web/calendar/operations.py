"""JSON routes for the calendar's forms. They turn date and time fields into the commands' text."""

from datetime import date, timedelta

from msgspec import UNSET, Struct, UnsetType

from actors.web.bus import Bus
from actors.web.operations import Line, Operation
from protocol.agenda import CalendarEvent, Dismiss
from protocol.approvals import Approval
from protocol.booking import Asking, AskToBook, AskToChange, AskToMove, People, Place
from protocol.calendar_pages import ViewEvent
from protocol.errors import Code, HiroError
from protocol.lists import Clock
from protocol.message import Name, RowId, Title, version_of

#: Error endings written for the command line, mapped to their wording for a form.
_FOR_A_FORM = {
    " Choose another time, or add --anyway.": "",
    "Give a day and a time to come, such as 'Friday 2-3pm'.": "Choose a day and a time to come.",
}


class _Timing(Struct, kw_only=True):
    day: date
    start: Clock | None = None
    #: With none, a new event lasts an hour, and one that is moved keeps its length.
    end: Clock | None = None
    #: With none, an end that is not after the start is on the next day.
    last_day: date | None = None
    #: Even if the time is taken.
    anyway: bool = False

    def in_words(self) -> str:
        if (self.last_day and not self.end) or (self.end and not self.start):
            raise HiroError(Code.INVALID, "Give both the time that it starts and the time it ends.")
        if not self.start:
            return str(self.day)
        if not self.end:
            return f"{self.day} at {self.start}"
        overnight = self.end <= self.start and self.day < date.max
        last = self.last_day or self.day + timedelta(overnight)
        return f"from {self.day} at {self.start} to {last} at {self.end}"


class NewEvent(_Timing):
    title: Line
    location: Place = ""
    description: str = ""
    invite: People = ()
    repeat: Title | None = None


class NewTime(_Timing):
    id: RowId


class NewDetails(Struct):
    id: RowId
    #: It is refused unless this is the event's `details_version`, or `anyway` is set.
    replaces: Name | None = None
    anyway: bool = False
    title: Line | None = None
    #: null clears either of these two fields.
    location: Place | UnsetType | None = UNSET
    description: str | UnsetType | None = UNSET
    #: The new and the previous guest lists. The difference is invited or removed.
    guests: tuple[str, ...] | None = None
    had: tuple[str, ...] = ()
    series: bool = False


def details_version(event: CalendarEvent) -> str:
    return version_of(event.title, event.location, event.description, event.attendees)


def _book(bus: Bus, it: NewEvent, key: str) -> Approval:
    details = (it.location, it.description, it.invite, it.repeat)
    return _ask(bus, AskToBook(it.title, it.in_words(), *details, it.anyway), key)


def _move(bus: Bus, it: NewTime, key: str) -> Approval:
    return _ask(bus, AskToMove(it.id, it.in_words(), it.anyway), key)


def _change(bus: Bus, it: NewDetails, key: str) -> Approval:
    event = bus.call(ViewEvent(it.id)).event
    if it.replaces not in (None, details_version(event)) and not it.anyway:
        raise HiroError(Code.CONFLICT, "This event has changed since you began to edit it.")
    guests = it.had if it.guests is None else it.guests
    request = AskToChange(
        it.id,
        it.title,
        None if it.location is UNSET else it.location or "",
        None if it.description is UNSET else it.description or "",
        invite=_without(guests, it.had),
        uninvite=_without(it.had, guests),
        series=it.series,
    )
    return _ask(bus, request, key)


def _without(people: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    known = {it.lower() for it in others}
    return tuple(it for it in people if it.lower() not in known)


def _ask(bus: Bus, request: Asking, key: str) -> Approval:
    try:
        return bus.call(request, key)
    except HiroError as error:
        for ending, instead in _FOR_A_FORM.items():
            if error.message.endswith(ending):
                raise HiroError(error.code, error.message.removesuffix(ending) + instead) from None
        raise


CALENDAR_OPERATIONS = (
    Operation("POST", "/api/calendar", "Ask to book a day and times", NewEvent, Approval, _book),
    Operation(
        "POST", "/api/calendar/{id}/move", "Ask to move it to a day", NewTime, Approval, _move
    ),
    Operation(
        "POST",
        "/api/calendar/{id}/edit",
        "Ask to replace its details, unless they have changed",
        NewDetails,
        Approval,
        _change,
    ),
    Operation(
        "POST",
        "/api/calendar/{event}/dismiss",
        "Stop counting an event that cannot be read",
        Dismiss,
        CalendarEvent,
        Bus.call,
    ),
)
