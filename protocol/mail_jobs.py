"""Internal: the connector's mail jobs, and the reports that they send back."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from protocol.agenda import Invited
from protocol.message import Tagged

# Only the start of a longer message is read, and none of its attachments.
MAX_MESSAGE_BYTES = 48 * 1024 * 1024


class Flags(Struct, frozen=True):
    unread: bool = False
    answered: bool = False


# How a message got into a mail file: saved as sent, delivered by a server, or unknown.
Filed = Literal["sent", "delivered", ""]


class Former(Struct, frozen=True):
    """A message as parsed before database format 6, used to find its stored copy."""

    identity: str
    text: str


class Part(Struct, frozen=True):
    """An attachment's type and content. Its name is in `Parsed.attachments`."""

    type: str
    # None if it was not fetched, or is truncated.
    content: bytes | None = None


class Parsed(Struct, frozen=True):
    # Identifies the message, whichever file or folder it came from.
    identity: str
    sender: str
    to: tuple[str, ...]
    subject: str
    text: str
    date: datetime
    message_id: str | None = None
    references: tuple[str, ...] = ()
    reply_to: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    automated: bool = False
    # None if the source has no flags.
    flags: Flags | None = None
    filed: Filed = ""
    #: It is spam, trash or a draft.
    left_out: bool = False
    # None if the older parser gives the same result.
    former: Former | None = None
    cc: tuple[str, ...] = ()
    #: One for each of `attachments`.
    parts: tuple[Part, ...] = ()
    invitation: Invited | None = None
    # The invitation's iCalendar text.
    calendar: str = ""
    to_names: tuple[str, ...] = ()


class Folder(Struct, frozen=True):
    name: str
    validity: int
    uids: tuple[int, ...]
    # The UIDs that have these flags.
    unread: tuple[int, ...] = ()
    answered: tuple[int, ...] = ()
    # By UID: an id shared by all copies of a message, on servers that list it in several folders.
    keys: dict[int, str] = {}


class ReadMail(Tagged, frozen=True):
    path: str


class SyncMail(Tagged, frozen=True):
    known: tuple[Folder, ...]
    #: How many more bytes of older mail may be fetched from a server that rations them.
    allowance: int


class Place(Struct, frozen=True):
    folder: str
    validity: int
    uid: int


class FetchMail(Tagged, frozen=True):
    """Fetch whole messages with their attachments. Reports one Fetched per place, in order."""

    places: tuple[Place, ...]
    # Stop after fetching this many bytes.
    enough: int


class Submit(Tagged, frozen=True):
    to: tuple[str, ...]
    message: bytes


class FileSent(Tagged, frozen=True):
    """Put a copy in the Sent folder, unless the provider has already done so."""

    message_id: str
    message: bytes


MailJob = ReadMail | SyncMail | FetchMail | Submit | FileSent


class Mails(Tagged, frozen=True):
    messages: tuple[Parsed | None, ...]
    # Their UIDs on the server, in the same order. A message is None if it was unreadable, or if one
    # with the same key has already been reported.
    folder: Folder | None = None
    sent: bool = False
    #: The bytes that count against the allowance.
    spent: int = 0


class Fetched(Tagged, frozen=True):
    message: Parsed | None
    spent: int = 0
    # Why `message` is None.
    problem: str = ""
    # The problem is temporary, so a retry may succeed.
    is_passing: bool = False


class Postponed(Tagged, frozen=True):
    """The download quota is used up, and at least `count` older messages remain."""

    count: int


class Vanished(Tagged, frozen=True):
    """Messages that are no longer in the folder."""

    folder: Folder


class Reflagged(Tagged, frozen=True):
    """Messages whose flags have changed, or that have been given keys."""

    folder: Folder


class Submitted(Tagged, frozen=True):
    accepted: bool
    # The server's error text, by address.
    refused: dict[str, str]


MailReport = Mails | Fetched | Vanished | Reflagged | Postponed | Submitted
