"""Keep the sightings of people's addresses up to date as mail and events change."""

from collections.abc import Iterator
from functools import partial

import msgspec
from sqlmodel import Field, Session, SQLModel

from protocol.gathering import OPENING_CHARACTERS, Sighting, in_a_mail, in_an_event
from store.assistant.contacts import StoredContacts
from store.assistant.mail import MailIndex
from store.columns import to_json
from store.database import fetch_rows

_AT_ONCE = 2000
_EACH = "(SELECT value FROM json_each(?))"
#: The newest first.
_TAKE = """DELETE FROM to_gather WHERE is_backlog = ?1 AND (kind, record) IN (
    SELECT kind, record FROM to_gather WHERE is_backlog = ?1 AND kind = ?2
    ORDER BY record DESC LIMIT ?3
) RETURNING record"""
_MAILS = f"""SELECT id, at, status, sender, "to", bcc, to_names, account,
    iif(status = 'sent', substr(text, 1, {OPENING_CHARACTERS}), '')
FROM mail WHERE id IN {_EACH} AND NOT automated"""
_EVENTS = f"""SELECT DISTINCT series, attendees, attendee_names, account FROM calendar
WHERE series IN {_EACH} AND status = 'confirmed'"""
_UNLIKE_ANY = """SELECT json_extract(value, '$[0]') FROM json_each(?) WHERE NOT EXISTS (
    SELECT 1 FROM sightings
    WHERE email = json_extract(value, '$[0]') AND role = json_extract(value, '$[1]')
    AND name = json_extract(value, '$[2]') AND account = json_extract(value, '$[3]')
)"""
_TEXTS = msgspec.json.Decoder(tuple[str, ...])


class SightingRow(SQLModel, table=True):
    __tablename__ = "sightings"
    kind: str = Field(primary_key=True)
    record: int = Field(primary_key=True)
    email: str = Field(primary_key=True)
    role: str = Field(primary_key=True)
    name: str
    account: str
    at: int


class ToGatherRow(SQLModel, table=True):
    __tablename__ = "to_gather"
    is_backlog: bool = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    record: int = Field(primary_key=True)


class Gathering:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rows = partial(fetch_rows, session)

    def catch_up(self) -> None:
        """Process this transaction's changes, so that no gathered contact outlives its mail."""
        while self._has_work(is_backlog=False):
            self._work_off(_AT_ONCE, is_backlog=False)

    def has_a_backlog(self) -> bool:
        return self._has_work(is_backlog=True)

    def reduce_backlog(self, most: int) -> None:
        self._work_off(most, is_backlog=True)

    def _has_work(self, *, is_backlog: bool) -> bool:
        return bool(self._rows("SELECT 1 FROM to_gather WHERE is_backlog = ? LIMIT 1", is_backlog))

    def _work_off(self, most: int, *, is_backlog: bool) -> None:
        for kind in ("owner", "mail", "event"):
            if records := [it for (it,) in self._rows(_TAKE, is_backlog, kind, most)]:
                self._gather(kind, to_json(records))

    def _gather(self, kind: str, records: str) -> None:
        readers = {"mail": self._in_mails, "event": self._in_events, "owner": self._of_the_owner}
        found = list(readers[kind](records))
        # Only a new kind of sighting, or a removed one, can change a contact.
        distinct = {it for _, _, it in found}
        touched = {it for (it,) in self._rows(_UNLIKE_ANY, to_json(list(distinct)))}
        query = f"""DELETE FROM sightings WHERE kind = ? AND record IN {_EACH}
            RETURNING email, role, name, account"""
        touched |= {it[0] for it in self._rows(query, kind, records) if tuple(it) not in distinct}
        if rows := [(kind, record, *it, at) for record, at, it in found]:
            insert = "INSERT OR IGNORE INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?)"
            self._session.connection().exec_driver_sql(insert, rows)
        if touched:
            StoredContacts(self._session).regather(touched)

    def _in_mails(self, ids: str) -> Iterator[tuple[int, int, Sighting]]:
        for number, at, status, sender, to, bcc, names, account, opening in self._rows(_MAILS, ids):
            recipients, named = _TEXTS.decode(to) + _TEXTS.decode(bcc), _TEXTS.decode(names)
            for it in in_a_mail(status, sender, recipients, opening, account, named):
                yield number, at, it

    def _in_events(self, series: str) -> Iterator[tuple[int, int, Sighting]]:
        for number, attendees, names, account in self._rows(_EVENTS, series):
            for it in in_an_event(_TEXTS.decode(attendees), _TEXTS.decode(names), account):
                yield number, 0, it

    def _of_the_owner(self, _: str) -> Iterator[tuple[int, int, Sighting]]:
        for own in filter(None, MailIndex(self._rows).own_addresses()):
            yield from ((0, 0, it) for it in in_a_mail("sent", own, (), "", None))
