"""The pages of mail and drafts.

A mail comes every 40 minutes, so both homes have about as many of the last 30 days. Threads have
five mails, but for one of 200 among the latest. A fifth of the drafts are unsent.
"""

from datetime import UTC, datetime, timedelta

from ops.benchmarks.pages.copying import repeat
from ops.benchmarks.rig import Rig
from protocol.agenda import Draft, Mail, OutgoingMail
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT, opened

_LONG_THREAD = range(300, 500)
_TEXT = "Could we meet next week to go through the figures? " * 20
PAGES = (
    *(f"/inbox?show={it}" for it in ("received", "unread", "awaiting", "sent", "drafts")),
    *(f"/inbox?show={it}&before=250" for it in ("received", "unread", "awaiting", "drafts")),
    *("/inbox/mail?id=3", "/inbox/mail?id=350", "/inbox/draft?id=5", "/inbox/new"),
)


def fill(hiro: Rig, count: int) -> None:
    now = datetime.now(UTC)
    hiro.home.data.mkdir(exist_ok=True)
    with (
        Database(ASSISTANT, hiro.home.data) as database,
        transaction(database, now, writes=True) as tables,
    ):
        for number in range(count):
            tables.mail.add(_mail(number, now))
        tables.save(Draft(0, OutgoingMail(("jo@example.com",), "Re: Figures", _TEXT, ("<0@x>",))))
    with opened(ASSISTANT.path(hiro.home.data), writes=True) as stored:
        answering = "json_set(letter, '$.references[0]', '<' || n || '@x>')"
        repeat(stored, "drafts", count, status="iif(n % 5, 'sent', 'draft')", letter=answering)


def _mail(number: int, now: datetime) -> Mail:
    """The first is the latest. One in ten is from the same person."""
    first = _LONG_THREAD[-1] if number in _LONG_THREAD else number // 5 * 5 + 4
    person = 0 if number % 10 == 0 else number // 5
    them, me = f"writer{person}@example.com", "me@example.com"
    is_sent = number % 5 == 2
    return Mail(
        0,
        me if is_sent else f"Writer {person} <{them}>",
        (them if is_sent else me,),
        f"Figures {first}",
        _TEXT,
        now - timedelta(minutes=40 * number),
        "sent" if is_sent else "received",
        message_id=f"<{number}@x>",
        references=(f"<{first}@x>", f"<{number + 1}@x>") if number != first else (),
        unread=number % 3 == 0 and not is_sent,
    )
