"""An on-disk cache of model replies by prompt, for harness runs."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from actors.assistant.world import Model
from launcher.files import write_private
from protocol.completion import Prompt, Reply

MAX_BYTES = 100 * 1024 * 1024
# The least disk space counted per file, which also bounds the number of files.
_BLOCK_BYTES = 4096


class CachedModel:
    """Caches each of a model's replies in its own atomic file, so a kill loses at most one."""

    def __init__(self, model: Model, name: str, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._model = model
        self._name = name
        self._folder = folder
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self.hits = 0
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._bytes = self._trim(max_bytes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        key = hashlib.sha256(msgspec.json.encode((self._name, prompt))).hexdigest()
        path = self._folder / f"{key}.json"
        with self._lock, suppress(OSError, msgspec.DecodeError, UnicodeError):
            reply = msgspec.json.decode(path.read_bytes(), type=Reply)
            path.touch()
            self.hits += 1
            return reply
        reply = self._model.complete(prompt, on_text)
        with self._lock, suppress(OSError):  # A full disk is no reason to lose the run.
            write_private(path, data := msgspec.json.encode(reply))
            self._bytes += max(len(data), _BLOCK_BYTES)
            if self._bytes > self._max_bytes:
                self._bytes = self._trim(self._max_bytes * 9 // 10)
        return reply

    def _trim(self, limit: int) -> int:
        """Delete the least recently used files down to `limit`, and return the size of the rest."""
        files = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):  # Another run shares the folder.
                about = path.stat()
                files.append((about.st_mtime_ns, max(about.st_size, _BLOCK_BYTES), path))
        total = sum(size for _, size, _ in files)
        for _, size, path in sorted(files):
            if total <= limit:
                break
            path.unlink(missing_ok=True)
            total -= size
        return total
