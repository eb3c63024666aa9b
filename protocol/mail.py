"""Threads, replies, changes to a draft, and attachments.

No World takes the requests that carry or name bytes, so no turn can attach a file.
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
#: A file crosses the bus in pieces. In base64, one still fits in a route's body.
PIECE_BYTES = 2 * 1024 * 1024
#: To Undo, in place of a turn: the last change to a draft by a command or a route.
LAST_DRAFT_COMMAND = "draft-command"

#: A message may first be fetched from its server.
_SECONDS = 300.0

Names = Annotated[tuple[str, ...], Meta(max_length=MAX_ATTACHMENTS)]


class ShowThread(Request[list[Mail]], frozen=True):
    """The oldest first, each message once. Of a longer one, the latest THREAD_MAILS."""

    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class Recipients(Message, frozen=True):
    to: tuple[str, ...]
    cc: tuple[str, ...] = ()
    #: They are left out, as no mail can be addressed so.
    unusable: tuple[str, ...] = ()


class ReplyRecipients(Request[Recipients], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId
    all: bool = False


class Revision(Message, frozen=True):
    """What is None stays as it is."""

    to: Addresses | None = None
    cc: Addresses | None = None
    bcc: Addresses | None = None
    subject: Subject | None = None
    body: Body | None = None
    #: The names of attachments to take off.
    detach: Names = ()


class EditDraft(Request[Draft], frozen=True):
    """It keeps its id and its thread. Approvals for the old text are revoked."""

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
    #: What KeepPiece gave for each part of it, in order; and then the rest, or all of a small file.
    pieces: Annotated[tuple[Sha256, ...], Meta(max_length=ATTACHMENT_BYTES // 100_000)] = ()
    content: bytes = b""


Uploads = Annotated[tuple[Upload, ...], Meta(max_length=MAX_ATTACHMENTS)]


class WriteMail(Request[Draft], frozen=True):
    """This and the next three are for commands and routes, and take addresses as they are typed."""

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
    #: The original's.
    with_attachments: bool = False


class ReviseDraft(Request[Draft], frozen=True):
    """What is left out stays as it is."""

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
    #: Those of the mail that it forwards.
    with_attachments: bool = False
    #: Unless `anyway`, it is refused if the letter's version is no longer this one.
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
    #: From 1. It tells two of one name apart.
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
    """ShowMail for the owner."""

    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class OpenAttachment(Request[Attachment], frozen=True):
    """Have its bytes ready for ReadPiece. The reply has a name that is safe for a file."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = _SECONDS
    id: RowId
    #: Or its number. It is not needed if the mail has only one.
    name: Annotated[str, Meta(max_length=1000)] | None = None


class ReadPiece(Request[bytes], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    sha256: Sha256
    offset: RowId = 0


def pieces_of(file: Attachment) -> list[ReadPiece]:
    return [ReadPiece(file.sha256, at) for at in range(0, file.size, PIECE_BYTES)]
