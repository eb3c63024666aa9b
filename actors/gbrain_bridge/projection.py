"""Bring the brain up to date with the outbox, in order. Repeating any of it is harmless."""

import threading
import time
from pathlib import Path

from actors.gbrain_bridge.brain import Brain
from actors.gbrain_bridge.session import RefusedError
from store.assistant import records
from store.database import Database
from store.recall import cursor

_BATCH = 50
#: A batch is one transaction, and a drain waits for it.
_BATCH_SECONDS = 0.5


class Projector:
    def __init__(self, source: Database, recall: Database, folder: Path) -> None:
        self._source = source
        self._recall = recall
        self._busy = threading.Lock()
        self._rewinding = threading.Lock()
        self._rewinds = 0
        self.brain = Brain(folder, self._rewind)

    def pending(self) -> int:
        return records.outbox_end(self._source) - cursor.position(self._recall)

    def step(self) -> int:
        """Project one batch, and return how many changes are left."""
        with self._busy:
            # Past the outbox's end, the brain was built from some other database.
            self.brain.ensure_running(afresh=self.pending() < 0)
            rewinds, position = self._rewinds, cursor.position(self._recall)
            until = time.monotonic() + _BATCH_SECONDS
            outcomes: dict[int, str | None] = {}
            for record in records.read_outbox(self._source, position, _BATCH):
                try:
                    self.brain.put(record)
                    outcomes[record.record_id] = None
                except RefusedError as refusal:
                    outcomes[record.record_id] = refusal.code
                position = record.position
                if time.monotonic() > until:
                    break
            with self._rewinding:
                if outcomes and rewinds == self._rewinds:
                    cursor.advance(self._recall, position, outcomes)
            return self.pending()

    def _rewind(self) -> None:
        with self._rewinding:
            self._rewinds += 1
            if cursor.position(self._recall):
                cursor.rewind(self._recall)
