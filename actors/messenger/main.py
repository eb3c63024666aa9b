"""Entry point of the messenger process. All state and decisions stay with the model-agent."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Literal

from actors.runtime.loop import Actor, serve
from launcher import connector
from protocol import phone_chat as chats
from protocol.accounts import CHAT_SERVICES, AccountKind
from protocol.cancel import Cancel
from protocol.client import Client
from protocol.connector import Job, Report
from protocol.errors import Code, HiroError
from protocol.phone_chat import Heard, Link, Outgoing, RetryAfter

#: A send and its final status update must end before the transaction counts as stuck.
_SEND_SECONDS = 40.0
_LONGEST_PAUSE = 60.0
#: Errors that come from Hiro itself, not from the chat service.
_OF_HIRO = (Code.CANCELLED, Code.DRAINING, Code.NOT_RUNNING)


class _Direction:
    """The send or receive loop for one chat service, with exponential back-off on failure."""

    def __init__(self, actor: Actor, kind: AccountKind, action: Literal["receive", "send"]) -> None:
        self._actor, self._kind, self._action = actor, kind, action
        self._pause = self._resume_at = 0.0
        self._link: Link | None = None
        self._cancel = Cancel()
        self._chore = actor.chore(f"{kind} {action}", self._run, every=60, topic=chats.TOPIC)

    def follow(self, links: list[Link]) -> None:
        """Wake the loop, restarting it if its linked chat has changed."""
        now, was = self._own(links), self._link
        if was and (now is None or (now.account, now.chat) != (was.account, was.chat)):
            self._pause = self._resume_at = 0.0
            self._cancel.set(HiroError(Code.CANCELLED, "The chat has changed."))
            self._chore.wake()

    def _own(self, links: list[Link]) -> Link | None:
        return next((it for it in links if it.account.kind == self._kind), None)

    def _run(self) -> None:
        if time.monotonic() >= self._resume_at and not self._actor.transactions.draining:
            with Client(self._actor.address) as client:
                self._try(client)
        if (wait := self._resume_at - time.monotonic()) > 0:
            self._chore.again_within(wait)

    def _try(self, client: Client) -> None:
        self._cancel, link = Cancel(), None
        try:
            link = self._link = self._own(client.call(chats.ListLinks()))
            if link is not None:
                (self._receive if self._action == "receive" else self._send)(client, link)
        except HiroError as error:
            if error.code in _OF_HIRO:
                return
            self._pause = min(max(2 * self._pause, 1.0), _LONGEST_PAUSE)
            self._resume_at = time.monotonic() + self._pause
            if link is not None:
                name = link.account.name
                client.call(chats.ReportTrouble(name, self._action, error.code, error.message))

    def _receive(self, client: Client, link: Link) -> None:
        with self._job(chats.Listen(link.chat, link.position), link, self._cancel) as reports:
            for number, it in enumerate(reports):
                if isinstance(it, RetryAfter):
                    self._resume_at = time.monotonic() + it.seconds
                elif isinstance(it, Heard) and (it.messages or not number):
                    client.call(chats.Receive(link.account.name, it.messages, it.position))
                if number:  # The first poll is a short one, and proves little.
                    self._pause = 0.0

    def _send(self, client: Client, link: Link) -> None:
        while time.monotonic() >= self._resume_at:
            # All in one transaction, so that nothing is sent that was chosen before a drain.
            with self._actor.transactions.bounded("SendMessage", _SEND_SECONDS) as cancel:
                message = client.call(chats.NextOutgoing(link.account.name, link.chat))
                if message is None:
                    return
                self._deliver(client, link, message, cancel)

    def _deliver(self, client: Client, link: Link, message: Outgoing, cancel: Cancel) -> None:
        mark = partial(chats.MarkOutgoing, message.id, message.piece, message.is_last)
        client.call(mark("started"))
        try:
            with self._job(chats.Say(link.chat, message), link, cancel) as reports:
                pauses = [it.seconds for it in reports if isinstance(it, RetryAfter)]
        except HiroError as error:
            if error.code is not Code.INVALID:
                raise
            client.call(mark("failed", error.message))  # Or it blocks later messages.
            return
        if pauses:
            self._resume_at = time.monotonic() + pauses[0]
        else:
            self._pause = 0.0
            client.call(mark("done"))

    def _job(
        self, job: Job, link: Link, cancel: Cancel
    ) -> AbstractContextManager[Iterator[Report]]:
        order = connector.order_for(job, link.account, self._actor.settings.accounts)
        silence = connector.allowed_silence(order) + chats.POLL_SECONDS
        return connector.started(order, self._actor.home.path, cancel, silence)


def setup(actor: Actor) -> None:
    directions = [
        *(_Direction(actor, kind, "receive") for kind in CHAT_SERVICES),
        *(_Direction(actor, kind, "send") for kind in CHAT_SERVICES),
    ]

    def watch() -> None:
        with Client(actor.address) as client:
            links = client.call(chats.ListLinks())
        for direction in directions:
            direction.follow(links)

    actor.chore("links", watch, every=60, topic=chats.TOPIC)


if __name__ == "__main__":
    serve(setup)
