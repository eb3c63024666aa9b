"""Servers that show one message in several folders, as Gmail and Proton Bridge do."""

from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

import pytest

from actors.connector import eml, imap_sync
from actors.model_agent.accounts import mailboxes
from protocol.agenda import OutgoingMail
from tests.support.gmail import Relay
from tests.support.servers import message_text

ALL, TRASH, DRAFTS, SPAM, SENT = "Todos", "Apagados", "Esbocos", "Lixo", "Enviados"
only_gmail = pytest.mark.parametrize("relay", ["gmail"], indirect=True)


@pytest.fixture(params=["gmail", "plain"])
def relay(request, desk, inbox, smtp, certificates):
    for name in (ALL, TRASH, DRAFTS, "Work", "Labels.Home"):
        inbox.imap.create(name)
    with Relay(inbox.port, as_gmail=request.param == "gmail") as made:
        desk.trust(desk.mail_account(inbox, smtp.port, certificates, url=made.url))
        yield made


def put(inbox, name, *folders, days=10):
    text = message_text("jo@x.example", name, f"Text of {name}.", f"Message-ID: <{name}@x>")
    for folder in folders:
        inbox.imap.append(folder, None, datetime.now(UTC) - timedelta(days), text.encode())


def empty(inbox, folder):
    inbox.imap.select(folder)
    inbox.imap.store("1:*", "+FLAGS", r"\Deleted")
    inbox.imap.close()


def kept(desk):
    return sorted(it.subject for it in desk.search("text"))


def test_all_mail_brings_no_trash_spam_or_drafts_and_each_message_comes_once(desk, inbox, relay):
    put(inbox, "labelled", "INBOX", "Work", ALL)
    put(inbox, "archived", ALL)
    put(inbox, "mine", ALL, SENT)
    for name, folder in (("binned", TRASH), ("unsent", DRAFTS), ("junk", SPAM)):
        put(inbox, name, folder, ALL, "Labels.Home")
    tally = desk.sync("mail")
    assert (tally.added, tally.problems, kept(desk)) == (3, (), ["archived", "labelled", "mine"])
    assert desk.search("mine")[0].status == "sent"

    put(inbox, "archived", "Work")
    empty(inbox, "INBOX")
    tally = desk.sync("mail")
    assert (tally.added, tally.removed, relay.given.count(b"Text of")) == (0, 0, 3)


def test_a_message_leaves_with_the_trash_and_comes_back_from_it(desk, inbox, relay):
    put(inbox, "note", ALL)
    desk.sync("mail")
    with desk.database.write() as session:  # As an earlier release left it.
        session.connection().exec_driver_sql("UPDATE places SET key = ''")
    put(inbox, "note", TRASH)
    assert (desk.sync("mail").removed, kept(desk)) == (1, [])
    empty(inbox, TRASH)
    assert (desk.sync("mail").added, kept(desk)) == (1, ["note"])


def test_what_hiro_sent_is_not_doubled_by_all_mail(desk, inbox, smtp, relay):
    desk.carry_out(desk.ask_to_send(OutgoingMail(("jo@example.com",), "Mine", "Some text")))
    desk.send_all()
    inbox.deliver(smtp.received[0].content, ALL)
    assert (desk.sync("mail").added, kept(desk)) == (0, ["Mine"])


@only_gmail
def test_a_label_that_is_called_drafts_hides_nothing(desk, inbox, relay):
    inbox.imap.create("Work.Drafts")
    put(inbox, "chapter", "Work.Drafts", ALL)
    assert desk.sync("mail").added == 1


@only_gmail
def test_older_mail_waits_for_the_next_day_and_new_mail_never_does(desk, inbox, relay, monkeypatch):
    monkeypatch.setattr(mailboxes, "DAILY_BYTES", 1)
    for days in range(3, 3 + imap_sync._BATCH):
        put(inbox, f"day{days}", ALL, days=days)
    put(inbox, "oldest", "INBOX", ALL, days=400)
    tally = desk.sync("mail")
    assert (tally.added, tally.waiting, "oldest" in kept(desk)) == (imap_sync._BATCH, 1, False)

    put(inbox, "today", "INBOX", ALL, days=0)
    desk.wait(hours=23)
    tally = desk.sync("mail")
    assert (tally.added, tally.waiting, "today" in kept(desk)) == (1, 1, True)
    desk.wait(hours=25)
    tally = desk.sync("mail")
    assert (tally.added, tally.waiting, "oldest" in kept(desk)) == (1, 0, True)


@only_gmail
def test_attachments_are_named_and_not_fetched(desk, inbox, relay):
    message, forwarded = EmailMessage(), EmailMessage()
    message["Subject"], message["Message-ID"], forwarded["Subject"] = "Plans", "<p@x>", "Inner"
    message.set_content("Olá, some text.")
    message.add_alternative("<p>Olá, some text.</p>", subtype="html")
    message.add_attachment(bytes(1_500_000), "application", "pdf", filename="plan é.pdf")
    message.add_attachment("log line\n" * 20_000, filename="log.txt")
    forwarded.set_content("After the attachments.")
    message.add_attachment(forwarded)
    inbox.deliver(message.as_bytes())
    desk.sync("mail")
    (mail,), whole = desk.search("plans"), eml.parse(message.as_bytes(), desk.now)
    assert (mail.text, mail.attachments) == (whole.text, ("plan é.pdf", "log.txt"))
    assert "After the attachments." in mail.text
    assert len(relay.given) < 30_000


@pytest.mark.parametrize("subtype", ["calendar", "x-vcalendar"])
def test_a_large_messages_calendar_is_fetched(desk, inbox, relay, subtype):
    message = EmailMessage()
    message["Subject"], message["Message-ID"] = "Plans", "<p@x>"
    message.set_content("")
    event = "BEGIN:VEVENT\nUID:a\nSUMMARY:Quince tasting\nDTSTART:20270301T100000Z\nEND:VEVENT"
    message.add_attachment(f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n", subtype)
    message.add_attachment(bytes(100_000), "application", "pdf", filename="plan.pdf")
    inbox.deliver(message.as_bytes())
    desk.sync("mail")
    (mail,) = desk.search("plans")
    assert "Quince tasting" in mail.text
