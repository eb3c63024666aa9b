"""Applies the outbox's changes to the brain, in order and idempotently.

After each batch a bookmark is written to the brain, and then the cursor advances. A brain whose
bookmark is behind the cursor at start-up has lost writes, and is rebuilt.
"""

import threading
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import get_args

from actors.gbrain_bridge import pages
from actors.gbrain_bridge.brain import Brain
from actors.gbrain_bridge.embedded import server
from actors.gbrain_bridge.pages import Slug
from actors.gbrain_bridge.session import LostError, RefusedError
from launcher.log import log
from protocol.cancel import Cancel
from protocol.errors import HiroError
from protocol.memory import RecordType
from store.assistant import outbox
from store.assistant.actions import Digest
from store.assistant.outbox import Change
from store.database import Database
from store.recall import cursor

_BATCH = 500
#: A batch is one transaction, and a drain waits for it.
_BATCH_SECONDS = 0.5
_TYPES = get_args(RecordType)


class Projector:
    def __init__(self, source: Database, recall: Database, brain: Brain) -> None:
        self._source = source
        self._recall = recall
        self._brain = brain
        self._busy = threading.Lock()
        #: A change of many pages that the last batch left halfway.
        self._unfinished: tuple[int, Iterator[None]] | None = None
        #: A failed change. It counts as a failed try only if the brain then proves able to write.
        self._suspect: tuple[Change, str] | None = None

    @cached_property
    def digest(self) -> Digest:
        return outbox.digest_of(self._source)

    def namespace(self, owner: str) -> str:
        return self.digest(f"owner:{owner}")

    def pending(self) -> int:
        behind = outbox.end(self._source) - cursor.read(self._recall).position
        return max(behind, 0) + len(cursor.revived(self._recall, _BATCH))

    def is_erasing(self) -> bool:
        return outbox.last_erasure(self._source) > cursor.read(self._recall).erased

    def tend(self, cancel: Cancel) -> bool:
        """Start or rebuild the brain as needed and purge forgotten notes. True if it is up."""
        with self._busy:
            try:
                self._tend(cancel)
            except HiroError as error:
                self._give_up(error.message)
            except (LostError, RefusedError, OSError) as error:
                self._give_up(_cause(error))
            return self._brain.state == "up"

    def step(self) -> None:
        """Project one batch."""
        if not self._busy.acquire(timeout=_BATCH_SECONDS):
            return
        try:
            if self._brain.state == "up":
                self._step()
        except LostError:
            pass  # It is started again, and the batch is repeated.
        except RefusedError as error:
            self._give_up(_cause(error))
        finally:
            self._busy.release()

    def _give_up(self, cause: str) -> None:
        self._suspect = None
        try:
            if self.is_erasing():
                self._discard()
        finally:
            self._brain.give_up(cause)

    def _tend(self, cancel: Cancel) -> None:
        at = cursor.read(self._recall)
        # Past the outbox's end, the brain was built from some other database.
        foreign = at.position > outbox.end(self._source)
        if foreign or (self.is_erasing() and not self._can_purge()) or not self._brain.exists():
            self._discard()
        if not self._brain.is_sound():
            self._start(cancel)
        erasure = outbox.last_erasure(self._source)
        if self.is_erasing() and cursor.read(self._recall).position >= erasure:
            self._brain.purge()
            cursor.mark_erased(self._recall, erasure)

    def _start(self, cancel: Cancel) -> None:
        self._unfinished = None
        is_new = not self._brain.exists()
        try:
            kept, _, position = self._brain.start(cancel).rpartition(" ")
        except LostError as lost:
            if is_new or lost.timed_out:
                raise
            kept = position = ""
        at = cursor.read(self._recall)
        is_whole = (
            kept == self._identity() and position.isdecimal() and int(position) >= at.position
        )
        if not (is_new or is_whole):
            log("WARNING", "brain.rebuilding")
            self._discard()
            self._brain.start(cancel)
        # This write detects faults that allow starting but not writing, such as a full disk.
        self._brain.set_bookmark(f"{self._identity()} {cursor.read(self._recall).position}")
        self._brain.admit()

    def _discard(self) -> None:
        erasure = outbox.last_erasure(self._source)
        self._unfinished = self._suspect = None
        self._brain.stop()
        cursor.rewind(self._recall)
        self._brain.erase()
        cursor.mark_erased(self._recall, erasure)

    def _can_purge(self) -> bool:
        """Whether a purge is enough. A dead letter may be a failed deletion whose page remains."""
        return self._brain.engine.purges and not cursor.count_dead_letters(self._recall)

    def _identity(self) -> str:
        generation = cursor.read(self._recall).generation
        return self.digest(f"brain:{self._brain.engine.name}:{pages.FORMAT}:{generation}")

    def _step(self) -> None:
        position = cursor.read(self._recall).position
        until = time.monotonic() + _BATCH_SECONDS
        taken: list[Change] = []
        # After a failure, write only the bookmark, to test whether the brain can write at all.
        for change in () if self._suspect else self._due(position):
            if not self._apply(change, until):
                break
            taken.append(change)
        position = max([position, *(it.position for it in taken)])
        self._brain.set_bookmark(f"{self._identity()} {self._reach(position)}")
        deleted = [it.record_id for it in taken if it.operation == "delete"]
        cursor.advance(self._recall, position, [it.position for it in taken], deleted)
        if self._suspect:
            (change, code), self._suspect = self._suspect, None
            final = code.startswith("unsupported")
            cursor.fail(self._recall, change.position, change.record_id, code, final=final)
            log("WARNING", "projection.failed", position=change.position, code=code)

    def _reach(self, position: int) -> int:
        """Return the furthest the cursor can get in this batch, counting a possible dead letter."""
        return max(position, self._suspect[0].position) if self._suspect else position

    def _due(self, position: int) -> list[Change]:
        again = cursor.revived(self._recall, _BATCH)
        retried = [change for it in again for change in outbox.changes(self._source, it - 1, 1)]
        return retried or outbox.changes(self._source, position, _BATCH)

    def _apply(self, change: Change, until: float) -> bool:
        """Apply a change. Returns False if it failed or the batch ran out of time."""
        if time.monotonic() > until:
            return False
        resumed = self._unfinished is not None and self._unfinished[0] == change.position
        writes = self._unfinished[1] if resumed and self._unfinished else self._writes(change)
        self._unfinished = None
        try:
            for _ in writes:
                if time.monotonic() > until:
                    self._unfinished = (change.position, writes)
                    return False
        except RefusedError as refusal:
            self._suspect = (change, refusal.code)
            return False
        except LostError:
            # One page must not stop all the others for good by crashing the brain.
            self._suspect = (change, "brain_crashed")
            raise
        return True

    def _writes(self, change: Change) -> Iterator[None]:
        first = Slug(self.namespace(change.owner), change.record_id, change.version, 0)
        if change.operation == "delete":
            for part in count():
                if not self._brain.delete(first._replace(part=part)):
                    return
                yield
        if change.operation != "put":
            raise RefusedError("unsupported_operation")
        if change.type not in _TYPES:
            raise RefusedError("unsupported_type")
        if (note := outbox.content(self._source, change)) is None:
            return  # A later change has replaced or removed it.
        text = "\n\n".join(filter(None, (note.body.strip(), note.properties)))
        for page in pages.paged(first, change.type, note.title, text, in_sequence=note.in_sequence):
            self._brain.put(page)
            yield


def _cause(error: LostError | RefusedError | OSError) -> str:
    remedy = "Check the free space and permissions of the home's `brain` folder, or delete it."
    if isinstance(error, LostError):
        if error.timed_out:
            return "It did not answer in time. On a slow machine, raise [memory] start_seconds."
        damaged = error.status == server.EXIT_DAMAGED
        return f"It {'is damaged' if damaged else f'exited with status {error.status}'}. {remedy}"
    why = error.code if isinstance(error, RefusedError) else error.strerror
    return f"It cannot write ({why}). {remedy}"
