"""Query mail by thread, with each thread's drafts and approvals. The queries return ids."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Literal, NamedTuple

from sqlmodel import Session

from store.assistant.mail import LINKED
from store.columns import to_json
from store.database import fetch_rows

_BATCH = 100
_LAST = 2**63 - 1
_IN_FOLDER = {
    "received": "status = 'received'",
    "unread": "status = 'received' AND unread",
    "sent": "status = 'sent'",
}
_EACH = "(SELECT value FROM json_each(?))"
_WITH = """SELECT at, record FROM sightings INDEXED BY sightings_in_mail
WHERE kind = 'mail' AND email = ? ORDER BY at DESC LIMIT ?"""
_ANSWERING = f"""SELECT id FROM drafts INDEXED BY drafts_by_original
WHERE status = 'draft' AND json_extract(letter, '$.references[#-1]') IN {_EACH}
ORDER BY id DESC LIMIT ?"""

Stored = Literal["received", "unread", "sent"]


class Member(NamedTuple):
    """The fields of a mail that a thread listing needs. Members sort by time."""

    at: int
    id: int
    message_id: str | None
    status: str
    unread: bool

    def is_in(self, folder: Stored) -> bool:
        return self.unread if folder == "unread" else self.status == folder


class ThreadIndex:
    def __init__(self, session: Session) -> None:
        self._query = partial(fetch_rows, session)

    def members(self, mail_id: int) -> list[Member]:
        """Return all the mails in this mail's thread, including itself."""
        query = f"""SELECT at, id, message_id, status, unread FROM mail
            WHERE id IN (SELECT * FROM ({LINKED}) UNION SELECT ?)"""
        return [Member(*it) for it in self._query(query, mail_id, mail_id)]

    def latest(self, folder: Stored, before: int | None) -> Iterator[tuple[int, list[Member]]]:
        """Each thread's latest mail in the folder, with the thread's members. The latest first."""
        seen: set[int] = set()
        for mail_id in (it for it in self._walk(folder, before) if it not in seen):
            members = self.members(mail_id)
            seen.update(it.id for it in members)
            # Otherwise the thread is on an earlier page.
            if max(it for it in members if it.is_in(folder)).id == mail_id:
                yield mail_id, members

    def latest_with(self, emails: Collection[str]) -> Iterator[tuple[int, list[Member]]]:
        """Like `latest`, over the last hundred mails from or to each of these addresses."""
        found = {tuple(row) for it in emails for row in self._query(_WITH, it.lower(), _BATCH)}
        seen: set[int] = set()
        for mail_id in (it for _, it in sorted(found, reverse=True) if it not in seen):
            members = self.members(mail_id)
            seen.update(it.id for it in members)
            yield mail_id, members

    def named(self, message_id: str) -> int | None:
        query = """SELECT min(id) FROM thread_links CROSS JOIN mail ON id = thread_links.mail
            WHERE name = ?1 AND +message_id = ?1"""
        found: int | None = self._query(query, message_id)[0][0]
        return found

    def drafts(self, before: int | None, limit: int) -> list[int]:
        query = "SELECT id FROM drafts WHERE status = 'draft' AND id < ? ORDER BY id DESC LIMIT ?"
        return [it for (it,) in self._query(query, before or _LAST, limit)]

    def drafts_after(self, message_ids: Collection[str], limit: int) -> list[int]:
        return [it for (it,) in self._query(_ANSWERING, to_json(list(message_ids)), limit)]

    def last_approval(self, action: str, subject: int) -> int:
        """Return the id of the latest approval for this action and subject, or 0."""
        query = "SELECT ifnull(max(id), 0) FROM approvals WHERE subject = ? AND action = ?"
        return int(self._query(query, subject, action)[0][0])

    def _walk(self, folder: Stored, before: int | None) -> Iterator[int]:
        query = f"""SELECT at, id FROM mail WHERE {_IN_FOLDER[folder]} AND (at, id) < (?, ?)
            ORDER BY at DESC, id DESC LIMIT {_BATCH}"""
        start = "SELECT at, id FROM mail WHERE id = ?"
        rows = self._query(start, before) if before else [(_LAST, _LAST)]
        while rows and (rows := self._query(query, *rows[-1])):
            yield from (mail_id for _, mail_id in rows)
