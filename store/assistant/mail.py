"""Store mail, its full-text index, and each message's location on its server."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import compress, groupby
from typing import Any, Literal, NamedTuple

import msgspec
from sqlmodel import Field, Session, SQLModel

from protocol.agenda import FOUND_CHARACTERS, Document, Mail
from protocol.mail_jobs import Filed, Flags, Folder, Former, Parsed
from store.assistant.full_text import any_form, phrase, searchable
from store.columns import from_json, to_json
from store.database import run_sql

#: Runs one statement, and gives its rows.
Query = Callable[..., Sequence[Any]]
Taken = Literal["added", "updated", "unchanged"]

_AS_JSON = f"""json_object('id', id, 'status', status, 'from', sender, 'to', json("to"),
    'subject', subject, 'text', substr(text, 1, {FOUND_CHARACTERS}), 'date', date,
    'account', account, 'message_id', message_id, 'references', json("references"),
    'reply_to', json(reply_to), 'attachments', json(attachments), 'cc', json(cc),
    'bcc', json(bcc), 'invitation', json(invitation), 'to_names', json(to_names),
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
    "references", reply_to, attachments, identity, at, unread, automated, answered, filed,
    cc, bcc, invitation, to_names, outdated)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"""
_FLAG = """UPDATE mail SET unread = ?2 AND status = 'received', answered = ?3
WHERE id = ?1 AND (unread, answered) <> (?2 AND status = 'received', ?3)"""
_IMPORTED = "account IS NULL AND identity IS NOT NULL"
_DIRECTION = """iif(filed = 'sent' OR (filed = '' AND sender IN (SELECT value FROM json_each(?1))),
    'sent', 'received')"""
_INDEX = "INSERT INTO mail_words (mail_words, rowid, sender, recipients, words) VALUES (?,?,?,?,?)"
_OF_A_FOLDER = "account = ? AND folder = ? AND validity = ? AND uid = ?"
_KNOWN = """SELECT id, automated, filed, outdated FROM mail
WHERE identity = ? AND ifnull(account, '') = ?"""
_OUTDATED = """SELECT id, sender, "to", subject, text FROM mail INDEXED BY mail_outdated
WHERE outdated AND at = ? AND message_id IS ? AND account IS ? AND identity IS NOT NULL"""
_INDEXED = """SELECT id, sender, "to" || bcc, subject, text || ifnull(' ' || (
    SELECT group_concat(text, ' ') FROM attachments WHERE mail = ?1 AND text <> ''
), '') FROM mail WHERE id = ?1"""
# Selects the ids of the mails linked to a given one by Message-IDs.
LINKED = """
WITH RECURSIVE reached (name) AS (
    SELECT name FROM thread_links WHERE mail = ?
    UNION SELECT b.name FROM reached CROSS JOIN thread_links a USING (name)
    CROSS JOIN thread_links b USING (mail) LIMIT 20000
)
SELECT mail FROM reached CROSS JOIN thread_links USING (name)"""
_THREAD = f"""SELECT id FROM mail INDEXED BY mail_as_hits WHERE id IN ({LINKED})
ORDER BY at DESC, id DESC LIMIT ?"""
_OWN = """
SELECT sender FROM mail INDEXED BY mail_sent_by_sender WHERE status = 'sent'
UNION SELECT address FROM own_addresses
UNION SELECT ifnull(json_extract(account, '$.address'), json_extract(account, '$.user'))
FROM accounts WHERE json_extract(account, '$.kind') = 'mail'"""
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
    key: str


class DownloadRow(SQLModel, table=True):
    __tablename__ = "downloads"
    account: str = Field(primary_key=True)
    hour: int = Field(primary_key=True)
    bytes: int


class ToIndexRow(SQLModel, table=True):
    __tablename__ = "mail_to_index"
    mail: int = Field(primary_key=True)
    at: int


class OwnAddressRow(SQLModel, table=True):
    __tablename__ = "own_addresses"
    address: str = Field(primary_key=True)


class Exchange(NamedTuple):
    """A count of imported mails with the same sender, recipients and filing."""

    sender: str
    to: tuple[str, ...]
    filed: Filed
    mails: int


class MailIndex:
    """Read-only mail queries. Each is a single statement, so none needs a session."""

    def __init__(self, query: Query) -> None:
        self._query = query

    def matching(self, words: Sequence[str], limit: int) -> list[tuple[int, Mail]]:
        if not words:
            return []
        parts = [_HITS.format(1, 0), _HITS.format(0, 1)] * len(words)
        forms = map(any_form, words, ["", *words], [*words[1:], ""])
        terms = [it for form in forms for it in (form, f"sender: {form}")]
        rows = self._query(_BEST.format(" UNION ALL ".join(parts)), *terms, limit)
        return [(count, _FOUND.decode(mail)) for count, mail in rows]

    def gaps(self) -> list[str]:
        """Describe what is not indexed yet, so that a search does not imply that it is absent."""
        ((left,),) = self._query("SELECT count(*) FROM mail_to_index")
        why = "Hiro is indexing them again after an upgrade"
        gaps = [f"{left:,} older mails were not searched. {why}."] if left else []
        ((due,),) = self._query("SELECT count(*) FROM attachments WHERE due IS NOT NULL")
        return gaps + [
            f"Attached PDFs that are not read yet, and so not searched: {due:,}."
        ] * bool(due)

    def exchanged(self, address: str, status: str) -> list[Mail]:
        column = "recipients" if status == "sent" else "sender"
        rows = self._query(_LATEST, f"{column}: {phrase(address)}", status)
        return [_FOUND.decode(mail) for (mail,) in rows]

    def received(self, limit: int, *, unread: bool) -> list[Mail]:
        query = _NEWEST.format("status = 'received'" + " AND unread" * unread)
        return [_FOUND.decode(mail) for (mail,) in self._query(query, limit)]

    def opening_of(self, mail_id: int) -> Mail:
        """Return a mail with only the first FOUND_CHARACTERS of its text."""
        return _FOUND.decode(self._query(_NEWEST.format("id = ?"), mail_id, 1)[0][0])

    def written_since(self, moment: datetime, limit: int) -> list[Mail]:
        query = _NEWEST.format("NOT automated AND at >= ?")
        return [_FOUND.decode(mail) for (mail,) in self._query(query, moment.timestamp(), limit)]

    def thread(self, mail_id: int, limit: int) -> list[int]:
        return [it for (it,) in self._query(_THREAD, mail_id, limit)]

    def documents(self, mail_id: int) -> tuple[Document, ...]:
        query = "SELECT name, text FROM attachments WHERE mail = ? AND text <> '' ORDER BY number"
        return tuple(Document(*row) for row in self._query(query, mail_id))

    def own_addresses(self) -> set[str]:
        return {it for (it,) in self._query(_OWN)}


class StoredMail(MailIndex):
    def __init__(self, session: Session) -> None:
        super().__init__(lambda sql, *values: self._run(sql, *values).fetchall())
        self._session = session
        self._run = partial(run_sql, session)

    def add(self, mail: Mail, identity: str | None = None, filed: Filed = "") -> int:
        lists = (mail.references, mail.reply_to, mail.attachments)
        date = msgspec.to_builtins(mail.date)
        mail_id = self._run(
            _INSERT,
            *(mail.status, mail.sender, to_json(mail.to), mail.subject, mail.text, date),
            *(mail.account, mail.message_id, *map(to_json, lists), identity),
            *(int(mail.date.timestamp()), mail.unread, mail.automated, mail.answered, filed),
            *(to_json(mail.cc), to_json(mail.bcc), mail.invitation and to_json(mail.invitation)),
            to_json(mail.to_names),
        ).lastrowid
        recipients = to_json(mail.to) + to_json(mail.bcc)
        self._index(None, mail_id, mail.sender, recipients, mail.subject, mail.text)
        self.list_attachments(mail_id, mail.attachments)
        return int(mail_id)

    def list_attachments(self, mail_id: int, names: Sequence[str]) -> None:
        query = "INSERT INTO attachments (mail, number, name) VALUES (?, ?, ?)"
        for number, name in enumerate(names, 1):
            self._run(query, mail_id, number, name)

    @contextmanager
    def reindexing(self, mail_id: int) -> Iterator[None]:
        """Wrap a change to a mail's searchable text, keeping the index in step."""
        self._unindex(mail_id)
        yield
        for row in self._query(_INDEXED, mail_id):
            self._index(None, *row)

    def take_in(self, parsed: Parsed, account: str | None, *, sent: bool) -> tuple[int, Taken]:
        """Store a parsed mail, and return its id and the outcome. A known mail keeps its flags."""
        rows = self._query(_KNOWN, parsed.identity, account or "")
        is_mended = False
        if (not rows or rows[0][-1]) and (earlier := self._earlier(parsed, account)):
            is_mended = self._mend(*earlier, parsed)
            rows = self._query(_KNOWN, parsed.identity, account or "")
        for mail_id, automated, filed, _ in rows:
            if sent:
                self.mark_sent(mail_id)
            # A copy in Sent makes it sent mail, even if another was delivered, as through a list.
            learnt = (automated or parsed.automated, max(filed, parsed.filed, key=_SURER.index))
            if learnt != (automated, filed):
                self._run("UPDATE mail SET automated = ?, filed = ? WHERE id = ?", *learnt, mail_id)
            # Rows from older releases lack both.
            for column, given in (("cc", parsed.cc), ("to_names", parsed.to_names)):
                query = f"UPDATE mail SET {column} = ? WHERE id = ? AND {column} = '[]'"
                is_mended |= bool(given and self._run(query, to_json(given), mail_id).rowcount)
            return mail_id, "updated" if is_mended else "unchanged"
        ours = """UPDATE mail SET identity = ? WHERE status = 'sent' AND message_id = ?
            AND +identity IS NULL AND account = ? RETURNING id"""
        if sent and (rows := self._query(ours, parsed.identity, parsed.message_id, account)):
            return rows[0][0], "unchanged"
        flags = parsed.flags or Flags()
        mail = Mail(
            *(0, parsed.sender, parsed.to, parsed.subject, parsed.text, parsed.date),
            *("sent" if sent else "received", account, parsed.message_id),
            *(parsed.references, parsed.reply_to, parsed.attachments),
            *(flags.unread and not sent, parsed.automated, flags.answered),
            cc=parsed.cc,
            to_names=parsed.to_names,
        )
        return self.add(mail, parsed.identity, parsed.filed), "added"

    def mark_sent(self, mail_id: int) -> None:
        self._run("UPDATE mail SET status = 'sent', unread = 0 WHERE id = ?", mail_id)

    def flag(self, mail_id: int, flags: Flags) -> bool:
        """Set a mail's flags, and return whether they changed. Sent mail is never unread."""
        return bool(self._run(_FLAG, mail_id, flags.unread, flags.answered).rowcount)

    def exchanges(self) -> list[Exchange]:
        query = f'SELECT sender, "to", filed, count(*) FROM mail WHERE {_IMPORTED} GROUP BY 1, 2, 3'
        rows = self._run(query)
        return [Exchange(who, from_json(to, tuple[str, ...]), *rest) for who, to, *rest in rows]

    def mark_sent_by(self, senders: Collection[str]) -> None:
        """Mark imported mail from `senders` as sent, except delivered mail, which may be forged."""
        self._run(
            f"""UPDATE mail SET status = {_DIRECTION}, unread = 0
            WHERE {_IMPORTED} AND status <> {_DIRECTION}""",
            to_json(sorted(senders)),
        )

    def know_as_own(self, addresses: Collection[str]) -> None:
        self._run("DELETE FROM own_addresses")
        self._run(
            "INSERT INTO own_addresses SELECT value FROM json_each(?)", to_json(list(addresses))
        )

    def sent_as(self, account: str, message_id: str) -> int | None:
        query = "SELECT id FROM mail WHERE status = 'sent' AND message_id = ? AND account = ?"
        return next((int(row[0]) for row in self._query(query, message_id, account)), None)

    def folders(self, account: str) -> tuple[Folder, ...]:
        query = """SELECT folder, validity, uid, key, unread, answered FROM places
            WHERE account = ? ORDER BY 1, 2"""
        folders = []
        for (name, validity), rows in groupby(self._run(query, account), lambda row: row[:2]):
            uids, keys, *flags = zip(*(it[2:] for it in rows), strict=True)
            unread, answered = (tuple(compress(uids, it)) for it in flags)
            keyed = dict(compress(zip(uids, keys, strict=True), keys))
            folders.append(Folder(name, validity, uids, unread, answered, keyed))
        return tuple(folders)

    def place(self, account: str, folder: Folder, uid: int, mail_id: int | None) -> None:
        self._run(
            "INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(account, folder.name, folder.validity, uid, mail_id),
            *(uid in folder.unread, uid in folder.answered, folder.keys.get(uid, "")),
        )

    def with_key(self, account: str, key: str) -> int | None:
        query = "SELECT max(mail) FROM places WHERE account = ? AND key = ? AND key <> ''"
        found: int | None = self._query(query, account, key)[0][0]
        return found

    def downloaded(self, account: str, now: datetime) -> int:
        """Return the bytes downloaded in the last day."""
        query = "SELECT ifnull(sum(bytes), 0) FROM downloads WHERE account = ? AND hour >= ?"
        return int(self._query(query, account, _hour(now) - 24)[0][0])

    def count_download(self, account: str, now: datetime, size: int) -> None:
        self._run("DELETE FROM downloads WHERE hour < ?", _hour(now) - 24)
        self._run(
            """INSERT INTO downloads VALUES (?1, ?2, ?3)
            ON CONFLICT (account, hour) DO UPDATE SET bytes = bytes + ?3""",
            *(account, _hour(now), size),
        )

    def follow_places(self, mail_id: int | None) -> bool:
        """Mark a mail read or answered if it is so in any folder. Return whether it changed."""
        query = "SELECT min(unread), max(answered) FROM places WHERE mail = ? GROUP BY mail"
        return any(self.flag(mail_id or 0, Flags(*it)) for it in self._query(query, mail_id))

    def reflag(self, account: str, folder: Folder) -> int:
        """Apply a folder's flags, and return how many messages changed."""
        query = f"""UPDATE places SET unread = ?, answered = ?, key = ?
            WHERE {_OF_A_FOLDER} RETURNING mail"""
        unread, answered, changed = set(folder.unread), set(folder.answered), 0
        for uid in folder.uids:
            place = (account, folder.name, folder.validity, uid)
            marks = (uid in unread, uid in answered, folder.keys.get(uid, ""))
            for (mail_id,) in self._query(query, *marks, *place):
                changed += self.follow_places(mail_id)
        return changed

    def vanish(self, account: str, folder: Folder) -> int:
        """Drop UIDs that left a folder, delete mails now in no folder, and return how many."""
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
        self._run("DELETE FROM downloads WHERE account = ?", account)
        ids = self._query("SELECT id FROM mail WHERE account = ?", account)
        removed = sum(self._remove(mail_id) for (mail_id,) in ids)
        # FTS5 only marks words as deleted until its segments are merged.
        self._run("INSERT INTO mail_words (mail_words) VALUES ('optimize')")
        return removed

    def outdated_copy(self, parsed: Parsed) -> int | None:
        """Return the id of the copy of this mail that an older release imported, if any."""
        return earlier[0] if (earlier := self._earlier(parsed, None)) else None

    def remove_outdated(self, ids: Collection[int]) -> int:
        """Remove those of `ids` that are still marked outdated, and return how many."""
        query = "SELECT 1 FROM mail WHERE id = ? AND outdated"
        return sum(self._remove(it) for it in ids if self._query(query, it))

    def has_some_to_index(self) -> bool:
        return bool(self._query("SELECT 1 FROM mail_to_index LIMIT 1"))

    def index_some(self, most: int) -> None:
        """Index up to `most` of the mails that a migration took out of the index, newest first."""
        due = self._query("SELECT mail FROM mail_to_index ORDER BY at DESC LIMIT ?", most)
        for (mail_id,) in sorted(due):
            self._unindex(mail_id)
            self._index(None, *self._query(_INDEXED, mail_id)[0])

    def _earlier(self, parsed: Parsed, account: str | None) -> tuple[int, bool] | None:
        """Return the id of this mail's outdated copy, and whether it was decoded the same way."""
        former = parsed.former or Former(parsed.identity, parsed.text)
        for identity in (parsed.identity, former.identity):
            for mail_id, *_, outdated in self._query(_KNOWN, identity, account or ""):
                if outdated:
                    return mail_id, True
        when = int(parsed.date.timestamp())
        read = (parsed.sender, to_json(parsed.to), parsed.subject, former.text)
        # In some character sets, a lost letter leaves an ASCII byte behind.
        is_garbled = bool(parsed.message_id) and "\ufffd" in "".join(read)
        for mail_id, *stored in self._query(_OUTDATED, when, parsed.message_id, account):
            if is_garbled or _letters(*stored) == _letters(*read):
                return mail_id, False
        return None

    def _mend(self, mail_id: int, is_decoded_alike: bool, parsed: Parsed) -> bool:
        """Update an outdated copy, and return whether its text changed. A copy that was decoded
        with a guessed character set keeps its text."""
        query = "UPDATE mail SET identity = ?, outdated = 0 WHERE id = ?"
        self._run(query, parsed.identity, mail_id)
        ((text,),) = self._query("SELECT text FROM mail WHERE id = ?", mail_id)
        if is_changed := is_decoded_alike and parsed.former is not None and text != parsed.text:
            with self.reindexing(mail_id):
                self._run("UPDATE mail SET text = ? WHERE id = ?", parsed.text, mail_id)
        return is_changed

    def _remove(self, mail_id: int | None) -> int:
        self._unindex(mail_id)
        return int(self._run("DELETE FROM mail WHERE id = ?", mail_id).rowcount)

    def _unindex(self, mail_id: int | None) -> None:
        if not self._run("DELETE FROM mail_to_index WHERE mail = ?", mail_id).rowcount:
            for row in self._query(_INDEXED, mail_id):
                self._index("delete", *row)

    def _index(self, command: str | None, *row: Any) -> None:
        mail_id, sender, to, subject, text = row
        self._run(_INDEX, command, mail_id, *map(searchable, (sender, to, f"{subject} {text}")))


def _hour(moment: datetime) -> int:
    return int(moment.timestamp()) // 3600


def _letters(*texts: str) -> str:
    """Keep only ASCII letters and digits, which decode the same in any character set."""
    return re.sub("[^A-Za-z0-9]+", "", "".join(texts))
