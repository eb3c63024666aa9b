"""What goes to the phone: answers, notifications and approvals' cards, in messages that fit."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.rules import approvals
from actors.model_agent.accounts.connectors import Connectors
from protocol.cards import card_text
from protocol.message import Update, version_of
from protocol.phone_chat import MarkOutgoing, NextOutgoing, Outgoing
from protocol.plain_text import safe
from store.assistant import conversations
from store.assistant.chats import ChatRow, OutboxRow
from store.assistant.tables import StoredTables

#: In UTF-16 units. Telegram takes 4,096; and with its HTML, this fits Matrix's 64 KiB.
MESSAGE_LENGTH = 4000
MAX_PIECES = 5
_OLD = timedelta(minutes=5)
_CUT = Update(
    "text", "The rest is too long for this chat. The web app has it all.", is_receipt=True
)
_GONE = "That has since been deleted."


def unnotified(tables: StoredTables) -> list[ChatRow]:
    last = tables.notifications.last_id()
    return [it for it in tables.chats.listed() if it.sender and it.notified < last]


def post_notifications(tables: StoredTables) -> None:
    for chat in unnotified(tables):
        for number, kind, subject in tables.notifications.after(chat.notified):
            approval = subject if kind == "approval" else None
            tables.chats.post(chat.account, notification=number, approval=approval)
            chat.notified = number


def next_outgoing(connectors: Connectors, request: NextOutgoing) -> Outgoing | None:
    with connectors.reading() as tables:
        chat = tables.chats.get(request.account)
        if chat is None or chat.chat != request.chat:
            return None
        under_way = {it.request_id for it in tables.chats.unanswered()}
        # A card comes after the answer that tells of it.
        for row in sorted(tables.chats.unsent(chat.account), key=lambda it: bool(it.approval)):
            if row.approval and states.find(tables, row.approval).turn in under_way:
                continue
            if row.pieces_started <= row.pieces_sent:
                limit = connectors.settings.accounts.chat_messages_per_hour
                tables.accounts.require_room(chat.account, limit, "chat_messages_per_hour")
            return _message(connectors, tables, row)
    return None


def mark(tables: StoredTables, request: MarkOutgoing) -> None:
    row = tables.chats.outgoing(request.id)
    if row is None or not row.is_waiting or row.pieces_sent != request.piece:
        return
    if request.state != "started" or row.pieces_started <= request.piece:
        tables.accounts.audit(row.account, "message", request.state, row.approval, request.detail)
    row.pieces_started = request.piece + 1
    if request.state == "started":
        return
    row.pieces_sent += 1
    tables.accounts.troubled(row.account, request.detail or None)
    if request.is_last:
        tables.chats.close(row)


def in_pieces(parts: Iterable[Update]) -> list[tuple[Update, ...]]:
    """Pack the parts into messages that fit the length limit, with a newline between parts."""
    pieces: list[list[Update]] = []
    room = 0
    for part in parts:
        for text in _cut(safe(part.text[: (MAX_PIECES + 1) * MESSAGE_LENGTH])):
            if _length(text) > room:
                pieces.append([])
                room = MESSAGE_LENGTH
            pieces[-1].append(replace(part, text=text))
            room -= _length(text) + 1
    if len(pieces) > MAX_PIECES:
        pieces[MAX_PIECES:] = [[_CUT]]
    return [*map(tuple, pieces)]


def _message(connectors: Connectors, tables: StoredTables, row: OutboxRow) -> Outgoing:
    parts, token = [_receipt(row.text)], ""
    if row.approval:
        parts, is_decided_here = _card(tables, row.approval)
        token = row.key * is_decided_here
    elif row.notification and (it := tables.notifications.get(row.notification)):
        since = f" (from {it.at.astimezone(tables.now.tzinfo):%a %H:%M})"
        parts = [_receipt(it.title + since * (tables.now - it.at > _OLD)), Update("text", it.text)]
    elif row.turn and (turn := conversations.find_turn(connectors.database, row.turn)):
        parts += [*turn.answer.parts(), _receipt(turn.answer.error or "")] if turn.answer else []
    pieces = in_pieces(parts)[row.pieces_sent :] or [(_receipt(_GONE),)]
    key = version_of(row.key, row.pieces_sent)
    return Outgoing(row.id, row.pieces_sent, len(pieces) == 1, key, pieces[0], token)


def _card(tables: StoredTables, number: int) -> tuple[list[Update], bool]:
    approval = approvals.shown(tables, states.find(tables, number))
    if approval.status != "pending":
        return [
            _receipt(f"Approval {number} is {approval.status}, and needs nothing of you.")
        ], False
    whole = [_receipt(f"Approval {number}: {card_text(approval)}")]
    if len(in_pieces(whole)) == 1:
        return whole, True
    elsewhere = (
        f"Approval {number} is too long to show whole here, so it cannot be decided here. Open "
        f"the web app, or run `hiro approvals show {number}`."
    )
    return [_receipt(elsewhere)], False


def _cut(text: str) -> Iterator[str]:
    """Split text to the message limit, at a line or word break where possible."""
    while _length(text := text.strip()) > MESSAGE_LENGTH:
        head = text.encode("utf-16-le")[: 2 * MESSAGE_LENGTH].decode("utf-16-le", errors="ignore")
        ends = (head.rfind(it, len(head) // 2) for it in "\n ")
        end = next((it for it in ends if it > 0), len(head))
        yield text[:end].rstrip()
        text = text[end:]
    if text:
        yield text


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _receipt(text: str) -> Update:
    return Update("text", text, is_receipt=True)
