"""`hiro calendar` and `hiro mail`."""

import textwrap
from datetime import datetime, timedelta

from actors.assistant import dates, spans
from launcher.home import Home
from launcher.settings_file import load_settings
from launcher.zone import owner_zone
from ops.cli import Arguments, report
from ops.connection import connect
from ops.terminal import table
from protocol.agenda import ListDrafts, ListEvents, SearchMail, ShowMail
from protocol.errors import Code, HiroError
from protocol.records import every_page


def list_events(arguments: Arguments) -> None:
    now = datetime.now(owner_zone(load_settings(Home.find()).assistant))
    first = dates.resolve(arguments.first, now).day
    end = dates.resolve(arguments.end, now).day if arguments.end else first + timedelta(7)
    if end <= first:
        raise HiroError(Code.INVALID, "--to must be a later day than --from: it is not included.")
    days = (spans.whole_day(day, now.tzinfo)[0] for day in (first, end))
    events = connect().call(ListEvents(*days)).events
    rows = [(it.id, spans.describe(it.start, it.end, now.tzinfo), it.title) for it in events]
    report(arguments, events, table([("ID", "WHEN", "TITLE"), *rows]) or "There are no events.")


def search_mail(arguments: Arguments) -> None:
    found = connect().call(SearchMail(arguments.query, 100))
    rows = [(it.id, f"{it.date:%Y-%m-%d}", it.sender, it.subject) for it in found]
    report(
        arguments, found, table([("ID", "DATE", "FROM", "SUBJECT"), *rows]) or "No mail was found."
    )


def show_mail(arguments: Arguments) -> None:
    mail = connect().call(ShowMail(arguments.id))
    heading = f"From: {mail.sender}\nDate: {mail.date:%Y-%m-%d %H:%M}\nSubject: {mail.subject}"
    report(arguments, mail, f"{heading}\n\n{mail.text}")


def list_drafts(arguments: Arguments) -> None:
    hiro = connect()
    drafts = every_page(lambda after: hiro.call(ListDrafts(after)))
    shown = (
        f"Draft {it.id} to {', '.join(it.letter.to)}: {it.letter.subject}\n"
        + textwrap.indent(it.letter.body, "  ")
        for it in drafts
    )
    report(arguments, drafts, "\n".join(shown) or "There are no drafts.")
