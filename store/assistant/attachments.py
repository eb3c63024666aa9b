"""Store mail attachments, the text extracted from PDFs, and calendar invitations."""

import hashlib
from collections.abc import Sequence
from functools import partial

from sqlmodel import Field, Session, SQLModel, col, select

from protocol.mail_jobs import Parsed, Place
from store.assistant.files import StoredFiles
from store.assistant.mail import StoredMail
from store.columns import to_json
from store.database import run_sql

_DESCRIBE = """UPDATE attachments
SET type = ?3, size = ifnull(?4, size), sha256 = ifnull(?5, sha256),
    due = iif(?6 AND text = '' AND problem IS NULL, (SELECT at FROM mail WHERE id = ?1), due)
WHERE mail = ?1 AND number = ?2"""
_DUE = """SELECT mail FROM attachments a INDEXED BY attachments_due
WHERE due IS NOT NULL AND {} ORDER BY due DESC LIMIT ?"""
_IS_KEPT = "EXISTS (SELECT 1 FROM files f WHERE f.sha256 = a.sha256)"
_IS_THERE = """EXISTS (
    SELECT 1 FROM places p WHERE p.mail = a.mail AND +account = ? AND validity >= 0
)"""
_LATER = """SELECT m.id FROM invitations CROSS JOIN mail m ON m.id = mail
WHERE uid = ? AND m.at > (SELECT at FROM mail WHERE id = ?) AND ics <> ? ORDER BY m.at DESC"""


class AttachmentRow(SQLModel, table=True):
    __tablename__ = "attachments"
    mail: int = Field(primary_key=True)
    number: int = Field(primary_key=True)
    name: str
    type: str
    size: int | None
    sha256: str | None
    due: int | None
    problem: str | None
    text: str


class InvitationRow(SQLModel, table=True):
    __tablename__ = "invitations"
    mail: int = Field(primary_key=True)
    uid: str
    ics: str


class StoredAttachments:
    def __init__(self, session: Session, mail: StoredMail, files: StoredFiles) -> None:
        self._session = session
        self._run = partial(run_sql, session)
        self._mail = mail
        self._files = files

    def of(self, mail_id: int) -> list[AttachmentRow]:
        query = select(AttachmentRow).where(AttachmentRow.mail == mail_id)
        rows = self._session.exec(query.order_by(col(AttachmentRow.number)))
        return [AttachmentRow(**it.model_dump()) for it in rows]

    def take_in(self, mail_id: int, parsed: Parsed, room: int) -> tuple[int, bool]:
        """Store an imported mail's attachments. Return the `room` left and whether all fitted."""
        kept: dict[int, str] = {}
        fits = True
        for number, part in enumerate(parsed.parts, 1):
            if part.content is not None:
                is_new = self._files.size(hashlib.sha256(part.content).hexdigest()) is None
                if is_new and len(part.content) > room:
                    fits = False
                    continue
                kept[number] = self._files.keep(part.content, imported=True)
                room -= len(part.content) * is_new
        self.describe(mail_id, parsed, kept)
        return room, fits

    def describe(self, mail_id: int, parsed: Parsed, kept: dict[int, str] | None = None) -> None:
        """Record attachment details and any invitation. `kept` has an imported mail's file hashes
        by number; None means that the files are on a server."""
        if parsed.invitation is not None:
            query = "INSERT OR IGNORE INTO invitations VALUES (?, ?, ?)"
            self._run(query, mail_id, parsed.invitation.uid, parsed.calendar)
            query = "UPDATE mail SET invitation = ? WHERE id = ? AND invitation IS NULL"
            self._run(query, to_json(parsed.invitation), mail_id)
        if parsed.parts:
            self._name(mail_id, parsed.attachments)
        for number, part in enumerate(parsed.parts, 1):
            name, sha256 = parsed.attachments[number - 1], (kept or {}).get(number)
            is_a_pdf = part.type == "application/pdf" or name.lower().endswith(".pdf")
            is_due = is_a_pdf and (kept is None or sha256 is not None)
            size = None if part.content is None else len(part.content)
            self._run(_DESCRIBE, mail_id, number, part.type, size, sha256, is_due)

    def hold(self, mail_id: int, number: int, content: bytes) -> str:
        """Temporarily store an attachment fetched from a server, and return its SHA-256."""
        query = "UPDATE attachments SET sha256 = ? WHERE mail = ? AND number = ?"
        self._run(query, sha256 := self._files.keep(content), mail_id, number)
        return sha256

    def due(self, limit: int, account: str | None = None) -> list[int]:
        """Return the latest mails with a PDF still to extract, stored locally or in `account`."""
        query, values = (_IS_THERE, [account]) if account else (_IS_KEPT, [])
        return list(dict.fromkeys(self._run(_DUE.format(query), *values, limit).scalars()))

    def note_read(self, mail_id: int, number: int, text: str, problem: str | None) -> None:
        query = """UPDATE attachments SET due = NULL, text = ?, problem = ?
            WHERE mail = ? AND number = ?"""
        with self._mail.reindexing(mail_id):
            self._run(query, text, problem, mail_id, number)

    def place_of(self, mail_id: int) -> Place | None:
        query = "SELECT folder, validity, uid FROM places WHERE mail = ? AND validity >= 0"
        row = self._run(query, mail_id).first()
        return Place(*row) if row else None

    def invitation(self, mail_id: int) -> str | None:
        row = self._session.get(InvitationRow, mail_id)
        return row.ics if row else None

    def later_invitation(self, mail_id: int) -> int | None:
        """Return the latest newer mail with a different invitation to the same event."""
        row = self._session.get_one(InvitationRow, mail_id)
        found: int | None = self._run(_LATER, row.uid, mail_id, row.ics).scalar()
        return found

    def _name(self, mail_id: int, names: Sequence[str]) -> None:
        """Correct the stored attachment names, which an older release may have listed wrongly."""
        query = "SELECT name FROM attachments WHERE mail = ? ORDER BY number"
        if list(self._run(query, mail_id).scalars()) != list(names):
            self._run("UPDATE mail SET attachments = ? WHERE id = ?", to_json(names), mail_id)
            with self._mail.reindexing(mail_id):
                self._run("DELETE FROM attachments WHERE mail = ?", mail_id)
            self._mail.list_attachments(mail_id, names)
