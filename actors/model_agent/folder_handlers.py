"""Handlers and the chore for followed folders. It polls, since file system notifications miss
network drives and changes made while Hiro was stopped."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from actors.assistant.rules.tables import once
from actors.model_agent.folder_sync import Mirror
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Lane
from protocol import memory
from protocol.errors import Code, HiroError
from protocol.memory import Folder, FollowFolder, UnfollowFolder
from protocol.message import Update
from store.assistant import folders
from store.assistant.tables import StoredTables
from store.database import Database

_LEAST_SECONDS, _MOST_SECONDS = 2.0, 60.0
#: The pause between rounds, as a multiple of how long an idle check took.
_REST = 100
_POLL_SECONDS = 0.1


class FolderHandlers:
    def __init__(
        self, actor: Actor, database: Database, forget: Callable[[str, str], object]
    ) -> None:
        self._actor = actor
        self._database = database
        self._forget = forget
        self._mirrors: dict[int, Mirror] = {}
        #: How many rounds have begun.
        self._begun = 0
        #: The round that a caller waits for. It walks every folder, whatever their stamps say.
        self._wanted = 0
        #: The last round that ended, with its failure.
        self._ended: tuple[int, Exception | None] = (0, None)
        self._chore = actor.chore("folders", self._round, every=3600)

    def serve(self) -> None:
        actor, lane = self._actor, Lane(threads=1, capacity=32)
        actor.handle(FollowFolder, self._follow, lane=lane)
        actor.handle(UnfollowFolder, self._unfollow, lane=lane)
        actor.handle(memory.ListFolders, lambda *_: self._statuses())
        actor.handle(memory.GlanceAtFolders, lambda *_: self._statuses(counted=False))
        actor.handle(memory.SyncFolders, self._sync, lane=Lane(threads=8, capacity=8), grace=0)

    def _follow(self, request: FollowFolder, call: Call) -> int:
        if not (Path(request.path).is_absolute() and os.path.isdir(request.path)):  # noqa: PTH112
            message = f"There is no folder {request.path}. Give the whole path of one."
            raise HiroError(Code.INVALID, message)
        number = self._change(request, call)
        self._mirrors.pop(number, None)  # So that files which failed are tried again.
        self._chore.wake()
        return number

    def _unfollow(self, request: UnfollowFolder, call: Call) -> int:
        self._mirrors.pop(number := self._change(request, call), None)
        return number

    def _change(self, request: FollowFolder | UnfollowFolder, call: Call) -> int:
        change = folders.follow if isinstance(request, FollowFolder) else folders.unfollow
        path = request.path if "\0" in request.path else os.path.realpath(request.path)
        with self._database.write() as session:
            tables = StoredTables(session, datetime.now(UTC), lambda: False)
            done = once(tables, call.id, request, lambda: change(session, request.owner, path))
        return done.value

    def _sync(self, _: memory.SyncFolders, call: Call) -> list[Folder]:
        wanted = self._wanted = self._begun + 1
        self._chore.wake()
        while self._mirrored() and self._ended[0] < wanted:
            for done, total in (it.progress for it in self._mirrored() if it.progress[1]):
                call.update(Update("progress", "Reading notes", done, total))
            call.cancel.sleep(_POLL_SECONDS)
        if (ended := self._ended)[0] >= wanted and ended[1]:
            raise ended[1]
        return self._statuses()

    def _statuses(self, *, counted: bool = True) -> list[Folder]:
        return [it.status(counted=counted) for it in self._mirrored()]

    def _mirrored(self) -> list[Mirror]:
        actor = self._actor
        shared = (self._database, actor.transactions, lambda: actor.announce(memory.OUTBOX))
        with self._database.read() as session:
            listed = folders.listed(session)
        return [self._mirrors.setdefault(it.id, Mirror(it, *shared, self._forget)) for it in listed]

    def _round(self) -> None:
        self._begun += 1
        failure, idle, mirrors = None, 0.0, None
        try:
            for mirror in (mirrors := self._mirrored()):
                began = time.monotonic()
                if self._begun > self._wanted and mirror.is_current():
                    idle += time.monotonic() - began
                elif self._actor.transactions.draining:
                    raise HiroError(Code.DRAINING, "Hiro is draining.")
                else:
                    _catch_up(mirror)
        except Exception as error:
            failure = error  # Or `memory sync` would call it done.
            self._chore.again_within(_MOST_SECONDS)
            raise
        finally:
            self._ended = (self._begun, failure)
        if mirrors:
            self._chore.again_within(min(max(_REST * idle, _LEAST_SECONDS), _MOST_SECONDS))


def _catch_up(mirror: Mirror) -> None:
    try:
        mirror.catch_up()
    except HiroError as error:
        if error.code is not Code.NOT_FOUND:  # The owner has stopped following it meanwhile.
            raise
