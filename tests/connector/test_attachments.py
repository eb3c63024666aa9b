"""Attachments that come and go, against Dovecot and aiosmtpd."""

import email
import email.policy
import hashlib
import json
import random
import sqlite3
import zipfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.model_agent.accounts.attachments import Attachments
from actors.model_agent.accounts.documents import Documents
from actors.model_agent.accounts.draft_commands import compose
from actors.model_agent.accounts.mailboxes import DAILY_BYTES
from protocol.agenda import AddDraft, OutgoingMail, RemoveDraft, ShowMail
from protocol.approvals import GetApproval, Perform, RequestApproval, Undo
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.errors import HiroError
from protocol.file_names import file_name
from protocol.mail import (
    LAST_DRAFT_COMMAND,
    ForwardMail,
    OpenAttachment,
    ReplyRecipients,
    ReviseDraft,
    Upload,
    WriteMail,
    pieces_of,
)
from protocol.people import AddContact, Edit
from tests.support.accounts import Desk
from tests.support.documents import pdf
from tests.support.letters import inviting, with_files
from tests.support.servers import Proxy
from tests.support.turns import NOW
from tests.system.stored_home import HOMES

JO, KIM, LEE = (f"{it}@example.com" for it in ("jo", "kim", "lee"))
#: Too large for a sync to fetch.
PHOTO = random.Random(1).randbytes(100_000)
INVOICE = pdf("Boiler service, 240 euros, reference Quince")


def write(desk, request):
    return compose(
        desk.connectors, Attachments(desk.connectors), request, new_request_id(), Cancel()
    )


def saved(desk, mail, name=None):
    attachments = Attachments(desk.connectors)
    file = attachments.open(OpenAttachment(mail, name), Cancel())
    return file.name, b"".join(map(attachments.piece, pieces_of(file)))


def read_pdfs(desk):
    Documents(desk.connectors, Attachments(desk.connectors)).read_all(Cancel())


def files(desk):
    return desk.database.rows("SELECT count(*) FROM files")[0][0]


def free_files(desk):
    with desk.connectors.writing() as tables:
        tables.files.free(tables.files.lapsed())


def test_imported_attachments_are_kept_within_the_limit_and_their_pdfs_are_found(tmp_path):
    locked = ("locked.pdf", pdf("Secret", password="x"))
    huge = ("film.mp4", bytes(1_000_001))
    bill = with_files("Bill", ("../../.bill.PDF", INVOICE), locked, huge, Cc=JO)
    bill = bill.replace(b"base64", b"Base64 ")
    with Desk(tmp_path, attachment_megabytes=1) as desk:
        assert "raise [accounts] attachment_megabytes" in desk.take_in("mail", bill).remarks[0]
        assert desk.search("quince") == []
        read_pdfs(desk)
        assert (desk.take_in("mail", bill).unchanged, files(desk)) == (1, 2)
        (found,) = desk.search("quince")
        assert (found.cc, "240 euros" in found.documents[0].text) == ((JO,), True)
        assert desk.do(ShowMail(1, documents=True)).documents == found.documents
        listed = Attachments(desk.connectors).show(1).attachments
        assert [(it.searchable, "password" in (it.problem or "")) for it in listed] == [
            *((True, False), (False, True), (False, False))
        ]
        assert saved(desk, 1, "1") == ("bill.PDF", INVOICE)
        for name, said in ((None, "Name one"), ("film.mp4", "only the name"), ("x", "Name one")):
            with pytest.raises(HiroError, match=said):
                saved(desk, 1, name)


def test_an_accounts_attachments_are_fetched_when_wanted_and_erased_with_it(
    desk, inbox, smtp, certificates
):
    inbox.deliver(with_files("Bill", ("bill.pdf", INVOICE), ("café.jpg", PHOTO)))
    desk.trust(desk.mail_account(inbox, smtp.port, certificates))
    desk.sync("mail")
    with desk.connectors.writing() as tables:
        tables.mail.count_download("mail", desk.now, DAILY_BYTES // 2)
    read_pdfs(desk)
    assert desk.search("quince") == []
    desk.wait(hours=26)
    read_pdfs(desk)
    assert ([it.id for it in desk.search("quince")], files(desk)) == ([1], 0)
    with desk.connectors.reading() as tables:
        assert tables.mail.downloaded("mail", desk.now) > len(PHOTO)

    assert saved(desk, 1, "CAFÉ.jpg") == ("café.jpg", PHOTO)
    assert not any(b"Seen" in it for it in inbox.fetch("FLAGS"))
    desk.registry.disconnect("mail", Cancel())
    assert (desk.search("quince"), files(desk)) == ([], 0)
    assert desk.database.rows("SELECT * FROM attachments") == []
    assert desk.database.rows("SELECT rowid FROM mail_words('quince')") == []


def test_cc_bcc_and_the_approved_bytes_go_once_across_cuts(desk, inbox, smtp, certificates):
    inbox.deliver(with_files("Roof", ("café.jpg", PHOTO), Message_ID="<roof@x>"))
    hidden = (LEE, "nobody@example.com")
    with Proxy(smtp.port) as proxy:
        desk.trust(desk.mail_account(inbox, proxy.port, certificates))
        desk.sync("mail")
        note = Upload("note.eml", content=b"a\nb\r\n.\r\n")
        draft = write(desk, ForwardMail(1, (JO,), "FYI", (KIM,), hidden, (note,)))
        first = desk.do(RequestApproval(draft.letter, draft.id))
        assert "attachments are not included: café.jpg" in first.warnings[-1]
        desk.carry_out(first)
        draft = write(desk, ReviseDraft(draft.id, with_attachments=True))
        desk.send_all()
        assert (desk.outcome(first).state, smtp.received, draft.left_out) == ("cancelled", [], ())

        desk.carry_out(second := desk.do(RequestApproval(draft.letter, draft.id)))
        assert hashlib.sha256(PHOTO).hexdigest() in str(desk.do(GetApproval(second.id)).card)
        proxy.trap(f"TO:<{LEE}>".encode(), "after")
        proxy.trap(b"--\r\n.\r\n", "after")
        for state in ("queued", "unknown", "unknown"):
            desk.send_all()
            assert desk.outcome(second).state == state
        (envelope,) = smtp.received
        only_to_lee = desk.ask_to_send(OutgoingMail((LEE,), "Again", "?"))
        assert "may have reached them already" in only_to_lee.warnings[-1]

        desk.carry_out(third := desk.do(RequestApproval(draft.letter, draft.id)))
        desk.send_all()
    assert [it.address for it in desk.outcome(third).refused] == ["nobody@example.com"]
    assert [it.rcpt_tos for it in smtp.received] == [[JO, KIM, LEE]] * 2
    assert not any(it.encode() in envelope.content for it in (*hidden, "Bcc"))
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (message["To"], message["Cc"]) == (JO, KIM)
    assert {it.get_filename(): it.get_content() for it in message.iter_attachments()} == {
        "note.eml": note.content,
        "café.jpg": PHOTO,
    }
    sent = desk.do(ShowMail(desk.outcome(third).record))
    assert (sent.to, sent.cc, sent.bcc) == ((JO, KIM), (KIM,), (LEE,))
    assert (files(desk), desk.database.rows("SELECT max(content) FROM intents")) == (0, [(b"",)])


def test_a_drafts_bytes_outlast_it_by_a_day_and_a_turn_may_only_keep_them(desk):
    desk.trust(desk.account("mail", user="me@example.com", smtp_url="smtp://127.0.0.1:1"))
    draft = write(desk, WriteMail((JO,), "Plan", "Here.", attach=(Upload("a.txt", content=b"a"),)))
    draft = desk.do(AddDraft(draft.letter, replaces=draft.id), "turn.1")
    desk.wait(days=9)
    free_files(desk)
    desk.do(RemoveDraft(draft.id))
    desk.wait(hours=23)
    free_files(desk)
    assert files(desk) == 1
    desk.wait(hours=2)
    free_files(desk)
    desk.live.undo(Undo(LAST_DRAFT_COMMAND), "undo")
    with pytest.raises(HiroError, match=r"no longer has a\.txt"):
        desk.do(RequestApproval(draft.letter, draft.id))
    write(desk, ReviseDraft(draft.id, attach=(Upload("a.txt", content=b"a"),)))
    assert desk.do(RequestApproval(draft.letter, draft.id)).status == "pending"
    with pytest.raises(HiroError, match="25,000,000 bytes together"):
        write(desk, ReviseDraft(draft.id, attach=(Upload("b", content=bytes(25_000_000)),)))
    assert files(desk) == 1


def test_a_file_that_is_attached_again_takes_the_place_of_its_older_version(desk):
    old, other = Upload("plan.txt", content=b"old"), Upload("map.txt", content=b"map")
    draft = write(desk, WriteMail((JO,), "Plan", "Here.", attach=(old, other)))
    assert write(desk, ReviseDraft(draft.id, attach=(old,))) == draft
    edited = write(desk, ReviseDraft(draft.id, attach=(Upload("plan.txt", content=b"newer"),)))
    assert [(it.name, it.size) for it in edited.letter.attachments] == [
        *(("map.txt", 3), ("plan.txt", 5))
    ]


def test_a_name_may_follow_a_pasted_address(desk):
    desk.do(AddContact("Kim Oh", Edit(emails=(KIM,))))
    draft = write(desk, WriteMail((f'"Vale, Jo" <{JO}>, Kim; {LEE}',), "Plan", "Here."))
    assert draft.letter.to == (JO, KIM, LEE)


def test_an_invitation_that_awaits_the_sync_after_an_upgrade_says_so(
    desk, inbox, smtp, certificates
):
    inbox.deliver(inviting("SUMMARY:Visit", "DTSTART:20260407T100000Z"))
    desk.trust(desk.mail_account(inbox, smtp.port, certificates))
    desk.sync("mail")
    with desk.database.write() as session:  # As the migration leaves it.
        for it in ("mail SET invitation = NULL", "places SET validity = -1 - validity"):
            session.connection().exec_driver_sql(f"UPDATE {it}")
    with pytest.raises(HiroError, match="Run `hiro accounts sync`"):
        Attachments(desk.connectors).look_for_an_invitation(1, Cancel())


def test_what_the_release_stored_can_be_approved_and_gains_its_cc_and_files(
    tmp_path, inbox, smtp, certificates
):
    with zipfile.ZipFile(HOMES / "format-1-1-1.zip") as archive:
        archive.extract("assistant.db", tmp_path / "home" / "data")
    letter = {"kind": "mail", "to": [JO], "subject": "Hi", "body": "Hello", "references": []}
    draft = {"id": 9, "letter": letter, "status": "draft"}
    discarding = {"kind": "local_write", "request": "RemoveDraft", "fields": {"id": 9}}
    discarding |= {"summary": "discard it", "before": draft}
    with closing(sqlite3.connect(tmp_path / "home" / "data" / "assistant.db")) as old, old:
        for number in (8, 9):
            old.execute("INSERT INTO drafts VALUES (?, 'draft', ?)", (number, json.dumps(letter)))
        old.executemany(
            "INSERT INTO approvals VALUES (?, 'pending', ?, ?, ?, ?, 't', '[]', 's', ?, ?, NULL)",
            [
                (
                    8,
                    "send_email",
                    json.dumps(letter),
                    "2040-01-01T00:00:00Z",
                    8,
                    "mail",
                    inbox.user,
                ),
                (9, "local_write", json.dumps(discarding), "2040-01-01T00:00:00Z", 9, None, None),
            ],
        )
    with Desk(tmp_path, NOW) as desk:
        desk.trust(desk.mail_account(inbox, smtp.port, certificates))
        assert desk.do(RequestApproval(OutgoingMail((JO,), "Hi", "Hello"), 8)).id == 8
        for number in (8, 9):
            desk.decide(desk.do(GetApproval(number)), "approved")
            assert desk.do(Perform(number)).changed
        desk.send_all()
        assert [it.rcpt_tos for it in smtp.received] == [[JO]]

        bill = with_files("Bill", ("bill.pdf", INVOICE), Cc=LEE)
        desk.take_in("mail", bill)
        (stored,) = desk.search("bill")
        with desk.database.write() as session:  # As an earlier release would have left it.
            for change in ("UPDATE mail SET cc = '[]'", "DELETE FROM files"):
                session.connection().exec_driver_sql(change)
        tally = desk.take_in("mail", bill)
        assert (tally.added, tally.updated, desk.search("bill")) == (0, 1, [stored])
        assert saved(desk, stored.id) == ("bill.pdf", INVOICE)
        assert desk.do(ReplyRecipients(stored.id, all=True)).cc == (LEE,)


@given(st.text(st.sampled_from("./\\ -:\0\n\u202eaé猫")) | st.text(min_size=250))
def test_any_name_becomes_one_plain_file_name(name):
    safe = file_name(name)
    assert (file_name(safe), safe[0] in ".- ", 0 < len(safe.encode()) <= 255) == (safe, False, True)
    assert not set(safe) & set("/\\:\0\n\u202e")
