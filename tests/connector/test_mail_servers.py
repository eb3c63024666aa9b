"""Mail against Dovecot and aiosmtpd."""

import email
import email.policy

import pytest
from msgspec.structs import replace

from protocol.agenda import ListDrafts, OutgoingMail
from protocol.approvals import Perform, RequestApproval
from protocol.errors import HiroError
from tests.support.servers import PASSWORD, TOKEN, Proxy, Smtp, message_text

LETTER = OutgoingMail(
    ("jo@example.com",), "Olá =?utf-8?q?x?=", "Até já.\n.\nFrom here on\n" + "long " * 300
)
END_OF_DATA = b"\r\n.\r\n"


@pytest.fixture
def proxy(desk, inbox, smtp, certificates):
    with Proxy(smtp.port) as made:
        desk.trust(desk.mail_account(inbox, made.port, certificates))
        yield made


def numbered(number):
    return message_text(
        "Jo <jo@example.com>", f"Note {number}", "Hello", f"Message-ID: <{number}@x>"
    )


def test_sync_is_incremental_marks_nothing_read_and_survives_a_new_uidvalidity(desk, inbox, proxy):
    inbox.imap.create("Work")
    for number in range(3):
        inbox.deliver(numbered(number), "Work")
    inbox.deliver(message_text("it@example.com", "Welcome", f"Your password is {PASSWORD}."))
    inbox.deliver(message_text("x@example.org", "Note to spam", "Hello"), "Lixo")
    inbox.deliver(b"\xff not a message")
    tally = desk.sync("mail")
    assert (tally.added, tally.unreadable) == (4, 1)
    assert not any(b"Seen" in it for it in (*inbox.fetch("FLAGS"), *inbox.fetch("FLAGS", "Work")))
    assert desk.search("welcome")[0].text == "Your password is [secret]."
    ids = {it.subject: it.id for it in desk.search("note")}

    inbox.deliver(numbered(3), "Work")
    tally = desk.sync("mail")
    assert (tally.added, tally.unchanged, tally.unreadable) == (1, 0, 0)

    before = inbox.imap.status("Work", "(UIDVALIDITY)")
    inbox.imap.delete("Work")
    inbox.imap.create("Work")
    for number in (2, 4, 0):
        inbox.deliver(numbered(number), "Work")
    assert inbox.imap.status("Work", "(UIDVALIDITY)") != before
    tally = desk.sync("mail")
    assert (tally.added, tally.unchanged, tally.removed) == (1, 2, 2)
    now = {it.subject: it.id for it in desk.search("note")}
    assert (sorted(now), now["Note 0"]) == (["Note 0", "Note 2", "Note 4"], ids["Note 0"])


def test_a_message_that_the_server_cannot_give_holds_up_no_other(desk, dovecot, inbox, proxy):
    for number in range(3):
        inbox.deliver(numbered(number))
    files = (it for it in (dovecot.folder / inbox.user).rglob("*,S=*"))
    (damaged,) = (it for it in files if b"Note 1" in it.read_bytes())
    damaged.chmod(0)
    tally = desk.sync("mail")
    assert (tally.added, tally.problems) == (2, ("Message 2 in INBOX could not be read.",))
    damaged.chmod(0o600)
    assert (desk.sync("mail").added, len(desk.search("note"))) == (1, 3)


def test_a_folder_inside_the_trash_is_not_read(desk, inbox, proxy):
    for number, folder in enumerate(("Trash.Old", "Trashy.Old", '"Junk E-mail"')):
        inbox.imap.create(folder)
        inbox.deliver(numbered(number), folder)
    desk.sync("mail")
    assert [it.subject for it in desk.search("note")] == ["Note 1"]


def test_a_user_name_with_a_backslash_signs_in_and_a_wrong_token_is_named(
    desk, inbox, smtp, certificates
):
    desk.trust(desk.mail_account(inbox, smtp.port, certificates, user="office\\jo vale"))
    assert desk.sync("mail").added == 0
    desk.trust(desk.mail_account(inbox, smtp.port, certificates, source="token-command"))
    with pytest.raises(HiroError, match="refused the token"):
        desk.sync("mail")


def test_the_approved_bytes_are_sent_and_filed_once(desk, inbox, smtp, proxy):
    inbox.deliver(
        message_text(
            "jo@example.com", "Hi", "?", f"Message-ID: <{'i' * 90}@x>", "References: <a@x>"
        )
    )
    desk.sync("mail")
    desk.carry_out(approval := desk.ask_to_send(LETTER, answers=1))
    with desk.connectors.reading() as tables:
        frozen = tables.accounts.intent(approval.id).content
    desk.world.outbox.send_due()
    assert smtp.received == []
    desk.do(Perform(approval.id))
    desk.send_all()
    desk.send_all()
    (envelope,) = smtp.received
    assert (envelope.content, envelope.mail_from) == (frozen, inbox.user)
    message = email.message_from_bytes(frozen, policy=email.policy.default)
    assert message["Subject"] == LETTER.subject
    assert message.get_content().splitlines() == LETTER.body.splitlines()
    assert (
        message["References"].split()
        == ["<a@x>", message["In-Reply-To"]]
        == ["<a@x>", f"<{'i' * 90}@x>"]
    )
    assert inbox.fetch("BODY.PEEK[]", "Enviados") == [frozen]
    assert (desk.sync("mail").added, len(desk.search("ate ja"))) == (0, 1)


def test_a_send_with_no_answer_is_unknown_and_never_repeated_unasked(desk, inbox, smtp, proxy):
    proxy.trap(END_OF_DATA, "after")
    desk.carry_out(approval := desk.ask_to_send(LETTER))
    desk.send_all()
    desk.send_all()
    assert "may or may not" in desk.do(Perform(approval.id)).text
    assert (desk.outcome(approval).state, len(smtp.received)) == ("unknown", 1)
    assert [it.title for it in desk.notifications()] == ["Outcome unknown"]
    again = desk.do(RequestApproval(approval.scope, approval.subject))
    assert "may have reached them already" in again.warnings[-1]

    inbox.deliver(smtp.received[0].content, "Enviados")  # As a provider that files its own copy.
    desk.sync("mail")
    assert desk.outcome(approval).state == "done"


def test_a_failure_that_is_safe_is_tried_again_and_an_old_mail_is_not(desk, smtp, proxy):
    proxy.trap(b"rcpt TO", "after")
    smtp.answers.append("451 Try later")
    desk.carry_out(approval := desk.ask_to_send(LETTER))
    for state in ("queued", "queued", "done"):
        desk.send_all()
        assert desk.outcome(approval).state == state
    desk.carry_out(late := desk.ask_to_send(replace(LETTER, body="Late")))
    desk.wait(hours=15)
    desk.send_all()
    assert (desk.outcome(late).state, len(smtp.received)) == ("failed", 1)
    assert [it.letter.body for it in desk.do(ListDrafts())] == ["Late"]


def test_refused_recipients_are_reported_one_by_one(desk, smtp, proxy):
    nobodies = ("nobody@example.com", "nobody2@example.com")
    desk.carry_out(some := desk.ask_to_send(replace(LETTER, to=(*nobodies, "jo@example.com"))))
    desk.carry_out(none := desk.ask_to_send(replace(LETTER, to=nobodies)))
    desk.send_all()
    for approval, state in ((some, "done"), (none, "failed")):
        outcome = desk.outcome(approval)
        assert outcome.state == state
        assert [(it.address, it.reason[:3]) for it in outcome.refused] == [
            (it, "550") for it in nobodies
        ]
    assert [it.rcpt_tos for it in smtp.received] == [["jo@example.com"]]


def test_a_revocation_counts_until_the_last_moment(desk, smtp, proxy):
    desk.carry_out(approval := desk.ask_to_send(LETTER))
    proxy.trap(b"rcpt TO", "meanwhile", lambda: desk.decide(approval, "revoked"))
    desk.send_all()
    assert (desk.outcome(approval).state, smtp.received) == ("cancelled", [])


@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize(
    ("implicit", "secret", "source", "mechanism"),
    [(True, TOKEN, "token-command", "XOAUTH2"), (False, PASSWORD, "password-command", "PLAIN")],
)
def test_passwords_and_tokens_work_over_verified_tls_alone(
    desk, inbox, certificates, implicit, secret, source, mechanism
):
    with Smtp(certificates, implicit_tls=implicit) as smtp:
        urls = {
            "url": f"imaps://localhost:{inbox.tls_port}",
            "smtp_url": f"smtps://localhost:{smtp.port}",
        }
        account = desk.mail_account(
            inbox,
            smtp.port,
            certificates,
            secret=secret,
            source=source,
            **(urls if implicit else {}),
        )
        desk.trust(replace(account, authority=""))
        with pytest.raises(HiroError, match="cannot be trusted"):
            desk.sync("mail")
        desk.carry_out(refused := desk.ask_to_send(LETTER))
        desk.send_all()
        assert ("cannot be trusted" in desk.outcome(refused).detail, smtp.sign_ins) == (True, [])

        desk.trust(account)
        desk.carry_out(desk.ask_to_send(LETTER))
        desk.send_all()
        assert (smtp.sign_ins, len(smtp.received)) == ([mechanism], 1)
        assert len(inbox.fetch("FLAGS", "Enviados")) == 1
