"""Handles the owner's commands and routes that write drafts. Only these can attach a file."""

from itertools import chain

from actors.assistant.rules import drafting, mail_replies, names, reading_mail
from actors.assistant.rules.tables import once, require
from actors.model_agent.accounts.attachments import Attachments
from actors.model_agent.accounts.connectors import Connectors
from protocol.agenda import ATTACHMENT_BYTES, AddDraft, Attachment, Draft, Mail, OutgoingMail
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.file_names import file_name
from protocol.mail import (
    Composing,
    EditDraft,
    ForwardMail,
    ReplyRecipients,
    ReviseDraft,
    Revision,
    Upload,
    WriteMail,
)
from store.assistant.tables import StoredTables


def compose(
    connectors: Connectors, attachments: Attachments, request: Composing, key: str, cancel: Cancel
) -> Draft:
    originals: list[Attachment] = []
    if isinstance(request, ForwardMail | ReviseDraft) and request.with_attachments:
        originals = attachments.all_of(_forwarded(connectors, request), cancel)

    def change() -> Draft:
        if isinstance(request, ReviseDraft) and request.replaces and not request.anyway:
            _require_as_seen(drafting.unsent(tables, request.id), request.replaces)
        files = [*originals, *(_joined(tables, it) for it in request.attach)]
        tables.files.free(
            {it for file in request.attach for it in file.pieces} - {it.sha256 for it in files}
        )
        if isinstance(plain, AddDraft):
            return drafting.add_draft(tables, plain, key, files)
        return drafting.edit_draft(tables, plain, key, files)

    with connectors.writing() as tables:
        plain = _plain(tables, request)
        # Record it in the history as the request that a turn would send.
        draft: Draft = once(tables, key, plain, change).value
    connectors.wake_chores()
    return draft


def _require_as_seen(draft: Draft, version: str) -> None:
    if draft.letter.version != version:
        raise HiroError(Code.CONFLICT, "The draft has changed since you began to edit it.")


def _plain(tables: StoredTables, request: Composing) -> AddDraft | EditDraft:
    if isinstance(request, ReviseDraft):
        return _edit(tables, request)
    cc, bcc = names.recipients(tables, request.cc), names.recipients(tables, request.bcc)
    if isinstance(request, WriteMail):
        to = names.recipients(tables, request.people)
        return AddDraft(OutgoingMail(to, request.subject, request.body, cc=cc, bcc=bcc))
    mail = require(tables, Mail, request.id, "mail", "mail search")
    if isinstance(request, ForwardMail):
        to = names.recipients(tables, request.people)
        return AddDraft(
            mail_replies.forward_letter(mail, to, request.body, cc, bcc), forwards=mail.id
        )
    people = reading_mail.reply_recipients(tables, ReplyRecipients(mail.id, request.all), "")
    return AddDraft(mail_replies.reply_letter(mail, people, request.body, cc, bcc), mail.id)


def _edit(tables: StoredTables, request: ReviseDraft) -> EditDraft:
    given = (request.people, request.cc, request.bcc)
    to, cc, bcc = (None if it is None else names.recipients(tables, it) for it in given)
    revision = Revision(to, cc, bcc, request.subject, request.body, request.detach)
    if revision == Revision() and not (request.attach or request.with_attachments):
        raise HiroError(
            Code.INVALID, "Say what to change: the body, subject, recipients or attachments."
        )
    return EditDraft(request.id, revision)


def _forwarded(connectors: Connectors, request: ForwardMail | ReviseDraft) -> int:
    if isinstance(request, ForwardMail):
        return request.id
    with connectors.reading() as tables:
        if (mail_id := drafting.unsent(tables, request.id).forwards) is None:
            raise HiroError(
                Code.INVALID, f"Draft {request.id} forwards no mail. Attach a file of your own."
            )
    return mail_id


def _joined(tables: StoredTables, file: Upload) -> Attachment:
    name, content = file_name(file.name), bytearray()
    for piece in chain(map(tables.files.content, file.pieces), [file.content]):
        if piece is None:
            raise HiroError(Code.NOT_FOUND, f"A piece of {name} is missing. Send it again.")
        if len(content := content + piece) > ATTACHMENT_BYTES:
            raise HiroError(
                Code.TOO_LARGE, f"{name} is over {ATTACHMENT_BYTES:,} bytes. Send a link instead."
            )
    return Attachment(name, len(content), tables.files.keep(bytes(content)))
