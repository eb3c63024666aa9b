"""Fetch search candidates from the full-text indexes. actors/assistant/search ranks them."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlmodel import Field, Session, SQLModel, col, select

from protocol.agenda import CalendarEvent, Mail
from protocol.lists import Task
from protocol.search import Passage, RecordKind, Searched
from store.assistant.claims import StoredClaims
from store.assistant.full_text import is_unspaced, phrase
from store.assistant.mail import MailIndex
from store.assistant.rows import ROWS, as_record
from store.columns import to_json
from store.database import fetch_rows

# The most of a mail or a note that is read for ranking or embedding.
READ_CHARACTERS = 100_000

_IDS = "(SELECT value FROM json_each(?))"
_ITEM = "i.id, i.kind, i.record"
# Of the top _DEPTH by BM25, those scoring _NEARLY the best can also qualify by nearness in time.
_DEPTH, _NEARLY = 400, 0.75
_THREAD_STEPS = 5000
_NEXT = """
SELECT c.id FROM indexed i JOIN calendar c ON c.series = i.record
WHERE i.id = ?1 AND (c.title, c.details, c.status) = (i.heading, i.body, 'confirmed')
ORDER BY julianday(c."end") <= julianday(?2), abs(julianday(c.start) - julianday(?2)) LIMIT 1"""
# Selects imported entries that are hidden by an account's event with the same UID.
_GIVING_WAY = f"""
SELECT own.id FROM entries own JOIN entries other USING (uid)
WHERE own.id IN {_IDS} AND own.account = '' AND other.account <> ''
"""
_LATEST_IN_THREADS = f"""
WITH RECURSIVE reached (seed, name) AS (
    SELECT mail, name FROM thread_links WHERE mail IN {_IDS}
    UNION SELECT seed, b.name FROM reached CROSS JOIN thread_links a USING (name)
    CROSS JOIN thread_links b USING (mail) LIMIT {_THREAD_STEPS}
)
SELECT seed, i.id, i.kind, i.record, max(i.at - (m.automated << 40))
FROM reached CROSS JOIN thread_links USING (name)
CROSS JOIN indexed i ON i.kind = 'mail' AND i.record = mail CROSS JOIN mail m ON m.id = mail
WHERE i.holder NOT IN {_IDS} GROUP BY seed"""


class ThreadLinkRow(SQLModel, table=True):
    __tablename__ = "thread_links"
    name: str = Field(primary_key=True)
    mail: int = Field(primary_key=True)


class Item(NamedTuple):
    """A row of `indexed`."""

    id: int
    kind: RecordKind
    record: int


class _Words(NamedTuple):
    table: str
    weights: str
    # SQL for the join to `indexed`, and for the text that was indexed.
    join: str
    text: str


_OF_MAIL = _Words(
    "mail_words",
    "3, 0.5, 1",
    "i.kind = 'mail' AND i.record = {}",
    "(SELECT sender || ' ' || subject || ' ' || text FROM mail WHERE id = i.record)",
)
_OF_THE_REST = _Words("indexed_words", "2, 1", "i.id = {}", "i.heading || ' ' || i.body")


class Index:
    """A consistent view of the search indexes, limited to `kinds` and without `hidden` accounts."""

    def __init__(
        self,
        session: Session,
        now: datetime,
        kinds: Collection[RecordKind] = (),
        hidden: Collection[str] = (),
    ) -> None:
        self._session = session
        self._rows = partial(fetch_rows, session)
        self._now = now
        self._hidden = to_json(list(hidden))
        self._within = f"i.kind IN {_IDS} AND i.holder NOT IN {_IDS}"
        self._bounds = (to_json(list(kinds)), self._hidden)
        rest = {"event", "task", "fact"}
        self._indexes = [_OF_MAIL] * ("mail" in kinds) + [_OF_THE_REST] * bool(rest & set(kinds))
        self._has_all = [_OF_MAIL] + [_OF_THE_REST] * (rest <= set(kinds)) if not hidden else []

    def size(self) -> int:
        return int(self._rows("SELECT count(*) FROM indexed")[0][0])

    def has_notes(self, owner: str) -> bool:
        query = "SELECT 1 FROM indexed WHERE kind = 'note' AND holder = ? LIMIT 1"
        return bool(self._rows(query, owner))

    def holders(self, word: str) -> int:
        counting = "SELECT count(*) FROM {0} WHERE {0} MATCH ?"
        tables = (_OF_MAIL.table, _OF_THE_REST.table)
        return sum(self._rows(counting.format(it), phrase(word))[0][0] for it in tables)

    def with_any(self, words: Collection[str], most: int) -> list[Item]:
        """Return each index's best hits by BM25, plus the runners-up that are nearest in time."""
        found: list[Any] = []
        for index in self._indexes if words else ():
            rows = self._best(index, " OR ".join(map(phrase, words)))
            rivals = [it for it in rows[most:] if it[-1] <= _NEARLY * rows[0][-1]]
            rivals.sort(key=lambda it: abs(it[-2] - self._now.timestamp()))
            found += rows[:most] + rivals[: most // 2]
        # This index is filled by triggers, so it treats a whole unspaced phrase as one word.
        if _OF_THE_REST in self._indexes and (runs := list(filter(is_unspaced, words))):
            held = " + ".join([f"(instr({_OF_THE_REST.text}, ?) > 0)"] * len(runs))
            found += self._rows(
                f"SELECT {_ITEM}, {held} AS held FROM indexed i WHERE held AND {self._within} "
                "ORDER BY held DESC, i.at DESC LIMIT ?",
                *(*runs, *self._bounds, most),
            )
        return [Item(*row[:3]) for row in found]

    def with_the_name(self, word: str, most: int, *, in_a_heading: bool) -> list[Item]:
        """Find `word` in headings, or capitalised in the text: FTS5 cannot tell "IT" from "it"."""
        found: list[Any] = []
        for index in self._indexes:
            heading = f"{'sender' if index is _OF_MAIL else 'heading'}: {phrase(word)}"
            query = (
                f"SELECT {_ITEM} FROM {index.table} w CROSS JOIN indexed i "
                f"ON {index.join.format('w.rowid')} WHERE {index.table} MATCH ? AND {self._within} "
                "{} ORDER BY w.rowid DESC LIMIT ?"
            )
            found += self._rows(query.format(""), heading, *self._bounds, most)
            if not in_a_heading:
                rest = "".join(f"[{it}{it.upper()}]" for it in word[1:])
                spelled = word.upper() if len(word) < 3 else word[0].upper() + rest
                found += self._rows(
                    query.format(f"AND ' ' || {index.text} || ' ' GLOB ?"),
                    *(phrase(word), *self._bounds, f"*[^A-Za-z]{spelled}[^A-Za-z]*", most),
                )
        return [Item(*row) for row in found]

    def latest_in_threads(self, mails: Collection[int]) -> dict[int, Item]:
        """Map each mail to the latest mail of its thread."""
        rows = self._rows(_LATEST_IN_THREADS, to_json(list(mails)), self._hidden)
        return {row[0]: Item(*row[1:4]) for row in rows}

    def without_copies(self, items: Collection[Item]) -> list[Item]:
        series = to_json([it.record for it in items if it.kind == "event"])
        copies = {row[0] for row in self._rows(_GIVING_WAY, series)}
        return [it for it in items if it.kind != "event" or it.record not in copies]

    def notes(self, numbers: Collection[int], owner: str) -> list[Item]:
        query = f"SELECT {_ITEM} FROM indexed i WHERE kind = 'note' AND record IN {_IDS}"
        rows = self._rows(f"{query} AND +holder = ?", to_json(list(numbers)), owner)
        return [Item(*row) for row in rows]

    def records(
        self, items: Collection[Item], characters: int = READ_CHARACTERS
    ) -> dict[Item, Searched]:
        """Load the items' records. A series gives its next occurrence, or else its latest."""

        def of(kind: RecordKind) -> dict[int, Item]:
            return {it.record: it for it in items if it.kind == kind}

        now = self._now.isoformat()
        series = (it for it in items if it.kind == "event")
        events = {row[0]: it for it in series for row in self._rows(_NEXT, it.id, now)}
        mails, tasks, facts, notes = of("mail"), of("task"), of("fact"), of("note")
        found: dict[Item, Searched] = {}
        found |= {events[it.id]: it for it in self._read(CalendarEvent, events)}
        found |= {tasks[it.id]: it for it in self._read(Task, tasks)}
        found |= {mails[it.id]: self._mail(it, characters) for it in self._read(Mail, mails)}
        found |= {facts[it.id]: it for it in StoredClaims(self._session, self._now).numbered(facts)}
        for number, name, title, body, properties in self._rows(
            "SELECT id, external_id, title, substr(text, body_at + 1, ?), properties "
            f"FROM records WHERE id IN {_IDS} AND status = 'live'",
            *(characters, to_json(list(notes))),
        ):
            text = f"{body}\n{properties}"[:characters]
            found[notes[number]] = Passage(number, name, title, text)
        return found

    def _mail(self, mail: Mail, characters: int) -> Mail:
        attached = MailIndex(self._rows).documents(mail.id) if mail.attachments else ()
        cut = tuple(replace(it, text=it.text[:characters]) for it in attached)
        return replace(mail, text=mail.text[:characters], documents=cut)

    def _best(self, index: _Words, either: str) -> list[Any]:
        table, joined = index.table, index.join.format
        inside = f"EXISTS (SELECT 1 FROM indexed i WHERE {joined('w.rowid')} AND {self._within})"
        is_whole = index in self._has_all
        return self._rows(
            f"SELECT {_ITEM}, i.at, score FROM ("
            f"SELECT w.rowid AS hit, bm25({table}, {index.weights}) AS score FROM {table} w "
            f"WHERE {table} MATCH ? AND {1 if is_whole else inside} "
            f"ORDER BY score, hit DESC LIMIT {_DEPTH}"
            f") CROSS JOIN indexed i ON {joined('hit')} ORDER BY score, i.at DESC",
            *(either, *(() if is_whole else self._bounds)),
        )

    def _read(self, kind: Any, ids: Collection[int]) -> list[Any]:
        query = select(ROWS[kind]).where(col(ROWS[kind].id).in_(list(ids)))
        return [as_record(kind, row) for row in self._session.exec(query)] if ids else []
