"""The model-agent's handlers and chore for search."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from actors.model_agent.model.encoder import Encoder
from actors.model_agent.search.embedding import GOING_FIRST, MAKER, Embedding
from actors.model_agent.search.searcher import Searcher
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Lane
from protocol.cancel import Cancel
from protocol.client import Client
from protocol.message import Update
from protocol.recall import Consulted, ConsultNotes
from protocol.search import Findings, Search, SearchNotes, SyncVectors, VectorsSynced
from store.assistant.vectors import StoredVectors
from store.database import Database

#: The owner's own search waits this long for a brain that is starting.
_OWNERS_SECONDS = 20.0
_POLL_SECONDS = 0.2


class SearchHandlers:
    def __init__(self, actor: Actor, database: Database, encoder: Encoder, zone: tzinfo) -> None:
        has_recall = actor.settings.memory.recall_mode != "off"
        self.searcher = Searcher(database, lambda: datetime.now(zone), self, has_recall=has_recall)
        self._actor = actor
        self._encoder = encoder
        self._vectors = StoredVectors(database, MAKER)
        self._embedding = Embedding(
            database, actor.transactions, lambda it: self.embed(it, Cancel())
        )
        self._failure: Exception | None = None
        self.chore = actor.chore("vectors", self._catch_up, every=60)

    def serve(self) -> None:
        actor, lane = self._actor, Lane(threads=2, capacity=128)
        actor.transactions.on_open.append(lambda name: name in GOING_FIRST and self.chore.wake())
        actor.handle(Search, self._search, lane=lane)
        actor.handle(
            SearchNotes, lambda it, call: self.searcher.search_notes(it, call.cancel), lane=lane
        )
        actor.handle(SyncVectors, self._sync, lane=Lane(threads=8, capacity=8), grace=0)

    def embed(
        self, texts: Sequence[str], cancel: Cancel, *, keep: bool = False
    ) -> Sequence[bytes] | None:
        return self._encoder.embed_quietly(texts, cancel, lambda _: None, keep=keep)

    def lack(self) -> str | None:
        status = self._encoder.status
        if status.state in ("absent", "fetching", "failed"):
            lack = "Without the embedding model, search goes by words alone."
            return f"{lack} {status.detail or '`hiro memory sync` fetches it.'}"
        return "" if status.state == "off" else None

    def consult(self, request: ConsultNotes, cancel: Cancel, *, waits: bool) -> Consulted:
        of_a_turn = self._actor.settings.memory.search_seconds
        seconds = of_a_turn if request.asker == "turn" else max(_OWNERS_SECONDS, of_a_turn)
        with Client(self._actor.address) as client:
            return client.call(request, timeout=None if waits else seconds, cancel=cancel)

    def _catch_up(self) -> None:
        try:
            if self._encoder.status.state not in ("off", "absent", "fetching"):
                self._embedding.catch_up()
        except Exception as error:
            self._failure = error  # Or `memory sync` would wait for ever.
            raise

    def _search(self, request: Search, call: Call) -> Findings:
        findings = self.searcher.gather(request, call.cancel, "owner").findings(for_prompt=False)
        if findings.gaps:
            self.chore.wake()
        return findings

    def _sync(self, _: SyncVectors, call: Call) -> VectorsSynced:
        if total := self._vectors.count_missing():
            self._encoder.load(call.cancel, call.update)
        self._failure = None
        while (left := self._vectors.count_missing()) and (lack := self.lack()) is None:
            if self._failure is not None:
                raise self._failure
            self.chore.wake()
            total = max(total, left)
            call.update(Update("progress", "Embedding", total - left, total))
            call.cancel.sleep(_POLL_SECONDS if left < 1000 else 1)
        if not left:
            return VectorsSynced(0)
        off = 'With [model] embedding = "none", search goes by words alone.'
        return VectorsSynced(left, lack or off)
