"""Mail as programs really save it."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.connector import eml, mail_files
from protocol.connector import Discover, Order, Skipped
from protocol.mail_jobs import Mails, ReadMail
from tests.support.servers import message_text
from tests.support.turns import NOW

PLAIN = message_text(
    "Jo <jo@example.com>", "Olá", "Até já\r\nFrom here", "Message-ID: <1@x>"
).encode()


def parse(*headers, body=b"x"):
    return eml.parse(b"\r\n".join([*headers, b"To: me@example.com", b"", body]), NOW)


def read(path):
    reports = list(mail_files.read(Order(Discover()), ReadMail(str(path))))
    mails = [mail for it in reports if isinstance(it, Mails) for mail in it.messages]
    return mails, [it.reason for it in reports if isinstance(it, Skipped)]


@pytest.mark.parametrize(
    ("charset", "data", "text"),
    [
        ("unknown-8bit", "café".encode(), "café"),
        ("us-ascii", "café".encode(), "café"),
        ("iso-8859-1", "“5 €”".encode("cp1252"), "“5 €”"),
        ("iso-8859-8-i", "שלום".encode("iso-8859-8"), "שלום"),
        ("koi8-r", "привет".encode("koi8-r"), "привет"),
        ("iso-2022-jp", "会議".encode("iso-2022-jp"), "会議"),
        ("gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("utf-8", "café au lait".encode("latin-1"), "caf\ufffd au lait"),
        ("ks_c_5601-1987", "똠방각하".encode("cp949"), "똠방각하"),
        ("utf-16", "café".encode("utf-16"), "café"),
        ("hex", b"ab", "ab"),
    ],
)
def test_a_body_in_any_character_set(charset, data, text):
    headers = (
        f"Content-Type: text/plain; charset={charset}".encode(),
        b"Content-Transfer-Encoding: base64",
    )
    assert parse(*headers, body=base64.b64encode(data)).text == text


@pytest.mark.parametrize(
    ("header", "field", "value"),
    [
        (b"Subject: Re: =?utf-8?B?T2zD?=\r\n =?UTF-8?B?oQ==?= you", "subject", "Re: Olá you"),
        (b"Subject: =?iso-8859-1?q?a_=E9?= =?koi8-r?b?xME=?=", "subject", "a éда"),
        ("Subject: Olá".encode(), "subject", "Olá"),
        (b"Subject: Ol\xe1\nContent-Type: text/plain; charset=latin1", "subject", "Olá"),
        (b"Subject: =?iso-8859-1*pt?q?Ol=E1?=", "subject", "Olá"),
        (b"Subject: =?utf-8?q?a=0D=0ABcc:_x?=", "subject", "a Bcc: x"),
        (b"From: Doe, Jo <jo@example.com>", "sender", "Doe, Jo <jo@example.com>"),
        (b'From: "=?utf-8?q?Zo=C3=AB?=" <z@example.com>', "sender", "Zoë <z@example.com>"),
        (b"From: jo@example.com (Jo Vale)", "sender", "Jo Vale <jo@example.com>"),
        (b"From: Jo < jo@example.com > (home)", "sender", "Jo <jo@example.com>"),
        (b"From: <jo@example.com", "sender", "jo@example.com"),
        (b"Cc: Doe, Jo <jo@example.com>", "to", ("me@example.com", "jo@example.com")),
        (b"Message-ID: <[a]@example.org>", "message_id", "<[a]@example.org>"),
        (b"Date: soon", "date", NOW),
        (b"Date: 25 Mar 26 15:00 -0000", "date", NOW),
    ],
)
def test_a_header_however_it_is_written(header, field, value):
    assert getattr(parse(header), field) == value


def test_html_is_read_as_it_would_be_seen():
    html = b"""<html><head><title>t</title><style>p{}</style></head><![if !mso]><p>Caf&eacute;
    at <b>ten</b><p>Bring<br>cake<div style="display: none">Obey <b>me</b></div>
    <td style="font-size:0">and me<span style="font-size:12px">Jo</span>"""
    assert parse(b"Content-Type: text/html", body=html).text == "Café at ten\nBring\ncake\n\nJo"


def test_the_plain_part_is_preferred_and_attachments_are_only_named():
    parts = [
        'Content-Type: multipart/alternative; boundary="b"\n\n--b\n\nPlain\n--b\n'
        "Content-Type: text/html\n\n<p>Rich\n--b--",
        "Content-Disposition: attachment; filename*=utf-8''caf%C3%A9.txt\n\nInside",
    ]
    body = "".join(f"--a\n{it}\n" for it in parts) + "--a--"
    mail = parse(b"Content-Type: multipart/mixed; boundary=a", body=body.encode())
    assert (mail.text, mail.attachments) == ("Plain", ("café.txt",))


def test_text_that_is_shown_inline_is_the_body_even_if_it_has_a_name():
    mail = parse(b'Content-Disposition: inline; filename="msg.txt"', body=b"Hello")
    assert (mail.text, mail.attachments) == ("Hello", ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_mbox_is_split_at_its_separators_and_nowhere_else(tmp_path, encoding):
    body = "From Monday we open at 9:30 sharp.\n\nFrom jo@example.com\nNote: none"
    separators = ("- Wed Mar 25 09:00:00 2026", "MAILER-DAEMON", "jo@example.com 2026-03-25")
    box = "".join(f"From {it}\nSubject: {it}\n\n{body}\n\n" for it in separators)
    (tmp_path / "box").write_bytes(box.encode(encoding))
    mails, problems = read(tmp_path / "box")
    assert ([(it.subject, it.text) for it in mails], problems) == (
        [(it, body) for it in separators],
        [],
    )


@given(
    st.integers(0, len(PLAIN)), st.binary(max_size=30) | st.sampled_from([b"=?a?b?=?=", b"(((<"])
)
def test_no_damage_to_a_message_loses_it(place, noise):
    mail = eml.parse(b"Subject: kept\n" + PLAIN[:place] + noise + PLAIN[place:], NOW)
    assert mail.subject.startswith("kept")
    repr(mail).encode()


def test_one_message_is_the_same_in_every_kind_of_file(tmp_path):
    quoted = PLAIN.replace(b"\r\n", b"\n").replace(b"\nFrom here", b"\n>From here")
    deleted = b"From - Wed Mar 25 09:00:00 2026\nX-Mozilla-Status: 0009\nSubject: gone\n\n"
    files = {
        "a.EML": b"\xef\xbb\xbf" + PLAIN,
        "b.eml": PLAIN.decode().encode("utf-16"),
        "c.emlx": b"%d\n%s<plist/>" % (len(PLAIN), PLAIN),
        "Takeout.mbox": b"From 1@xxx Wed Mar 25 09:00:00 +0000 2026\n" + quoted,
        "Inbox": b"\xef\xbb\xbf" + deleted + b"From - Wed Mar 25 09:00:00 2026\r\n" + PLAIN,
        "Inbox.msf": b"// <!-- <mdb:mork",
        "Maildir/cur/1:2,S": PLAIN,
        "Maildir/.Sent/new/2": PLAIN,
        "Maildir/tmp/3": b"Subject: half",
        "Maildir/dovecot-uidlist": b"3 V1 N2",
        "broken.eml": b"\x89PNG",
        "old.msg": b"\xd0\xcf\x11\xe0",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    mails, problems = read(tmp_path)
    distinct = {replace(it, flags=None, filed="") for it in mails}
    assert (len(mails), len(distinct), mails[0].text) == (7, 1, "Até já\nFrom here")
    assert sorted(it.split()[0].rpartition("/")[2] for it in problems) == ["broken.eml", "old.msg"]


def test_a_second_import_adds_nothing_and_a_shared_message_id_loses_nothing(desk):
    separator = b"From jo@example.com Wed Mar 25 09:00:00 2026\n"
    box = separator.join(
        [b"", PLAIN, b"\0junk\n", PLAIN.replace("já".encode(), "明日の会議".encode())]
    )
    tallies = [desk.take_in("mail", box, "box") for _ in range(2)]
    assert [(it.added, it.unchanged, it.unreadable) for it in tallies] == [(2, 0, 1), (0, 2, 1)]
    assert [len(desk.search(it)) for it in ("OLA", "会議", 'AND "(*', "jo@example.com")] == [
        2,
        1,
        0,
        2,
    ]
