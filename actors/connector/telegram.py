"""Telegram's Bot API, by long polling. The account's secret is the bot's token."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from actors.connector import fetching, servers
from actors.connector.channel import await_go
from actors.connector.chat_api import Api, RateLimitError, has_a_typed_quotation, pausing, polls
from protocol.connector import Discover, Discovered, Order, Report
from protocol.errors import Code, HiroError
from protocol.phone_chat import POLL_SECONDS, Heard, Incoming, Listen, Say

T = TypeVar("T")

_REMEDIES = {
    401: "Connect it again, with the token that @BotFather gives.",
    403: "If you have blocked the bot, unblock it.",
    404: "Connect it again, with the token that @BotFather gives.",
    409: "Another program is reading this bot's messages. Give Hiro a bot of its own.",
}


class _Limits(Struct):
    retry_after: float = 1


class _Envelope(Struct):
    ok: bool
    result: Raw = Raw(b"null")
    description: str = ""
    parameters: _Limits = field(default_factory=_Limits)


class _User(Struct):
    id: int
    first_name: str = ""
    username: str = ""


class _Chat(Struct):
    id: int
    type: str


class _Entity(Struct):
    type: str


class _Message(Struct):
    message_id: int
    chat: _Chat
    date: int = 0
    sender: _User | None = field(default=None, name="from")
    text: str = ""
    caption: str = ""
    entities: list[_Entity] = []
    forward_origin: Any = None
    #: An inline bot wrote it, and the sender only picked it.
    via_bot: Any = None


class _Press(Struct):
    id: str
    sender: _User = field(name="from")
    message: _Message | None = None
    data: str = ""


class _Update(Struct):
    """One update. Edits arrive in a field that is not declared here, so they are ignored."""

    update_id: int
    message: _Message | None = None
    callback_query: _Press | None = None


class _Webhook(Struct):
    url: str = ""


class _Bot(Api):
    def __init__(self, order: Order) -> None:
        super().__init__(order)
        self._token = order.secret.strip()
        if not re.fullmatch(r"\d+:[\w-]+", self._token, re.ASCII):
            raise HiroError(Code.DENIED, "That is no bot's token. @BotFather gives one.")
        self.id = self._token.partition(":")[0]

    def call(self, method: str, kind: type[T], **arguments: object) -> T:
        reply = self.fetch("POST", f"bot{self._token}/{method}", arguments)
        if (envelope := self.read(reply, _Envelope)).ok:
            return self.read(reply._replace(body=bytes(envelope.result)), kind)
        if reply.status == 429:
            raise RateLimitError(self.host, envelope.parameters.retry_after)
        if reply.status >= 500:
            raise fetching.refusal(reply)
        said = f"{self.host} said: {servers.brief(envelope.description)}."
        code = Code.INVALID if reply.status == 400 else Code.DENIED
        raise HiroError(code, f"{said} {_REMEDIES.get(reply.status, '')}".strip())


def discover(order: Order, job: Discover) -> Iterator[Report]:
    name = (bot := _Bot(order)).call("getMe", _User).username
    if bot.call("getWebhookInfo", _Webhook).url:
        raise HiroError(Code.DENIED, f"@{name} has a webhook. {_REMEDIES[409]}")
    yield Discovered(replace(bot.account, bot=name), f"The token is that of @{name}.")


@pausing
def listen(order: Order, job: Listen) -> Iterator[Report]:
    """Poll for updates. No offset is saved: Telegram tracks it, and ids can restart, so an old one
    could skip updates."""
    (bot := _Bot(order)).allow_polls()
    offset, seconds, wanted = 0, 0, ("message", "callback_query")
    for _ in polls():
        updates = bot.call(
            "getUpdates", list[_Update], offset=offset, timeout=seconds, allowed_updates=wanted
        )
        yield Heard(tuple(filter(None, (_incoming(bot.id, it) for it in updates))))
        await_go()
        for press in filter(None, (it.callback_query for it in updates)):
            with suppress(HiroError):  # It only ends the button's spinner.
                bot.call("answerCallbackQuery", bool, callback_query_id=press.id)
        offset, seconds = max((it.update_id + 1 for it in updates), default=0), POLL_SECONDS


@pausing
def say(order: Order, job: Say) -> Iterator[Report]:
    """Send a message with no parse mode, so its text is never read as markup."""
    text, entities, more = "", [], dict[str, object]()
    for part in job.message.parts:
        text += "\n" * bool(text)
        if part.is_receipt:
            place = {"offset": _units(text), "length": _units(part.text)}
            entities.append({"type": "blockquote", **place})
        text += part.text
    if token := job.message.token:
        row = [
            {"text": it.title(), "callback_data": f"{it}:{token}"} for it in ("approve", "reject")
        ]
        more["reply_markup"] = {"inline_keyboard": [row]}
    _Bot(order).call(
        "sendMessage",
        _Message,
        chat_id=int(job.chat),
        text=text,
        entities=entities,
        link_preview_options={"is_disabled": True},
        **more,
    )
    yield from ()


def _incoming(bot: str, update: _Update) -> Incoming | None:
    if (press := update.callback_query) and press.message:
        decision, _, token = press.data.partition(":")
        pressed = replace(_addressed(press.message.chat, press.sender), id=press.id, text=token)
        return replace(pressed, kind=decision) if decision in ("approve", "reject") else None
    if (it := update.message) is None or it.sender is None:
        return None
    heard = _addressed(it.chat, it.sender)
    heard = replace(heard, id=f"{bot}:{it.chat.id}:{it.message_id}", sent_at=it.date)
    quotes = any(entity.type.endswith("blockquote") for entity in it.entities)
    quotes = quotes or has_a_typed_quotation(it.text)
    if (it.forward_origin or it.via_bot or quotes) and (it.text or it.caption):
        return replace(heard, kind="forwarded", text=it.text or it.caption)
    if not it.text:
        return heard
    text = re.sub(r"\A/start\b", "", it.text).strip()  # How Telegram opens a chat with a bot.
    return replace(heard, kind="text", text=text) if text else None


def _addressed(chat: _Chat, sender: _User) -> Incoming:
    name = f"@{sender.username}" if sender.username else sender.first_name
    is_private = chat.type == "private"
    return Incoming("", "other", str(chat.id), str(sender.id), is_private, sender_name=name)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
