"""Taking in what a chat service delivers, and acting on each of the owner's messages once."""

from datetime import datetime, timedelta

from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.phone_chat import pairing
from actors.transactions import Transactions
from protocol.approvals import CarryOut, Decide
from protocol.chat import MAX_ASK_CHARACTERS, Answer, Ask, Origin
from protocol.client import Client
from protocol.errors import Code, HiroError
from protocol.phone_chat import Receive
from store.assistant import conversations
from store.assistant.chats import InboxRow
from store.assistant.tables import StoredTables

DECISIONS = ("approve", "reject")
#: After this much silence, a new conversation begins.
_SILENCE = timedelta(hours=6)
#: "Tomorrow" or "in an hour" may no longer mean what it did.
_LATE = timedelta(minutes=15)
_LATE_REMARK = "I was away when you sent that. Times count from now, so any change waits for you."
_FORWARDED = (
    "I have that, and take no orders from forwarded or quoted text. What shall I do with it?"
)
_UNREADABLE = "I can read only plain text here: no pictures, voice, files or encrypted messages."
#: The message waits, and is tried again.
_PASSING = (Code.DRAINING, Code.NOT_RUNNING, Code.BUSY)


def receive(tables: StoredTables, request: Receive) -> None:
    if (chat := tables.chats.get(request.account)) is None:
        return
    account = tables.accounts.usable(request.account)
    tables.accounts.troubled(account.name, None)
    for it in request.messages:
        if chat.chat not in ("", it.chat):
            continue
        chat.position = request.position
        if not it.is_private or tables.chats.has(account.name, it.id):
            continue
        if chat.awaits_code(tables.now):
            tables.chats.receive(account.name, it)
            pairing.try_code(tables, account, chat, it)
        elif it.sender == chat.sender:
            is_late = tables.now.timestamp() - it.sent_at > _LATE.total_seconds()
            tables.chats.receive(
                account.name, it, _conversation(tables, chat.account), is_late=is_late
            )


def act_on(
    connectors: Connectors, client: Client, message: InboxRow, transactions: Transactions
) -> None:
    """Through the bus, under the message's own id, so a crash or a drain repeats nothing."""
    try:
        if message.kind in DECISIONS:
            said, turn = _decide(connectors, client, message)
        elif message.kind == "text":
            said, turn = _ask(client, message)
        elif message.kind == "forwarded":
            with transactions.admitted("KeepForwarded"):
                said, turn = _keep_as_untrusted(connectors, message)
        else:
            said, turn = _UNREADABLE, None
    except HiroError as error:
        if error.code in _PASSING:
            raise
        said, turn = error.message, None
    with transactions.admitted("Answer"), connectors.writing() as tables:
        tables.chats.answer(message.id, said, turn)


def _ask(client: Client, message: InboxRow) -> tuple[str, str | None]:
    origin = Origin(route="phone", attended=not message.is_late)
    asked = Ask((message.text or "")[:MAX_ASK_CHARACTERS], message.conversation, origin=origin)
    answer = client.call(asked, request_id=message.request_id)
    return _LATE_REMARK * bool(message.is_late and answer.pending_approvals), message.request_id


def _keep_as_untrusted(connectors: Connectors, message: InboxRow) -> tuple[str, str | None]:
    """As the answer of a turn that no model took, which later turns trust no more than mail."""
    text = f"The forwarded message says:\n{message.text}"
    answer = Answer(
        text, (), conversation=message.conversation, words=text, origin=Origin(route="phone")
    )
    conversations.add_past_turn(
        connectors.database,
        *(message.request_id, message.conversation, connectors.now()),
        "(I have forwarded a message.)",
        answer,
    )
    return _FORWARDED, None


def _decide(connectors: Connectors, client: Client, message: InboxRow) -> tuple[str, str | None]:
    with connectors.reading() as tables:
        number = tables.chats.approval_of(message.account, message.text or "")
    if number is None:
        return "That card is no longer in use. Decide it in the web app, or ask again.", None
    decision = Decide(number, "approved" if message.kind == "approve" else "rejected")
    approval, *_ = client.call(decision, request_id=f"{message.request_id}-decision")
    if approval.status == "approved":
        client.call(CarryOut(number, waits_for_model=False), request_id=message.request_id)
        return "", message.request_id
    if message.kind == "approve":
        return f"Approval {number} was approved already, and is not carried out twice.", None
    return f"Approval {number} was rejected, so I did not {approval.summary}.", None


def _conversation(tables: StoredTables, account: str) -> str:
    last = tables.chats.latest(account)
    if last and tables.now - datetime.fromisoformat(last.at) < _SILENCE:
        return last.conversation
    return f"{account}-{tables.now:%Y%m%d-%H%M}"
