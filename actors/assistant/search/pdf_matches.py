"""Finds the passages of a mail's PDF attachments that match a search."""

from collections.abc import Iterable

from actors.text.terms import excerpt, terms
from protocol.agenda import Document

_MOST = 3


def found_in(documents: Iterable[Document], words: str, size: int) -> tuple[Document, ...]:
    """Return the best-matching documents first, each cut to its matching passage."""
    wanted = set(terms(words))
    counted = [(len(wanted.intersection(terms(it.text))), it) for it in documents]
    best = sorted((it for it in counted if it[0]), key=lambda it: -it[0])[:_MOST]
    return tuple(Document(it.name, excerpt(it.text, words, size)) for _, it in best)
