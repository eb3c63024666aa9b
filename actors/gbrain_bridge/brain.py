"""Manages the brain subprocess. Calls run one at a time, and searches go before waiting writes."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from actors.gbrain_bridge.embedded import server
from actors.gbrain_bridge.engines import Engine, Found
from actors.gbrain_bridge.pages import Match, Page, Slug
from actors.gbrain_bridge.session import LostError, RefusedError, Session
from actors.text.terms import query_words
from launcher.log import log
from launcher.settings import MemorySettings
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

_WRITE_SECONDS = 20.0
_PURGE_SECONDS = 600.0
_POLL_SECONDS = 0.05
_BOOKMARK = "hiro/bookmark"


class _Put(Struct):
    slug: str
    status: str
    chunks: int


class _Page(Struct):
    compiled_truth: str


class Brain:
    """Only `search` may be called from several threads. The rest belongs to the projector."""

    def __init__(
        self, engine: Engine, folder: Path, settings: MemorySettings, on_lost: Callable[[], object]
    ) -> None:
        self.engine = engine
        self.state: Literal["starting", "up", "down"] = "starting"
        self.trouble: str | None = None
        #: How many times it has gone down, so a caller can wait for one more start attempt.
        self.falls = 0
        self._folder = folder
        self._settings = settings
        self._on_lost = on_lost
        self._session: Session | None = None
        self._turns = threading.Condition()
        self._taken = False
        self._searches_waiting = 0

    def is_sound(self) -> bool:
        running = self.state == "up" and self._session is not None and self._session.alive()
        return running and self.exists()

    def exists(self) -> bool:
        return self.engine.marker(self._folder).exists()

    def start(self, cancel: Cancel) -> str:
        """Start the subprocess and return its bookmark. Searches wait until `admit` is called."""
        self.stop()
        seconds = self._settings.start_seconds
        until = time.monotonic() + seconds
        self._folder.mkdir(mode=0o700, exist_ok=True)
        child = self.engine.start(self._folder, seconds, cancel)
        with cancel.interrupting(child.kill):
            self._session = Session(child, until - time.monotonic())
        try:
            got = self._session.call("get_page", {"slug": _BOOKMARK}, _Page, _WRITE_SECONDS)
        except RefusedError:
            return ""
        return str(got.compiled_truth).strip()

    def admit(self) -> None:
        self._become("up", None)

    def give_up(self, cause: str) -> None:
        self.stop()
        self.falls += 1
        self._become("down", f"The brain is down, so notes cannot be searched. {cause}")

    def stop(self) -> None:
        self._become("starting", self.trouble)
        with self._turn():
            if self._session is not None:
                self._session.close()
            self._session = None

    def end(self) -> None:
        if (session := self._session) is not None:
            session.end()

    def erase(self) -> None:
        self.stop()
        # Remove the marker first, so a crash cannot leave a partial brain that looks complete.
        self.engine.marker(self._folder).unlink(missing_ok=True)
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def put(self, page: Page) -> None:
        put = self._write("put_page", str(page.slug), _Put, content=self.engine.content(page))
        # GBrain reports success for a page that it has dropped, or will never find.
        if put.slug != str(page.slug) or not (put.chunks or put.status == "skipped"):
            raise RefusedError("not_indexed")

    def delete(self, slug: Slug) -> bool:
        """Delete a page. Returns whether the brain has ever had it."""
        try:
            self._write("delete_page", str(slug), Any)
        except RefusedError as refusal:
            if refusal.code != "page_not_found":
                raise
            return False
        return True

    def purge(self) -> None:
        with self._turn():
            self._call("purge_deleted_pages", {"older_than_hours": 0}, Any, _PURGE_SECONDS)

    def set_bookmark(self, text: str) -> None:
        """Store a progress marker. Writes are ordered, so a brain with it has all earlier ones."""
        self._write("put_page", _BOOKMARK, Any, content=text)

    def search(self, namespace: str, query: str, limit: int, cancel: Cancel) -> list[Match]:
        if not query_words(query):
            return []
        question = self.engine.question(namespace, query, limit)
        seconds = self._settings.search_seconds
        for may_retry in (True, False):
            try:
                with self._turn(cancel):
                    found = self._call("search", question, list[Found], seconds)
                break
            except LostError as lost:
                if lost.timed_out or not may_retry:
                    raise _unanswered(lost, seconds) from None
            except RefusedError as refusal:
                message = f"The brain could not search ({refusal.code}). See `hiro memory status`."
                raise HiroError(Code.UNAVAILABLE, message) from None
        slugs = ((Slug.parse(it.slug), it) for it in found)
        own = [(slug, it) for slug, it in slugs if slug and slug.namespace == namespace]
        return self.engine.matches(query, own)

    def _write(self, tool: str, slug: str, expected: Any, **more: object) -> Any:
        with self._turn():
            return self._call(tool, {"slug": slug, **more}, expected, _WRITE_SECONDS)

    def _call(self, tool: str, arguments: Mapping[str, object], expected: Any, limit: float) -> Any:
        if self._session is None:
            raise LostError(0)
        try:
            return self._session.call(tool, arguments, expected, limit)
        except LostError as lost:
            log("WARNING", "brain.lost", status=lost.status, timed_out=lost.timed_out)
            if lost.status == server.EXIT_DAMAGED:
                self.engine.marker(self._folder).unlink(missing_ok=True)
            self._session = None
            self._become("starting", self.trouble)
            self._on_lost()
            raise

    def _become(self, state: Literal["starting", "up", "down"], trouble: str | None) -> None:
        with self._turns:
            self.state, self.trouble = state, trouble
            self._turns.notify_all()

    @contextmanager
    def _turn(self, search: Cancel | None = None) -> Iterator[None]:
        with self._turns:
            if search is None:
                self._turns.wait_for(lambda: not (self._taken or self._searches_waiting))
            else:
                self._await_search(search)
            self._taken = True
        try:
            yield
        finally:
            with self._turns:
                self._taken = False
                self._turns.notify_all()

    def _await_search(self, cancel: Cancel) -> None:
        while self.state != "up" or self._taken:
            cancel.check()
            if self.state == "down":
                raise HiroError(Code.UNAVAILABLE, str(self.trouble))
            # Do not queue while it is starting, which would block the projector.
            in_line = self.state == "up"
            self._searches_waiting += in_line
            self._turns.wait(_POLL_SECONDS)
            self._searches_waiting -= in_line
            if not self._taken:
                self._turns.notify_all()


def _unanswered(lost: LostError, seconds: float) -> HiroError:
    if not lost.timed_out:
        return HiroError(Code.UNAVAILABLE, "The brain ended during the search. Try again.")
    return HiroError(
        Code.TIMEOUT,
        f"The brain did not answer in {seconds:g} s, and is being restarted. Try again, or raise "
        "[memory] search_seconds.",
    )
