"""Adapters for the two brains, embedded and GBrain, which differ in start-up and page format."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from actors.gbrain_bridge import ranking
from actors.gbrain_bridge.embedded import server
from actors.gbrain_bridge.pages import Match, Page, Slug
from actors.text.stemming import stem
from actors.text.terms import pieces, query_words, terms
from launcher import gbrain, process
from launcher.settings import MemorySettings
from protocol.cancel import Cancel


class Found(Struct):
    slug: str
    chunk_text: str
    score: float
    title: str = ""


class Engine(Protocol):
    name: str
    #: Whether it can erase deleted text from its files. If not, it is rebuilt instead.
    purges: bool

    def marker(self, folder: Path) -> Path:
        """Return the path of a file that exists only while the brain's data does."""

    def start(self, folder: Path, seconds: float, cancel: Cancel) -> process.Child: ...

    def content(self, page: Page) -> str: ...

    def question(self, namespace: str, query: str, limit: int) -> Mapping[str, object]: ...

    def matches(self, query: str, found: Sequence[tuple[Slug, Found]]) -> list[Match]: ...


def chosen(settings: MemorySettings) -> Engine:
    return GBrain(settings) if settings.gbrain_path else Embedded()


class Embedded:
    name = "embedded"
    purges = True

    def marker(self, folder: Path) -> Path:
        return folder / server.FILE

    def start(self, folder: Path, seconds: float, cancel: Cancel) -> process.Child:
        return process.Child(process.python_module(server.__name__), folder, keep_errors=False)

    def content(self, page: Page) -> str:
        head = {"type": page.type, "title": page.title, "in_sequence": page.in_sequence}
        return _with_front_matter(head, page.text)

    def question(self, namespace: str, query: str, limit: int) -> Mapping[str, object]:
        return {"query": query, "limit": limit, "folder": namespace}

    def matches(self, query: str, found: Sequence[tuple[Slug, Found]]) -> list[Match]:
        return [Match(slug, it.chunk_text, it.score) for slug, it in found]


class GBrain:
    """Adapter for GBrain. It matches chunks with no filter, so each paragraph names its owner.

    It neither folds accents nor splits CJK, so each paragraph also lists Hiro's terms in ASCII.
    """

    name = f"gbrain {gbrain.VERSION}"
    purges = False

    _PARAGRAPH_CHARACTERS = 240
    _DISTINCT = 7
    _MOST_RESULTS = 100
    _ADDED = re.compile(r"(?:\A[^⟦]*?⟧|⟦[^⟧]*(?:⟧|\Z)) ?")

    def __init__(self, settings: MemorySettings) -> None:
        self._settings = settings

    def marker(self, folder: Path) -> Path:
        return folder / gbrain.READY

    def start(self, folder: Path, seconds: float, cancel: Cancel) -> process.Child:
        return gbrain.start(gbrain.verified(self._settings), folder, seconds, cancel)

    def content(self, page: Page) -> str:
        paragraphs = []
        slug, heading = page.slug, terms(page.title)[:20]
        texts = pieces(re.sub("[⟦⟧]", " ", page.text), self._PARAGRAPH_CHARACTERS)
        for at, text in enumerate(texts):
            spelled = set(text.lower().split())
            own = (it for it in terms(text) if it not in spelled or not it.isascii())
            # It shows only one of two chunks that share 85% of their words.
            distinct = (f"r{slug.record_id}p{at}n{number}" for number in range(self._DISTINCT))
            added = " ".join(dict.fromkeys(map(self._ascii, [*heading, *own, *distinct])))
            paragraphs.append(f"⟦{self._token(slug.namespace)} {added}⟧ {text.strip()}")
        # Under a title such as "Access Denied", it would hide the page as junk.
        head = {"type": page.type, "title": f"Note: {page.title}"}
        return _with_front_matter(head, "\n\n".join(paragraphs))

    def question(self, namespace: str, query: str, limit: int) -> Mapping[str, object]:
        token = self._token(namespace)
        either = " or ".join(f'"{token}" {self._ascii(stem(it))}' for it in query_words(query))
        # It thins out hits of one type, and ranks without regard to how rare a word is.
        return {"query": either, "limit": min(2 * limit, self._MOST_RESULTS)}

    def matches(self, query: str, found: Sequence[tuple[Slug, Found]]) -> list[Match]:
        texts = [
            (slug, it.title.removeprefix("Note: "), text)
            for slug, it in found
            for text in pieces(self._ADDED.sub("", it.chunk_text))
        ]
        apart = ranking.REACH + 1
        passages = {at * apart: ranking.passage(*it[1:]) for at, it in enumerate(texts)}
        held = [it.heading + it.body for it in passages.values()]
        rarities = {
            term: ranking.rarity(term, sum(f" {term} " in it for it in held), len(held))
            for term in map(stem, query_words(query))
        }
        mean = max(sum(it.length for it in passages.values()) / max(len(held), 1), 1)
        scores = ranking.scores(query, rarities, passages, mean)
        return [Match(texts[at // apart][0], texts[at // apart][2], scores[at]) for at in scores]

    @staticmethod
    def _token(namespace: str) -> str:
        return f"owner{namespace}"

    @staticmethod
    def _ascii(word: str) -> str:
        return word if word.isascii() else f"x{word.encode().hex()}x"


def _with_front_matter(head: Mapping[str, object], body: str) -> str:
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in head.items())
    return f"---\n{''.join(lines)}---\n\n{body}"
