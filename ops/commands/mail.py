"""`hiro mail`: searching and reading mail, and saving attachments."""

import os
import textwrap
from pathlib import Path

import msgspec

from actors.assistant.rules.inbox import AWAITING_DAYS, own_text
from launcher.files import write_private
from ops.cli import Arguments, report
from ops.commands.approvals import offer
from ops.connection import Running, connect
from ops.terminal import note, table
from protocol.accounts import ListAccounts, MailSearchGaps
from protocol.agenda import ListMail, Mail, SearchMail
from protocol.errors import Code, HiroError
from protocol.mail import (
    THREAD_MAILS,
    AskToAddInvitation,
    OpenAttachment,
    OpenMail,
    ShowThread,
    pieces_of,
)

_GIST_CHARACTERS = 160


def search(arguments: Arguments) -> None:
    hiro = connect()
    for gap in hiro.call(MailSearchGaps()):
        note(gap)
    found = hiro.call(SearchMail(" ".join(arguments.query), arguments.limit))
    rows = [(it.id, f"{it.date:%Y-%m-%d}", it.sender, it.subject) for it in found]
    lines = table([("ID", "DATE", "FROM", "SUBJECT"), *rows]).split("\n")
    for at, mail in enumerate(found, 1):
        lines[at] += "".join(f"\n    in {it.name}: {it.text}" for it in mail.documents)
    text = "\n".join(lines)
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
    mail = connect().call(OpenMail(arguments.id))
    heading = _heading(mail, mail.attachment_names)
    report(arguments, mail, f"{heading}\n\n{mail.text}")
    for it in (it for it in mail.attachments if it.problem):
        note(f"Search does not have all of {it.name}. {it.problem}")
    if mail.invitation:
        note(f"To have your calendar follow it: `hiro mail add-event {mail.id}`")


def thread(arguments: Arguments) -> None:
    found = connect().call(ShowThread(arguments.id))
    report(arguments, found, "\n\n".join(map(_in_a_thread, found)))
    if len(found) == THREAD_MAILS:
        note(f"These are its latest {THREAD_MAILS} mails. `hiro mail search` finds earlier ones.")


def save(arguments: Arguments) -> None:
    hiro = connect()
    file = hiro.call(OpenAttachment(arguments.id, arguments.name))
    content = b"".join(map(hiro.call, pieces_of(file)))
    path = Path(arguments.to).expanduser()
    path = path / file.name if path.is_dir() or arguments.to.endswith(("/", os.sep)) else path
    try:
        _write(path, content, replace=arguments.force)
    except FileExistsError:
        raise HiroError(
            Code.CONFLICT, f"{path} exists. Give another name with --to, or add --force."
        ) from None
    except OSError as error:
        raise HiroError(Code.INVALID, f"Cannot write {path}: {error.strerror}.") from None
    saved = {**msgspec.structs.asdict(file), "path": str(path.absolute())}
    report(arguments, saved, f"Saved {path} ({file.size:,} bytes).")


def add_event(arguments: Arguments) -> int:
    hiro = connect()
    return offer(hiro, hiro.call(AskToAddInvitation(arguments.id)), arguments)


def _write(path: Path, content: bytes, *, replace: bool) -> None:
    if not replace:
        path.touch(exist_ok=False)
    try:
        write_private(path, content)
    except OSError:
        if not replace:
            path.unlink()
        raise


def _heading(mail: Mail, attached: tuple[str, ...]) -> str:
    headers = {
        "From": mail.sender,
        "Reply to": ", ".join(mail.reply_to),
        "To": ", ".join(it for it in mail.to if it not in mail.cc),
        "Cc": ", ".join(mail.cc),
        "Bcc": ", ".join(mail.bcc),
        "Date": f"{mail.date:%Y-%m-%d %H:%M %z}",
        "Subject": mail.subject,
        "Attached": ", ".join(attached),
    }
    return "\n".join(f"{name}: {value}" for name, value in headers.items() if value)


def _in_a_thread(mail: Mail) -> str:
    """Format one mail of a thread. Its text is indented, so it cannot imitate a header."""
    own = own_text(mail)
    is_folded = own.split() != mail.text.split()
    folded = f"\n[Quotes and signature: `hiro mail show {mail.id}`]" * is_folded
    text = textwrap.indent(f"{own}{folded}".strip(), "  ")
    return f"Mail {mail.id}\n{_heading(mail, mail.attachments)}\n\n{text}"
