"""Entry point of the gbrain-bridge process: wires up the brain, indexing and search handlers."""

from actors.gbrain_bridge import engines
from actors.gbrain_bridge.brain import Brain
from actors.gbrain_bridge.evaluation.gate import evaluate
from actors.gbrain_bridge.projection import Projector
from actors.gbrain_bridge.search_handlers import Recaller
from actors.runtime.database import open_database
from actors.runtime.loop import Actor, Call, serve
from actors.runtime.workers import Lane
from protocol import memory, recall
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.message import Update
from store.assistant import outbox
from store.database import Database
from store.recall import cursor
from store.schema import ASSISTANT, RECALL

_POLL_SECONDS = 0.02


def setup(actor: Actor) -> None:
    database, settings = open_database(actor, RECALL), actor.settings.memory
    source = actor.resources.enter_context(Database(ASSISTANT, actor.home.data, read_only=True))
    brain = Brain(engines.chosen(settings), actor.home.brain, settings, lambda: upkeep.wake())
    projector = Projector(source, database, brain)
    recaller = Recaller(source, database, brain, projector, settings)
    actor.resources.callback(brain.end)
    actor.resources.callback(recaller.save_evidence)
    actor.problems.append(recaller.problems)

    def keep() -> None:
        """Keep the brain running. Not a transaction, since searches during a drain need it too."""
        # The model-agent announces the outbox once it has made its database.
        if source.is_ready() and projector.tend(Cancel()) and projector.pending():
            projecting.wake()

    def project() -> None:
        while brain.state == "up" and projector.pending():
            with actor.transactions.admitted("Project"):
                projector.step()
            if projector.is_erasing():
                upkeep.wake()

    def save_evidence() -> None:
        if recaller.has_unsaved_evidence:
            with actor.transactions.admitted("SaveEvidence"):
                recaller.save_evidence()

    def sync(request: recall.SyncMemory, call: Call) -> recall.Synced:
        falls, total = brain.falls, 0
        upkeep.wake()
        while projector.is_erasing() or not (request.erasures_only or is_caught_up()):
            if brain.falls > falls and brain.trouble:
                if request.erasures_only and not projector.is_erasing():
                    break
                raise HiroError(Code.UNAVAILABLE, brain.trouble)
            if left := projector.pending():
                total = max(total, left)
                call.update(Update("progress", "Indexing", total - left, total))
            call.cancel.sleep(_POLL_SECONDS if left < 1000 else 0.5)
        return recall.Synced(projector.pending(), cursor.count_dead_letters(database))

    def is_caught_up() -> bool:
        return brain.is_sound() and not projector.pending()

    def list_dead_letters(request: recall.ListDeadLetters, _: Call) -> list[recall.DeadLetter]:
        letters = []
        for it in cursor.dead_letters(database, request.after, request.limit):
            (change,) = outbox.changes(source, it.position - 1, 1)
            name = outbox.names(source, change.owner, [change.record_id]).get(change.record_id)
            note = name.external_id if name else None
            letters.append(
                recall.DeadLetter(it.position, note, change.operation, it.code, it.tries, it.at)
            )
        return letters

    def retry(request: recall.RetryDeadLetters, _: Call) -> int:
        revived = cursor.revive(database, request.id)
        projecting.wake()
        return revived

    def run_gate(_: recall.EvaluateRecall, call: Call) -> recall.Verdict:
        return recaller.record_verdict(evaluate(settings, actor.home.run, call.cancel, call.update))

    upkeep = actor.chore("brain", keep, every=10, topic=memory.OUTBOX)
    projecting = actor.chore("project", project, every=60)
    actor.chore("evidence", save_evidence, every=2)
    searching = Lane(threads=2, capacity=128)
    actor.handle(recall.SyncMemory, sync, lane=Lane(threads=8, capacity=8), grace=0)
    actor.handle(recall.SearchMemory, recaller.search, lane=searching)
    actor.handle(recall.ConsultNotes, recaller.consult, lane=searching)
    actor.handle(recall.Recall, recaller.for_turn, lane=searching)
    actor.handle(recall.RecordFallback, recaller.record_fallback)
    actor.handle(recall.GetMemoryStatus, lambda *_: recaller.status())
    actor.handle(recall.Authorize, recaller.authorize)
    actor.handle(recall.ListDeadLetters, list_dead_letters)
    actor.handle(recall.RetryDeadLetters, retry)
    actor.handle(recall.EvaluateRecall, run_gate, lane=Lane(threads=1, capacity=1), grace=0)


if __name__ == "__main__":
    serve(setup)
