"""Writing, editing and discarding a draft. `files` come from the owner alone, never a request."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from actors.assistant.approvals.drafts import revoke_for_draft
from actors.assistant.rules import mail_replies
from actors.assistant.rules.agenda import mail_from
from actors.assistant.rules.inbox import is_reply, topic
from actors.assistant.rules.tables import Tables, require
from protocol.agenda import (
    ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    AddDraft,
    Attachment,
    Draft,
    Mail,
    OutgoingMail,
    RemoveDraft,
)
from protocol.codec import checked
from protocol.errors import Code, HiroError
from protocol.file_names import file_name
from protocol.mail import EditDraft


def add_draft(
    tables: Tables, request: AddDraft, key: str, files: Sequence[Attachment] = ()
) -> Draft:
    letter, old = request.letter, None
    if request.replaces is not None:
        old = remove_draft(tables, RemoveDraft(request.replaces), key)
    if not set(letter.attachments) <= set(old.letter.attachments if old else ()):
        raise HiroError(
            Code.DENIED, "Only you can attach a file: `hiro mail edit DRAFT --attach FILE`."
        )
    if (source := _source(tables, request)) is not None and source.message_id:
        letter = replace(letter, references=(*source.references, source.message_id))
    draft = Draft(0, letter, source=request.source, forwards=request.forwards)
    return tables.save(_completed(tables, draft, files))


def edit_draft(
    tables: Tables, request: EditDraft, key: str, files: Sequence[Attachment] = ()
) -> Draft:
    draft, given = unsent(tables, request.id), asdict(request.revision)
    kept = _detached(draft.letter, given.pop("detach"))
    changes = {name: it for name, it in given.items() if it is not None}
    # A file that is attached again is a newer version, and the older must not go with it.
    again = {it.name for it in files}
    kept = tuple(it for it in kept if it in files or it.name not in again)
    letter = replace(draft.letter, attachments=kept, **changes)
    if changes.keys() & {"to", "cc", "bcc"} == {"bcc"}:
        letter = mail_replies.hide_bcc_recipients(letter)
    edited = _completed(tables, replace(draft, letter=letter), files)
    if edited.letter == draft.letter:
        return draft
    revoke_for_draft(tables, draft.id)
    return tables.save(edited)


def remove_draft(tables: Tables, request: RemoveDraft, key: str) -> Draft:
    draft = unsent(tables, request.id)
    revoke_for_draft(tables, draft.id)
    return tables.save(replace(draft, status="removed"))


def unsent(tables: Tables, draft_id: int) -> Draft:
    draft = require(tables, Draft, draft_id, "draft", "mail drafts")
    if draft.status != "draft":
        raise HiroError(Code.DENIED, f"Draft {draft.id} has been {draft.status} already.")
    return draft


def _completed(tables: Tables, draft: Draft, files: Sequence[Attachment]) -> Draft:
    attached = tuple(dict.fromkeys((*draft.letter.attachments, *files)))
    if len(attached) > MAX_ATTACHMENTS or sum(it.size for it in attached) > ATTACHMENT_BYTES:
        raise HiroError(
            Code.TOO_LARGE,
            f"A mail can have {MAX_ATTACHMENTS} attachments, of {ATTACHMENT_BYTES:,} bytes "
            "together. Attach less, or send a link.",
        )
    letter = checked(
        mail_replies.with_valid_recipients(replace(draft.letter, attachments=attached))
    )
    original = tables.get(Mail, draft.forwards) if draft.forwards else None
    theirs = Counter(map(file_name, original.attachments if original else draft.left_out))
    left_out = theirs - Counter(it.name for it in attached)
    return replace(draft, letter=letter, left_out=tuple(left_out.elements()))


def _detached(letter: OutgoingMail, names: Sequence[str]) -> tuple[Attachment, ...]:
    had = [it.name for it in letter.attachments]
    for name in (it for it in names if it not in had):
        has = f"It has: {', '.join(had)}." if had else "It has none."
        raise HiroError(Code.NOT_FOUND, f"The draft has no attachment {name!r}. {has}")
    return tuple(it for it in letter.attachments if it.name not in names)


def _source(tables: Tables, request: AddDraft) -> Mail | None:
    """Return the mail that the draft answers or forwards, if any."""
    if (named := request.answers if request.forwards is None else request.forwards) is not None:
        return require(tables, Mail, named, "mail", "mail search")
    subject = request.letter.subject
    if not is_reply(subject):
        return None
    theirs = [mail for address in request.letter.to for mail in mail_from(tables, address)]
    alike = [it for it in theirs if topic(it.subject).casefold() == topic(subject).casefold()]
    return next(iter(alike), None)
