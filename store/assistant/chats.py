"""Store phone chats: the pairing, received messages, and messages waiting to be sent."""

import secrets
from datetime import datetime

from sqlmodel import Field, Session, SQLModel, col, delete, select, text

from protocol.client import new_request_id
from protocol.phone_chat import Incoming
from store.columns import timestamp

# The kind of an "approve" message that has been decided but not yet carried out.
APPROVED = "approved"


class ChatRow(SQLModel, table=True):
    __tablename__ = "chats"
    account: str = Field(primary_key=True)
    chat: str
    position: str
    # The paired user's id and display name.
    sender: str | None = None
    paired_with: str | None = None
    # The pairing code. None once it is used or has had too many wrong tries.
    code: str | None
    code_expires_at: str
    wrong_tries: int = 0
    #: The last notification that has gone into the outbox.
    notified: int = 0

    def awaits_code(self, now: datetime) -> bool:
        return self.code is not None and now < datetime.fromisoformat(self.code_expires_at)


class InboxRow(SQLModel, table=True):
    """A received message. The row is kept, without its text, to detect redelivery."""

    __tablename__ = "chat_inbox"
    id: int = Field(default=None, primary_key=True)
    account: str
    message: str
    request_id: str
    kind: str
    at: str
    conversation: str
    sent_at: float
    # None once it has been handled.
    text: str | None


class OutboxRow(SQLModel, table=True):
    """A message to send. It refers to its content, so that anything forgotten first is not sent."""

    __tablename__ = "chat_outbox"
    id: int = Field(default=None, primary_key=True)
    account: str
    #: Random. For an approval's card it is also the token that decides it.
    key: str
    text: str = ""
    turn: str | None = None
    notification: int | None = None
    approval: int | None = None
    pieces_started: int = 0
    pieces_sent: int = 0
    is_waiting: bool = True


class StoredChats:
    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now

    def listed(self) -> list[ChatRow]:
        return list(self._session.exec(select(ChatRow)))

    def get(self, account: str) -> ChatRow | None:
        return self._session.get(ChatRow, account)

    def start(self, chat: ChatRow) -> None:
        """Replace the account's chat, which invalidates the old one's approval cards."""
        self.remove(chat.account)
        self._session.add(chat)

    def remove(self, account: str) -> None:
        self._session.exec(delete(ChatRow).where(col(ChatRow.account) == account))

    def has(self, account: str, message: str) -> bool:
        query = select(InboxRow.id).where(InboxRow.account == account, InboxRow.message == message)
        return self._session.exec(query).first() is not None

    def latest(self, account: str) -> InboxRow | None:
        query = select(InboxRow).where(InboxRow.account == account, InboxRow.conversation != "")
        return self._session.exec(query.order_by(col(InboxRow.id).desc()).limit(1)).first()

    def receive(self, account: str, message: Incoming, conversation: str = "") -> None:
        """Store an incoming message. With no conversation, only record that it was seen."""
        row = InboxRow(
            account=account,
            message=message.id,
            request_id=f"phone-{new_request_id()}",
            kind=message.kind,
            at=timestamp(self._now),
            conversation=conversation,
            sent_at=message.sent_at,
            text=message.text if conversation else None,
        )
        self._session.add(row)

    def unanswered(self) -> list[InboxRow]:
        query = select(InboxRow).where(text("text IS NOT NULL")).order_by(col(InboxRow.id))
        return [InboxRow(**it.model_dump()) for it in self._session.exec(query)]

    def set_approved(self, received: int) -> None:
        if row := self._session.get(InboxRow, received):
            row.kind = APPROVED

    def answer(self, received: int, said: str, turn: str | None) -> None:
        """Mark a message handled and queue the reply, unless its chat has since been removed."""
        if (row := self._session.get(InboxRow, received)) and row.text is not None:
            row.text = None
            self.post(row.account, said, turn=turn)

    def post(
        self,
        account: str,
        said: str = "",
        *,
        turn: str | None = None,
        notification: int | None = None,
        approval: int | None = None,
    ) -> None:
        row = OutboxRow(
            account=account,
            key=secrets.token_hex(16),
            text=said,
            turn=turn,
            notification=notification,
            approval=approval,
        )
        self._session.add(row)

    def unsent(self, account: str) -> list[OutboxRow]:
        query = select(OutboxRow).where(text("is_waiting"), OutboxRow.account == account)
        return list(self._session.exec(query.order_by(col(OutboxRow.id))))

    def outgoing(self, row_id: int) -> OutboxRow | None:
        return self._session.get(OutboxRow, row_id)

    def close(self, row: OutboxRow) -> None:
        if row.approval is None:
            self._session.delete(row)
        else:
            row.is_waiting = False

    def approval_of(self, account: str, token: str) -> int | None:
        its = OutboxRow.account == account, OutboxRow.key == token
        return self._session.exec(select(OutboxRow.approval).where(*its)).first()
