"""The brain as the bridge uses it: started when needed, and started afresh if its file is lost."""

import json
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from actors.gbrain_bridge.embedded import server
from actors.gbrain_bridge.session import LostError, Session
from launcher import process
from launcher.log import log
from protocol.control import Problem
from protocol.errors import Code, HiroError
from store.assistant.records import Projection


class Match(Struct):
    slug: str
    chunk_text: str
    score: float

    @property
    def record_id(self) -> int:
        return int(self.slug.rpartition("/")[2])


class Brain:
    def __init__(self, folder: Path, on_emptied: Callable[[], object]) -> None:
        self._folder = folder
        self._on_emptied = on_emptied
        self._session: Session | None = None
        self._turn = threading.Lock()
        self._trouble: str | None = None

    def put(self, record: Projection) -> None:
        page = f"---\ntype: {record.type}\ntitle: {json.dumps(record.title)}\n---\n\n{record.text}"
        slug = f"owners/{record.namespace}/{record.record_id}"
        self._use(lambda session: session.call("put_page", {"slug": slug, "content": page}, Any))

    def search(self, namespace: str, query: str, limit: int) -> list[Match]:
        arguments = {"query": query, "limit": limit, "folder": namespace}
        return list(self._use(lambda session: session.call("search", arguments, list[Match])))

    def ensure_running(self, *, afresh: bool = False) -> None:
        if afresh:
            with self._turn:
                self._erase()
        self._use(lambda session: None)

    def needs_starting(self) -> bool:
        alive = self._session is not None and self._session.alive()
        return not (alive and (self._folder / server.FILE).exists())

    def problems(self) -> list[Problem]:
        return [Problem(self._trouble)] if self._trouble else []

    def close(self) -> None:
        if self._session is not None:
            self._session.close()

    def _use(self, action: Callable[[Session], Any]) -> Any:
        with self._turn:
            for _ in range(2):  # Both of its tools can safely be called again.
                try:
                    result = action(self._running())
                    self._trouble = None
                    return result
                except LostError as lost:
                    log("WARNING", "brain.lost", status=lost.status)
                    if lost.status == server.EXIT_DAMAGED:
                        self._erase()
                except OSError as error:
                    log("WARNING", "brain.lost", error=error.strerror)
            self._trouble = (
                f"The brain keeps failing. Check the free space and permissions of {self._folder}; "
                "it is safe to delete, and is then rebuilt from your notes."
            )
            raise HiroError(Code.UNAVAILABLE, self._trouble)

    def _running(self) -> Session:
        if not (self._folder / server.FILE).exists():
            self._erase()
        if self._session is None or not self._session.alive():
            self.close()
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._session = Session(process.python_module(server.__name__), self._folder)
        return self._session

    def _erase(self) -> None:
        self.close()
        self._on_emptied()
        shutil.rmtree(self._folder, ignore_errors=True)
