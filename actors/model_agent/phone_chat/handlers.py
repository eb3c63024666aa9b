"""The model-agent's handlers and chores for chats with the phone."""

from functools import partial

from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.phone_chat import inbox, message_actions, outbox, pairing
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Chore, Lane
from protocol import phone_chat as chats
from protocol.errors import HiroError

_LOOK_SECONDS = 60.0


class PhoneChats:
    def __init__(self, actor: Actor, connectors: Connectors) -> None:
        self._actor, self._connectors = actor, connectors
        self._had_chats = False
        self._actions = message_actions.MessageActions(actor, connectors)
        self._queues = [
            actor.chore(f"phone {name}", partial(self._act, kinds), every=_LOOK_SECONDS)
            for name, kinds in message_actions.QUEUES.items()
        ]
        self._posting = actor.chore("phone outbox", self._post, every=_LOOK_SECONDS)

    def serve(self) -> Chore:
        """Returns the chore to wake when there may be news, or an account has changed."""
        handle = self._actor.handle
        handle(chats.Pair, self._pair, lane=Lane(threads=1, capacity=4))
        handle(chats.ListLinks, self._links)
        handle(chats.Receive, self._receive)
        handle(chats.NextOutgoing, lambda it, _: outbox.next_outgoing(self._connectors, it))
        handle(chats.MarkOutgoing, self._mark)
        handle(chats.ReportTrouble, self._report)
        return self._posting

    def _pair(self, request: chats.Pair, call: Call) -> chats.Pairing:
        try:
            return pairing.pair(self._connectors, request.name, call.cancel)
        finally:
            self._actor.announce(chats.TOPIC)

    def _links(self, *_: object) -> list[chats.Link]:
        with self._connectors.reading() as tables:
            return [
                chats.Link(status.account, it.chat, it.position)
                for it in tables.chats.listed()
                if (status := tables.accounts.get(it.account)).on
            ]

    def _receive(self, request: chats.Receive, _: Call) -> None:
        with self._connectors.writing() as tables:
            inbox.receive(tables, request)
        if request.messages:
            self._wake()
            self._connectors.wake_chores()

    def _mark(self, request: chats.MarkOutgoing, _: Call) -> None:
        with self._connectors.writing() as tables:
            outbox.mark(tables, request)

    def _report(self, request: chats.ReportTrouble, _: Call) -> None:
        error = HiroError(request.code, request.message)
        self._connectors.report_trouble(request.account, request.action, error)

    def _wake(self) -> None:
        for chore in (*self._queues, self._posting):
            chore.wake()

    def _act(self, kinds: tuple[str, ...]) -> None:
        with self._connectors.reading() as tables:
            waiting = (it for it in tables.chats.unanswered() if it.kind in kinds)
            message = next((it for it in waiting if tables.accounts.get(it.account).on), None)
        if message is not None and not self._actor.transactions.draining:
            self._actions.on(message)
            self._wake()

    def _post(self) -> None:
        with self._connectors.reading() as tables:
            has_chats, has_news = bool(tables.chats.listed()), bool(outbox.unnotified(tables))
        if has_news:
            with self._actor.transactions.admitted("Notify"), self._connectors.writing() as tables:
                outbox.post_notifications(tables)
        if has_chats or self._had_chats:
            self._actor.announce(chats.TOPIC)
        self._had_chats = has_chats


def messages_to_come(connectors: Connectors) -> set[str]:
    """Return the ids of unanswered messages.
    They will be resent, so their turns are not abandoned."""
    with connectors.reading() as tables:
        return {it.request_id for it in tables.chats.unanswered()}
