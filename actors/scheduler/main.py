"""The scheduler's process: it records what is asked for, and hands each item to the builder."""

from actors.loop import Actor, Call, serve
from actors.owning import own
from launcher.log import log
from protocol import evaluation, improve
from protocol.cancel import Cancel
from protocol.client import Client
from protocol.control import Ping
from protocol.errors import Code, HiroError
from store.database import Database
from store.ledger import observatory, queue
from store.schema import LEDGER


def setup(actor: Actor) -> None:
    ledger = own(actor, LEDGER)
    tick = actor.settings.scheduler.tick_seconds
    trying: dict[int, Cancel] = {}
    dispatch = actor.chore("dispatch", lambda: _dispatch(actor, ledger, trying), every=tick)

    def cancel_item(request: improve.CancelItem, _: Call) -> improve.Item:
        item = queue.cancel_item(ledger, request.id)
        if cancel := trying.get(item.id):
            cancel.set(HiroError(Code.CANCELLED, "Cancelled."))
        return item

    def add_item(request: improve.AddItem, call: Call) -> improve.Item:
        item = queue.add_item(ledger, request, call.id)
        dispatch.wake()
        return item

    def add_repository(request: improve.AddRepository, _: Call) -> improve.Repository:
        repository = queue.add_repository(ledger, request.repository)
        dispatch.wake()  # A corrected test command may be what an item was waiting for.
        return repository

    actor.handle(improve.AddItem, add_item)
    actor.handle(improve.AddRepository, add_repository)
    actor.handle(improve.RemoveRepository, lambda it, _: queue.remove_repository(ledger, it.path))
    actor.handle(improve.CancelItem, cancel_item)
    actor.handle(improve.ShowItem, lambda it, _: queue.show_item(ledger, it.id))
    actor.handle(improve.ListItems, lambda it, _: queue.list_items(ledger))
    actor.handle(evaluation.RecordRun, lambda it, _: observatory.record_run(ledger, it))
    actor.handle(evaluation.ListRuns, lambda it, _: observatory.list_runs(ledger, it))
    actor.handle(evaluation.ListMastered, lambda it, _: observatory.mastered(ledger, it.model))
    actor.handle(Ping, lambda it, _: it.text)


def _dispatch(actor: Actor, ledger: Database, trying: dict[int, Cancel]) -> None:
    """Waiting for the builder is no transaction: a try that is lost is simply made again."""
    for item_id, request_id in queue.untried(ledger):
        trying.clear()
        cancel = trying[item_id] = Cancel()
        with actor.transactions.admitted("BeginTry", request_id):
            request = queue.begin_try(ledger, item_id)
        if request is None:
            continue
        outcome: improve.Verdict | HiroError
        try:
            with Client(actor.address) as client:
                outcome = client.call(request, request_id=f"{request_id}.try", cancel=cancel)
        except HiroError as error:
            if error.code is Code.DRAINING:
                return
            log("WARNING", "try.put-off", request=request_id, item=item_id, error=error.code)
            outcome = error
        with actor.transactions.admitted("EndTry", request_id):
            queue.end_try(ledger, item_id, outcome)


if __name__ == "__main__":
    serve(setup)
