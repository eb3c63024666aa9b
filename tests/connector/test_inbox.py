"""Flags from files and from Dovecot, and the inbox over the stored and the simulated mailbox."""

from datetime import timedelta
from email.utils import format_datetime
from itertools import count

import pytest
from msgspec.structs import replace

from actors.assistant.rules.inbox import list_mail
from actors.harness.world import SimulationWorld
from ops.lives import load_lives
from protocol.agenda import ListMail, Mail
from store.assistant.mail import MailIndex
from store.schema import opened
from tests.support.servers import message_text
from tests.support.turns import NOW

ME, JO, AL = "Sam Reed <sam@home.example>", "Jo Vale <jo@work.example>", "al@club.example"
IDS = count()


def mail(sender, subject, body="Hello", *headers, to=ME, days=1.0, name=None):
    date = format_datetime(NOW - timedelta(days))
    known = [f"From: {sender}", f"To: {to}", f"Subject: {subject}", f"Date: {date}"]
    return "\n".join([*known, f"Message-ID: <{name or next(IDS)}@x>", *headers, "", body, ""])


def mbox(*messages):
    return "".join(f"From - \n{it}\n" for it in messages)


def subjects(desk, **which):
    return sorted(it.subject for it in desk.do(ListMail(**which)))


@pytest.mark.parametrize(
    ("headers", "unread", "answered"),
    [
        ((), True, False),
        (("Status: O",), True, False),
        (("Status: RO", "X-Status: AF"), False, True),
        (("X-Mozilla-Status: 0000", "Status: RO"), True, False),
        (("X-Mozilla-Status: 0013",), False, True),
        (("X-Gmail-Labels: Inbox,Important,\n Unread",), True, False),
        (("X-Gmail-Labels: Archived,Opened,Unread books",), False, False),
    ],
)
def test_an_mbox_has_flags_in_its_headers(desk, headers, unread, answered):
    desk.take_in("mail", mbox(mail(JO, "Hi", "Hello", *headers)))
    assert [(it.unread, it.answered) for it in desk.do(ListMail())] == [(unread, answered)]


def test_a_maildirs_names_outrank_headers_and_a_second_import_follows_them(desk):
    files = {"new/1": "Status: RO", "cur/2:2,F": "A: b", "cur/3:2,RS": "A: b", "cur/4!2,S": "A: b"}
    for name, header in files.items():
        (file := desk.folder / "Maildir" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(mail(JO, name[4], "Hello", header))
    desk.take_in("mail", top := desk.folder / "Maildir")
    assert subjects(desk, unread=True) == ["1", "2"]
    assert subjects(desk, awaiting_reply=True) == ["1", "2", "4"]
    (top / "new/1").rename(top / "cur/1:2,S")
    tally = desk.take_in("mail", top)
    assert (tally.added, tally.updated, tally.unchanged) == (0, 1, 3)
    assert subjects(desk, unread=True) == ["2"]


def test_a_saved_message_changes_no_flag_unless_it_has_one(desk):
    desk.take_in("mail", mbox(text := mail(JO, "Hi")))
    desk.take_in("mail", text, "a.eml")
    desk.take_in("mail", mail(JO, "Saved"), "b.eml")
    assert subjects(desk, unread=True) == ["Hi"]
    desk.take_in("mail", f"{len(text)}\n{text}<key>flags</key><integer>5</integer>", "a.emlx")
    assert (subjects(desk, unread=True), subjects(desk, awaiting_reply=True)) == ([], ["Saved"])


def test_flags_follow_the_server_and_hiro_sets_none(desk, inbox, smtp, certificates):
    def flags():
        found = (*inbox.fetch("FLAGS"), *inbox.fetch("FLAGS", "Work"))
        return [sorted(set(it.replace(b")", b" ").split(b"(")[2].split())) for it in found]

    desk.trust(desk.mail_account(inbox, smtp.port, certificates))
    inbox.imap.create("Work")
    for subject, folder in (("a", "INBOX"), ("b", "INBOX"), ("c", "INBOX"), ("c", "Work")):
        inbox.deliver(message_text(JO, subject, "Hello", "Status: RO"), folder)
    inbox.deliver(message_text(inbox.user, "Mine", "Hello"), "Enviados")
    inbox.flag(1, "+", r"\Seen")
    before = flags()
    desk.sync("mail")
    assert (subjects(desk, unread=True), flags()) == (["b", "c"], before)
    assert not desk.search("mine")[0].unread

    inbox.flag(1, "-", r"\Seen")
    inbox.flag(2, "+", r"(\Seen \Answered)")
    inbox.flag(1, "+", r"\Seen", "Work")
    before = flags()
    assert [desk.sync("mail").updated for _ in range(2)] == [3, 0]
    assert (subjects(desk, unread=True), flags()) == (["a"], before)
    assert subjects(desk, awaiting_reply=True) == ["a", "c"]


def test_lists_and_programs_are_known_by_headers_and_addresses(desk):
    headers = ["List-Id: <a.x>", "List-Unsubscribe: <https://x>", "Precedence: Bulk"]
    headers += ["Auto-Submitted: auto-replied; x=y", "Return-Path: <>"]
    senders = ["No-Reply@x.example", "Shop <do_not_reply+4@x.example>", "MAILER-DAEMON@x.example"]
    automated = [mail(JO, "yes", "?", it) for it in headers] + [mail(it, "yes") for it in senders]
    written = [mail(JO, "no", "?", "Auto-Submitted: no"), mail("bruno.reply@x.example", "no")]
    desk.take_in("mail", mbox(*automated, *written))
    assert {(it.subject, it.automated) for it in desk.do(ListMail())} == {
        ("yes", True),
        ("no", False),
    }


STORY = (
    mail(JO, "+ A person's news"),
    mail("Mum <sue52@post.example>", "+ A name that is nowhere in the address"),
    mail("Ann Birch <ann@birch.example>", "+ A domain of her own"),
    mail("Blue Inn <stay@blueinn.example>", "A firm", "See https://x.example/?a=1\n-- \nWhy not?"),
    mail("Help Desk <support@x.example>", "A role"),
    mail("Blue Inn <stay@blueinn.example>", "+ A firm's question", "何時に着きますか\uff1f"),
    mail(JO, "Too old", days=31),
    mail(JO, "A list", "Anyone?", "List-Id: <a.x>"),
    mail(JO, "Answered", days=3, name="a"),
    mail(ME, "Under another subject", "Yes", "In-Reply-To: <a@x>", to=JO, days=3.5),
    mail(JO, "By subject", days=3),
    mail(ME, "RE: by subject", to=JO, days=2),
    mail(AL, "+ Answered to another", days=3),
    mail(ME, "Re: + Answered to another", to=JO, days=2),
    mail(JO, "+ Forwarded", days=3, name="f"),
    mail(ME, "Fwd: + Forwarded", "See", "References: <f@x>", to=AL, days=2),
    mail(JO, "Thread", days=5, name="t1"),
    mail(ME, "Re: Thread", "Yes", "References: <t1@x>", to=JO, days=4, name="t2"),
    mail(JO, "+ Re: Thread", "And", "References: <t1@x> <t2@x>", days=3, name="t3"),
    mail(JO, "Away", "Away", "References: <t1@x> <t3@x>", "Auto-Submitted: auto-replied", days=2),
    mail(ME, "Order", to="support@shop.example", days=3, name="o"),
    mail("support@shop.example", "+ Re: Order", "Send a photo.", "In-Reply-To: <o@x>"),
    mail(ME, "To myself", "Milk?", "Delivered-To: sam@home.example"),
)


def test_both_mailboxes_agree_on_what_awaits_a_reply(desk, tmp_path):
    (life := tmp_path / "life").mkdir()
    (life / "mail.mbox").write_text(mbox(*STORY), "utf-8")
    (life / "life.toml").write_text(
        f'now = 2026-03-25T15:00:00\nzone = "UTC"\nowner = "{ME}"\n[[case.a]]\nsay = "Hi"\n'
    )
    simulated = SimulationWorld(NOW, load_lives(life)[0].records)
    assert desk.take_in("mail", life / "mail.mbox").own == ("sam@home.example",)
    written = (it.split("\n")[2].removeprefix("Subject: ") for it in STORY)
    assert subjects(desk, awaiting_reply=True) == sorted(it for it in written if it[0] == "+")
    for request in (ListMail(awaiting_reply=True), ListMail(True, True, 3)):
        stored = desk.do(request)
        assert simulated.call(request, "k").value == stored
        assert [it.date for it in stored] == sorted((it.date for it in stored), reverse=True)


def test_the_owner_is_not_guessed_from_a_tie_and_their_name_settles_it(desk):
    text = mbox(mail(JO, "Lunch", days=2), mail(ME, "Re: Lunch", to=JO))
    assert desk.take_in("mail", text).own == ()
    settings = desk.connectors.settings
    desk.start(replace(settings, assistant=replace(settings.assistant, owner_name="sam reed")))
    assert desk.take_in("mail", text).own == ("sam@home.example",)
    assert (subjects(desk), subjects(desk, awaiting_reply=True)) == (["Lunch"], [])


def test_a_sent_folder_names_the_owner_but_a_delivered_mail_is_never_theirs(desk):
    desk.take_in("mail", mbox(mail(ME, "Mine", to=JO)), "Sent")
    forged = mail(ME, "Forged", "Hello", "Delivered-To: sam@home.example", to=AL)
    desk.take_in("mail", mbox(forged, mail(ME, "Mine too", to=AL)))
    assert subjects(desk) == ["Forged"]


def test_the_inbox_is_read_by_index_however_much_mail_there_is(desk):
    def steps(request):
        counted = []
        with opened(desk.database.path) as connection:
            connection.execute("SELECT 1 FROM mail LIMIT 0")  # Reading the schema takes steps too.
            connection.set_progress_handler(lambda: counted.append(1), 100)
            index = MailIndex(lambda sql, *values: connection.execute(sql, values).fetchall())
            assert len(list_mail(index, request, NOW)) == 1
        return len(counted)

    with desk.connectors.writing() as tables:
        for days in range(40, 3000):
            tables.mail.add(Mail(0, JO, (), "Old", "", NOW - timedelta(days)))
        tables.mail.add(Mail(0, JO, (), "New", "", NOW, unread=True))
    requests = (ListMail(limit=1), ListMail(unread=True), ListMail(awaiting_reply=True))
    assert max(map(steps, requests)) < 5
