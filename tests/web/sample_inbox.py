"""A home with something on each page of Inbox and People."""

from datetime import timedelta
from email.message import EmailMessage
from email.policy import SMTP

from protocol import mail, people
from tests.support.accounts import Desk
from tests.support.letters import ORGANIZER, inviting
from tests.web.sample_home import HOSTILE, NOW

ME, KIM, LEE = "me@example.com", "Kim Ortiz <kim@example.com>", "Lee Wong <lee@example.com>"
QUOTE = b"Slates and labour, 240 euros"
#: The ids of the mails.
ROOF, ROOF_REPLY, INVITATION, ODD = range(1, 5)
#: Of the contacts. The senders of those mails come first.
ODD_CONTACT = 4
PAGES = (
    *("/inbox", *(f"/inbox?show={it}" for it in ("unread", "awaiting", "drafts", "sent"))),
    *(f"/inbox/mail?id={it}" for it in (ROOF, INVITATION, ODD)),
    *("/inbox/draft?id=1", "/inbox/new", "/people", "/people/new"),
    *(f"/people/person?id={it}" for it in (1, ODD_CONTACT)),
)


def letter(name, sender, subject, text, hours_ago, *files, **headers):
    message = EmailMessage(SMTP)
    usual = {"From": sender, "To": ME, "Subject": subject, "Message-ID": f"<{name}@example.com>"}
    for header, value in {**usual, "Date": NOW - timedelta(hours=hours_ago), **headers}.items():
        message[header.replace("_", "-")] = value
    message.set_content(text)
    for file, content in files:
        message.add_attachment(content, "application", "octet-stream", filename=file)
    return message.as_bytes()


def mbox(mails):
    return b"".join(b"From x\n" + it + b"\n" for it in mails)


def mails():
    quote = "Hello Ana,\n\nThe quote is attached. Could we start on Tuesday?\n\nKim"
    answer = "Tuesday suits me too.\n\n> Could we start on Tuesday?"
    visit = ("SUMMARY:Site visit", "DTSTART:20400503T100000Z", "DURATION:PT1H", "LOCATION:The roof")
    odd = f"{HOSTILE} \u202egpj.exe {'x' * 200}"
    return mbox(
        (
            letter("roof", KIM, "The roof", quote, 50, ("quote.txt", QUOTE), Cc=LEE, Status="RO"),
            letter("roof-2", LEE, "Re: The roof", answer, 1, In_Reply_To="<roof@example.com>"),
            inviting(*visit, ORGANIZER, f"ATTENDEE:mailto:{ME}", Status="RO"),
            letter("odd", '"<b>Eve</b>" <eve@example.net>', odd, odd, 30, (f"{HOSTILE}.txt", b"")),
            *(
                letter(f"news-{it}", "The Weekly <news@weekly.example>", f"Issue {90 - it}",
                       "What happened this week.", 72 + 168 * it, Precedence="bulk", Status="RO")
                for it in range(25)
            ),
        )
    )  # fmt: skip


def with_mail(folder, smtp):
    """The home's folder. Its account can only send, and only to that server."""
    with Desk(folder, NOW) as desk:
        sending = {"smtp_url": f"smtp://127.0.0.1:{smtp.port}", "address": ME}
        desk.trust(desk.account("mail", user=ME, read=False, **sending))
        desk.take_in("mail", mails())
    return desk.home.path


def with_a_draft_and_contacts(hiro):
    """For a home that is running, and has those mails."""
    plan = mail.Upload("plan.pdf", content=b"x" * 48_000)
    hiro.call(mail.ForwardMail(ROOF, ("sam@example.org",), "Is this fair?", attach=(plan,)))
    (kim,) = hiro.call(people.ListContacts("kim@example.com"))
    known = {"organisation": "Ortiz Roofing", "birthday": "1985-03-14", "note": "Mornings only."}
    hiro.call(people.ChangeContact(kim.id, people.Edit(phones=("mobile: 07700 900123",), **known)))
    texts = dict.fromkeys(("organisation", "title", "address", "note"), HOSTILE)
    odd = people.Edit(phones=('"<b>": 1',), nicknames=(HOSTILE,), **texts)
    hiro.call(people.AddContact(HOSTILE, odd))
