"""Requests for mail threads, replies, draft edits and attachments.

No World accepts the requests that carry or refer to file contents, so no turn can attach a file.
"""

from typing import Annotated, ClassVar

from msgspec import Meta, field

from protocol.agenda import (
    ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    Addresses,
    Attachment,
    Body,
    Draft,
    FileName,
    Mail,
    Sha256,
    Subject,
)
from protocol.approvals import Approval
from protocol.booking import People
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId

THREAD_MAILS, THREAD_CHARACTERS = 200, 15_000
# Files cross the bus in pieces of this size, which fit in an HTTP request body even as base64.
PIECE_BYTES = 2 * 1024 * 1024
# Pass as the turn to `Undo` the last change to a draft made by a command or the web API.
LAST_DRAFT_COMMAND = "draft-command"

#: A message may first be fetched from its server.
_SECONDS = 300.0

Names = Annotated[tuple[str, ...], Meta(max_length=MAX_ATTACHMENTS)]


class ShowThread(Request[list[Mail]], frozen=True):
    """List a thread's mails, oldest first and each once, up to the latest THREAD_MAILS."""

    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class Recipients(Message, frozen=True):
    to: tuple[str, ...]
    cc: tuple[str, ...] = ()
    # Addresses that were left out because mail cannot be sent to them.
    unusable: tuple[str, ...] = ()


class ReplyRecipients(Request[Recipients], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId
    all: bool = False


class Revision(Message, frozen=True):
    """Changes to a draft. Fields that are None stay unchanged."""

    to: Addresses | None = None
    cc: Addresses | None = None
    bcc: Addresses | None = None
    subject: Subject | None = None
    body: Body | None = None
    #: The names of attachments to take off.
    detach: Names = ()


class EditDraft(Request[Draft], frozen=True):
    """Edit a draft, keeping its id and thread. Approvals for the old text are revoked."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    revision: Revision


class KeepPiece(Request[str], frozen=True):
    """A part of a file that is about to be attached. The reply is its SHA-256."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    content: Annotated[bytes, Meta(max_length=PIECE_BYTES)]


class Upload(Message, frozen=True):
    name: FileName
    # The hashes that KeepPiece returned, in order. `content` is the rest, or all of a small file.
    pieces: Annotated[tuple[Sha256, ...], Meta(max_length=ATTACHMENT_BYTES // 100_000)] = ()
    content: bytes = b""


Uploads = Annotated[tuple[Upload, ...], Meta(max_length=MAX_ATTACHMENTS)]


class WriteMail(Request[Draft], frozen=True):
    """Draft a mail from a command or a route, taking addresses as they are typed."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    people: People = field(name="to")
    subject: Subject
    body: Body
    cc: People = ()
    bcc: People = ()
    attach: Uploads = ()


class ReplyToMail(Request[Draft], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    body: Body
    all: bool = False
    cc: People = ()
    bcc: People = ()
    attach: Uploads = ()


class ForwardMail(Request[Draft], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    people: People = field(name="to")
    #: It goes above the forwarded text.
    body: Body = ""
    cc: People = ()
    bcc: People = ()
    attach: Uploads = ()
    # Include the original mail's attachments.
    with_attachments: bool = False


class ReviseDraft(Request[Draft], frozen=True):
    """Change a draft. Omitted fields stay unchanged."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    people: People | None = field(name="to", default=None)
    subject: Subject | None = None
    body: Body | None = None
    cc: People | None = None
    bcc: People | None = None
    attach: Uploads = ()
    detach: Names = ()
    # Include the attachments of the mail that it forwards.
    with_attachments: bool = False
    # The expected version of the letter. A mismatch is refused unless `anyway` is set.
    replaces: Name | None = None
    anyway: bool = False


Composing = WriteMail | ReplyToMail | ForwardMail | ReviseDraft


class AskToSend(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId


class AskToAddInvitation(Request[Approval], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = _SECONDS
    id: RowId


class Attached(Message, frozen=True):
    """What is known of a mail's attachment."""

    name: str
    # Counted from 1, to distinguish attachments with the same name.
    number: int
    type: str
    #: None until its bytes have been seen.
    size: int | None = None
    #: Whether its text can be searched; and if it is a PDF that could not be read, why.
    searchable: bool = False
    problem: str | None = None


class ShownMail(Mail, frozen=True):
    attachments: tuple[Attached, ...] = ()  # type: ignore[assignment]
    attachment_names: tuple[str, ...] = ()


class OpenMail(Request[ShownMail], frozen=True):
    """Get a mail to show to the owner."""

    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class OpenAttachment(Request[Attachment], frozen=True):
    """Make an attachment's bytes available to ReadPiece. The reply has a sanitised file name."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    # The attachment's name or number. Optional if the mail has only one.
    name: Annotated[str, Meta(max_length=1000)] | None = None


class ReadPiece(Request[bytes], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    sha256: Sha256
    offset: RowId = 0


def pieces_of(file: Attachment) -> list[ReadPiece]:
    return [ReadPiece(file.sha256, at) for at in range(0, file.size, PIECE_BYTES)]
