"""Pairing a chat with the one account that sends the code shown on this machine."""

import re
import secrets
from datetime import timedelta

from actors.assistant.approvals import states
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.reminders import due_reminders
from protocol.accounts import Account
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.phone_chat import READERS, Incoming, OpenRoom, Pairing, Room
from store.assistant.chats import ChatRow
from store.assistant.tables import StoredTables
from store.columns import timestamp

LIFETIME = timedelta(minutes=10)
TRIES = 5
_DIGITS = 8


def pair(connectors: Connectors, name: str, cancel: Cancel) -> Pairing:
    with connectors.writing() as tables:
        if not (account := tables.accounts.usable(name)).is_chat:
            raise HiroError(Code.INVALID, f"{name} is no chat, so there is nothing to pair.")
        former = chat.chat if (chat := tables.chats.get(name)) else ""
        tables.chats.remove(name)  # At once: a lost phone must not wait for a server.
    room = Room("", "")
    if account.kind == "matrix":
        room = connectors.result(Room, OpenRoom(former), account, cancel)
    code = f"{secrets.randbelow(10**_DIGITS):0{_DIGITS}}"
    with connectors.writing() as tables:
        tables.accounts.usable(name)
        expires_at = tables.now + LIFETIME
        tables.chats.start(
            ChatRow(
                account=name,
                chat=room.chat,
                position=room.position,
                code=code,
                code_expires_at=timestamp(expires_at),
            )
        )
        tables.accounts.audit(name, "pair", "code shown")
    return Pairing(code, expires_at, _instructions(account, code))


def try_code(tables: StoredTables, account: Account, chat: ChatRow, message: Incoming) -> None:
    """Pair if the message has the code.
    A wrong code gets no reply, so a stranger learns nothing."""
    given = re.sub(r"[\s-]", "", message.text)
    is_a_try = message.kind == "text" and re.fullmatch(r"[0-9]+", given)
    if not is_a_try or account.owner not in ("", message.sender):
        return
    if secrets.compare_digest(given, chat.code or ""):
        chat.code, chat.chat, chat.sender = None, message.chat, message.sender
        chat.paired_with = " ".join(message.sender_name.split()) or message.sender
        chat.notified, unannounced = (
            tables.notifications.last_id(),
            due_reminders.unannounced(tables),
        )
        for it in states.still_open(tables):
            if it.status == "pending" and it not in unannounced:
                tables.chats.post(account.name, approval=it.id)
        tables.accounts.audit(account.name, "pair", "done", detail=f"With {message.sender}")
        title = f"{account.kind.title()} is paired with {chat.paired_with}"
        text = f"Ask me anything there. {READERS[account.kind]}"
    else:
        chat.wrong_tries += 1
        if chat.wrong_tries < TRIES:
            return
        chat.code = None
        tables.accounts.audit(account.name, "pair", "failed", detail=f"{TRIES} wrong codes")
        title = f"{account.kind.title()} was not paired"
        text = f"{TRIES} wrong codes came. For a new one, run `hiro accounts pair {account.name}`."
    tables.notifications.add(f"pairing:{account.name}:{message.id}", "account", title, text)


def _instructions(account: Account, code: str) -> str:
    if account.kind == "matrix":
        return f"As {account.owner}, accept the invitation from {account.bot}, and send it {code}"
    return f"On your phone, send {code} to @{account.bot}, or open https://t.me/{account.bot}?start={code}"
