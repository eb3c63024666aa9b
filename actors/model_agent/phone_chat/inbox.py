"""Taking in what a chat service delivers: only the paired account's messages, and each once."""

from datetime import datetime, timedelta

from actors.model_agent.phone_chat import pairing
from protocol.phone_chat import Receive
from store.assistant.tables import StoredTables

#: After this much silence, a new conversation begins.
_SILENCE = timedelta(hours=6)


def receive(tables: StoredTables, request: Receive) -> None:
    if (chat := tables.chats.get(request.account)) is None:
        return
    account = tables.accounts.usable(request.account)
    tables.accounts.troubled(account.name, None)
    for it in (it for it in request.messages if chat.chat in ("", it.chat)):
        chat.position = request.position
        if not it.is_private:
            if it.sender == chat.sender:
                _tell_of_a_stranger(tables, account.name)
        elif tables.chats.has(account.name, it.id):
            continue
        elif chat.awaits_code(tables.now):
            tables.chats.receive(account.name, it)
            pairing.try_code(tables, account, chat, it)
        elif it.sender == chat.sender:
            tables.chats.receive(account.name, it, _conversation(tables, account.name))


def _tell_of_a_stranger(tables: StoredTables, account: str) -> None:
    text = f"Someone else is in that room. For a new one, run `hiro accounts pair {account}`."
    key = f"stranger:{account}:{tables.now.date()}"
    tables.notifications.add(key, "account", "A message of yours was not read", text)


def _conversation(tables: StoredTables, account: str) -> str:
    last = tables.chats.latest(account)
    if last and tables.now - datetime.fromisoformat(last.at) < _SILENCE:
        return last.conversation
    return f"{account}-{tables.now:%Y%m%d-%H%M}"
