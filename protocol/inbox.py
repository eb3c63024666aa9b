"""Mail as the web app shows it. No World takes these, so no turn can send them."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.agenda import CalendarEvent, Draft, Mail
from protocol.approvals import Approval
from protocol.message import MODEL_AGENT, Message, Request, RowId
from protocol.people import Emails

Folder = Literal["received", "unread", "awaiting", "sent"]
Limit = Annotated[int, Meta(ge=1, le=100)]


class ListedThread(Message, frozen=True):
    """A thread, by its latest mail of those that were asked for."""

    id: int
    sender: str
    to: tuple[str, ...]
    subject: str
    opening: str
    date: datetime
    is_sent: bool
    has_files: bool
    #: Of the whole thread.
    mails: int
    unread: bool


class ListThreads(Request[list[ListedThread]], frozen=True):
    """The latest first. For the next page, `before` is the last id of this one."""

    to: ClassVar[str] = MODEL_AGENT
    folder: Folder = "received"
    before: RowId | None = None
    limit: Limit = 25


class ListThreadsWith(Request[list[ListedThread]], frozen=True):
    """The latest in which one of those addresses wrote, or was written to."""

    to: ClassVar[str] = MODEL_AGENT
    emails: Emails
    limit: Limit = 5


class MailFile(Message, frozen=True):
    name: str
    size: int | None
    #: What OpenAttachment takes for it. None if Hiro has only its name.
    handle: str | None


class ThreadMail(Message, frozen=True):
    mail: Mail
    #: Without quotations and signature. None if it has neither.
    own_text: str | None
    #: Only the mail that was asked for is always whole.
    is_cut: bool
    files: tuple[MailFile, ...]


class Thread(Message, frozen=True):
    #: As in ShowThread.
    mails: tuple[ThreadMail, ...]
    has_more: bool
    #: The unsent ones that answer or forward one of them.
    drafts: tuple[Draft, ...]
    #: These are of the mail that was asked for: whether a reply to all would reach more people,
    has_others: bool
    #: its invitation's event, if that is in the calendar,
    event: CalendarEvent | None
    #: and the latest approval to add that or to answer it.
    approval: Approval | None


class OpenThread(Request[Thread], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class RecentDrafts(Request[list[Draft]], frozen=True):
    """The unsent ones, paged like ListThreads."""

    to: ClassVar[str] = MODEL_AGENT
    before: RowId | None = None
    limit: Limit = 25


class OpenedDraft(Message, frozen=True):
    draft: Draft
    #: The latest approval to send it.
    approval: Approval | None
    #: The mail that it answers or forwards, if that is still in the mailbox.
    original: int | None


class OpenDraft(Request[OpenedDraft], frozen=True):
    """A sent or discarded one too."""

    to: ClassVar[str] = MODEL_AGENT
    id: RowId
