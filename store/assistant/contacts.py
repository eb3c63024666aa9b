"""Store and index contacts. Gathered contacts are derived from the sightings of their address."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlmodel import Field, Session, SQLModel

from protocol.approvals import Change
from protocol.gathering import Sighting, gathered
from protocol.lists import PAGE_ROWS
from protocol.people import (
    MAX_BROWSED_MATCHES,
    BrowseContacts,
    Browsed,
    Contact,
    ListContacts,
    is_an_email,
    name_words,
)
from store.assistant import turn_inputs
from store.assistant.marks import StoredMarks
from store.columns import to_json
from store.database import run_sql

CONTACT = Contact.__name__
_EACH = "(SELECT value FROM json_each(?))"
# A rowid in the full-text index is tier * _TIER + contact id.
_TIER = 1 << 32
_OWN, _WRITTEN_TO, _STRANGER = _TIERS = range(3)
_HITS = f"SELECT rowid % {_TIER} FROM contact_words WHERE contact_words MATCH ?"
# In a query of several words, a word with this many hits is not also matched as a prefix.
_COMMON = 500
# SQLite's LIMIT value for no limit.
_ALL = -1
_SIGHTINGS = f"""SELECT email, role, name, account FROM sightings WHERE email IN {_EACH}
GROUP BY email, role, name, account ORDER BY min(kind), min(record)"""
_WITH_EMAILS = f"""id IN (
    SELECT id FROM contacts WHERE gathered IN {_EACH}
    UNION SELECT contact FROM contact_emails WHERE email IN {_EACH}
)"""
_WRITE = """INSERT INTO contacts VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE
SET (record, gathered, listed_as) = (?2, ?3, ?4)"""
_RECORD = msgspec.json.Decoder(Contact)


class ContactRow(SQLModel, table=True):
    __tablename__ = "contacts"
    id: int = Field(default=None, primary_key=True)
    record: str
    gathered: str | None
    listed_as: str | None


class ContactEmailRow(SQLModel, table=True):
    __tablename__ = "contact_emails"
    email: str = Field(primary_key=True)
    contact: int = Field(primary_key=True)


class StoredContacts:
    def __init__(self, session: Session, changes: list[Change] | None = None) -> None:
        self._session = session
        self._run = partial(run_sql, session)
        self._changes = [] if changes is None else changes

    def get(self, number: int) -> Contact | None:
        return next(iter(self._listed("id = ?", number)), None)

    def page(self, request: ListContacts) -> list[Contact]:
        return self._page(request, self._matching(request, _ALL), PAGE_ROWS)

    def browse(self, request: BrowseContacts) -> Browsed:
        ids = self._matching(request, MAX_BROWSED_MATCHES + 1)
        found = self._page(request, ids and ids[:MAX_BROWSED_MATCHES], request.limit)
        return Browsed(tuple(found), len(ids or ()) > MAX_BROWSED_MATCHES)

    def called(self, words: Sequence[str], most: int, *, or_described: bool) -> list[Contact]:
        columns = "names descriptions" if or_described else "names"
        query = "{{{}}}: ({})".format(columns, " ".join(f'"{it}"' for it in words))
        return self._listed(f"id IN ({_HITS} ORDER BY rowid LIMIT ?)", query, most)

    def with_any(self, words: Iterable[str], starts: Iterable[str], most: int) -> list[Contact]:
        """Return search candidates ranked by BM25, favouring the owner's own contacts."""
        phrases = [f'"{" ".join(name_words(it))}"' for it in words]
        phrases += (f'"{" ".join(name_words(it))}"*' for it in starts)
        best = f"{_HITS} ORDER BY bm25(contact_words, 4, 1, 0.5) * (4 - rowid / {_TIER}) LIMIT ?"
        return self._listed(f"id IN ({best})", " OR ".join(phrases), most) if phrases else []

    def with_emails(self, emails: Collection[str]) -> list[Contact]:
        found = self._listed(_WITH_EMAILS, *[to_json(list(emails))] * 2)
        return [it for it in found if any(email.lower() in emails for email in it.emails)]

    def last_written_to(self, emails: Collection[str]) -> str | None:
        query = f"""SELECT email FROM sightings WHERE email IN {_EACH} AND role = 'recipient'
            ORDER BY at DESC, record DESC LIMIT 1"""
        email: str | None = self._run(query, to_json(list(emails))).scalar()
        return email

    def save(self, contact: Contact) -> Contact:
        before = self.get(contact.id)
        contact = replace(contact, id=contact.id or self.next_id())
        self.put([contact])
        if contact.status == "removed":
            self._drop_cases([contact.id])
        self._changes.append(
            Change(CONTACT, _for_history(before) if before else None, _for_history(contact))
        )
        return contact

    def take_back(self, change: Change) -> bool:
        """Undo a change. False if it was to a gathered contact since removed with their mail."""
        if not (found := self._read("id = ?", change.after["id"])):
            return False
        (now,) = found
        if change.before is None:
            self.delete([now.id])
        elif change.before["source"] is None:
            self.put([msgspec.convert(change.before, Contact)])
        else:
            # The address that they were gathered by is the first, unless the owner took it off.
            email = (*now.former_emails, *now.emails)[0].lower()
            self._erase([it.id for it in self._read("gathered = ?", email)])
            self.put([Contact(email, (email,), id=now.id, source="mail")])
            self.regather([email])
        restored = change.before or {**change.after, "status": "removed"}
        self._changes.append(Change(CONTACT, change.after, restored))
        return True

    def own(self) -> list[Contact]:
        """Return all contacts that were not gathered, including removed ones."""
        return self._read("gathered IS NULL ORDER BY id")

    def next_id(self) -> int:
        query = "SELECT seq FROM sqlite_sequence WHERE name = 'contacts'"
        return int(self._run(query).scalar() or 0) + 1

    def put(self, contacts: Sequence[Contact]) -> None:
        """Write contacts without recording a change in the history."""
        emails = self._unlink([it.id for it in contacts])
        self._write(contacts)
        links = {
            (email.lower(), it.id)
            for it in contacts
            for email in (*it.emails, *it.former_emails)
            if it.source is None
        }
        self._run_each("INSERT INTO contact_emails VALUES (?, ?)", list(links))
        self.regather({*emails, *(email for email, _ in links)})

    def delete(self, ids: Sequence[int]) -> None:
        emails = self._unlink(ids)
        self._erase(ids)
        self._drop_cases(ids)
        self.regather(emails)

    def regather(self, emails: Collection[str]) -> None:
        """Rebuild the gathered contacts for these addresses from their sightings."""
        each, seen = to_json(list(emails)), dict[str, list[Sighting]]()
        for row in self._run(_SIGHTINGS, each):
            seen.setdefault(row[0], []).append(Sighting(*row))
        query = f"""SELECT gathered, record, listed_as IS NOT NULL FROM contacts
            WHERE gathered IN {_EACH}"""
        here = {it[0]: (_RECORD.decode(it[1]), it[2]) for it in self._run(query, each)}
        query = f"SELECT email FROM contact_emails WHERE email IN {_EACH}"
        taken = set(self._run(query, each).scalars())
        number, gone, changed = self.next_id(), [], []
        for email in seen | here:
            was, was_listed = here.get(email, (None, False))
            person = gathered(was.id if was else number, seen.get(email, ()))
            if person is None:
                gone += [was.id] if was else []
            elif was:
                person = replace(person, status=was.status)
                is_listed = person.status == "kept" and email not in taken
                changed += [person] * ((person, is_listed) != (was, was_listed))
            elif email not in taken:
                changed.append(person)
                number += 1
        self._erase(gone)
        self._write(changed, taken)

    def _matching(self, request: ListContacts | BrowseContacts, most: int) -> list[int] | None:
        """Return the matching ids, the owner's own contacts first, or None for an empty query."""
        if not (query := request.query.strip().lower()):
            return None
        if is_an_email(query) and self.with_emails([query]):
            return [it.id for it in self._listed(_WITH_EMAILS, *[to_json([query])] * 2)]
        words = self._starts(name_words(request.query)) or '""'
        own = f"AND rowid < {_TIER}" * request.own
        return list(self._run(f"{_HITS} {own} ORDER BY rowid LIMIT ?", words, most).scalars())

    def _page(
        self, request: ListContacts | BrowseContacts, among: list[int] | None, limit: int
    ) -> list[Contact]:
        # The unary plus stops SQLite from using the address index, which would need a full sort.
        tests = ["+gathered IS NULL"] * request.own
        values: list[object] = []
        if among is not None:
            tests.append(f"id IN {_EACH}")
            values.append(to_json(among))
        if request.after:
            tests.append("(listed_as, id) > (SELECT listed_as, id FROM contacts WHERE id = ?)")
            values.append(request.after)
        test = " AND ".join(tests) or "1"
        return self._listed(f"{test} ORDER BY listed_as, id LIMIT {limit}", *values)

    def _starts(self, words: Sequence[str]) -> str:
        """Build a prefix query. Common words are matched whole: FTS5 reads every prefix hit."""
        common = f"{_HITS} LIMIT 1 OFFSET {_COMMON - 1}"
        whole = [it for it in words if words[1:] and self._run(common, f'"{it}"').first()]
        return " ".join(f'"{it}"' + "*" * (it not in whole) for it in words)

    def _write(self, contacts: Sequence[Contact], taken: Collection[str] = ()) -> None:
        rows, words, new = [], [], self.next_id()
        self._unindex([it.id for it in contacts if it.id < new])
        for it in contacts:
            email = it.emails[0] if it.source else None
            is_listed = it.status == "kept" and email not in taken
            name = " ".join(name_words(it.name)) if is_listed else None
            rows.append((it.id, to_json(it), email, name))
            if is_listed:
                tier = _WRITTEN_TO if it.written_to else _STRANGER if it.source else _OWN
                columns = (it.names, it.descriptions, it.other_words)
                words.append((tier * _TIER + it.id, *map(" ".join, columns)))
        self._run_each(_WRITE, rows)
        self._run_each(
            "INSERT INTO contact_words (rowid, names, descriptions, others) VALUES (?, ?, ?, ?)",
            sorted(words),
        )

    def _erase(self, ids: Sequence[int]) -> None:
        self._unindex(ids)
        self._run_each("DELETE FROM contacts WHERE id = ?", [(it,) for it in ids])

    def _drop_cases(self, ids: Sequence[int]) -> None:
        StoredMarks(self._session).drop_cases_with(
            *(turn_inputs.name(turn_inputs.CONTACT, it) for it in ids)
        )

    def _unindex(self, ids: Sequence[int]) -> None:
        rowids = [(tier * _TIER + it,) for tier in _TIERS for it in ids]
        self._run_each("DELETE FROM contact_words WHERE rowid = ?", rowids)

    def _unlink(self, ids: Sequence[int]) -> list[str]:
        query = f"DELETE FROM contact_emails WHERE contact IN {_EACH} RETURNING email"
        return list(self._run(query, to_json(ids)).scalars())

    def _listed(self, test: str, *values: object) -> list[Contact]:
        return self._read(f"listed_as IS NOT NULL AND {test}", *values)

    def _read(self, test: str, *values: object) -> list[Contact]:
        rows = self._run(f"SELECT record FROM contacts WHERE {test}", *values)
        return list(map(_RECORD.decode, rows.scalars()))

    def _run_each(self, sql: str, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            self._session.connection().exec_driver_sql(sql, list(rows))


def _for_history(contact: Contact) -> dict[str, Any]:
    """Return the fields for the history. It is never erased, so gathered details are left out."""
    if contact.source:
        return {"id": contact.id, "status": contact.status, "source": contact.source}
    return dict(msgspec.to_builtins(contact))
