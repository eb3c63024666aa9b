"""Requests for the web app's mail pages. No World accepts them, so no turn can send them."""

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
    """A thread in a list, represented by its latest mail that matches the request."""

    id: int
    sender: str
    to: tuple[str, ...]
    subject: str
    opening: str
    date: datetime
    is_sent: bool
    has_files: bool
    # `mails` and `unread` cover the whole thread.
    mails: int
    unread: bool


class ListThreads(Request[list[ListedThread]], frozen=True):
    """List threads, newest first. For the next page, pass this page's last id as `before`."""

    to: ClassVar[str] = MODEL_AGENT
    folder: Folder = "received"
    before: RowId | None = None
    limit: Limit = 25


class ListThreadsWith(Request[list[ListedThread]], frozen=True):
    """List the latest threads with mail from or to any of these addresses."""

    to: ClassVar[str] = MODEL_AGENT
    emails: Emails
    limit: Limit = 5


class MailFile(Message, frozen=True):
    name: str
    size: int | None
    # The value to pass to OpenAttachment. None if Hiro has only the file's name.
    handle: str | None


class ThreadMail(Message, frozen=True):
    mail: Mail
    #: Without quotations and signature. None if it has neither.
    own_text: str | None
    # Whether the text is truncated. The requested mail never is.
    is_cut: bool
    files: tuple[MailFile, ...]


class Thread(Message, frozen=True):
    #: As in ShowThread.
    mails: tuple[ThreadMail, ...]
    has_more: bool
    # Unsent drafts that reply to or forward one of the mails.
    drafts: tuple[Draft, ...]
    # Whether replying to all on the requested mail would reach more people.
    has_others: bool
    # The event of the requested mail's invitation, if it is in the calendar.
    event: CalendarEvent | None
    # The latest approval to add or answer that invitation.
    approval: Approval | None


class OpenThread(Request[Thread], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class RecentDrafts(Request[list[Draft]], frozen=True):
    """List unsent drafts, paged like ListThreads."""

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
    """Get a draft, even one that has been sent or discarded."""

    to: ClassVar[str] = MODEL_AGENT
    id: RowId
