"""Handlers for note searches by the owner and by turns, and the audit record of each search."""

import threading
import time
from collections import deque
from typing import Literal

from actors.gbrain_bridge import governance
from actors.gbrain_bridge.brain import Brain
from actors.gbrain_bridge.finder import find
from actors.gbrain_bridge.projection import Projector
from actors.runtime.loop import Call
from actors.text import sanitise
from launcher.settings import MemorySettings
from protocol import recall
from protocol.control import Problem
from protocol.errors import Code, HiroError
from protocol.memory import DEFAULT_OWNER
from protocol.recall import Hit, MemoryStatus, Snippet, Verdict
from store.assistant import outbox
from store.columns import timestamp
from store.database import Database
from store.recall import cursor, evidence, rulings
from store.recall.evidence import Evidence, Status

_UNSAVED_EVIDENCE = 20_000


class Recaller:
    def __init__(
        self,
        source: Database,
        database: Database,
        brain: Brain,
        projector: Projector,
        settings: MemorySettings,
    ) -> None:
        self._source = source
        self._database = database
        self._brain = brain
        self._projector = projector
        self._settings = settings
        self._rulings = rulings.about(database, brain.engine.name)
        #: Saved a little later, so that no search waits for the disk.
        self._unsaved: deque[Evidence] = deque(maxlen=_UNSAVED_EVIDENCE)
        self._saving = threading.Lock()

    @property
    def has_unsaved_evidence(self) -> bool:
        return bool(self._unsaved)

    def search(self, request: recall.SearchMemory, call: Call) -> recall.Found:
        asking = recall.ConsultNotes(request.query, request.owner, request.limit, "owner")
        consulted = self.consult(asking, call)
        return recall.Found(consulted.hits, consulted.pending)

    def consult(self, request: recall.ConsultNotes, call: Call) -> recall.Consulted:
        mode = governance.effective(self._settings.recall_mode, self._rulings)
        if mode == "off":
            raise HiroError(
                Code.DENIED,
                "Recall is off, so nothing is searched. Your notes are safe, and "
                "`hiro memory mode shadow` turns it on again.",
            )
        allowed = mode == "active-read"
        if request.asker == "turn" and not request.query:  # A permission check only.
            return recall.Consulted((), 0, allowed)
        hits = self._find(request, call, for_prompt=allowed and request.asker == "turn")
        return recall.Consulted(tuple(hits), self._projector.pending(), allowed)

    def for_turn(self, request: recall.Recall, call: Call) -> tuple[Snippet, ...]:
        mode = governance.effective(self._settings.recall_mode, self._rulings)
        if mode == "off":
            return ()
        search = recall.ConsultNotes(
            request.query, DEFAULT_OWNER, self._settings.max_results, "turn"
        )
        for_prompt = request.for_prompt and mode == "active-read"
        hits = self._find(search, call, for_prompt=for_prompt)
        return sanitise.snippets(hits) if for_prompt else ()

    def record_fallback(self, it: recall.RecordFallback, _: Call) -> None:
        self._note(it.request, "turn", it.query, (), it.milliseconds, "timeout", used=False)

    def save_evidence(self) -> None:
        with self._saving:
            if batch := [self._unsaved.popleft() for _ in range(len(self._unsaved))]:
                evidence.record(self._database, batch)

    def record_verdict(self, verdict: Verdict) -> Verdict:
        self._rule("passed" if verdict.passed else "failed", verdict)
        return verdict

    def authorize(self, request: recall.Authorize, _: Call) -> MemoryStatus:
        if request.granted and (gate := governance.gate(self._rulings)) != "passed":
            raise HiroError(
                Code.DENIED,
                f"The gate has {'failed' if gate == 'failed' else 'not been run'} for this brain "
                f"({self._brain.engine.name}). It must pass first: run `hiro memory allow`.",
            )
        self._rule("authorized" if request.granted else "revoked")
        return self.status()

    def status(self) -> MemoryStatus:
        self.save_evidence()
        mode = self._settings.recall_mode
        return MemoryStatus(
            mode=mode,
            effective_mode=governance.effective(mode, self._rulings),
            brain=self._brain.engine.name,
            brain_state=self._brain.state,
            gate=governance.gate(self._rulings),
            authorized=governance.is_authorized(self._rulings),
            notes=outbox.count(self._source),
            pending=self._projector.pending(),
            dead_letters=cursor.count_dead_letters(self._database),
            recall=evidence.figures(self._database),
        )

    def problems(self) -> list[Problem]:
        mode = self._settings.recall_mode
        held_back = governance.effective(mode, self._rulings) != mode
        troubles = (self._brain.trouble, governance.NOT_AUTHORIZED if held_back else None)
        return [Problem(it) for it in troubles if it]

    def _rule(self, ruling: rulings.Ruling, detail: object = None) -> None:
        rulings.append(self._database, self._brain.engine.name, ruling, detail)
        self._rulings = rulings.about(self._database, self._brain.engine.name)

    def _find(self, it: recall.ConsultNotes, call: Call, *, for_prompt: bool) -> list[Hit]:
        started = time.perf_counter()
        found = []
        status: Status = "unavailable"
        try:
            namespace = self._projector.namespace(it.owner)
            asked = (it.owner, namespace, it.query, it.limit)
            found = find(self._brain, self._source, *asked, call.cancel, it.near)
            status = "found" if found else "empty"
            return [hit for _, hit in found]
        except HiroError as error:
            status = "timeout" if error.code is Code.TIMEOUT else "unavailable"
            raise
        finally:
            ms = (time.perf_counter() - started) * 1000
            used = for_prompt and bool(sanitise.snippets(hit for _, hit in found))
            slugs = tuple(str(slug) for slug, _ in found)
            self._note(call.id, it.asker, it.query, slugs, ms, status, used=used)

    def _note(
        self,
        request: str,
        asker: Literal["owner", "turn"],
        query: str,
        slugs: tuple[str, ...],
        ms: float,
        status: Status,
        *,
        used: bool,
    ) -> None:
        digest = self._projector.digest(f"query:{query}")
        self._unsaved.append(Evidence(request, timestamp(), asker, digest, slugs, ms, status, used))
