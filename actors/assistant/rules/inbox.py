"""The inbox: what is recent, what is unread, and what awaits a reply."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from protocol.agenda import ListMail, Mail


class MailSearch(Protocol):
    def matching(self, words: Sequence[str], limit: int) -> list[tuple[int, Mail]]:
        """With how many of the words each holds. Most first; then by its sender's; then latest."""

    def exchanged(self, address: str, status: str) -> list[Mail]:
        """The latest that may be from that address, if received, or to it, if sent."""


def list_mail(mailbox: MailSearch, request: ListMail, now: datetime) -> list[Mail]:
    return mailbox.exchanged("", "received")[: request.limit]
