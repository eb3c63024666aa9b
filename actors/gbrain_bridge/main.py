"""The bridge's process."""

from actors.gbrain_bridge.projection import Projector
from actors.loop import Actor, Call, serve
from actors.owning import own
from actors.workers import Lane
from protocol import memory
from protocol.control import Problem
from protocol.message import Update
from store.assistant import records
from store.database import Database
from store.recall import cursor
from store.schema import ASSISTANT, RECALL


def setup(actor: Actor) -> None:
    recall = own(actor, RECALL)
    source = actor.resources.enter_context(Database(ASSISTANT, actor.home.data, read_only=True))
    projector = Projector(source, recall, actor.home.brain)
    actor.resources.callback(projector.brain.close)
    actor.problems.append(projector.brain.problems)
    if actor.settings.memory.gbrain_path:
        unused = "[memory] gbrain_path is set, but this version has only the embedded brain."
        actor.problems.append(lambda: [Problem(unused)])

    def project() -> None:
        if not source.is_ready():
            return  # The model-agent announces the outbox once it has made its database.
        left = projector.brain.needs_starting() or projector.pending()
        while left:
            with actor.transactions.admitted("Project"):
                left = projector.step()

    def sync(_: memory.SyncMemory, call: Call) -> memory.Synced:
        total = projector.pending()
        while left := projector.step():
            call.cancel.check()
            total = max(total, left)
            call.update(Update("progress", "Indexing", total - left, total))
        return memory.Synced(0, cursor.dead_letters(recall))

    def search(request: memory.SearchMemory, _: Call) -> memory.Found:
        namespace = records.namespace_of(source, request.owner)
        matches = projector.brain.search(namespace, request.query, request.limit)
        # The store has the last word on what exists, and on whose it is.
        names = records.record_names(source, request.owner, (it.record_id for it in matches))
        hits = tuple(
            memory.Hit(name.external_id, name.title, match.chunk_text, match.score)
            for match in matches
            if (name := names.get(match.record_id))
        )
        if pending := projector.pending():
            chore.wake()
        return memory.Found(hits, max(pending, 0))

    chore = actor.chore("project", project, every=15, topic=memory.OUTBOX)
    actor.handle(memory.SyncMemory, sync, lane=Lane(threads=1, capacity=8), grace=0)
    actor.handle(memory.SearchMemory, search)


if __name__ == "__main__":
    serve(setup)
