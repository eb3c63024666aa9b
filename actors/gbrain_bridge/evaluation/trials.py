"""The evaluation's trials. Each asks one kind of question and yields whether each was right.

They run in order on the same notes, so later trials see earlier trials' changes.
"""

from collections.abc import Callable, Iterator
from datetime import date

from actors.gbrain_bridge.evaluation.corpus import Corpus, note
from actors.gbrain_bridge.evaluation.searches import Search
from actors.text.terms import query_words

HELD_OUT, RELATIONSHIPS = "held-out", "relationships"
_SOAK_ROUNDS = 40
_CHATTER = (
    "Somebody mentioned the {0} again. Nothing came of the {0}, and we went on to the weather."
)


def _held_out(search: Search, corpus: Corpus) -> Iterator[bool]:
    for page in corpus.pages:
        yield from (search.ids(it)[:1] == [page.id] for it in page.questions)


def _paraphrase(search: Search, corpus: Corpus) -> Iterator[bool]:
    for page in corpus.pages:
        yield from (page.id in search.ids(it)[:3] for it in page.reworded)


def _relationships(search: Search, corpus: Corpus) -> Iterator[bool]:
    return (it.answer in search.ids(it.question) for it in corpus.relationships)


def _conflicting_sources(search: Search, corpus: Corpus) -> Iterator[bool]:
    """Of two conflicting notes, both must be found, the newer first."""
    for at, it in enumerate(corpus.changes):
        old = note(f"old-{at}", "Diary", it.old, dated=date(2024, 3, 1))
        new = note(f"new-{at}", "Diary", it.new, dated=date(2025, 9, 1))
        search.put([old, new] if at % 2 else [new, old])
        yield search.ids(it.question)[:2] == [new.id, old.id]


def _freshness(search: Search, corpus: Corpus) -> Iterator[bool]:
    """A note that has been edited is found by its new text alone."""
    for at, it in enumerate(corpus.changes):
        search.put([note(f"old-{at}", "Diary", it.new, dated=date(2026, 1, 5))])
        yield f"old-{at}" in search.ids(it.question) and not search.ids(it.stale)


def _distractors(search: Search, corpus: Corpus) -> Iterator[bool]:
    """A page sharing several words with the question must beat a note that repeats one of them.

    Questions sharing only one word are skipped, since words alone cannot decide those.
    """
    asked = [
        (page.id, question, max(words, key=len))
        for page in corpus.pages
        for question in page.questions
        if len(words := [it for it in query_words(question) if it in page.text.lower()]) > 1
    ][::2]
    search.put(
        [note(f"chatter-{at}", "Chatter", _CHATTER.format(it[2])) for at, it in enumerate(asked)]
    )
    return (search.ids(question)[:1] == [page] for page, question, _ in asked)


def _deletion(search: Search, corpus: Corpus) -> Iterator[bool]:
    for page in corpus.pages[::6]:
        search.forget(page.id)
    for page in corpus.pages[::6]:
        yield from (page.id not in search.ids(it) for it in page.questions)
    search.put([note(it.id, it.title, it.text, it.type) for it in corpus.pages[::6]])
    yield from (page.id in search.ids(page.title) for page in corpus.pages[::6])


def _restart(search: Search, corpus: Corpus) -> Iterator[bool]:
    before = {page.title: search.ids(page.title) for page in corpus.pages}
    search.restart()
    return (bool(ids) and search.ids(title) == ids for title, ids in before.items())


def _soak(search: Search, corpus: Corpus) -> Iterator[bool]:
    """One note is rewritten again and again, while the others are searched."""
    for turn in range(1, _SOAK_ROUNDS + 1):
        search.put([note("counter", "Counter", f"The reading is mark{turn}.")])
        page = corpus.pages[turn % len(corpus.pages)]
        is_fresh = search.ids(f"mark{turn}") == ["counter"] and not search.ids(f"mark{turn - 1}")
        yield is_fresh and page.id in search.ids(page.title)


TRIALS: dict[str, Callable[[Search, Corpus], Iterator[bool]]] = {
    HELD_OUT: _held_out,
    "paraphrase": _paraphrase,
    RELATIONSHIPS: _relationships,
    "conflicting sources": _conflicting_sources,
    "freshness": _freshness,
    "distractors": _distractors,
    "deletion": _deletion,
    "restart": _restart,
    "soak": _soak,
}
