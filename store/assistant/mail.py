"""The mailbox, its full-text index, and where each message is on its server."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import compress, groupby
from typing import Any, NamedTuple

import msgspec
from sqlmodel import Field, Session, SQLModel

from protocol.agenda import FOUND_CHARACTERS, Mail
from protocol.connector import Filed, Flags, Folder, Parsed
from store.columns import from_json, to_json

#: Runs one statement, and gives its rows.
Query = Callable[..., Sequence[Any]]

_AS_JSON = f"""json_object('id', id, 'status', status, 'from', sender, 'to', json("to"),
    'subject', subject, 'text', substr(text, 1, {FOUND_CHARACTERS}), 'date', date,
    'account', account, 'message_id', message_id, 'references', json("references"),
    'reply_to', json(reply_to), 'attachments', json(attachments),
    'unread', json(iif(unread, 'true', 'false')),
    'automated', json(iif(automated, 'true', 'false')),
    'answered', json(iif(answered, 'true', 'false')))"""
_NEWEST = f"SELECT {_AS_JSON} FROM mail WHERE {{}} ORDER BY at DESC, id DESC LIMIT ?"
_HITS = "SELECT rowid AS id, {} AS words, {} AS names FROM mail_words WHERE mail_words MATCH ?"
_BEST = f"""
SELECT words, {_AS_JSON} FROM (
    SELECT id, words, names, at AS time
    FROM (SELECT id, sum(words) AS words, sum(names) AS names FROM ({{}}) GROUP BY id)
    CROSS JOIN mail INDEXED BY mail_as_hits USING (id)
    ORDER BY words DESC, names DESC, at DESC, id DESC LIMIT ?
) CROSS JOIN mail USING (id) ORDER BY words DESC, names DESC, time DESC, id DESC"""
_LATEST = f"""
SELECT {_AS_JSON} FROM mail WHERE id IN (
    SELECT id FROM mail_words CROSS JOIN mail INDEXED BY mail_as_hits ON id = mail_words.rowid
    WHERE mail_words MATCH ? AND status = ? ORDER BY at DESC LIMIT 200
) ORDER BY at DESC, id DESC"""
_INSERT = """INSERT INTO mail (status, sender, "to", subject, text, date, account, message_id,
    "references", reply_to, attachments, identity, at, unread, automated, answered, filed)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_FLAG = """UPDATE mail SET unread = ?2 AND status = 'received', answered = ?3
WHERE id = ?1 AND (unread, answered) <> (?2 AND status = 'received', ?3)"""
_IMPORTED = "account IS NULL AND identity IS NOT NULL"
_DIRECTION = """iif(filed = 'sent' OR (filed = '' AND sender IN (SELECT value FROM json_each(?1))),
    'sent', 'received')"""
_INDEX = "INSERT INTO mail_words (mail_words, rowid, sender, recipients, words) VALUES (?,?,?,?,?)"
_OF_A_FOLDER = "account = ? AND folder = ? AND validity = ? AND uid = ?"
#: These scripts are written without spaces, so each character is indexed as a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SURER = ("", "delivered", "sent")
_FOUND = msgspec.json.Decoder(Mail)


class PlaceRow(SQLModel, table=True):
    __tablename__ = "places"
    account: str = Field(primary_key=True)
    folder: str = Field(primary_key=True)
    validity: int = Field(primary_key=True)
    uid: int = Field(primary_key=True)
    mail: int | None
    unread: bool
    answered: bool


class Exchange(NamedTuple):
    """Imported mails that are alike in who wrote to whom."""

    sender: str
    to: tuple[str, ...]
    filed: Filed
    mails: int


class MailIndex:
    """Searches, each one statement, so that they need no session."""

    def __init__(self, query: Query) -> None:
        self._query = query

    def matching(self, words: Sequence[str], limit: int) -> list[tuple[int, Mail]]:
        if not words:
            return []
        parts = [_HITS.format(1, 0), _HITS.format(0, 1)] * len(words)
        terms = [it for word in words for it in (_phrase(word), f"sender: {_phrase(word)}")]
        rows = self._query(_BEST.format(" UNION ALL ".join(parts)), *terms, limit)
        return [(count, _FOUND.decode(mail)) for count, mail in rows]

    def exchanged(self, address: str, status: str) -> list[Mail]:
        column = "recipients" if status == "sent" else "sender"
        rows = self._query(_LATEST, f"{column}: {_phrase(address)}", status)
        return [_FOUND.decode(mail) for (mail,) in rows]

    def received(self, limit: int, *, unread: bool) -> list[Mail]:
        query = _NEWEST.format("status = 'received'" + " AND unread" * unread)
        return [_FOUND.decode(mail) for (mail,) in self._query(query, limit)]

    def written_since(self, moment: datetime, limit: int) -> list[Mail]:
        query = _NEWEST.format("NOT automated AND at >= ?")
        return [_FOUND.decode(mail) for (mail,) in self._query(query, moment.timestamp(), limit)]


class StoredMail(MailIndex):
    def __init__(self, session: Session) -> None:
        super().__init__(lambda sql, *values: self._run(sql, *values).fetchall())
        self._session = session

    def add(self, mail: Mail, identity: str | None = None, filed: Filed = "") -> int:
        lists = (mail.references, mail.reply_to, mail.attachments)
        date = msgspec.to_builtins(mail.date)
        mail_id = self._run(
            _INSERT,
            *(mail.status, mail.sender, to_json(mail.to), mail.subject, mail.text, date),
            *(mail.account, mail.message_id, *map(to_json, lists), identity),
            *(int(mail.date.timestamp()), mail.unread, mail.automated, mail.answered, filed),
        ).lastrowid
        self._index(None, mail_id, mail.sender, to_json(mail.to), mail.subject, mail.text)
        return int(mail_id)

    def take_in(self, parsed: Parsed, account: str | None, *, sent: bool) -> tuple[int, bool]:
        """Its id, and whether it is new. One that is known keeps its flags."""
        same = """SELECT id, automated, filed FROM mail
            WHERE identity = ? AND ifnull(account, '') = ?"""
        for mail_id, automated, filed in self._query(same, parsed.identity, account or ""):
            if sent:
                self._run("UPDATE mail SET status = 'sent', unread = 0 WHERE id = ?", mail_id)
            # One copy in Sent settles it, though another was delivered, as through a list.
            learnt = (automated or parsed.automated, max(filed, parsed.filed, key=_SURER.index))
            if learnt != (automated, filed):
                self._run("UPDATE mail SET automated = ?, filed = ? WHERE id = ?", *learnt, mail_id)
            return mail_id, False
        ours = """UPDATE mail SET identity = ? WHERE status = 'sent' AND message_id = ?
            AND +identity IS NULL AND account = ? RETURNING id"""
        if sent and (rows := self._query(ours, parsed.identity, parsed.message_id, account)):
            return rows[0][0], False
        flags = parsed.flags or Flags()
        mail = Mail(
            *(0, parsed.sender, parsed.to, parsed.subject, parsed.text, parsed.date),
            *("sent" if sent else "received", account, parsed.message_id),
            *(parsed.references, parsed.reply_to, parsed.attachments),
            *(flags.unread and not sent, parsed.automated, flags.answered),
        )
        return self.add(mail, parsed.identity, parsed.filed), True

    def flag(self, mail_id: int, flags: Flags) -> bool:
        """Whether that changed it. What the owner sent is never unread."""
        return bool(self._run(_FLAG, mail_id, flags.unread, flags.answered).rowcount)

    def exchanges(self) -> list[Exchange]:
        query = f'SELECT sender, "to", filed, count(*) FROM mail WHERE {_IMPORTED} GROUP BY 1, 2, 3'
        rows = self._run(query)
        return [Exchange(who, from_json(to, tuple[str, ...]), *rest) for who, to, *rest in rows]

    def credit(self, senders: Collection[str]) -> None:
        """Imported mail from these is the owner's. One that was delivered may be forged."""
        self._run(
            f"""UPDATE mail SET status = {_DIRECTION}, unread = 0
            WHERE {_IMPORTED} AND status <> {_DIRECTION}""",
            to_json(sorted(senders)),
        )

    def sent_as(self, account: str, message_id: str) -> int | None:
        query = "SELECT id FROM mail WHERE status = 'sent' AND message_id = ? AND account = ?"
        return next((int(row[0]) for row in self._query(query, message_id, account)), None)

    def folders(self, account: str) -> tuple[Folder, ...]:
        query = """SELECT folder, validity, uid, unread, answered FROM places
            WHERE account = ? ORDER BY 1, 2"""
        folders = []
        for (name, validity), rows in groupby(self._run(query, account), lambda row: row[:2]):
            uids, *flags = zip(*(it[2:] for it in rows), strict=True)
            folders.append(
                Folder(name, validity, uids, *(tuple(compress(uids, it)) for it in flags))
            )
        return tuple(folders)

    def place(
        self, account: str, folder: Folder, uid: int, mail_id: int | None, flags: Flags
    ) -> None:
        values = (account, folder.name, folder.validity, uid, mail_id, flags.unread, flags.answered)
        self._run("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?, ?)", *values)

    def follow_places(self, mail_id: int | None) -> bool:
        """Read or answered in one folder is so in all. Whether that changed it."""
        query = "SELECT min(unread), max(answered) FROM places WHERE mail = ? GROUP BY mail"
        return any(self.flag(mail_id or 0, Flags(*it)) for it in self._query(query, mail_id))

    def reflag(self, account: str, folder: Folder) -> int:
        """How many messages that changed."""
        query = f"UPDATE places SET unread = ?, answered = ? WHERE {_OF_A_FOLDER} RETURNING mail"
        unread, answered, changed = set(folder.unread), set(folder.answered), 0
        for uid in folder.uids:
            place = (account, folder.name, folder.validity, uid)
            for (mail_id,) in self._query(query, uid in unread, uid in answered, *place):
                changed += self.follow_places(mail_id)
        return changed

    def vanish(self, account: str, folder: Folder) -> int:
        """How many messages are now nowhere on the server, and so have been removed."""
        removed = 0
        for uid in folder.uids:
            place = (account, folder.name, folder.validity, uid)
            gone = self._query(f"DELETE FROM places WHERE {_OF_A_FOLDER} RETURNING mail", *place)
            for (mail_id,) in gone:
                if self._query("SELECT 1 FROM places WHERE mail = ? LIMIT 1", mail_id):
                    self.follow_places(mail_id)
                else:
                    removed += self._remove(mail_id)
        return removed

    def erase(self, account: str) -> int:
        self._run("DELETE FROM places WHERE account = ?", account)
        ids = self._query("SELECT id FROM mail WHERE account = ?", account)
        removed = sum(self._remove(mail_id) for (mail_id,) in ids)
        # Until its parts are merged, the index only notes that the words were taken out.
        self._run("INSERT INTO mail_words (mail_words) VALUES ('optimize')")
        return removed

    def _remove(self, mail_id: int | None) -> int:
        query = 'DELETE FROM mail WHERE id = ? RETURNING id, sender, "to", subject, text'
        for row in (rows := self._query(query, mail_id)):
            self._index("delete", *row)
        return len(rows)

    def _index(
        self, command: str | None, mail_id: int, sender: str, to: str, subject: str, text: str
    ) -> None:
        self._run(_INDEX, command, mail_id, *map(_plain, (sender, to, f"{subject} {text}")))

    def _run(self, sql: str, *values: object) -> Any:
        return self._session.connection().exec_driver_sql(sql, values)


def _plain(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFC", bare))


def _phrase(word: str) -> str:
    """Quoted, so that nothing in it is read as an operator."""
    return '"{}"'.format(_plain(word).replace('"', " ").replace("\0", " "))
