"""Nearest-neighbour search over passages. Only each dimension's sign is kept in memory (60 bytes a
passage, with its id). The signs pick a shortlist, and the stored vectors rank it."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from actors.assistant.search.semantic import QueryEmbedding
from store.assistant.searching import Item
from store.assistant.vectors import StoredVectors, Vector

_SHORTLIST = 300
_PAGE = 2000

#: A filter on a record's kind and holder.
Wanted = Callable[[str, str], bool]


class Near(NamedTuple):
    cosine: float
    part: int


class Nearest:
    def __init__(self, vectors: StoredVectors) -> None:
        self._vectors = vectors
        self._lock = threading.Lock()
        self._forget()

    def to(self, sense: QueryEmbedding, wanted: Wanted) -> dict[Item, Near]:
        """Return the wanted records nearest to the query, nearest first."""
        with self._lock:
            found = self._vectors.numbered(ids := self._shortlist(sense, wanted))
            if 4 * len(found) < 3 * len(ids):  # Many have been deleted since they were read.
                self._forget()
                found = self._vectors.numbered(self._shortlist(sense, wanted))
        return by_item(sense, found)

    def _forget(self) -> None:
        self._last = 0
        self._groups: dict[tuple[str, str], int] = {}
        #: Ids, groups, and a row of signs for each 64 dimensions.
        self._arrays: list[Any] = []

    def _shortlist(self, sense: QueryEmbedding, wanted: Wanted) -> list[int]:
        import numpy as np  # Slow to import.

        self._catch_up()
        if not self._arrays:
            return []
        ids, groups, signs = self._arrays
        distances = np.zeros(len(ids), np.uint16)
        for row, own in zip(signs, _signs(sense.vector[None]), strict=True):
            distances += np.bitwise_count(row ^ own)
        places = np.flatnonzero(np.array([wanted(*it) for it in self._groups])[groups])
        if len(places) > _SHORTLIST:
            places = places[np.argpartition(distances[places], _SHORTLIST)[:_SHORTLIST]]
        return list(ids[places].tolist())

    def _catch_up(self) -> None:
        import numpy as np

        pages, last = [self._arrays] * bool(self._arrays), self._last
        while rows := self._vectors.page(last, _PAGE):
            groups = [self._groups.setdefault(it[1:3], len(self._groups)) for it in rows]
            values = np.frombuffer(b"".join(it[3] for it in rows), np.int8).reshape(len(rows), -1)
            pages.append(
                [np.array([it[0] for it in rows]), np.array(groups, np.int32), _signs(values)]
            )
            last = rows[-1][0]
        if last != self._last:
            self._arrays = [np.concatenate(it, axis=-1) for it in zip(*pages, strict=True)]
            self._last = last


def by_item(sense: QueryEmbedding, vectors: Iterable[Vector]) -> dict[Item, Near]:
    """Map each record to its nearest passage, nearest first."""
    listed = list(vectors)
    cosines = zip(sense.cosines([it.values for it in listed]), listed, strict=True)
    found: dict[Item, Near] = {}
    for cosine, it in sorted(cosines, key=lambda it: -it[0]):
        found.setdefault(it.item, Near(cosine, it.part))
    return found


def _signs(values: Any) -> Any:
    import numpy as np

    bits = np.packbits(values > 0, axis=1)
    whole = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))
    return np.ascontiguousarray(whole.view(np.uint64).T)
