"""Stores pages in SQLite, with a full-text index per owner. Everything in it can be rebuilt.

FTS5 finds candidate passages, and `ranking` orders those and their neighbours.
"""

import json
import sqlite3
from pathlib import Path

from msgspec import Struct

from actors.gbrain_bridge import ranking
from actors.gbrain_bridge.pages import Slug
from actors.gbrain_bridge.ranking import Passage
from actors.text.stemming import stem
from actors.text.terms import pieces, query_words

# The bridge detects commits lost in a power cut, so commits need not wait for the disk.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 16777216;
CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY, slug TEXT NOT NULL UNIQUE, content TEXT);
CREATE TABLE IF NOT EXISTS folders (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, passages INTEGER, length INTEGER
);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, folder INTEGER, page INTEGER,
    heading TEXT, body TEXT, length INTEGER, asks INTEGER, tells_when INTEGER
);
CREATE INDEX IF NOT EXISTS passages_by_page ON passages (page);
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, text TEXT);
"""
_INDEX = "CREATE VIRTUAL TABLE words_{} USING fts5(heading, body, content='', tokenize='ascii')"
_IDS = "(SELECT value FROM json_each(?))"
#: A passage in a sequence uses its record's id; others count up from a base id for their page. So
#: only neighbouring passages have consecutive ids.
_LONG_PAGES, _RECORD_BITS, _PART_BITS = 1 << 56, 20, 8
_CANDIDATES_A_HIT = 2


class Chunk(Struct):
    slug: str
    chunk_text: str
    score: float


class Index:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)

    def put(self, slug: str, content: str) -> int:
        """Store a page and return its passage count. Only owners' pages are indexed."""
        with self._database as database:
            self._remove(slug)
            parsed = Slug.parse(slug)
            kept = (slug, None if parsed else content)
            page = database.execute("INSERT INTO pages VALUES (NULL, ?, ?)", kept).lastrowid
            return self._add(page, parsed, content) if parsed else 0

    def get(self, slug: str) -> str | None:
        row = self._database.execute("SELECT content FROM pages WHERE slug = ?", (slug,)).fetchone()
        return None if row is None else row[0] or ""

    def delete(self, slug: str) -> bool:
        """Delete a page but keep its slug, like GBrain, so a resumed deletion finds later parts."""
        with self._database as database:
            if known := self.get(slug) is not None:
                self._remove(slug)
                database.execute("INSERT INTO pages (slug) VALUES (?)", (slug,))
        return known

    def purge(self) -> None:
        """Erase deleted text from disk. FTS5 only marks terms deleted until segments are merged."""
        with self._database as database:
            for (folder,) in database.execute("SELECT id FROM folders").fetchall():
                database.execute(f"INSERT INTO words_{folder} (words_{folder}) VALUES ('optimize')")
        self._database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def search(self, query: str, limit: int, name: str) -> list[Chunk]:
        run = self._database.execute
        row = run("SELECT id, passages, length FROM folders WHERE name = ?", (name,)).fetchone()
        if row is None:
            return []
        folder, size, length = row
        counting = f"SELECT count(*) FROM words_{folder} WHERE words_{folder} MATCH ?"
        rarities = {}
        for term in map(stem, query_words(query)):
            if holders := run(counting, (f'"{term}"',)).fetchone()[0]:
                rarities[term] = ranking.rarity(term, holders, size)
        if not rarities:
            return []
        either = " OR ".join(f'"{term}"' for term in rarities)
        likeliest = self._likeliest(f"words_{folder}", either, limit)
        around = range(-ranking.REACH, ranking.REACH + 1)
        wanted = json.dumps(list({it + offset for it in likeliest for offset in around}))
        rows = run(
            "SELECT id, heading, body, length, asks, tells_when FROM passages "
            f"WHERE id IN {_IDS} AND folder = ?",
            (wanted, folder),
        )
        passages = {row[0]: Passage._make(row[1:]) for row in rows}
        scores = ranking.scores(query, rarities, passages, max(length / size, 1))
        best: dict[int, int] = {}
        for passage in sorted(scores, key=lambda it: (-scores[it], it)):
            best.setdefault(_record_of(passage), passage)
        rows = run(
            "SELECT p.id, slug, text FROM passages p JOIN pages ON pages.id = page "
            f"JOIN texts ON texts.id = p.id WHERE p.id IN {_IDS}",
            (json.dumps(list(best.values())[:limit]),),
        )
        return sorted(
            (Chunk(slug, text, scores[it]) for it, slug, text in rows), key=lambda it: -it.score
        )

    def _likeliest(self, table: str, either: str, limit: int) -> list[int]:
        most = limit * _CANDIDATES_A_HIT
        ranked = (
            f"SELECT rowid AS id, bm25({table}, 2, 1) AS score FROM {table} WHERE {table} MATCH ?"
        )
        rows = self._database.execute(f"{ranked} ORDER BY score LIMIT ?", (either, most))
        found = [row[0] for row in rows]
        if len(found) == most and len(set(map(_record_of, found))) < limit:
            # A long note has crowded the others out, so take the best passage of each.
            record = f"iif(id < {_LONG_PAGES}, id, id >> {_RECORD_BITS})"
            rows = self._database.execute(
                f"WITH ranked AS MATERIALIZED ({ranked}) "
                f"SELECT id, min(score) FROM ranked GROUP BY {record} ORDER BY 2 LIMIT ?",
                (either, most),
            )
            found += [row[0] for row in rows]
        return found

    def _add(self, page: int | None, slug: Slug, content: str) -> int:
        head, _, body = content.removeprefix("---\n").partition("\n---\n\n")
        fields = {
            key: json.loads(it) for key, _, it in (it.partition(": ") for it in head.split("\n"))
        }
        texts = list(pieces(body))
        first = _LONG_PAGES + (slug.record_id << _RECORD_BITS) + (slug.part << _PART_BITS)
        if fields.get("in_sequence") and len(texts) == 1:
            first = slug.record_id
        folder = self._folder(slug.namespace)
        run = self._database.execute
        # Remove the previous version, in case its deletion failed.
        ids = (first, first + len(texts) - 1)
        for (older,) in run(
            "SELECT DISTINCT slug FROM passages p JOIN pages ON pages.id = page "
            "WHERE p.id BETWEEN ? AND ?",
            ids,
        ).fetchall():
            self._remove(older)
        for number, text in enumerate(texts, first):
            it = ranking.passage(fields.get("title", ""), text)
            run("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, folder, page, *it))
            run("INSERT INTO texts VALUES (?, ?)", (number, text))
            run(
                f"INSERT INTO words_{folder} (rowid, heading, body) VALUES (?, ?, ?)",
                (number, *it[:2]),
            )
            self._count(folder, 1, it.length)
        return len(texts)

    def _remove(self, slug: str) -> None:
        run = self._database.execute
        for (page,) in run("DELETE FROM pages WHERE slug = ? RETURNING id", (slug,)).fetchall():
            gone = "DELETE FROM passages WHERE page = ? RETURNING folder, length, id, heading, body"
            for folder, length, *indexed in run(gone, (page,)).fetchall():
                run(
                    f"INSERT INTO words_{folder} (words_{folder}, rowid, heading, body) "
                    "VALUES ('delete', ?, ?, ?)",
                    indexed,
                )
                run("DELETE FROM texts WHERE id = ?", indexed[:1])
                self._count(folder, -1, -length)

    def _folder(self, name: str) -> int:
        run = self._database.execute
        if (row := run("SELECT id FROM folders WHERE name = ?", (name,)).fetchone()) is None:
            (row,) = run(
                "INSERT INTO folders VALUES (NULL, ?, 0, 0) RETURNING id", (name,)
            ).fetchall()
            run(_INDEX.format(row[0]))
        return int(row[0])

    def _count(self, folder: int, passages: int, length: int) -> None:
        self._database.execute(
            "UPDATE folders SET passages = passages + ?, length = length + ? WHERE id = ?",
            (passages, length, folder),
        )


def _record_of(passage: int) -> int:
    return passage if passage < _LONG_PAGES else (passage - _LONG_PAGES) >> _RECORD_BITS
