"""Store imported and synced calendar entries, and the occurrences expanded from them."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import islice
from typing import Literal

from sqlalchemy.orm import aliased
from sqlmodel import Field, Session, SQLModel, and_, col, delete, exists, func, or_, select, text

from protocol.agenda import CalendarEvent, Slot
from protocol.calendar_jobs import DOUBT, Create, Entry, Kept, Occurrence
from store.assistant.actions import digester
from store.assistant.rows import CalendarRow, as_record
from store.columns import from_json, to_json

# The account name for entries imported from a file.
LOCAL = ""
Change = Literal["added", "updated", "unchanged"]

# A prefix on an entry's zone, meaning that its occurrences must be expanded again.
_OUTDATED = "?"
_LONG_DAYS = 2
# Must match the partial index of long events exactly.
_IS_LONG = text(f'julianday("end") - julianday(start) > {_LONG_DAYS}')
_UPSERT = """
INSERT INTO calendar (entry, key, status, title, start, "end", all_day, busy, location, attendees,
    recurs, account, problem, version, description, attendee_names)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (entry, key) DO UPDATE SET
    (status, title, start, "end", all_day, busy, location, attendees, recurs, problem, version,
        description, attendee_names)
    = (excluded.status, excluded.title, excluded.start, excluded."end", excluded.all_day,
        excluded.busy, excluded.location, excluded.attendees, excluded.recurs, excluded.problem,
        excluded.version, excluded.description, excluded.attendee_names)"""
# Entries that older releases misparsed: a timeout stored as a final result, a cancellation with no
# start, or an all-day event that ends at a time of day.
_MISREAD = text("""id IN (
    SELECT entry FROM calendar
    WHERE problem LIKE 'it takes more than %' OR problem = 'it has no start'
) OR (
    (ics GLOB '*DTSTART;VALUE=DATE[;:]*' OR ics GLOB '*DTSTART:????????' || char(10) || '*')
    AND id IN (SELECT entry FROM calendar WHERE NOT all_day)
)""")
_KEEP_ONLY = "DELETE FROM calendar WHERE entry = ? AND key NOT IN (SELECT value FROM json_each(?))"


class EntryRow(SQLModel, table=True):
    __tablename__ = "entries"
    id: int = Field(default=None, primary_key=True)
    account: str
    name: str
    uid: str = ""
    etag: str = ""
    imported: str = ""
    #: These two are unused: versions are compared by their texts.
    sequence: int = 0
    modified: str = ""
    recurs: bool = False
    years: str = "[]"
    zone: str = ""
    dismissed: bool = False
    ics: str = ""

    @property
    def outdated_years(self) -> list[int]:
        """The years for which an outdated series must be expanded again."""
        is_due = self.recurs and self.zone.startswith(_OUTDATED)
        return from_json(self.years, list[int]) if is_due else []


class StoredCalendar:
    def __init__(self, session: Session, zone: tzinfo | None) -> None:
        self._session = session
        self._zone = zone

    def between(self, start: datetime, end: datetime) -> list[CalendarEvent]:
        """Return the events in a period. An account's event hides an imported one with its UID."""
        first, last = (func.julianday(it.astimezone(UTC).isoformat()) for it in (start, end))
        starts, ends = func.julianday(CalendarRow.start), func.julianday(CalendarRow.end)
        own, other = aliased(EntryRow), aliased(EntryRow)
        hidden = exists().where(
            col(own.id) == CalendarRow.entry,
            or_(
                and_(col(own.dismissed), CalendarRow.status == "unreadable"),
                and_(
                    own.account == LOCAL,
                    exists().where(col(other.uid) == own.uid, col(other.account) != LOCAL),
                ),
            ),
        )
        query = select(CalendarRow).where(
            ends >= first, starts < last, or_(ends > first, starts == first)
        )
        query = query.where(CalendarRow.status != "cancelled", ~hidden)
        # Only a long event can end much later, so this avoids scanning all future events.
        parts = (ends <= last + _LONG_DAYS + 1, and_(ends > last + _LONG_DAYS + 1, _IS_LONG))
        rows = (row for it in parts for row in self._session.exec(query.where(it)))
        return [as_record(CalendarEvent, row) for row in rows]

    def entry(self, entry_id: int) -> EntryRow:
        return EntryRow(**self._session.get_one(EntryRow, entry_id).model_dump())

    def named(self, account: str, name: str) -> EntryRow | None:
        query = select(EntryRow).where(EntryRow.account == account, EntryRow.name == name)
        return self._session.exec(query).first()

    def with_uid(self, uid: str) -> EntryRow | None:
        """Return the entry with this UID, preferring an account's to an imported one."""
        query = select(EntryRow).where(EntryRow.uid == uid)
        row = self._session.exec(query.order_by(col(EntryRow.account).desc())).first()
        return row and EntryRow(**row.model_dump())

    def occurrences(self, entry_id: int) -> dict[str, CalendarEvent]:
        rows = self._session.exec(select(CalendarRow).where(CalendarRow.entry == entry_id))
        return {row.key: as_record(CalendarEvent, row) for row in rows}

    def years_of(self, account: str, name: str) -> list[int]:
        """Return the years for which a series has been expanded."""
        row = self.named(account, name)
        return from_json(row.years, list[int]) if row and row.recurs else []

    def key_of(self, event_id: int) -> str:
        return self._session.get_one(CalendarRow, event_id).key

    def first_of(self, account: str, name: str) -> CalendarEvent | None:
        query = select(CalendarRow).where(
            CalendarRow.entry == EntryRow.id, EntryRow.account == account, EntryRow.name == name
        )
        row = self._session.exec(query.order_by(func.julianday(CalendarRow.start))).first()
        return as_record(CalendarEvent, row) if row else None

    def lasts_past(self, account: str, name: str, moment: datetime) -> bool:
        query = select(CalendarRow.id).where(
            CalendarRow.entry == EntryRow.id, EntryRow.account == account, EntryRow.name == name
        )
        later = func.julianday(CalendarRow.end) > func.julianday(moment.isoformat())
        return self._session.exec(query.where(later)).first() is not None

    def etags(self, account: str) -> dict[str, str]:
        query = select(EntryRow.name, EntryRow.etag).where(EntryRow.account == account)
        return dict(self._session.exec(query).all())

    def kept(self) -> dict[str, Kept]:
        query = select(EntryRow.name, EntryRow.ics, EntryRow.imported)
        rows = self._session.exec(query.where(EntryRow.account == LOCAL).order_by(col(EntryRow.id)))
        return {name: Kept(ics, imported) for name, ics, imported in rows}

    def put(self, account: str, entry: Entry, years: Collection[int]) -> Change:
        """Insert or update an entry. Existing occurrences keep their ids."""
        name = entry.href or entry.uid
        row = self.named(account, name) or EntryRow(account=account, name=name)
        change: Change = "updated" if row.id else "added"
        row.dismissed = row.dismissed and row.ics == entry.ics
        row.uid, row.ics, row.etag = (
            entry.uid,
            entry.ics,
            entry.etag if entry.href else entry.digest,
        )
        self._session.add(row)
        self._place(row, entry, years, keeps_others=False)
        return change

    def take_in(
        self, entry: Entry, years: Collection[int], own: dict[str, CalendarEvent]
    ) -> Change:
        """Import an entry. `own` has, by UID, the events that Hiro made and may have exported."""
        row = self.named(LOCAL, entry.uid)
        if row is not None and entry.digest == row.etag:
            return "unchanged"
        if (made := own.get(entry.uid)) is not None:
            if list(map(_meaning, entry.occurrences)) == [_meaning(made)]:
                return "unchanged"
            self._session.get_one(CalendarRow, made.id).status = "cancelled"
        change = self.put(LOCAL, entry, years)
        if (row := self.named(LOCAL, entry.uid)) is not None:
            row.imported = entry.imported
        return "updated" if made else change

    def uncovered(self, years: Collection[int], limit: int) -> list[EntryRow]:
        """Return entries not yet expanded for these years in the current time zone."""
        zone, had = str(self._zone), ""
        series = and_(EntryRow.zone == zone, col(EntryRow.recurs) == 1)
        lacking = [col(EntryRow.zone) < zone, col(EntryRow.zone) > zone]
        # Skip through the index from one value of `years` to the next. DISTINCT would read every
        # entry.
        following = select(func.min(EntryRow.years)).where(series)
        while had := self._session.exec(following.where(EntryRow.years > had)).one():
            if not set(years) <= from_json(had, set[int]):
                lacking.append(and_(series, EntryRow.years == had))
        queries = (select(EntryRow).where(it).limit(limit) for it in lacking)
        rows = (row for it in queries for row in self._session.exec(it).all())
        return [EntryRow(**row.model_dump()) for row in islice(rows, limit)]

    def cover(self, was: EntryRow, entry: Entry, years: Collection[int]) -> None:
        row = self._session.get(EntryRow, was.id)
        if row is not None and row.ics == was.ics:
            is_sound = row.zone == str(self._zone)
            had = from_json(row.years, list[int]) if is_sound else []
            row.ics = entry.ics
            doubts = col(CalendarRow.key).in_(f"{DOUBT}{it}" for it in years)
            self._session.exec(delete(CalendarRow).where(col(CalendarRow.entry) == row.id, doubts))
            self._place(row, entry, [*had, *years], keeps_others=is_sound)

    def misread(self) -> list[int]:
        return list(self._session.exec(select(EntryRow.id).where(_MISREAD)))

    def of_account(self, account: str) -> list[int]:
        return list(self._session.exec(select(EntryRow.id).where(EntryRow.account == account)))

    def outdate(self, entry_ids: Collection[int]) -> None:
        """Mark entries to be expanded again when next needed. Their occurrences keep their ids."""
        for row in (self._session.get_one(EntryRow, it) for it in entry_ids):
            row.zone = _OUTDATED + row.zone.removeprefix(_OUTDATED)

    def dismiss(self, entry_id: int) -> None:
        self._session.get_one(EntryRow, entry_id).dismissed = True

    def remove(self, account: str, name: str | None = None, *, is_deleted: bool = True) -> int:
        chosen = delete(EntryRow).where(col(EntryRow.account) == account)
        chosen = chosen if name is None else chosen.where(col(EntryRow.name) == name)
        if name is not None and is_deleted and (row := self.named(account, name)) and row.uid:
            # Delete any imported copy that this entry hid, or the event would reappear.
            twin = (col(EntryRow.account) == LOCAL, col(EntryRow.uid) == row.uid)
            self._session.exec(delete(EntryRow).where(*twin, col(EntryRow.id) != row.id))
        return int(self._session.exec(chosen).rowcount)

    def own(self) -> dict[str, CalendarEvent]:
        """Return, by UID, the events that Hiro created without an account. They have no entry."""
        query = select(CalendarRow).where(
            col(CalendarRow.entry).is_(None), CalendarRow.status == "confirmed"
        )
        digest = digester(self._session)
        events = (as_record(CalendarEvent, row) for row in self._session.exec(query))
        return {f"hiro-{digest(f'event:{it.id}')}": it for it in events}

    def everything(self) -> tuple[list[str], list[Create]]:
        query = select(EntryRow.uid, EntryRow.name, EntryRow.ics).order_by(col(EntryRow.account))
        texts = {uid or name: ics for uid, name, ics in self._session.exec(query)}
        own = [Create(uid, Slot.of(it)) for uid, it in self.own().items()]
        return list(texts.values()), own

    def _place(
        self, row: EntryRow, entry: Entry, years: Collection[int], *, keeps_others: bool
    ) -> None:
        row.recurs, row.zone, row.years = entry.recurs, str(self._zone), to_json(sorted(set(years)))
        self._session.flush()
        connection = self._session.connection()
        if not keeps_others:
            keys = to_json([it.key for it in entry.occurrences])
            connection.exec_driver_sql(_KEEP_ONLY, (row.id, keys))
        if entry.occurrences:
            connection.exec_driver_sql(
                _UPSERT, [self._columns(row, it) for it in entry.occurrences]
            )

    def _columns(self, row: EntryRow, it: Occurrence) -> tuple[object, ...]:
        return (
            *(row.id, it.key, "unreadable" if it.unreadable else "confirmed", it.title),
            *(_local(moment, self._zone).isoformat() for moment in (it.start, it.end)),
            *(it.all_day, it.busy, it.location, to_json(it.attendees)),
            bool(it.key) and DOUBT not in it.key,
            *(row.account or None, it.unreadable, row.etag),
            *(it.description, to_json(it.attendee_names)),
        )


def _meaning(event: Occurrence | CalendarEvent) -> tuple[object, ...]:
    words = (it.split() for it in (event.title, event.location, event.description))
    return event.start, event.end, *words, {it.lower() for it in event.attendees}


def _local(moment: datetime, zone: tzinfo | None) -> datetime:
    """Convert to `zone` with a whole-minute offset. Old offsets have seconds; ISO 8601 has none."""
    offset = moment.astimezone(zone).utcoffset() or timedelta()
    minutes = max(min(round(offset.total_seconds() / 60), 14 * 60), -14 * 60)
    return moment.astimezone(timezone(timedelta(minutes=minutes)))
