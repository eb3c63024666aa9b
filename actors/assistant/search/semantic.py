"""Semantic search: query embeddings, int8-quantised vectors and their cosine similarity."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from actors.assistant.world import Embedder

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: The model embeds all unreadable text in one region, which is close to any short text.
_GIBBERISH = ("xkcdq vrplt", "jjjhh wq", "blargh znort", "aeiou kkk", "mxyzptlk")
#: Real sentences stay below this similarity to gibberish. Codes and unknown words get 0.4-0.7.
_PLAINLY_WORDS = 0.2


class QueryEmbedding(Struct, frozen=True):
    """A query's embedding."""

    vector: "NDArray[Any]"
    #: Subtracted from cosines, to the extent that the query resembles gibberish.
    doubt: float

    def cosines(self, quantised: Sequence[bytes]) -> list[float]:
        import numpy as np  # Slow to import.

        rows = np.frombuffer(b"".join(quantised), np.int8).reshape(-1, len(self.vector))
        lengths = np.linalg.norm(matrix := rows.astype(np.float32), axis=1).clip(min=1)
        return list((matrix @ self.vector / lengths).tolist())


def sense_of(query: str, embed: Embedder) -> QueryEmbedding | None:
    """Embed the query, or return None if there is no embedding model."""
    if not (own := embed([query])) or not (noise := embed(_GIBBERISH, keep=True)):
        return None
    import numpy as np

    vector, centre = np.frombuffer(own[0], "<f4"), sum(np.frombuffer(it, "<f4") for it in noise)
    likeness = float(vector @ centre / (np.linalg.norm(centre) or 1))
    return QueryEmbedding(vector, max(likeness - _PLAINLY_WORDS, 0))


def quantised(vector: bytes) -> bytes:
    import numpy as np

    values = np.frombuffer(vector, "<f4")
    return bytes((values * (127 / (np.abs(values).max() or 1))).round().astype(np.int8).tobytes())
