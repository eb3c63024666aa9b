"""Matrix's client-server API, in one room that Hiro makes. The secret is an access token."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from actors.connector import fetching, servers
from actors.connector.channel import await_go
from actors.connector.chat_api import Api, RateLimitError, has_a_typed_quotation, pausing, polls
from protocol import phone_chat as jobs
from protocol.connector import Discover, Discovered, Order, Report
from protocol.errors import Code, HiroError
from protocol.phone_chat import POLL_SECONDS, Heard, Incoming

T = TypeVar("T")

_TOKEN = "hiro.approval"
_DECISIONS = {"👍": "approve", "👎": "reject"}
_EVENTS = ("m.room.message", "m.reaction", "m.room.encrypted", "m.sticker")
_NOTHING = {"types": ()}
_PAGE = 50
#: A browser takes each of these for a dot.
_DOTS = ".\u3002\uff0e\uff61"
#: Signs that a word may be a link: a scheme, a host name or an IP address.
_OF_A_LINK = re.compile(rf"://|\w[{_DOTS}][^\W\d_]{{2}}|\d(?:[{_DOTS}]\d{{1,3}}){{3}}")
_MAIL_ADDRESS = re.compile(r"[^@/]+@[^/?#]+")
#: What an older client puts before a reply: the text that is replied to.
_QUOTED_REPLY = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*")


class _Failure(Struct):
    errcode: str
    error: str = ""
    retry_after_ms: float = 1000


class _Session(Struct):
    user_id: str
    access_token: str = ""


class _CreatedRoom(Struct):
    room_id: str


class _Members(Struct):
    joined: dict[str, Any]


class _Rooms(Struct):
    join: dict[str, Any] = {}


class _Sync(Struct):
    next_batch: str
    rooms: _Rooms = field(default_factory=_Rooms)


class _Event(Struct):
    event_id: str
    type: str
    sender: str
    origin_server_ts: int
    #: Sender-controlled, so it is validated separately and a bad event blocks no others.
    content: dict[str, Any]


class _Page(Struct):
    chunk: list[_Event]
    end: str | None = None


class _Relation(Struct):
    rel_type: str = ""
    event_id: str = ""
    key: str = ""
    reply: Any = field(default=None, name="m.in_reply_to")

    @property
    def is_reply(self) -> bool:
        return self.reply is not None


class _Content(Struct):
    msgtype: str = ""
    body: str = ""
    formatted_body: str = ""
    relation: _Relation = field(default_factory=_Relation, name="m.relates_to")


class _Client(Api):
    def __init__(self, order: Order, *, is_signed_in: bool = True) -> None:
        super().__init__(order)
        self._token = order.secret.strip() * is_signed_in
        if is_signed_in and not re.fullmatch(r"[!-~]+", self._token):
            raise HiroError(Code.DENIED, "That is no access token. Connect it again.")

    def call(self, method: str, path: str, kind: type[T], body: object = None, **query: Any) -> T:
        path = f"_matrix/client/v3/{path}?{urlencode(query)}"
        if (reply := self.fetch(method, path, body, self._token)).status == 200:
            return self.read(reply, kind)
        failure = self.read(reply, _Failure)
        if reply.status == 429:
            raise RateLimitError(self.host, failure.retry_after_ms / 1000)
        if reply.status >= 500:
            raise fetching.refusal(reply)
        said = f"{self.host} said: {servers.brief(failure.error or failure.errcode)}."
        if reply.status in (400, 413) or failure.errcode == "M_NOT_FOUND":
            raise HiroError(Code.INVALID, said)
        raise HiroError(
            Code.DENIED, f"{said} Check the URL and the bot's sign-in, and connect again."
        )

    def sync(self, rooms: list[str], **query: Any) -> _Sync:
        """Call /sync only to detect new events, since it leaves gaps in a long backlog."""
        quiet = dict.fromkeys(("state", "ephemeral", "account_data"), _NOTHING)
        room = {"rooms": rooms, "timeline": {"limit": 1}, **quiet}
        wanted = {"room": room, "presence": _NOTHING, "account_data": _NOTHING}
        return self.call("GET", "sync", _Sync, filter=_json(wanted), **query)

    def strangers_in(self, room: str) -> set[str]:
        members = self.call("GET", f"{_path(room)}/joined_members", _Members).joined
        return members.keys() - {self.account.bot, self.account.owner}


def sign_in(order: Order, job: jobs.SignIn) -> Iterator[Report]:
    client = _Client(order, is_signed_in=False)
    login = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": client.account.user},
        "password": order.secret,
        "initial_device_display_name": "Hiro",
    }
    yield jobs.SignedIn(client.call("POST", "login", _Session, login).access_token)


def discover(order: Order, job: Discover) -> Iterator[Report]:
    name = (client := _Client(order)).call("GET", "account/whoami", _Session).user_id
    if name == client.account.owner:
        raise HiroError(Code.DENIED, "That is your own account. Register another one for Hiro.")
    yield Discovered(replace(client.account, bot=name), f"It is signed in as {name}.")


def open_room(order: Order, job: jobs.OpenRoom) -> Iterator[Report]:
    """Create a room that only Hiro can invite to or change, so it stays private and readable."""
    client = _Client(order)
    position = client.sync([]).next_batch
    no_previews = {"type": "org.matrix.room.preview_urls", "content": {"disable": True}}
    room = {
        "name": "Hiro",
        "preset": "private_chat",
        "is_direct": True,
        "invite": [client.account.owner],
        "initial_state": [no_previews],
        "power_level_content_override": {"invite": 100, "state_default": 100},
    }
    made = client.call("POST", "createRoom", _CreatedRoom, room).room_id
    with suppress(HiroError):
        if job.former:
            client.call("POST", f"{_path(job.former)}/leave", dict, {})
    yield jobs.Room(made, position)


@pausing
def listen(order: Order, job: jobs.Listen) -> Iterator[Report]:
    (client := _Client(order)).allow_polls()
    position, seconds = job.position, 0
    for _ in polls():
        news = client.sync([job.chat], since=position, timeout=seconds * 1000)
        events = _between(client, job.chat, position, news.next_batch) if news.rooms.join else []
        events = [it for it in events if it.sender != client.account.bot]
        is_private = bool(events) and not client.strangers_in(job.chat)
        heard = (_incoming(client, job.chat, it, is_private) for it in events)
        position, seconds = news.next_batch, POLL_SECONDS
        yield Heard(tuple(filter(None, heard)), position)
        await_go()


@pausing
def say(order: Order, job: jobs.Say) -> Iterator[Report]:
    client, message = _Client(order), job.message
    if strangers := client.strangers_in(job.chat):
        raise HiroError(
            Code.DENIED,
            f"{min(strangers)} is in the room, so Hiro is silent there. For a new room, run "
            f"`hiro accounts pair {client.account.name}`.",
        )
    parts = [(_defanged(it.text), it.is_receipt) for it in message.parts]
    parts += [("React with 👍 to approve, or 👎 to reject.", True)] * bool(message.token)
    content = {
        "msgtype": "m.text",
        "body": "\n".join(text for text, _ in parts),
        "format": "org.matrix.custom.html",
        "formatted_body": "".join(_block(*it) for it in parts),
        "m.mentions": {},
        "com.beeper.linkpreviews": [],
        **({_TOKEN: message.token} if message.token else {}),
    }
    client.call("PUT", f"{_path(job.chat)}/send/m.room.message/{message.key}", dict, content)
    yield from ()


def _between(client: _Client, room: str, start: str, end: str) -> list[_Event]:
    events: list[_Event] = []
    query = {"dir": "f", "to": end, "limit": _PAGE, "filter": _json({"types": _EVENTS})}
    while True:
        page = client.call("GET", f"{_path(room)}/messages", _Page, **query, **{"from": start})
        events += page.chunk
        if page.end in (None, start):
            return events
        start = page.end or start


def _incoming(client: _Client, room: str, event: _Event, is_private: bool) -> Incoming | None:
    heard = Incoming(event.event_id, "other", room, event.sender, is_private)
    heard = replace(heard, sent_at=event.origin_server_ts / 1000, sender_name=event.sender)
    try:
        content = msgspec.convert(event.content, _Content)
    except msgspec.ValidationError:
        return None
    relation = content.relation
    if relation.rel_type == "m.replace" or not event.content:  # An edit, or one that was deleted.
        return None
    if event.type == "m.reaction":
        decision = _DECISIONS.get(relation.key[:1])  # A skin tone may follow.
        token = decision and _token_of(client, room, relation.event_id)
        return replace(heard, kind=decision, text=token) if token else None
    if content.msgtype != "m.text":
        return heard
    text = _QUOTED_REPLY.sub("", content.body) if relation.is_reply else content.body
    quotes = "<blockquote" in content.formatted_body.rpartition("</mx-reply>")[2]
    # No standard marks a forward. The clients that do so each have a name for it.
    is_forwarded = quotes or has_a_typed_quotation(text)
    is_forwarded = is_forwarded or any(it.endswith("forwarded") for it in event.content)
    kind = "forwarded" if is_forwarded else "text"
    return replace(heard, kind=kind, text=text.strip()) if text.strip() else None


def _token_of(client: _Client, room: str, event_id: str) -> str:
    try:
        card = client.call("GET", f"{_path(room)}/event/{quote(event_id, safe='')}", _Event)
    except HiroError as error:
        if error.code is not Code.INVALID:
            raise
        return ""
    return str(card.content.get(_TOKEN, "")) if card.sender == client.account.bot else ""


def _defanged(text: str) -> str:
    """Break links, since Matrix has no way to disable previews in every client."""

    def broken(word: str) -> str:
        is_a_link = _OF_A_LINK.search(word) and not _MAIL_ADDRESS.fullmatch(word)
        return re.sub(rf"[{_DOTS}](?=\w)|:(?=//)", r"[\g<0>]", word) if is_a_link else word

    return re.sub(r"\S+", lambda it: broken(it[0]), text)


def _block(text: str, is_receipt: bool) -> str:
    tag = "blockquote" if is_receipt else "p"
    return f"<{tag}>{'<br>'.join(map(html.escape, text.split(chr(10))))}</{tag}>"


def _path(room: str) -> str:
    return f"rooms/{quote(room, safe='')}"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
