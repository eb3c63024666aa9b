"""The scheduler's process: the handlers that read and change the ledger."""

from collections.abc import Callable
from functools import partial
from typing import Any

from actors.runtime.database import open_database
from actors.runtime.loop import Actor, Call, serve
from actors.scheduler import discovery, intake, lessons, views
from actors.scheduler.dispatch import Dispatch
from protocol import evaluation, improve
from protocol.control import Ping
from store.database import Database
from store.ledger import comparison, observatory
from store.ledger.records import ItemRecord
from store.ledger.transaction import LedgerTransaction
from store.schema import LEDGER


def setup(actor: Actor) -> None:
    database = open_database(actor, LEDGER)
    dispatch = Dispatch(actor, database)
    _serve_changes(actor, dispatch)
    _serve_views(actor, dispatch)
    _serve_observatory(actor, database)
    actor.handle(Ping, lambda it, _: it.text)


def _serve_changes(actor: Actor, dispatch: Dispatch) -> None:
    engine = dispatch.engine

    def shown(item: ItemRecord) -> improve.Item:
        with engine.reading() as ledger:
            summary = views.summary(ledger, item)
        dispatch.wake()
        return summary

    def on_item(kind: Any, change: Callable[[LedgerTransaction, ItemRecord, Any], None]) -> None:
        def handle(request: Any, call: Call) -> improve.Item:
            def changed(ledger: LedgerTransaction) -> ItemRecord:
                change(ledger, item := ledger.item(request.id), request)
                return item

            return shown(engine.once(call.id, changed))

        actor.handle(kind, handle)

    def on_ledger(kind: Any, change: Callable[[LedgerTransaction, Any], object]) -> None:
        def handle(request: Any, _: Call) -> object:
            with engine.writing() as ledger:
                result = change(ledger, request)
            dispatch.tick()
            dispatch.wake()
            return result

        actor.handle(kind, handle)

    def discover(ledger: LedgerTransaction, _: improve.Discover) -> int:
        for watch in ledger.watches():
            discovery.ask_for(watch)
        return len(ledger.watches())

    def roll_back(request: improve.RollBackItem, call: Call) -> improve.Item:
        def asked(ledger: LedgerTransaction) -> ItemRecord:
            intake.roll_back(ledger, item := ledger.item(request.id), "The owner asked for it")
            return item

        engine.look()  # The owner may have merged its branch since the last tick.
        return shown(engine.once(call.id, asked))

    actor.handle(improve.AddItem, lambda it, call: shown(engine.add(it, call.id)))
    actor.handle(
        improve.AddLesson,
        lambda it, call: shown(engine.once(call.id, partial(lessons.add, mark=it.mark))),
    )
    on_ledger(improve.DropLesson, lambda ledger, it: lessons.drop(ledger, it.mark))
    actor.handle(improve.RetryItem, lambda it, call: shown(engine.retry(it, call.id)))
    on_item(improve.ApproveItem, lambda ledger, item, it: intake.approve(ledger, item, it.packet))
    on_item(improve.CancelItem, lambda ledger, item, _: intake.cancel(ledger, item))
    actor.handle(improve.RollBackItem, roll_back)
    on_ledger(improve.AddRepository, intake.add_repository)
    on_ledger(
        improve.RemoveRepository, lambda ledger, it: intake.remove_repository(ledger, it.path)
    )
    on_ledger(improve.Discover, discover)


def _serve_views(actor: Actor, dispatch: Dispatch) -> None:
    engine = dispatch.engine

    def on(kind: Any, view: Callable[[LedgerTransaction, Any], object]) -> None:
        def handle(request: Any, _: Call) -> object:
            with engine.reading() as ledger:
                return view(ledger, request)

        actor.handle(kind, handle)

    on(
        improve.ShowItem,
        lambda ledger, it: views.detail(ledger, engine.policy, ledger.item(it.id)),
    )
    on(improve.ListItems, views.page)
    on(improve.ShowFunnel, lambda ledger, _: views.funnel(ledger))
    on(improve.ListNotices, lambda ledger, it: ledger.notices_after(it.after, it.limit))
    on(improve.ListRepositories, lambda ledger, _: [it.repository for it in ledger.watches()])


def _serve_observatory(actor: Actor, database: Database) -> None:
    def record_run(request: evaluation.RecordRun, _: Call) -> None:
        observatory.record_run(database, request)
        actor.announce(improve.TOPIC)

    actor.handle(evaluation.RecordRun, record_run)
    actor.handle(evaluation.ListRuns, lambda it, _: observatory.list_runs(database, it))
    actor.handle(evaluation.PageRuns, lambda it, _: observatory.page_runs(database, it))
    actor.handle(evaluation.ShowRun, lambda it, _: observatory.show_run(database, it))
    actor.handle(evaluation.CompareRuns, lambda it, _: comparison.compare_runs(database, it))
    actor.handle(evaluation.ListStructures, lambda it, _: observatory.list_structures(database, it))
    actor.handle(evaluation.ListMastered, lambda it, _: observatory.mastered(database, it.model))


if __name__ == "__main__":
    serve(setup)
