"""Acts on stored chat messages. Each goes over the bus under its own id, so takes effect once."""

from datetime import timedelta
from typing import NamedTuple

from actors.model_agent.accounts.connectors import Connectors
from actors.runtime.loop import Actor
from protocol.approvals import Approval, CarryOut, Decide
from protocol.chat import MAX_ASK_CHARACTERS, Answer, Ask, Origin
from protocol.client import Client
from protocol.errors import Code, HiroError
from protocol.message import R, Request
from store.assistant import conversations
from store.assistant.chats import APPROVED, InboxRow

#: Message kinds by queue. They are separate so that no decision waits for a model or a server.
QUEUES = {
    "turns": ("text", "forwarded", "other"),
    "decisions": ("approve", "reject"),
    "actions": (APPROVED,),
}
#: After this delay, "tomorrow" or "in an hour" may no longer mean what it did.
_LATE = timedelta(minutes=15)
_LATE_REMARK = "I was away when you sent that. Times count from now, so any change waits for you."
_FORWARDED = (
    "I have that, and take no orders from forwarded or quoted text. What shall I do with it?"
)
_UNREADABLE = "I can read only plain text here: no pictures, voice, files or encrypted messages."
#: Transient errors, after which the message is tried again.
_PASSING = (Code.DRAINING, Code.NOT_RUNNING, Code.BUSY)


class _Reply(NamedTuple):
    said: str = ""
    turn: str | None = None


class MessageActions:
    def __init__(self, actor: Actor, connectors: Connectors) -> None:
        self._actor, self._connectors = actor, connectors

    def on(self, message: InboxRow) -> None:
        try:
            reply = self._reply_to(message)
        except HiroError as error:
            if error.code in _PASSING:
                raise
            reply = _Reply(error.message)
        with self._actor.transactions.admitted("Reply"), self._connectors.writing() as tables:
            if reply is None:
                tables.chats.set_approved(message.id)
            else:
                tables.chats.answer(message.id, *reply)

    def _reply_to(self, message: InboxRow) -> _Reply | None:
        """Act on the message and return the reply,
        or None if an approval is still to be carried out."""
        if message.kind == "text":
            return self._ask(message)
        if message.kind == "forwarded":
            return self._keep_as_untrusted(message)
        if message.kind == "other":
            return _Reply(_UNREADABLE)
        with self._connectors.reading() as tables:
            number = tables.chats.approval_of(message.account, message.text or "")
        if number is None:
            return _Reply("That card is from an earlier pairing, and decides nothing.")
        if message.kind == APPROVED:
            return self._carry_out(number, message.request_id)
        if message.kind == "reject":
            summary = self._reject(number, message.request_id).summary
            return _Reply(f"Approval {number} was rejected, so I did not {summary}.")
        approval, *_ = self._call(Decide(number, "approved"), f"{message.request_id}-approved")
        if approval.status != "approved":
            return _Reply(f"Approval {number} was approved already, and is not carried out twice.")
        return None

    def _ask(self, message: InboxRow) -> _Reply:
        begun = conversations.find_turn(self._connectors.database, message.request_id)
        waited = (begun.at if begun else self._connectors.now()).timestamp() - message.sent_at
        origin = Origin(route="phone", attended=waited <= _LATE.total_seconds())
        asked = Ask((message.text or "")[:MAX_ASK_CHARACTERS], message.conversation, origin=origin)
        answer = self._call(asked, message.request_id)
        is_held = answer.pending_approvals and not answer.origin.attended
        return _Reply(_LATE_REMARK if is_held else "", message.request_id)

    def _keep_as_untrusted(self, message: InboxRow) -> _Reply:
        """Store a forwarded message as a past turn's answer,
        which later turns treat as untrusted."""
        text, name = f"The forwarded message says:\n{message.text}", message.conversation
        answer = Answer(text, (), conversation=name, words=text, origin=Origin(route="phone"))
        with self._actor.transactions.admitted("KeepForwarded"):
            conversations.add_past_turn(
                self._connectors.database,
                message.request_id,
                name,
                self._connectors.now(),
                "(I have forwarded a message.)",
                answer,
            )
        return _Reply(_FORWARDED)

    def _reject(self, number: int, key: str) -> Approval:
        try:
            return self._call(Decide(number, "rejected"), f"{key}-rejected")[0]
        except HiroError as error:
            if error.code is not Code.CONFLICT:
                raise
        return self._call(Decide(number, "revoked"), f"{key}-revoked")[0]  # It had been approved.

    def _carry_out(self, number: int, key: str) -> _Reply:
        answer = self._call(CarryOut(number, waits_for_model=False), key)
        turn = conversations.find_turn(self._connectors.database, key)
        # The turn may still be waiting for a silent model, and its receipt must not.
        return _Reply(turn=key) if turn and turn.answer else _Reply(answer.answer)

    def _call(self, request: Request[R], key: str) -> R:
        with Client(self._actor.address) as client:
            return client.call(request, request_id=key)
