"""Events and tasks for the pages of the calendar and of tasks."""

from datetime import date, datetime, timedelta

from protocol import booking, lists
from protocol.accounts import Import
from protocol.agenda import ListEvents
from tests.support.servers import calendar_text
from tests.web.sample_home import HOSTILE, NOW

#: On its Sunday, Lisbon's clocks go forward at 01:00.
MONDAY = date(2040, 3, 19)
_GUESTS = ("ORGANIZER;CN=Rui Costa:mailto:rui@example.com", "ATTENDEE:mailto:ana@example.org")
#: The title, then the start and the end as days from Monday and a time, then any other lines.
_WEEK = (
    ("Stand-up", (0, "0930"), (0, "0945"), "RRULE:FREQ=WEEKLY;BYDAY=MO,WE,FR;COUNT=9"),
    ("Design review", (1, "1400"), (1, "1530"), "LOCATION:Room Cedar", *_GUESTS),
    ("Dentist", (1, "1430"), (1, "1515"), "DESCRIPTION:Bring the form.\\nRing twice."),
    ("Porto trip", (2, ""), (5, "")),
    ("Focus time", (3, "1000"), (3, "1200"), "TRANSP:TRANSPARENT"),
    (HOSTILE, (4, "1600"), (4, "1700"), f"LOCATION:{HOSTILE}", f"DESCRIPTION:{HOSTILE}", *_GUESTS),
    ("Night train", (5, "2200"), (6, "0700"), "LOCATION:Campanhã"),
)


def with_events(hiro, folder, *events):
    (file := folder / "events.ics").write_text(calendar_text(*events), encoding="utf-8")
    hiro.call(Import("calendar", str(file)))


def with_a_week(hiro, folder, monday=MONDAY):
    """And a booking that waits. Gives the events' ids by their titles, and the approval's."""

    def moment(name, days, clock):
        day = f"{monday + timedelta(days):%Y%m%d}"
        return f"{name};TZID=Europe/Lisbon:{day}T{clock}00" if clock else f"{name};VALUE=DATE:{day}"

    events = (
        (
            f"UID:{monday}-{at}",
            f"SUMMARY:{title}",
            moment("DTSTART", *a),
            moment("DTEND", *b),
            *rest,
        )
        for at, (title, a, b, *rest) in enumerate(_WEEK)
    )
    with_events(hiro, folder, *events)
    start = datetime.combine(monday, datetime.min.time(), NOW.tzinfo)
    listed = hiro.call(ListEvents(start, start + timedelta(7))).events
    when = f"{monday + timedelta(6)} at 13:00"
    waiting = hiro.call(booking.AskToBook("Lunch with Jo", when, "Café Nicola"))
    return {it.title: it.id for it in reversed(listed)} | {"approval": waiting.id}


def with_tasks(hiro):
    """Gives their ids by their titles."""
    ids = {}
    for title, days, fields in (
        ("Return the library books", -3, {"project": "Errands"}),
        ("Pay the water bill", 0, {"priority": 1, "project": "Home", "tags": ("money",)}),
        ("Put the recycling out", 1, {"project": "Home", "repeat": "every week", "at": "20:00"}),
        ("Draft the budget", 4, {"priority": 2, "project": "Work", "tags": ("money", "q2")}),
        ("Service the bicycle", 30, {"note": "The back brake squeaks. Ask about new tyres."}),
        (HOSTILE, None, {"project": HOSTILE, "tags": (HOSTILE,), "note": HOSTILE}),
        ("Post the parcel", None, {"project": "Errands"}),
    ):
        due = None if days is None else lists.Due(datetime.now(NOW.tzinfo).date() + timedelta(days))
        ids[title] = hiro.call(lists.AddTask(title, due, **fields)).id
    hiro.call(lists.ChangeTask(ids["Post the parcel"], "done"))
    return ids


def pages(events, tasks, monday=MONDAY):
    """Given what `with_a_week` and `with_tasks` gave."""
    return (
        *(f"/calendar?day={monday}", f"/calendar?view=agenda&day={monday}", "/calendar/new"),
        f"/calendar/event?id={events['Design review']}",
        f"/calendar/approval?id={events['approval']}",
        *("/tasks", "/tasks?status=done&project=errands", "/tasks/labels"),
        f"/tasks/task?id={tasks['Draft the budget']}",
    )
