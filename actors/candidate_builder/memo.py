"""An on-disk cache of results computed for a revision."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from launcher.files import write_private
from protocol.cancel import Cancel

_KEPT_FILES = 500
T = TypeVar("T")


class Memo:
    """Computes each key's value once and stores it in a file. Any file may safely be deleted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._working: set[Path] = set()
        self._changed = threading.Condition()

    def once(
        self, key: object, kind: Any, work: Callable[[], T], cancel: Cancel, afresh: bool
    ) -> T:
        file = self._file(key)
        with self._changed:
            while file in self._working:
                cancel.check()
                self._changed.wait(0.1)
            self._working.add(file)
        try:
            if not afresh and (known := self._get(key, kind)) is not None:
                return cast(T, known)
            self._put(key, made := work())
            return made
        finally:
            with self._changed:
                self._working.remove(file)
                self._changed.notify_all()

    def _get(self, key: object, kind: Any) -> Any:
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.json.decode(self._file(key).read_bytes(), type=kind)
            self._file(key).touch()
            return known
        return None

    def _put(self, key: object, value: object) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(self._file(key), msgspec.json.encode(value))
        with suppress(OSError):
            files = sorted(self._folder.iterdir(), key=lambda it: it.stat().st_mtime)
            for old in files[:-_KEPT_FILES]:
                old.unlink()

    def _file(self, key: object) -> Path:
        digest = hashlib.sha256(msgspec.json.encode(key, order="deterministic")).hexdigest()
        return self._folder / f"{digest[:32]}.json"
