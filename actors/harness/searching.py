"""Search for the simulated world. It ranks every record, and notes are always allowed."""

import threading
from collections.abc import Iterator, Sequence
from datetime import datetime

from actors.assistant.search import matches, whole_notes
from actors.assistant.search.lexical import Counts
from actors.assistant.search.passages import passages
from actors.assistant.search.ranking import Candidate, rank
from actors.assistant.search.semantic import quantised, sense_of
from actors.assistant.world import Embedder, Models
from actors.harness.tables import SimulatedTables, State
from protocol.agenda import CalendarEvent, Mail
from protocol.lists import Task
from protocol.search import KINDS, Findings, Search, Searched, Source


class Vectors:
    """A cache of embeddings, shared by all the cases of one life."""

    def __init__(self) -> None:
        self._known: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def of(self, texts: Sequence[str], embed: Embedder) -> dict[str, bytes]:
        with self._lock:
            missing = [it for it in dict.fromkeys(texts) if it not in self._known]
            if missing and (made := embed(missing)):
                self._known.update(zip(missing, map(quantised, made), strict=True))
            return {it: self._known[it] for it in texts if it in self._known}


class SimulatedSearch:
    def __init__(self, model: Models | None = None, vectors: Vectors | None = None) -> None:
        """Without a model, search uses words only."""
        self._model = model
        self._vectors = vectors or Vectors()

    def find(self, request: Search, state: State, now: datetime) -> Findings:
        kinds = tuple(it for it in KINDS if it in (request.kinds or KINDS))
        pool = [Candidate(it) for it in _records(state, now) if Source.of(it).kind in kinds]
        sense = None
        if self._model and pool and request.query.strip():
            sense = sense_of(request.query, self._model.embed)
        if self._model and sense:
            texts = [passages(it.record) for it in pool]
            known = self._vectors.of([text for own in texts for text in own], self._model.embed)
            cosines = dict(zip(known, sense.cosines(list(known.values())), strict=True))
            for it, own in zip(pool, texts, strict=True):
                if near := [cosines[text] for text in own if text in cosines]:
                    it.meaning, it.part = max(near), near.index(max(near))
        ranked = rank(request.query, pool, Counts(0, {}), sense.doubt if sense else 0, now)
        best = matches.best(ranked, request.limit, for_prompt=True)
        if request.to_read:
            best = whole_notes.opened(request, best, state.notes)
        return Findings(best, kinds)


def _records(state: State, now: datetime) -> Iterator[Searched]:
    for it in (it for of_a_kind in state.records.values() for it in of_a_kind.values()):
        if isinstance(it, CalendarEvent | Mail | Task):
            yield from [it] * (it.status not in ("cancelled", "unreadable", "removed"))
    yield from state.notes
    yield from SimulatedTables(state, now).contacts.listed
    yield from (it for it in state.claims if it.state == "current")
