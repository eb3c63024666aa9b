"""`hiro mail`."""

import re
import sys
import textwrap

import msgspec

from actors.assistant.rules.inbox import AWAITING_DAYS, own_text, sender_of, topic
from actors.assistant.tools.people import ADDRESS
from ops.cli import Arguments, report
from ops.commands.approvals import offer
from ops.connection import Running, connect
from ops.terminal import note, table
from protocol.accounts import ListAccounts, MailSearchGaps
from protocol.agenda import (
    AddDraft,
    Draft,
    Letter,
    ListDrafts,
    ListMail,
    Mail,
    SearchMail,
    ShowMail,
)
from protocol.approvals import RequestApproval, Verify
from protocol.errors import Code, HiroError
from protocol.records import every_page

_MAX_BODY = 100_000
_GIST_CHARACTERS = 160


def search(arguments: Arguments) -> None:
    hiro = connect()
    for gap in hiro.call(MailSearchGaps()):
        note(gap)
    found = hiro.call(SearchMail(" ".join(arguments.query), arguments.limit))
    rows = [(it.id, f"{it.date:%Y-%m-%d}", it.sender, it.subject) for it in found]
    text = table([("ID", "DATE", "FROM", "SUBJECT"), *rows])
    report(arguments, found, text or "No mail was found.")
    _note_stale_copies(hiro)


def list_mail(arguments: Arguments) -> None:
    hiro = connect()
    found = hiro.call(
        ListMail(arguments.unread, arguments.awaiting_reply, arguments.limit, arguments.unanswered)
    )
    none = f"There is no {'unread ' * arguments.unread}mail"
    none += f" of the last {AWAITING_DAYS} days that awaits a reply" * (
        arguments.awaiting_reply or arguments.unanswered
    )
    report(arguments, found, "\n".join(map(_digest, found)) or f"{none}.")
    if len(found) == arguments.limit:
        note(f"These are the latest {len(found)}. --limit shows up to 100.")
    _note_stale_copies(hiro)


def _digest(mail: Mail) -> str:
    marks = ["unread"] * mail.unread + ["answered"] * mail.answered
    marks += ["automated"] * mail.automated + ["attachment"] * bool(mail.attachments)
    who = f"To {', '.join(mail.to)}" if mail.status == "sent" else mail.sender
    heading = f"{mail.id:>5}  {mail.date:%Y-%m-%d}  {who}"
    gist = " ".join(own_text(mail).split())
    gist = gist if len(gist) <= _GIST_CHARACTERS else f"{gist[: _GIST_CHARACTERS - 3]}..."
    lines = [heading + f"  ({', '.join(marks)})" * bool(marks), mail.subject or "(no subject)"]
    return "\n       ".join(filter(None, (*lines, gist)))


def _note_stale_copies(hiro: Running) -> None:
    for it in hiro.call(ListAccounts()):
        is_behind = it.trouble or not (it.on and it.synced_at)
        if it.account.kind == "mail" and it.account.read and is_behind:
            why = it.trouble or ("Its first sync is not done." if it.on else "It is off.")
            note(f"The copy of {it.account.name} may be behind. {why}")


def show(arguments: Arguments) -> None:
    mail = connect().call(ShowMail(arguments.id))
    headers = {
        "From": mail.sender,
        "Reply to": ", ".join(mail.reply_to),
        "To": ", ".join(mail.to),
        "Date": f"{mail.date:%Y-%m-%d %H:%M %z}",
        "Subject": mail.subject,
        "Attached": ", ".join(mail.attachments),
    }
    heading = "\n".join(f"{name}: {value}" for name, value in headers.items() if value)
    report(arguments, mail, f"{heading}\n\n{mail.text}")


def list_drafts(arguments: Arguments) -> None:
    hiro = connect()
    drafts = every_page(lambda after: hiro.call(ListDrafts(after)))
    report(arguments, drafts, "\n".join(map(_describe, drafts)) or "There are no drafts.")


def draft(arguments: Arguments) -> None:
    to = tuple(it for it in re.split(r"[\s,;]+", arguments.to) if it)
    _save(arguments, AddDraft(Letter(to, arguments.subject, _body(arguments))))


def reply(arguments: Arguments) -> None:
    mail = connect().call(ShowMail(arguments.id))
    to = mail.to if mail.status == "sent" else mail.reply_to or (sender_of(mail),)
    letter = Letter(to, f"Re: {topic(mail.subject)}"[:1000], _body(arguments))
    _save(arguments, AddDraft(letter, mail.id))


def send(arguments: Arguments) -> int:
    hiro = connect()
    if (found := hiro.call(Verify("Draft", arguments.id))) is None:
        raise HiroError(
            Code.NOT_FOUND, f"There is no draft {arguments.id}. See `hiro mail drafts`."
        )
    letter = msgspec.convert(found, Draft).letter
    return offer(hiro, hiro.call(RequestApproval(letter, arguments.id)), arguments)


def _save(arguments: Arguments, request: AddDraft) -> None:
    for address in request.letter.to or ("",):
        if not ADDRESS.fullmatch(address):
            raise HiroError(Code.INVALID, f"{address!r} is not an address such as jo@example.com.")
    saved = connect().call(request)
    report(arguments, saved, f"{_describe(saved)}\nTo send it: `hiro mail send {saved.id}`")


def _body(arguments: Arguments) -> str:
    body: str = sys.stdin.read(_MAX_BODY + 1) if arguments.body == "-" else arguments.body
    if len(body) > _MAX_BODY:
        raise HiroError(Code.TOO_LARGE, f"A mail can have {_MAX_BODY:,} characters. Shorten it.")
    return body


def _describe(it: Draft) -> str:
    heading = f"Draft {it.id} to {', '.join(it.letter.to)}: {it.letter.subject}"
    return f"{heading}\n{textwrap.indent(it.letter.body, '  ')}"
