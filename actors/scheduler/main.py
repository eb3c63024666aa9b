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
from store.ledger.book import Book
from store.ledger.records import Ticket
from store.schema import LEDGER


def setup(actor: Actor) -> None:
    ledger = open_database(actor, LEDGER)
    dispatch = Dispatch(actor, ledger)
    _serve_changes(actor, dispatch)
    _serve_views(actor, dispatch)
    _serve_observatory(actor, ledger)
    actor.handle(Ping, lambda it, _: it.text)


def _serve_changes(actor: Actor, dispatch: Dispatch) -> None:
    engine = dispatch.engine

    def shown(ticket: Ticket) -> improve.Item:
        with engine.reading() as book:
            item = views.summary(book, ticket)
        dispatch.wake()
        return item

    def on_item(kind: Any, change: Callable[[Book, Ticket, Any], None]) -> None:
        def handle(request: Any, call: Call) -> improve.Item:
            def changed(book: Book) -> Ticket:
                change(book, ticket := book.ticket(request.id), request)
                return ticket

            return shown(engine.once(call.id, changed))

        actor.handle(kind, handle)

    def on_ledger(kind: Any, change: Callable[[Book, Any], object]) -> None:
        def handle(request: Any, _: Call) -> object:
            with engine.writing() as book:
                result = change(book, request)
            dispatch.tick()
            dispatch.wake()
            return result

        actor.handle(kind, handle)

    def discover(book: Book, _: improve.Discover) -> int:
        for watch in book.watches():
            discovery.ask_for(watch)
        return len(book.watches())

    def roll_back(request: improve.RollBackItem, call: Call) -> improve.Item:
        def asked(book: Book) -> Ticket:
            intake.roll_back(book, ticket := book.ticket(request.id), "The owner asked for it")
            return ticket

        engine.look()  # The owner may have merged its branch since the last tick.
        return shown(engine.once(call.id, asked))

    actor.handle(improve.AddItem, lambda it, call: shown(engine.add(it, call.id)))
    actor.handle(
        improve.AddLesson,
        lambda it, call: shown(engine.once(call.id, partial(lessons.add, mark=it.mark))),
    )
    on_ledger(improve.DropLesson, lambda book, it: lessons.drop(book, it.mark))
    actor.handle(improve.RetryItem, lambda it, call: shown(engine.retry(it, call.id)))
    on_item(improve.ApproveItem, lambda book, ticket, it: intake.approve(book, ticket, it.packet))
    on_item(improve.CancelItem, lambda book, ticket, _: intake.cancel(book, ticket))
    actor.handle(improve.RollBackItem, roll_back)
    on_ledger(improve.AddRepository, intake.add_repository)
    on_ledger(improve.RemoveRepository, lambda book, it: intake.remove_repository(book, it.path))
    on_ledger(improve.Discover, discover)


def _serve_views(actor: Actor, dispatch: Dispatch) -> None:
    engine = dispatch.engine

    def on(kind: Any, view: Callable[[Book, Any], object]) -> None:
        def handle(request: Any, _: Call) -> object:
            with engine.reading() as book:
                return view(book, request)

        actor.handle(kind, handle)

    on(improve.ShowItem, lambda book, it: views.detail(book, engine.policy, book.ticket(it.id)))
    on(improve.ListItems, views.page)
    on(improve.ShowFunnel, lambda book, _: views.funnel(book))
    on(improve.ListNotices, lambda book, it: book.notices_after(it.after, it.limit))
    on(improve.ListRepositories, lambda book, _: [it.repository for it in book.watches()])


def _serve_observatory(actor: Actor, ledger: Database) -> None:
    def record_run(request: evaluation.RecordRun, _: Call) -> None:
        observatory.record_run(ledger, request)
        actor.announce(improve.TOPIC)

    actor.handle(evaluation.RecordRun, record_run)
    actor.handle(evaluation.ListRuns, lambda it, _: observatory.list_runs(ledger, it))
    actor.handle(evaluation.PageRuns, lambda it, _: observatory.page_runs(ledger, it))
    actor.handle(evaluation.ShowRun, lambda it, _: observatory.show_run(ledger, it))
    actor.handle(evaluation.CompareRuns, lambda it, _: comparison.compare_runs(ledger, it))
    actor.handle(evaluation.ListStructures, lambda it, _: observatory.list_structures(ledger, it))
    actor.handle(evaluation.ListMastered, lambda it, _: observatory.mastered(ledger, it.model))


if __name__ == "__main__":
    serve(setup)
