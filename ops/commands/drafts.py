"""`hiro mail`: writing, changing and sending drafts."""

import sys
import textwrap
from pathlib import Path

from actors.assistant.approvals.mail import not_included
from launcher.files import read_bytes
from ops.cli import Arguments, report
from ops.commands import history
from ops.commands.approvals import offer
from ops.connection import Running, connect
from ops.terminal import note
from protocol import mail
from protocol.agenda import (
    ATTACHMENT_BYTES,
    BODY_CHARACTERS,
    MAX_ATTACHMENTS,
    Draft,
    ListDrafts,
    RemoveDraft,
)
from protocol.errors import Code, HiroError
from protocol.records import every_page


def list_drafts(arguments: Arguments) -> None:
    hiro = connect()
    drafts = every_page(lambda after: hiro.call(ListDrafts(after)))
    report(arguments, drafts, "\n".join(map(_describe, drafts)) or "There are no drafts.")


def draft(arguments: Arguments) -> None:
    hiro, body = connect(), _body(arguments.body)
    request = mail.WriteMail((arguments.to,), arguments.subject, body, *_more(hiro, arguments))
    _show(arguments, hiro.call(request))


def reply(arguments: Arguments) -> None:
    hiro, body = connect(), _body(arguments.body)
    saved = hiro.call(mail.ReplyToMail(arguments.id, body, arguments.all, *_more(hiro, arguments)))
    for it in hiro.call(mail.ReplyRecipients(arguments.id, arguments.all)).unusable:
        note(f"{it} is left out, as Hiro cannot write to such an address.")
    _show(arguments, saved)


def forward(arguments: Arguments) -> None:
    hiro, body = connect(), _body(arguments.body)
    request = mail.ForwardMail(
        arguments.id, (arguments.to,), body, *_more(hiro, arguments), arguments.with_attachments
    )
    _show(arguments, hiro.call(request))


def edit(arguments: Arguments) -> None:
    hiro, given = connect(), (arguments.to, arguments.cc, arguments.bcc)
    to, cc, bcc = (None if it is None else tuple(it) for it in given)
    request = mail.ReviseDraft(
        *(arguments.id, to, arguments.subject, arguments.body and _body(arguments.body), cc, bcc),
        *(_uploads(hiro, arguments.attach), tuple(arguments.detach), arguments.with_attachments),
    )
    _show(arguments, hiro.call(request))


def discard(arguments: Arguments) -> None:
    gone = connect().call(RemoveDraft(arguments.id))
    report(arguments, gone, f"{_describe(gone)}\nDiscarded. `hiro mail undo` brings it back.")


def undo(arguments: Arguments) -> int:
    return history.undo_command(arguments, mail.LAST_DRAFT_COMMAND)


def send(arguments: Arguments) -> int:
    hiro = connect()
    return offer(hiro, hiro.call(mail.AskToSend(arguments.id)), arguments)


def _more(
    hiro: Running, arguments: Arguments
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[mail.Upload, ...]]:
    return tuple(arguments.cc or ()), tuple(arguments.bcc or ()), _uploads(hiro, arguments.attach)


def _uploads(hiro: Running, names: list[str]) -> tuple[mail.Upload, ...]:
    paths = [Path(it).expanduser() for it in names]
    if len(paths) > MAX_ATTACHMENTS:
        raise HiroError(Code.TOO_LARGE, f"A mail can have {MAX_ATTACHMENTS} attachments. Zip them.")
    uploads = []
    for path in paths:
        data, size = read_bytes(path, ATTACHMENT_BYTES), mail.PIECE_BYTES
        pieces = (mail.KeepPiece(data[at : at + size]) for at in range(0, len(data), size))
        name = path.name.encode(errors="replace").decode()
        uploads.append(mail.Upload(name, tuple(map(hiro.call, pieces))))
    return tuple(uploads)


def _body(given: str) -> str:
    body = sys.stdin.read(BODY_CHARACTERS + 1) if given == "-" else given
    if len(body) > BODY_CHARACTERS:
        raise HiroError(
            Code.TOO_LARGE, f"A mail can have {BODY_CHARACTERS:,} characters. Shorten it."
        )
    return body


def _show(arguments: Arguments, saved: Draft) -> None:
    report(arguments, saved, f"{_describe(saved)}\nTo send it: `hiro mail send {saved.id}`")


def _describe(it: Draft) -> str:
    letter = it.letter
    files = [f"{file.name} ({file.size:,} bytes)" for file in letter.attachments]
    more = {"Cc": letter.cc, "Bcc": letter.bcc, "Attached": files}
    lines = [f"Draft {it.id} to {', '.join(letter.to)}: {letter.subject}"]
    lines += [f"{label}: {', '.join(values)}" for label, values in more.items() if values]
    lines.append(textwrap.indent(letter.body, "  "))
    lines += filter(None, [not_included(it) if it.status == "draft" else ""])
    return "\n".join(lines)
