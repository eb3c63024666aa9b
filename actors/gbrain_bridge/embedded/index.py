"""Pages in an FTS5 table. All of it can be rebuilt from the owner's records."""

import json
import re
import sqlite3
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS slugs (id INTEGER PRIMARY KEY, slug TEXT NOT NULL UNIQUE);
CREATE VIRTUAL TABLE IF NOT EXISTS pages USING fts5(
    folder, title, body, type UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2'
);
"""
_SEARCH = """
SELECT slug, title, type, snippet(pages, 2, '', '', '…', 32), -rank
FROM pages JOIN slugs ON slugs.id = pages.rowid
WHERE pages MATCH ? AND rank MATCH 'bm25(0, 3, 1)' ORDER BY rank LIMIT ?
"""
_FRONT_MATTER = re.compile(r'---\ntype: (\S+)\ntitle: (".*")\n---\n\n')
_STOP = """a about am an and any are as at be been by can could did do does for from had has have he
her him his how i if in is it its me my of on or our s she should so that the their them there they
this to us was we were what when where which who whom why will with would you your"""
_STOP_WORDS = frozenset(_STOP.split())
#: Chinese and Japanese are indexed by the character, parted by a space of no width.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_RUN = re.compile(f"{_UNSPACED.pattern}{{2,}}")
_GAP = "\u200b"
_MAX_TERMS = 64


class Hit(Struct):
    slug: str
    title: str
    type: str
    chunk_text: str
    score: float


class Index:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)

    def put(self, slug: str, content: str) -> None:
        head = _FRONT_MATTER.match(content)
        kind, title, body = ("note", slug, content)
        if head:
            kind, title, body = head[1], json.loads(head[2]), content[head.end() :]
        with self._database as database:
            database.execute("INSERT OR IGNORE INTO slugs (slug) VALUES (?)", (slug,))
            database.execute(
                "INSERT OR REPLACE INTO pages (rowid, folder, title, body, type) "
                "SELECT id, ?, ?, ?, ? FROM slugs WHERE slug = ?",
                (slug.rpartition("/")[0], _split(title), _split(body), kind, slug),
            )

    def search(self, query: str, limit: int, folder: str) -> list[Hit]:
        """Any word matches. Each is quoted, so nothing that is typed can be an operator."""
        # Where words are not spaced, each pair of neighbours stands for one.
        pairs = _RUN.sub(lambda run: " " + " ".join(map("".join, pairwise(run[0]))) + " ", query)
        words = list(dict.fromkeys(re.findall(r"[\w\u0300-\u036f]+", pairs.lower())))
        terms = ([word for word in words if word not in _STOP_WORDS] or words)[:_MAX_TERMS]
        if not terms:
            return []
        match = f"{{title body}}: ({' OR '.join(map(_quoted, terms))})"
        if folder:
            match += f" AND folder: {_quoted(folder)}"
        rows = self._database.execute(_SEARCH, (match, limit))
        return [
            Hit(slug, title.replace(_GAP, ""), kind, snippet.replace(_GAP, ""), score)
            for slug, title, kind, snippet, score in rows
        ]


def _split(text: str) -> str:
    return _UNSPACED.sub(rf"{_GAP}\g<0>{_GAP}", text)


def _quoted(text: str) -> str:
    return '"' + _split(text).replace('"', '""') + '"'
