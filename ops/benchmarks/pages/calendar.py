"""Events, ten to a day, over as many days as that takes, and a series that waits for approval.

Each has an entry, as if it were imported. Some clash, go on overnight or last for days.
"""

from ops.benchmarks.pages.copying import repeat
from ops.benchmarks.rig import Rig
from protocol.accounts import Import
from protocol.booking import AskToBook
from store.schema import ASSISTANT, opened

_MIDDLE = "2040-06-04"
_FILE = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:first
SUMMARY:Review
DTSTART:20400604T100000Z
DTEND:20400604T113000Z
END:VEVENT
END:VCALENDAR
"""
#: The days spread out both ways from the middle, so that it looks the same at any size.
_DAYS = "(n / 20 * iif(n % 20 < 10, 1, -1) - (n % 20 >= 10))"
_MINUTES = "iif(n % 10 = 9, 600, 45 + n % 3 * 20)"
_START = f"julianday('{_MIDDLE}') + {_DAYS} + (8 + n % 10) / 24.0"
PAGES = (
    *(f"/calendar?day={_MIDDLE}", f"/calendar?view=agenda&day={_MIDDLE}"),
    *("/calendar?day=2040-05-07", "/calendar/event?id=1", "/calendar/event?id=500"),
    *("/calendar/new", "/calendar/approval?id=1"),
)


def fill(hiro: Rig, count: int) -> None:
    (file := hiro.home.path / "first.ics").write_text(_FILE, encoding="utf-8")
    hiro.command("hiro-supervisor", "start")
    with hiro.client() as client:
        client.call(Import("calendar", str(file)))
        client.call(AskToBook("Choir", f"{_MIDDLE} at 19:00", repeat="every day", anyway=True))
    hiro.command("hiro-supervisor", "stop")
    with opened(ASSISTANT.path(hiro.home.data), writes=True) as database:
        database.execute("BEGIN")
        repeat(database, "entries", count, name="n", uid="n")
        repeat(
            database,
            "calendar",
            count,
            entry="n",
            title="'Meeting ' || n",
            start=_written(_START),
            end=_written(f"{_START} + iif(n % 70 = 0, 5, {_MINUTES} / 1440.0)"),
        )
        database.execute("COMMIT")


def _written(julian_day: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:00+00:00', {julian_day} + 1e-6)"
