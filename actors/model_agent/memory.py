"""The owner's notes and claims: storing them, forgetting them, and bringing them to a turn."""

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from actors.assistant.approvals import facts, states
from actors.assistant.rules.tables import once
from actors.assistant.turn.state import Carryover
from actors.assistant.world import World
from actors.model_agent.folder_handlers import FolderHandlers
from actors.model_agent.journal import Complete
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Lane
from launcher import backup_temp_files
from protocol import chat, memory
from protocol.client import Client, new_request_id
from protocol.completion import Prompt, Reply
from protocol.errors import Code, HiroError
from protocol.message import R, Request
from protocol.recall import MAX_QUERY_CHARACTERS, GetMemoryStatus, Recall, RecordFallback, Snippet
from store.assistant import conversations, note_links, scrubbing
from store.assistant.conversations import StoredTurn
from store.assistant.notes import StoredNotes
from store.assistant.redaction import GIVEN, read_carryover, wordless
from store.assistant.tables import StoredTables, transaction
from store.columns import to_json
from store.database import Database

#: Past this many, a shadow search is dropped rather than kept waiting.
_WAITING_FOR_THE_BRIDGE = 32


class StaleHistoryError(Exception):
    """Something was erased from a turn's history, so it must be rerun from its journal."""


class Memory:
    def __init__(self, actor: Actor, database: Database, world: World) -> None:
        self._actor = actor
        self._database = database
        self._world = world
        self._settings = actor.settings.memory
        self._unsent: queue.Queue[Recall | RecordFallback] = queue.Queue(_WAITING_FOR_THE_BRIDGE)
        self._sender = actor.chore("shadow", self._send_unsent, every=3600)
        self.on_erasure: Callable[[], object] = lambda: None
        actor.chore("scrub", self._scrub, every=60)
        backup_temp_files.sweep(actor.home)

    def serve(self) -> None:
        actor, forgetting = self._actor, Lane(threads=1, capacity=32)
        actor.announce(memory.OUTBOX)
        actor.handle(memory.ImportNotes, self._import)
        actor.handle(memory.PruneNotes, self._prune, lane=forgetting)
        actor.handle(memory.ForgetNote, self._forget_note, lane=forgetting)
        actor.handle(memory.ForgetClaim, self._forget_claim, lane=forgetting)
        actor.handle(chat.DeleteConversation, self._delete_conversation, lane=forgetting)
        actor.handle(memory.FindNotes, lambda it, _: self._read(lambda notes: notes.find(it)))
        actor.handle(memory.ListNotes, lambda it, _: self._read(lambda notes: notes.page(it.after)))
        actor.handle(memory.BrowseNotes, lambda it, _: self._read(lambda notes: notes.browse(it)))
        actor.handle(memory.FindLinked, lambda it, _: note_links.linked(self._database, it))
        actor.handle(memory.ShowNote, self._show)
        FolderHandlers(actor, self._database, self._forget_file).serve()

    def notes_for(self, request: str) -> tuple[Snippet, ...]:
        """Return note snippets for a turn. There are none unless the recall mode is active-read."""
        query = request[:MAX_QUERY_CHARACTERS]
        if self._settings.recall_mode == "shadow":
            self._send_later(Recall(query, for_prompt=False))
        return self._evidence(query) if self._settings.recall_mode == "active-read" else ()

    def as_allowed(self, history: list[StoredTurn]) -> list[StoredTurn]:
        """Strip notes from earlier turns, unless notes may currently reach a model."""
        if not any(it.had_notes for it in history) or self.notes_are_allowed():
            return history
        return [_without_notes(it) if it.had_notes else it for it in history]

    def guarded(self, turn: StoredTurn, complete: Complete) -> Complete:
        """Wrap `complete` to refuse once something that the turn has read is forgotten."""

        def checked(prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
            if not conversations.saw_forgotten_data(self._database, turn.id):
                return complete(prompt, on_text)
            if conversations.start_afresh(self._database, turn.id):
                raise StaleHistoryError
            raise HiroError(Code.CANCELLED, conversations.OVERTAKEN)

        return checked

    def scrub_if_it_can(self) -> None:
        with suppress(HiroError):  # The chore tries again.
            self._scrub()

    def notes_are_allowed(self) -> bool:
        """Whether the bridge reports that notes may reach a model. False if it does not answer."""
        if self._settings.recall_mode == "active-read":
            with suppress(HiroError), Client(self._actor.address) as client:
                status = client.call(GetMemoryStatus(), timeout=self._settings.search_seconds)
                return status.effective_mode == "active-read"
        return False

    def _evidence(self, query: str) -> tuple[Snippet, ...]:
        request_id, started = new_request_id(), time.monotonic()
        try:
            with Client(self._actor.address) as client:
                request, seconds = Recall(query, for_prompt=True), self._settings.search_seconds
                return client.call(request, request_id=request_id, timeout=seconds)
        except HiroError:
            waited = (time.monotonic() - started) * 1000
            self._send_later(RecordFallback(request_id, query, waited))
            return ()

    def _send_later(self, request: Recall | RecordFallback) -> None:
        with suppress(queue.Full):
            self._unsent.put_nowait(request)
        self._sender.wake()

    def _send_unsent(self) -> None:
        while not self._unsent.empty():
            request: Request[Any] = self._unsent.get()
            with suppress(HiroError), Client(self._actor.address) as client:
                client.call(request)

    def _import(self, request: memory.ImportNotes, call: Call) -> memory.Imported:
        if request.dry_run:
            return self._read(lambda notes: notes.import_notes(request))
        return self._change(request, call, lambda it: it.notes.import_notes(request))

    def _prune(self, request: memory.PruneNotes, call: Call) -> int:
        if request.dry_run:
            return self._read(lambda notes: notes.prune(request))
        return self._scrubbed(self._change(request, call, lambda it: it.notes.prune(request)))

    def _show(self, request: memory.ShowNote, _: Call) -> memory.StoredNote:
        if (note := self._read(lambda notes: notes.show(request.number))) is None:
            raise HiroError(Code.NOT_FOUND, "There is no such note. `hiro search` finds them.")
        return note

    def _forget_note(self, request: memory.ForgetNote, call: Call) -> bool:
        return self._scrubbed(self._change(request, call, lambda it: _forget(it, request.number)))

    def _forget_file(self, owner: str, path: str) -> None:
        with (
            self._actor.transactions.attempted(memory.ForgetNote.__name__),
            transaction(self._database, datetime.now(UTC), writes=True) as tables,
        ):
            for it in tables.notes.find(memory.FindNotes(owner, path)):
                _forget(tables, it.number)

    def _forget_claim(self, request: memory.ForgetClaim, call: Call) -> memory.Written:
        return self._scrubbed(self._world.call(request, call.id).value)

    def _delete_conversation(self, request: chat.DeleteConversation, call: Call) -> chat.Deleted:
        def delete(tables: StoredTables) -> chat.Deleted:
            running = {it.request for it in self._actor.transactions.listed()}
            turns = set(tables.delete_conversation(request.name, running))
            waiting = (it.id for it in states.still_open(tables) if it.turn in turns)
            return chat.Deleted(len(turns), tuple(waiting))

        return self._scrubbed(self._change(request, call, delete))

    def _scrubbed(self, result: R) -> R:
        self._scrub()
        return result

    def _scrub(self) -> None:
        if scrubbing.scrub_if_due(self._database):
            backup_temp_files.sweep(self._actor.home)
            self.on_erasure()

    def _read(self, read: Callable[[StoredNotes], R]) -> R:
        with self._database.read() as session:
            return read(StoredNotes(session))

    def _change(self, request: Request[R], call: Call, change: Callable[[StoredTables], R]) -> R:
        with transaction(self._database, datetime.now(UTC), writes=True) as tables:
            result = once(tables, call.id, request, lambda: change(tables)).value
        self._actor.announce(memory.OUTBOX)
        return result


def _forget(tables: StoredTables, number: int) -> bool:
    if note := tables.notes.show(number):
        facts.revoke_writes_of(tables, note.text)
    return tables.notes.forget(number)


def _without_notes(turn: StoredTurn) -> StoredTurn:
    """Replace the turn's answer with its summary, which has no untrusted text."""
    kept, answer = read_carryover(turn.carryover), turn.answer
    if answer and kept.get("source", Carryover().source):
        summary = kept.get("summary", Carryover().summary)
        kept = wordless(kept) | {"summary": summary}
        answer = replace(answer, answer=summary, words="", receipts=(), drafted=())
    return replace(turn, answer=answer, carryover=to_json(kept | {GIVEN: []}))
