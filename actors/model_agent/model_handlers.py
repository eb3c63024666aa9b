"""Requests for the model from the harness, the builder and clients. The owner's turns go first."""

from actors.assistant.turn import plain_completion
from actors.model_agent.audit import audit
from actors.model_agent.caller import RAISE_THE_LIMIT, between_turns
from actors.model_agent.client_history import without_forgotten
from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.model.encoder import Encoder
from actors.model_agent.model.remote import RemoteModel
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Lane
from launcher.settings import ModelSettings
from protocol import completion
from protocol.building import GRACE_SECONDS, AuditConversations
from protocol.chat import Answer, AskForWords
from protocol.message import Update
from store.database import Database

_PARALLEL_CALLS = 16


def serve_model(actor: Actor, model: ChatModel, encoder: Encoder, database: Database) -> None:
    own = _builders_model(actor)

    def chosen(for_building: bool) -> ChatModel:
        return own if for_building and own else model

    def describe(request: completion.DescribeModel, call: Call) -> completion.Abilities:
        (source := chosen(request.for_building)).prepare(call.cancel, call.update)
        if not request.for_building:  # The harness shows this request's updates, and no later ones.
            encoder.prepare(call.cancel, call.update)
            if encoder.status.state in ("absent", "failed"):
                call.update(encoder.loss())
        now = source.status
        return completion.Abilities(now.name, now.url is None, source.style, source.context_tokens)

    def complete(request: completion.Complete, call: Call) -> completion.Reply:
        source = chosen(request.for_building)
        if source.status.url != model.status.url:  # On another server it is in nobody's way.
            return source.complete(request.prompt, lambda _: None, call.cancel, call.update)
        return between_turns(actor, source, request.prompt, call)

    def in_words(request: AskForWords, call: Call) -> Answer:
        model.prepare(call.cancel, call.update)
        call.limit(actor.settings.assistant.turn_seconds, RAISE_THE_LIMIT)
        request = without_forgotten(database, request)
        answer = plain_completion.answer(
            request, model.context_tokens, lambda it: between_turns(actor, model, it, call)
        )
        call.update(Update("text", answer.answer))  # Not streamed: a turn can restart it.
        return answer

    def embed(request: completion.Embed, call: Call) -> list[bytes] | None:
        encoder.prepare(call.cancel, call.update)
        return encoder.embed_quietly(request.texts, call.cancel, call.update, keep=request.keep)

    actor.handle(completion.DescribeModel, describe, lane=Lane(threads=2, capacity=8))
    lane = Lane(threads=_PARALLEL_CALLS, capacity=_PARALLEL_CALLS + 4)
    actor.handle(completion.Complete, complete, lane=lane, grace=GRACE_SECONDS)
    actor.handle(AskForWords, in_words, lane=Lane(threads=1, capacity=16), grace=GRACE_SECONDS)
    lane = Lane(
        threads=1, capacity=2 * _PARALLEL_CALLS
    )  # One at a time, or a turn waits behind all.
    actor.handle(completion.Embed, embed, lane=lane, grace=GRACE_SECONDS)
    actor.handle(AuditConversations, lambda it, _: audit(database, it.after))


def _builders_model(actor: Actor) -> ChatModel | None:
    """Return the builder's own model, if set. With only a name, it is on the assistant's server."""
    settings, usual = actor.settings.improve, actor.settings.model
    url = settings.model_url or (usual.url if settings.model_name else None)
    if url is None:
        return None
    key = settings.model_api_key or (usual.api_key if url == usual.url else None)
    entry = usual.key_entry if url == usual.url else None
    return RemoteModel(
        url, ModelSettings(url, settings.model_name, key, key_entry=entry), lambda: None
    )
