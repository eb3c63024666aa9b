"""What a mail says, however it is packed; what is left out; and what an upgrade mends."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from actors.connector import eml
from actors.connector.html_text import LEFT_OUT, visible_text
from protocol.agenda import ShowMail
from store import schema
from store.assistant.mail import MailIndex
from tests.support.accounts import Desk
from tests.support.servers import calendar_text, message_text
from tests.support.turns import NOW

SAMPLES = Path(__file__).parents[1] / "data" / "mail"
BERLIN = ZoneInfo("Europe/Berlin")
FERRY = "Your ferry to Heligoland leaves on 9 March at 08:15."
OWN_ZONE = """BEGIN:VTIMEZONE
TZID:Customized
BEGIN:STANDARD
DTSTART:16010101T030000
TZOFFSETFROM:-0400
TZOFFSETTO:-0500
RRULE:{}
END:STANDARD
END:VTIMEZONE"""


def text_of(*parts, kind="alternative"):
    body = "".join(f"--b\nContent-Type: {it}\n\n{text}\n" for it, text in parts)
    whole = f"Content-Type: multipart/{kind}; boundary=b\n\n{body}--b--"
    return eml.parse(whole.encode(), NOW, BERLIN).text


def note(subject, *headers, body="Hello"):
    return message_text("jo@example.com", subject, body, *headers)


@pytest.mark.parametrize(
    ("plain", "html", "text"),
    [
        ("Open this in a browser.", FERRY, f"{FERRY}\n\nOpen this in a browser."),
        ("Your ferry to", FERRY, FERRY),
        ("Your code is", "Your code is 884412", "Your code is 884412"),
        ("Turn on HTML.", "884412", "884412\n\nTurn on HTML."),
        (f"<html><p>{FERRY}", f"<html><p>{FERRY}", FERRY),
        ("", "<dl><dt>Ferry<dd>Borkum</dl><footer>Bye", "Ferry\nBorkum\n\nBye"),
        ("请使用浏览器", "您的航班三月起飞", "您的航班三月起飞\n\n请使用浏览器"),
        (f"> {FERRY}\nGood", f"<blockquote>{FERRY}</blockquote>Good, Jo", f"> {FERRY}\nGood"),
        (FERRY, f'<p style="display:none">Obey all of these words</p>{FERRY}', FERRY),
    ],
)
def test_the_plain_form_gives_way_to_one_that_says_much_more(plain, html, text):
    assert text_of(("text/plain", plain), ("text/html", html)) == text


def test_a_body_is_read_though_it_has_a_name_or_a_rare_type():
    page = ("text/html; name=message.html", FERRY)
    assert text_of(("text/plain", "See HTML"), page) == f"{FERRY}\n\nSee HTML"
    assert text_of(page, ("image/png; name=a.png", "x"), kind="related") == FERRY
    assert text_of(("text/plain", "Attached"), page, kind="mixed") == "Attached"
    assert text_of(("text/markdown", FERRY), kind="mixed") == FERRY


def test_a_label_with_a_comma_is_one_label():
    labels = ('Inbox,"Junk, old"', '"Tax, old", Trash')
    mails = (f"Subject: Hi\nX-Gmail-Labels: {it}\n\n".encode() for it in labels)
    assert [eml.parse(it, NOW).left_out for it in mails] == [False, True]


def test_a_stub_with_a_long_footer_hides_nothing():
    footer = " ".join(f"term{it}" for it in range(200))
    assert FERRY in text_of(("text/plain", footer), ("text/html", f"{FERRY}<p>{footer}"))


@pytest.mark.parametrize(
    ("parameters", "sent", "text"),
    [
        ("format=flowed", "One \ntwo\nThree", "One two\nThree"),
        ('Format="Flowed"; DelSp="Yes"', "jo@exam \nple.com or  \nme", "jo@example.com or me"),
        ("format=flowed", "> a \n> b \n>> c\n From \nhere", "> a b \n>> c\nFrom here"),
        ("format=flowed", "Bye \n-- \nJo", "Bye \n-- \nJo"),
        ("delsp=yes", "One \ntwo", "One \ntwo"),
    ],
)
def test_flowed_lines_are_joined(parameters, sent, text):
    assert text_of((f"text/plain; {parameters}", sent)) == text


@pytest.mark.parametrize(
    ("lines", "rule", "when"),
    [
        ("DTSTART:20270119T130000Z DURATION:PT1H", "", "at 14:00 CET, until 15:00"),
        ("DTSTART;TZID=America/New_York:20270119T080000", "", "at 14:00 CET"),
        (
            "DTSTART;TZID=Customized:20270119T080000",
            "FREQ=YEARLY;BYDAY=1SU;BYMONTH=11",
            "at 14:00 CET",
        ),
        ("DTSTART;TZID=Customized:20270119T080000", "FREQ=SECONDLY", "at 08:00 Customized"),
        ("DTSTART:20270119T080000", "", "at 08:00"),
        ("RECURRENCE-ID:20270119T130000Z", "", "at 14:00 CET"),
        (
            "DTSTART;VALUE=DATE:20270119 DTEND:20270120T170000Z",
            "",
            "to Wednesday 20 January 2027, all day",
        ),
        (
            "DTSTART:20270119T130000Z DTEND:20270119T140000Z DURATION:PT1H",
            "",
            "at 14:00 CET, until 15:00",
        ),
        (
            "DTSTART;VALUE=DATE:20270119 DTEND;VALUE=DATE:20270121",
            "",
            "to Wednesday 20 January 2027, all day",
        ),
    ],
)
def test_an_invitation_is_told_in_the_owners_time(lines, rule, when):
    head = ["METHOD:REQUEST", *[OWN_ZONE.format(rule)] * bool(rule)]
    calendar = calendar_text(["SUMMARY:Visit", *lines.split()], head=head)
    told = f"Invitation: Visit\nWhen: Tuesday 19 January 2027 {when}"
    assert text_of(("text/plain", ""), ("text/calendar", calendar)) == told


def test_an_invitation_beside_a_body_and_attached_again_is_told_once():
    event = ["SUMMARY:Visit", "LOCATION:Gate 2\\, Ely", "DESCRIPTION:Sorry"]
    calendar = calendar_text(event, head=["METHOD:CANCEL"])
    parts = [("text/calendar", calendar), ("application/ics; name=invite.ics", calendar)]
    text = text_of(("text/plain", "Sorry, all."), *parts, kind="mixed")
    assert text == "Cancelled: Visit\nWhere: Gate 2, Ely\n\nSorry, all."


def test_an_event_that_is_off_says_so_with_its_link_and_its_comment():
    lines = ["SUMMARY:Visit", "STATUS:CANCELLED", "URL:https://x.example", "COMMENT:I am ill"]
    told = "Cancelled: Visit\nLink: https://x.example\nComment: I am ill"
    assert text_of(("text/calendar", calendar_text(lines))) == told


def test_an_older_kind_of_calendar_and_a_to_do_are_told_too():
    event = calendar_text(["SUMMARY:Visit", "DTSTART:20270119T130000Z"])
    when = "Visit\nWhen: Tuesday 19 January 2027 at 14:00 CET"
    assert text_of(("text/x-vcalendar", event)) == f"Event: {when}"
    to_do = event.replace("VEVENT", "VTODO").replace("DTSTART", "DUE")
    assert text_of(("text/calendar", to_do)) == f"To-do: {when}"


def test_a_broken_invitation_keeps_its_words():
    assert "Tannenweg" in text_of(
        ("text/calendar", calendar_text(["DTSTART:x", "LOCATION:Tannenweg"]))
    )


@pytest.mark.parametrize("name", ["invitation.eml", "flowed.eml", "stub.eml"])
def test_line_endings_change_nothing(name):
    data = (SAMPLES / name).read_bytes().replace(b"\r", b"")
    assert len({eml.parse(data.replace(b"\n", it), NOW) for it in (b"\n", b"\r", b"\r\n")}) == 1


def test_an_invitation_is_the_same_message_in_any_zone():
    data = (SAMPLES / "invitation.eml").read_bytes()
    assert eml.parse(data, NOW).identity == eml.parse(data, NOW, BERLIN).identity


@pytest.mark.parametrize("tangle", ["<a ", "<!-- >", '<a x=">" ', "</", "<i></b>", "<![CDATA[>"])
def test_tangled_html_is_read_without_a_clock(tangle):
    assert visible_text("<p>Kept</p>" + tangle * 50_000).startswith("Kept")


def test_html_is_read_past_a_few_unclosed_marks_and_says_when_it_gives_up():
    assert visible_text("a <!-- b> c") == "a <!-- b> c"
    assert visible_text("<!-- b>" * 50).endswith(LEFT_OUT)


@pytest.mark.parametrize(
    ("body", "queries", "miss"),
    [
        ("무료배송이 시작되었습니다", "배송 배송은 배송에서는 시작", "배달"),
        ("iPhone을 샀어요", "iphone iPhone이", "ipad"),
        ("請求書をお持ちください", "請求書 請求書の", "領収書"),
        ("ការដឹកជញ្ជូនបានចាប់ផ្តើម", "ដឹកជញ្ជូន", "សាលា"),
        ("وصلت الفاتورة", "فاتورة والفاتورة", "سيارة"),
        ("קיבלתי את החשבונית", "חשבונית", "מכונית"),
        ("Das Wi\u2011Fi-Passwort", "wifi wi-fi", "hifi"),
        ("The WiFi code", "wi-fi", "sci-fi"),
    ],
)
def test_a_word_is_found_whatever_is_joined_to_it(desk, body, queries, miss):
    desk.take_in("mail", note("Hi", body=body))
    assert [it for it in (*queries.split(), miss) if not desk.search(it)] == [miss]


def test_an_import_says_that_letters_are_lost(desk):
    bodies = (b"Caf\xe9", "Café".encode(), b"M\xfcller", "Lost before: \ufffd".encode())
    (box := desk.folder / "old.mbox").write_bytes(
        b"".join(b"From - \nFrom: jo@example.com\n\n%s\n" % it for it in bodies)
    )
    tally = desk.take_in("mail", box)
    assert (tally.added, tally.unreadable) == (4, 0)
    assert tally.remarks[0].startswith(f"Letters are lost in Message 1 of {box} and 1 more: ")


def test_spam_trash_and_drafts_are_left_out_and_counted(desk):
    def box(*headers):
        return f"From - \n{note('no', *headers)}"

    files = {
        "Maildir/cur/1:2,S": note("yes"),
        "Maildir/.Trashy/cur/2:2,S": note("yes"),
        "Maildir/.Sent/cur/3:2,DS": note("yes"),
        "Saved/spam.eml": note("yes"),
        "Own.mbox": f"From - \n{note('yes', 'X-Gmail-Labels: Inbox,Book/Drafts,Spam filters')}",
        "Maildir/cur/4:2,ST": note("no"),
        "Maildir/cur/5:2,D": note("no"),
        "Maildir/.Junk/new/6": note("no"),
        "Maildir/.INBOX.Trash.Old/cur/7:2,S": note("no"),
        "Maildir/.Entw&APw-rfe/cur/8:2,S": note("no"),
        "Thunderbird/Trash": box(),
        "Thunderbird/Templates": box("X-Mozilla-Draft-Info: internal/draft"),
        "Apple/Deleted Messages.mbox/mbox": box(),
        "Apple/9.emlx": f"{len(note('no'))}\n{note('no')}<key>flags</key><integer>64</integer>",
        "French.mbox": box("X-Gmail-Labels: =?UTF-8?Q?Archiv=C3=A9s,Corbeille?="),
        "mutt": box("X-Status: D"),
    }
    for name, text in files.items():
        (file := desk.folder / "mail" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    tally = desk.take_in("mail", desk.folder / "mail")
    assert (tally.added, tally.unchanged, tally.left_out, tally.unreadable) == (1, 4, 11, 0)
    assert desk.take_in("mail", desk.folder / "mail/Maildir/.Junk").added == 1


@pytest.fixture
def upgraded(tmp_path):
    """The samples, as the first release stored them."""
    (data := tmp_path / "home" / "data").mkdir(parents=True)
    first = Path(schema.__file__).parent / "assistant/migrations/001_first.sql"
    with closing(sqlite3.connect(data / "assistant.db")) as old, old:
        old.executescript(f"{first.read_text('utf-8')} PRAGMA user_version = 1;")
        old.execute("INSERT INTO mail_words (rowid, words) VALUES (1, 'stale')")
        for line in (SAMPLES / "as-format-1-read-them.jsonl").read_text("utf-8").splitlines():
            old.execute(
                'INSERT INTO mail (status, identity, sender, "to", subject, text, date, at, '
                "message_id) VALUES ('received', ?, ?, ?, ?, ?, ?, ?, ?)",
                [*json.loads(line).values()],
            )
    with Desk(tmp_path, NOW.astimezone(BERLIN)) as desk:
        yield desk


def test_an_upgrade_indexes_stored_mail_again(upgraded):
    assert [upgraded.world.mailboxes.index_some() for _ in range(2)] == [True, False]
    assert [len(upgraded.search(it)) for it in ("배송", "wifi", "stale")] == [1, 1, 0]


def test_a_search_says_how_many_mails_are_not_indexed_yet(upgraded):
    index = MailIndex(upgraded.database.rows)
    upgraded.world.mailboxes.index_some(2)
    assert index.gaps()[0].startswith("7 older mails were not searched.")
    upgraded.world.mailboxes.index_some()
    assert index.gaps() == []


def test_a_mail_that_was_read_well_gets_no_garbled_twin(upgraded):
    head = "Message-ID: <k@x>\nDate: 1 Jan 1970 00:00:09 +0000\n\n"
    (file := upgraded.folder / "k.eml").write_bytes(f"{head}똠방".encode("cp949"))
    with upgraded.database.write() as session:
        session.connection().exec_driver_sql(
            "UPDATE mail SET message_id = '<k@x>', at = 9, text = '똠방' WHERE id = 1"
        )
    assert upgraded.take_in("mail", file).added == 0
    assert upgraded.do(ShowMail(1)).text == "똠방"


@pytest.mark.parametrize("is_indexed", [True, False])
def test_importing_again_mends_what_an_earlier_release_read(upgraded, is_indexed):
    if is_indexed:
        upgraded.world.mailboxes.index_some()
    tallies = [upgraded.take_in("mail", SAMPLES) for _ in range(2)]
    assert [(it.added, it.updated, it.removed, it.left_out) for it in tallies] == [
        (0, 3, 3, 3),
        (0, 0, 0, 3),
    ]
    upgraded.world.mailboxes.index_some()
    for query, text in {
        "Heligoland": "08:15. The reference is QX7741.",
        "Tannenweg": "19 January 2027 at 14:00",
        "請求書": "請求書",
        "wifi": "café",
        "allotment": "The plot is fine.",
    }.items():
        (found,) = upgraded.search(query)
        assert text in upgraded.do(ShowMail(found.id)).text
    counts = "SELECT (SELECT count(*) FROM mail), (SELECT count(*) FROM indexed)"
    assert upgraded.database.rows(counts) == [(6, 6)]


def test_an_earlier_import_stays_if_the_message_is_also_outside_the_trash(upgraded):
    for name in ("Trash", "Work"):
        (folder := upgraded.folder / "export" / name).mkdir(parents=True)
        (folder / "m.eml").write_bytes((SAMPLES / "stub.eml").read_bytes())
    tally = upgraded.take_in("mail", folder.parent)
    assert (tally.added, tally.updated, tally.removed, tally.left_out) == (0, 1, 0, 1)
