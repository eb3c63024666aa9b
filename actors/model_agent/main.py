"""The model-agent's entry point, which wires up its store, models, handlers and chores."""

from msgspec.structs import replace

from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.handlers import serve_accounts
from actors.model_agent.accounts.mail_handlers import serve_mail
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.approval_queue import MAX_FOLLOW_UPS
from actors.model_agent.contact_handlers import serve_people
from actors.model_agent.conversations import Conversations, behind_turns
from actors.model_agent.feedback.handlers import Feedback
from actors.model_agent.mcp.handlers import serve_mcp
from actors.model_agent.memory import Memory
from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.model.embedded import EmbeddedModel
from actors.model_agent.model.encoder import Encoder
from actors.model_agent.model.remote import RemoteModel
from actors.model_agent.model.server_check import check_asked
from actors.model_agent.model_handlers import serve_model
from actors.model_agent.phone_chat.handlers import PhoneChats, messages_to_come
from actors.model_agent.reminders.handlers import serve_reminders
from actors.model_agent.routines import Routines, runs_to_come
from actors.model_agent.search.handlers import SearchHandlers
from actors.model_agent.task_files.handlers import serve_task_files
from actors.model_agent.task_handlers import serve_tasks
from actors.model_agent.world import LiveWorld
from actors.runtime.database import open_database
from actors.runtime.loop import Actor, Call, serve
from actors.runtime.workers import Lane
from launcher.service_file import service_file
from launcher.zone import owner_zone
from protocol import approvals, chat, effects
from protocol.control import Problem
from protocol.memory import OUTBOX
from protocol.setup import CheckModel, HasRecords
from store.assistant import actions, conversations
from store.assistant.first_use import has_records
from store.schema import ASSISTANT

_WAITING_TURNS = 32


def setup(actor: Actor) -> None:
    database = open_database(actor, ASSISTANT)
    model, encoder = _model(actor), _encoder(actor)
    settings = actor.settings.assistant
    zone = owner_zone(settings)
    live = LiveWorld(database, zone, lambda: service_file(actor.home).exists())
    searching = SearchHandlers(actor, database, encoder, zone)
    connectors = Connectors(database, actor.home, actor.settings, zone)
    world = ConnectedWorld(live, connectors, searching.searcher)
    memory = Memory(actor, database, live)

    def awaited() -> set[str]:
        return actor.awaited() | runs_to_come(world) | messages_to_come(connectors)

    turns = Conversations(database, world, model, encoder, memory, settings, zone, awaited)

    if actor.is_first:
        turns.close_abandoned()

    def model_status() -> chat.ModelStatus:
        return replace(model.status, embedding=encoder.status)

    def prepare_model(_: chat.PrepareModel, call: Call) -> chat.ModelStatus:
        model.prepare(call.cancel, call.update)
        encoder.load(call.cancel, call.update)
        return model_status()

    actor.details["model"] = model_status
    talking = Lane(threads=1, capacity=_WAITING_TURNS, waiting=behind_turns)
    actor.handle(chat.Ask, turns.ask, lane=talking)
    carrying = Lane(threads=MAX_FOLLOW_UPS + 1, capacity=MAX_FOLLOW_UPS + _WAITING_TURNS)
    actor.handle(approvals.CarryOut, turns.carry_out, lane=carrying)
    actor.handle(approvals.Decide, lambda it, call: turns.note(live.decide(it, call.id)))
    actor.handle(approvals.Undo, lambda it, call: live.undo(it, call.id))
    actor.handle(approvals.ListHistory, lambda it, _: actions.list_history(database, it))
    actor.handle(chat.PrepareModel, prepare_model, lane=Lane(threads=1, capacity=8))
    actor.handle(
        CheckModel,
        lambda it, _: check_asked(it, actor.settings.model),
        lane=Lane(threads=2, capacity=8),
    )
    actor.handle(HasRecords, lambda *_: has_records(database))
    serve_model(actor, model, encoder, database)
    actor.handle(
        chat.ListConversations, lambda it, _: conversations.list_conversations(database, it)
    )
    actor.handle(chat.ShowConversation, lambda it, _: conversations.show_conversation(database, it))
    actor.handle(chat.ListOpenTurns, turns.open_turns)
    actor.handle(chat.RenameConversation, lambda it, call: live.rename(it, call.id))
    actor.handle(effects.ListEffects, lambda it, _: live.effects(it))
    posting = PhoneChats(actor, connectors).serve()
    reminding = serve_reminders(actor, world, on_notification=posting.wake)
    chores = serve_accounts(actor, world), reminding, searching.chore, posting
    routines = Routines(actor, world, model, turns).serve()
    world.connectors.wake_chores = lambda: [chore.wake() for chore in (*chores, routines)]
    world.mailboxes.on_mail = serve_mail(actor, world).wake
    live.on_notes = lambda: actor.announce(OUTBOX)
    memory.serve()
    Feedback(actor, world, model, encoder, memory).serve()
    searching.serve()
    serve_tasks(actor, connectors)
    serve_task_files(actor, connectors)
    serve_people(actor, connectors)
    serve_mcp(actor, world)


def _model(actor: Actor) -> ChatModel:
    settings = actor.settings.model
    model: ChatModel
    if settings.url:
        model = RemoteModel(settings.url, settings, actor.refresh)
    else:
        model = EmbeddedModel(settings, actor.home.path, actor.refresh, lambda: actor.draining)
        model.tend()  # Or a status could call it absent before the chore has run.
    actor.resources.callback(model.close)
    actor.chore("model", model.tend, every=5)
    actor.problems.append(
        lambda: [Problem(model.status.detail)] if model.status.state == "failed" else []
    )
    return model


def _encoder(actor: Actor) -> Encoder:
    encoder = Encoder(actor.settings.model, actor.home.path, actor.refresh, lambda: actor.draining)
    actor.resources.callback(encoder.close)
    actor.chore("encoder", encoder.tend, every=60)
    return encoder


if __name__ == "__main__":
    serve(setup)
