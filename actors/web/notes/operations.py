"""JSON routes for notes. None starts following a folder, or a session could read any folder."""

import queue
import threading
from contextlib import suppress

from actors.web.bus import Bus
from actors.web.operations import Nothing, Operation, bus_route
from actors.web.settings.form_messages import Done
from protocol import memory, recall, search
from protocol.errors import Code, HiroError

#: Long enough to report a refusal, or that there is nothing to do.
_SYNC_SECONDS = 3.0


def _forget(bus: Bus, it: memory.ForgetNote, key: str) -> bool:
    if not bus.call(it, key):
        raise HiroError(Code.NOT_FOUND, "There is no such note.")
    try:
        bus.call(recall.SyncMemory(erasures_only=True))
    except HiroError as error:
        kept = "The note is forgotten, but stays in the brain's files until the bridge can work."
        raise HiroError(error.code, f"{kept} {error.message}") from None
    return True


def _sync(bus: Bus, _: Nothing, __: str) -> Done:
    ended = queue.SimpleQueue[Done | HiroError]()

    def sync() -> None:
        try:
            bus.call(memory.SyncFolders())
            bus.call(recall.SyncMemory())
            ended.put(Done(f"Search is up to date. {bus.call(search.SyncVectors()).reason}"))
        except HiroError as error:
            ended.put(error)

    threading.Thread(target=sync, daemon=True).start()
    with suppress(queue.Empty):
        if isinstance(outcome := ended.get(timeout=_SYNC_SECONDS), HiroError):
            raise outcome
        return outcome
    return Done("It has begun, and goes on if you leave this page.")


NOTE_OPERATIONS = (
    bus_route("/api/memory/search", search.SearchNotes, "Search the notes"),
    bus_route("/api/memory/notes", memory.BrowseNotes, "The notes, the latest first"),
    bus_route("/api/memory/notes", memory.AddNote, "Keep a note"),
    bus_route("/api/memory/notes/{number}", memory.ShowNote, "One note"),
    Operation(
        "POST",
        "/api/memory/notes/{number}/forget",
        "Erase a note for good",
        memory.ForgetNote,
        bool,
        _forget,
    ),
    bus_route("/api/memory/folders", memory.ListFolders, "The followed folders"),
    bus_route("/api/memory/folders/unfollow", memory.UnfollowFolder, "Stop following one"),
    Operation("POST", "/api/memory/sync", "Begin to bring search up to date", Nothing, Done, _sync),
)
