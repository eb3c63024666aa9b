"""A disk cache, shared by all homes, of embeddings of Hiro's own texts.
Losing it only costs time."""

import hashlib
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from launcher.files import write_private

#: 24 MB. A candidate's assistant can cache anything, so the least recently used are evicted.
#: The bank of examples must fit with room to spare, or each start would embed part of it again.
MAX_KEPT = 15_000


class VectorCache:
    def __init__(self, path: Path, model: str) -> None:
        self._path = path
        self._model = model
        self._lock = threading.Lock()
        self._vectors: dict[bytes, bytes] = {}

    def find(self, texts: Iterable[str]) -> dict[str, bytes]:
        keys = {text: self._key(text) for text in texts}
        with self._lock:
            if any(key not in self._vectors for key in keys.values()):
                self._vectors = self._read() | self._vectors  # Another home may have added it.
            found = {text: self._vectors[key] for text, key in keys.items() if key in self._vectors}
            self._put_last({keys[text]: vector for text, vector in found.items()})
        return found

    def add(self, vectors: Mapping[str, bytes]) -> None:
        with self._lock, suppress(OSError):
            self._put_last({self._key(text): vector for text, vector in vectors.items()})
            write_private(self._path, msgspec.msgpack.encode(self._vectors))

    def _put_last(self, vectors: dict[bytes, bytes]) -> None:
        others = [it for it in self._vectors.items() if it[0] not in vectors]
        self._vectors = dict([*others, *vectors.items()][-MAX_KEPT:])

    def _read(self) -> dict[bytes, bytes]:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode(self._path.read_bytes(), type=dict[bytes, bytes])
        return {}

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._model}\n{text}".encode()).digest()
