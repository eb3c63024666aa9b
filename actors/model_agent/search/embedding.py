"""Embeds records that have no vectors, newest first, whenever the owner is not waiting."""

import time
import zlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from actors.assistant.search import passages
from actors.assistant.search.semantic import quantised
from actors.model_agent.model.catalog import ENCODER
from actors.runtime.transactions import Transactions
from protocol.accounts import Import
from protocol.approvals import CarryOut
from protocol.chat import Ask
from protocol.memory import ImportNotes
from store.assistant.searching import Index, Item
from store.assistant.vectors import StoredVectors
from store.database import Database

MAKER = zlib.crc32(f"{ENCODER.name} {ENCODER.revision} {passages.FORMAT}".encode())
#: Requests that embedding waits for, and after which there may be more to embed.
GOING_FIRST = tuple(it.__name__ for it in (Ask, CarryOut, Import, ImportNotes))

_RECORDS_AT_A_TIME = 32
#: Few, since a turn may come and wait behind them.
_TEXTS_AT_A_TIME = 8
#: What a crash or a drain can lose, besides the record in hand.
_TEXTS_UNSAVED = 64
_POLL_SECONDS = 0.1


class Embedding:
    def __init__(
        self,
        database: Database,
        transactions: Transactions,
        embed: Callable[[Sequence[str]], Sequence[bytes] | None],
    ) -> None:
        self._database = database
        self._vectors = StoredVectors(database, MAKER)
        self._transactions = transactions
        self._embed = embed

    def catch_up(self) -> None:
        """Embed all missing records.
        Stop early if the model is unavailable, and raise during a drain."""
        self._give_way()
        while items := self._vectors.missing(_RECORDS_AT_A_TIME):
            with self._database.read() as session:
                records = Index(session, datetime.now(UTC)).records(items)
            unsaved: dict[Item, list[str]] = {}
            for it in items:
                unsaved[it] = passages.passages(records[it]) if it in records else []
                if it is items[-1] or sum(map(len, unsaved.values())) >= _TEXTS_UNSAVED:
                    if not self._make(unsaved):
                        return
                    unsaved = {}

    def _make(self, texts: dict[Item, list[str]]) -> bool:
        distinct = list(dict.fromkeys(text for own in texts.values() for text in own))
        made: dict[str, bytes] = {}
        for start in range(0, len(distinct), _TEXTS_AT_A_TIME):
            self._give_way()
            if (vectors := self._embed(batch := distinct[start:][:_TEXTS_AT_A_TIME])) is None:
                return False
            made.update(zip(batch, map(quantised, vectors), strict=True))
        with self._transactions.attempted("SaveVectors"):
            self._vectors.save({it: [made[text] for text in own] for it, own in texts.items()})
        return True

    def _give_way(self) -> None:
        while True:
            self._transactions.raise_if_draining()
            if not any(it.name in GOING_FIRST for it in self._transactions.listed()):
                return
            time.sleep(_POLL_SECONDS)
