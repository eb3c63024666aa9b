"""Searches the simulated mailbox, mimicking the real full-text index."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec.structs import replace

from actors.assistant.words import key_words
from protocol.agenda import FOUND_CHARACTERS, Document, Mail


class SimulatedMail:
    def __init__(self, mails: Collection[Mail]) -> None:
        self._mails = sorted(mails, key=lambda it: (it.date, it.id), reverse=True)

    def matching(self, words: Sequence[str], limit: int) -> list[tuple[int, Mail]]:
        def count(text: str) -> int:
            stems = set(key_words(text))
            return sum(set(key_words(word)) <= stems for word in words)

        def whole(it: Mail) -> str:
            attached = (document.text for document in it.documents)
            return " ".join([it.sender, *it.to, *it.bcc, it.subject, it.text, *attached])

        counts = {it: count(whole(it)) for it in self._mails}
        ranked = sorted(filter(counts.get, counts), key=lambda it: (-counts[it], -count(it.sender)))
        return [(counts[it], _cut(it)) for it in ranked[:limit]]

    def exchanged(self, address: str, status: str) -> list[Mail]:
        def people(mail: Mail) -> str:
            return " ".join((*mail.to, *mail.bcc) if status == "sent" else [mail.sender]).lower()

        return [it for it in self._mails if it.status == status and address.lower() in people(it)]

    def received(self, limit: int, *, unread: bool) -> list[Mail]:
        found = [it for it in self._mails if it.status == "received" and (it.unread or not unread)]
        return list(map(_cut, found[:limit]))

    def written_since(self, moment: datetime, limit: int) -> list[Mail]:
        found = [it for it in self._mails if it.date >= moment and not it.automated]
        return list(map(_cut, found[:limit]))

    def thread(self, mail_id: int, limit: int) -> list[int]:
        links = {
            it.id: {it.message_id, *it.references[:1], *it.references[-1:]} - {None}
            for it in self._mails
        }
        names = set(links[mail_id])
        while more := {name for it in links.values() if it & names for name in it} - names:
            names |= more
        return [number for number, it in links.items() if it & names][:limit]

    def documents(self, mail_id: int) -> tuple[Document, ...]:
        return next(it.documents for it in self._mails if it.id == mail_id)

    def own_addresses(self) -> set[str]:
        return {it.sender for it in self._mails if it.status == "sent"}


def _cut(mail: Mail) -> Mail:
    return replace(mail, text=mail.text[:FOUND_CHARACTERS], documents=())
