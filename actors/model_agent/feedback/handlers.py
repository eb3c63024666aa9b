"""The model-agent's handlers for marks, lessons and replays."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.feedback.code_fixes import CodeFixes
from actors.model_agent.feedback.marking import TurnMarker
from actors.model_agent.memory import Memory
from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.model.encoder import Encoder
from actors.model_agent.model.remote import RemoteModel
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Lane
from launcher import model_keys
from launcher.gateway import remote_host
from launcher.settings import ModelSettings
from launcher.settings_file import model_url
from protocol import feedback
from protocol.building import GRACE_SECONDS
from protocol.client import Client
from protocol.errors import Code, HiroError
from protocol.message import Update

if TYPE_CHECKING:
    from actors.model_agent.feedback.case_replay import CaseReplayer


class Feedback:
    def __init__(
        self,
        actor: Actor,
        world: ConnectedWorld,
        model: ChatModel,
        encoder: Encoder,
        memory: Memory,
    ) -> None:
        self._actor, self._model, self._encoder = actor, model, encoder
        self._connectors, self._memory = world.connectors, memory
        self._marker = TurnMarker(actor, world, memory)
        self._code_fixes = CodeFixes(actor, self._connectors)
        memory.on_erasure = actor.chore("marks", self._marker.tell_the_scheduler, every=600).wake
        self._wanted: feedback.ReplayCases | None = None
        self._running: str | None = None
        self._error: str | None = None
        self._background = actor.chore("replay", self._replay_what_is_wanted, every=3600)

    def serve(self) -> None:
        actor, marking, playing = self._actor, Lane(1, 32), Lane(threads=2, capacity=8)
        actor.handle(feedback.GiveFeedback, self._marker.give, lane=marking)
        actor.handle(feedback.ForgetFeedback, self._marker.forget, lane=marking)
        actor.handle(feedback.FixInCode, self._code_fixes.fix_in_code, lane=marking)
        actor.handle(feedback.GetSharedCase, self._code_fixes.case)
        actor.handle(feedback.ListMarks, self._list)
        actor.handle(feedback.SetLesson, self._set_lesson)
        actor.handle(feedback.ShowProgress, lambda *_: self._progress())
        actor.handle(feedback.StartReplay, self._start)
        actor.handle(feedback.ReplayCases, self._replay, lane=playing, grace=GRACE_SECONDS)
        actor.handle(
            feedback.TryLesson,
            lambda it, call: self._replayer(self._model, call).try_lesson(it.mark),
            lane=playing,
            grace=GRACE_SECONDS,
        )

    def _list(self, request: feedback.ListMarks, _: Call) -> list[feedback.Mark]:
        with self._connectors.reading() as tables:
            return tables.marks.page(request)

    def _set_lesson(self, request: feedback.SetLesson, _: Call) -> None:
        with self._connectors.writing() as tables:
            tables.marks.set_learnt(request.mark, learnt=request.learnt)

    def _progress(self) -> feedback.Progress:
        with self._connectors.reading() as tables:
            marks = tables.marks
            counts = marks.count(), marks.count(only_learnt=True)
            past = marks.weeks(), marks.replays()
            return feedback.Progress(
                *counts, *past, self._running, self._error, self._code_fixes.place
            )

    def _start(self, request: feedback.StartReplay, _: Call) -> feedback.Progress:
        wanted = feedback.ReplayCases(request.url, request.name, request.consent)
        self._chosen(wanted)
        if self._running:
            raise HiroError(Code.CONFLICT, "A replay is under way. Let it end first.")
        self._wanted, self._running, self._error = wanted, "Waiting for the model", None
        self._background.wake()
        return self._progress()

    def _replay_what_is_wanted(self) -> None:
        def hear(update: Update) -> None:
            self._running = update.text

        if (wanted := self._wanted) is None:
            return
        try:
            with Client(self._actor.address) as client:
                client.call(wanted, on_update=hear)
        except HiroError as error:
            self._error = error.message
        self._wanted = self._running = None

    def _replay(self, request: feedback.ReplayCases, call: Call) -> feedback.Replay:
        model = self._chosen(request)
        with self._connectors.reading() as tables:
            if not tables.marks.count():  # Before a model is loaded, or even downloaded.
                raise HiroError(Code.NOT_FOUND, feedback.NO_CASES)
        replayer = self._replayer(model, call)
        if model.status.state == "failed":
            raise HiroError(Code.MODEL, model.status.detail)
        return replayer.replay(on_trial=model is not self._model, consent=request.consent)

    def _chosen(self, request: feedback.ReplayCases) -> ChatModel:
        """Return the model to replay on.
        A new host needs consent, and never gets the current one's key."""
        usual = self._actor.settings.model
        if not (request.url or request.name):
            return self._model
        try:
            url = model_url(request.url or usual.url or "", "The other model's address")
        except HiroError as error:
            raise HiroError(Code.INVALID, error.message) from None
        if model_keys.is_same_server(url, usual.url):
            return RemoteModel(url, replace(usual, url=url, name=request.name), lambda: None)
        if (host := remote_host(url)) and not request.consent:
            raise HiroError(
                Code.DENIED,
                f"That would send your marked turns to {host}, with the tasks, mail, events and "
                "notes that they need. It needs your consent.",
            )
        return RemoteModel(url, ModelSettings(url, request.name), lambda: None)

    def _replayer(self, model: ChatModel, call: Call) -> "CaseReplayer":
        # Imported late, since the harness would slow start-up.
        from actors.model_agent.feedback.case_replay import CaseReplayer

        return CaseReplayer(self._actor, self._connectors, self._memory, model, self._encoder, call)
