"""Where in a mail's PDFs a search found its words."""

from collections.abc import Iterable

from actors.text.terms import excerpt, terms
from protocol.agenda import Document

_MOST = 3


def found_in(documents: Iterable[Document], words: str, size: int) -> tuple[Document, ...]:
    """Those with the most of the words first, each cut to the passage that has them."""
    wanted = set(terms(words))
    counted = [(len(wanted.intersection(terms(it.text))), it) for it in documents]
    best = sorted((it for it in counted if it[0]), key=lambda it: -it[0])[:_MOST]
    return tuple(Document(it.name, excerpt(it.text, words, size)) for _, it in best)
