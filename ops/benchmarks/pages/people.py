"""The pages of contacts. Each has a mail, and the first has a tenth of all the mail besides."""

from datetime import UTC, datetime, timedelta

from ops.benchmarks.rig import Rig
from protocol.agenda import Mail
from protocol.people import Contact
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT

#: Far from the ids of those who are gathered from another section's mail.
_FIRST = 1_000_000
PAGES = (
    *("/people", "/people?own=true", f"/people?after={_FIRST + 500}", "/people/new"),
    *(
        f"/people?q={it}"
        for it in (
            "last107",
            "first7",
            "example",
            "fi",
            "firs",
        )
    ),
    *("/people?q=p107@firm10.example", "/people?q=first7+example", "/people?q=example&own=true"),
    *(f"/people/person?id={_FIRST + it}" for it in (0, 107)),
)


def fill(hiro: Rig, count: int) -> None:
    now = datetime.now(UTC)
    hiro.home.data.mkdir(exist_ok=True)
    with (
        Database(ASSISTANT, hiro.home.data) as database,
        transaction(database, now, writes=True) as tables,
    ):
        everyone = list(map(_person, range(count)))
        # The rest are gathered from their mail.
        tables.contacts.put([it for at, it in enumerate(everyone) if at % 10 in (0, 7)])
        for number, it in enumerate([*everyone, *[everyone[0]] * (count // 10)]):
            sender, date = f"{it.name} <{it.emails[0]}>", now - timedelta(100, minutes=number)
            tables.mail.add(Mail(0, sender, ("me@example.com",), "Hello", "Hello.", date))


def _person(number: int) -> Contact:
    name, email = f"First{number % 100} Last{number}", f"p{number}@firm{number % 97}.example"
    return Contact(name, (email,), (f"07700 {number:06}",), id=_FIRST + number)
