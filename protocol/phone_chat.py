"""Messages for Telegram and Matrix chat: pairing, messenger requests and connector jobs."""

from datetime import datetime
from typing import ClassVar, Literal

from protocol.accounts import Account, AccountKind
from protocol.errors import Code
from protocol.message import MODEL_AGENT, Message, Request, RowId, Tagged, Title, Update

#: Announced when a chat is paired or dropped, or has something to send.
TOPIC = "phone-chats"
#: The section of the model-agent's report by which the supervisor knows to run the messenger.
CONNECTED = "chats"
#: How long a service holds a poll open.
POLL_SECONDS = 25
READERS: dict[AccountKind, str] = {
    "telegram": "Telegram can read this chat, since a bot's chats are not end-to-end encrypted. "
    "So can anyone with the bot's token, or with your Telegram account.",
    "matrix": "The room is not end-to-end encrypted. Whoever runs your homeserver or the bot's can "
    "read it, and can write in your name. Anyone with the bot's token can read it too.",
}


class Pairing(Message, frozen=True):
    code: str
    expires_at: datetime
    #: What to do with it.
    instructions: str


class Pair(Request[Pairing], frozen=True):
    """Issue a new pairing code, and unpair whoever was paired before."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 180.0
    name: Title


class Incoming(Message, frozen=True):
    # Stays the same if the service delivers the message again.
    id: str
    #: other: a picture, a voice message or anything else that Hiro cannot read.
    kind: Literal["text", "forwarded", "other", "approve", "reject"]
    chat: str
    sender: str
    #: The sender and Hiro are alone in that chat.
    is_private: bool
    # For an approve or reject: the token of the approval card.
    text: str = ""
    #: In seconds since 1970.
    sent_at: float = 0.0
    sender_name: str = ""


class Outgoing(Message, frozen=True):
    """One outgoing chat message, small enough for every service."""

    id: int
    # Its index among the pieces of a longer text.
    piece: int
    is_last: bool
    # An idempotency key, for services that deduplicate retries.
    key: str
    parts: tuple[Update, ...]
    # For an approval card shown in full: the token that its buttons or reactions return.
    token: str = ""


class Link(Message, frozen=True):
    """A chat to poll. Unpaired ones are polled too, or old codes would count against the next."""

    account: Account
    #: Blank at Telegram until it is paired.
    chat: str
    # The position to resume from in the service's event stream.
    position: str


class ListLinks(Request[list[Link]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT


class Receive(Request[None], frozen=True):
    """Store incoming messages. After the reply, they may be acknowledged to the service."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    account: str
    messages: tuple[Incoming, ...]
    position: str = ""


class NextOutgoing(Request[Outgoing | None], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = 15.0
    account: str
    chat: str


class MarkOutgoing(Request[None], frozen=True):
    """Record sending progress. It is part of the messenger's transaction, so a drain allows it."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = NextOutgoing.timeout
    id: RowId
    piece: int
    is_last: bool
    state: Literal["started", "done", "failed"]
    detail: str = ""


class ReportTrouble(Request[None], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    account: str
    action: Literal["receive", "send"]
    code: Code
    message: str


class SignIn(Tagged, frozen=True):
    """Trade a Matrix password for an access token."""


class OpenRoom(Tagged, frozen=True):
    """Make a Matrix room for the owner and Hiro alone."""

    #: The room that it replaces, which Hiro leaves.
    former: str = ""


class Listen(Tagged, frozen=True):
    """Poll for messages until killed. After each Heard, wait for confirmation that it is stored."""

    chat: str
    position: str


class Say(Tagged, frozen=True):
    chat: str
    message: Outgoing


class SignedIn(Tagged, frozen=True):
    token: str


class Room(Tagged, frozen=True):
    chat: str
    position: str


class Heard(Tagged, frozen=True):
    messages: tuple[Incoming, ...]
    position: str = ""


class RetryAfter(Tagged, frozen=True):
    """The service rejected the request, and asks for a delay before retrying."""

    seconds: float


ChatJob = SignIn | OpenRoom | Listen | Say
ChatReport = SignedIn | Room | Heard | RetryAfter
