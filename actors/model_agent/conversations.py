"""Runs turns from request to stored answer, one at a time and in order.
Turns that carry out approvals have their own queue, so that no action waits for a turn."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import partial
from typing import cast

from msgspec.structs import replace

from actors.assistant.turn.loop import hint_for, prepare_turn, run_turn, train_selector
from actors.assistant.turn.state import Carryover, Exchange, Hint, Taught, Turn, after_answering
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.approval_queue import ApprovalQueue, Place
from actors.model_agent.caller import BackgroundCaller, Caller
from actors.model_agent.client_history import conversation_for
from actors.model_agent.feedback.rephrasing import is_a_rephrasing
from actors.model_agent.journal import Journal, Start
from actors.model_agent.memory import Memory, StaleHistoryError
from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.model.encoder import Encoder
from actors.runtime.loop import Call
from launcher.log import fault, log
from launcher.settings import AssistantSettings
from protocol.approvals import Approval, CarryOut, GetApproval
from protocol.cancel import Cancel
from protocol.chat import Answer, Ask, Earlier, ListOpenTurns, OpenTurn, Origin
from protocol.completion import Style
from protocol.errors import Code, HiroError
from protocol.message import Update
from protocol.shortening import sendable, shortened
from store.assistant import actions
from store.assistant import conversations as stored
from store.assistant.conversations import StoredTurn
from store.assistant.marks import StoredMarks
from store.columns import from_json, to_json
from store.database import Database

NOBODY_THERE = Origin(route="routine", attended=False)
_HISTORY_TURNS = 100


class Conversations:
    def __init__(
        self,
        database: Database,
        world: ConnectedWorld,
        model: ChatModel,
        encoder: Encoder,
        memory: Memory,
        settings: AssistantSettings,
        zone: tzinfo,
        awaited: Callable[[], set[str]],
    ) -> None:
        self._database = database
        self._world = world
        self._model = model
        self._encoder = encoder
        self._memory = memory
        self._settings = settings
        self._zone = zone
        self._awaited = awaited
        self._approval_queue = ApprovalQueue()
        self._closing = threading.Lock()

    def ask(self, request: Ask, call: Call) -> Answer:
        caller = Caller(call, self._model, self._settings.turn_seconds)
        return self._take(
            request.text, request.conversation, caller, request.origin, earlier=request.earlier
        )

    def in_background(self, text: str, conversation: str, caller: BackgroundCaller) -> Answer:
        """Run an unattended turn, which sees no earlier turns."""
        return self._take(text, conversation, caller, NOBODY_THERE)

    def carry_out(self, request: CarryOut, call: Call) -> Answer:
        approval = self._world.call(GetApproval(request.approval), "").value
        text, name = after_answering(approval.id), self._conversation_of(approval)
        with self._approval_queue.place(name, approval.id, call.cancel) as place:
            caller = Caller(
                call,
                self._model,
                self._settings.turn_seconds,
                lambda: self._approval_queue.following_up(place, call.cancel),
                waits=request.waits_for_model,
            )
            origin = Origin(route="approval")
            with suppress(stored.DeletedError):
                return self._take(text, name, caller, origin, place, follows=name and approval.turn)
            # Its conversation was deleted while it waited in line.
            place.may_follow_up = False
            return self._take(text, None, caller, origin, place)

    def note(self, decided: list[Approval]) -> list[Approval]:
        """Write rejections and revocations into their conversations, since they start no turn."""
        for it in (it for it in decided if it.status in ("rejected", "revoked")):
            if name := self._conversation_of(it):
                said = f"Approval {it.id} was {it.status}, so I did not {it.summary}."
                answer = Answer(said, (), conversation=name, receipts=(said,))
                stored.add_past_turn(
                    self._database,
                    f"{it.turn}-ended-{it.id}",
                    name,
                    datetime.now(self._zone),
                    after_answering(it.id),
                    replace(answer, origin=Origin(route="approval")),
                    it.id,
                    follows=it.turn,
                )
        return decided

    def open_turns(self, request: ListOpenTurns, _: Call) -> list[OpenTurn]:
        awaited = self._awaited()
        return [
            OpenTurn(it.request_id, it.text)
            for it in stored.unfinished_turns(self._database)
            if it.conversation == request.name and it.approved is None and it.request_id in awaited
        ]

    def _conversation_of(self, approval: Approval) -> str | None:
        asking = stored.find_turn(self._database, approval.turn)
        return asking.conversation if asking else None

    def _take(
        self,
        text: str,
        conversation: str | None,
        caller: Caller,
        origin: Origin,
        place: Place | None = None,
        earlier: tuple[Earlier, ...] | None = None,
        follows: str | None = None,
    ) -> Answer:
        call, approved = caller.call, place.approval if place else None
        self.close_abandoned()
        turn = stored.find_turn(self._database, call.id)
        if turn is not None and not turn.may_be_of(text):
            raise HiroError(Code.CONFLICT, f"The id {call.id} belongs to another turn.")
        if turn is not None and turn.answer is not None:
            return turn.answer
        if approved is None:  # What has been approved is done even with no model.
            self._prepare_models(call)
        if turn is None:
            now = datetime.now(self._zone)
            prefix = "ask" if earlier is None else "api"
            name = conversation or f"{prefix}-{now:%Y%m%d-%H%M%S}-{call.id[-4:]}"
            if earlier and not conversation:
                name = conversation_for(self._database, earlier, name, call.id, now)
            # In the planned style, an approval's turn asks no model.
            style = "planned" if place and not place.may_follow_up else self._model.style
            turn = stored.begin_turn(
                self._database, call.id, name, now, text, style, approved, follows
            )
        caller.gathering(turn.conversation)
        return self._run(turn, origin, caller)

    def close_abandoned(self) -> None:
        """Finish interrupted turns that nobody awaits,
        so that their traces record what they did."""
        with self._closing:
            # Other turns begin and end meanwhile, so one must be unfinished before and after.
            begun = {it.request_id for it in stored.unfinished_turns(self._database)}
            if not (abandoned := begun - self._awaited()):
                return
            for turn in stored.unfinished_turns(self._database):
                if turn.request_id in abandoned:
                    self._close(turn)

    def _close(self, turn: StoredTurn) -> None:
        try:
            self._run(turn, Origin(), None)
        except HiroError:
            raise
        except Exception as error:  # Or a fault in one turn would stop every later one.
            log("ERROR", "turn.failed", request=turn.request_id, error=fault(error))
            said = "Hiro had a fault in this turn. `hiro history` shows what it had done."
            answer = Answer("", (), ending="failed", error=said, conversation=turn.conversation)
            stored.end_turn(self._database, turn.id, answer, to_json(Carryover()))

    def _prepare_models(self, call: Call) -> None:
        if self._model.status.state == "loading" and self._encoder.status.state == "idle":
            # Training takes seconds, so do it while the model loads.
            embed = partial(self._encoder.embed_quietly, cancel=call.cancel, tell=call.update)
            train_selector(embed)
        self._model.prepare(call.cancel, call.update)
        self._encoder.prepare(call.cancel, call.update)

    def _run(self, turn: StoredTurn, origin: Origin, caller: Caller | None) -> Answer:
        cancel, complete = (caller.call.cancel, caller.complete) if caller else (Cancel(), None)
        world = self._world.for_turn(cancel)
        guarded = complete and self._memory.guarded(turn, complete)
        journal = Journal(self._database, turn.id, world, cancel, guarded)
        in_view = 0 if isinstance(caller, BackgroundCaller) else _HISTORY_TURNS
        ended = stored.last_turns(self._database, turn.conversation, in_view, turn.id)

        def show(text: Update) -> None:
            if caller:
                caller.show(text, is_new=journal.caught_up)

        def embed(texts: Sequence[str], *, keep: bool = False) -> list[bytes] | None:
            tell = caller.call.update if caller else lambda _: None
            try:
                return self._encoder.embed(texts, cancel, tell, keep=keep)
            except HiroError:
                return None  # It was cancelled, and so ends at its first step.

        def gather() -> Start:
            now, style = turn.at.astimezone(self._zone), cast(Style, turn.style)
            steps = self._settings.max_steps
            begun = Turn(turn.request_id, turn.text, now, style, (), steps, turn.approved, origin)
            begun = replace(
                begun, owner=owner_of(self._settings), server_tools=self._world.servers.usable()
            )
            if complete is not None and turn.approved is None:
                notes = self._memory.notes_for(turn.text)
                if origin.sender == "owner":
                    begun = replace(begun, taught=bank_for(self._database, self._model))
                begun = prepare_turn(replace(begun, history=history_of(ended[-1:])), world, embed)
                begun = replace(begun, history=(), evidence=notes)
            return Start(begun, tuple(it.id for it in ended), self._model.context_tokens)

        def hint_again(restated: Turn) -> Hint:
            return journal.hint(lambda: hint_for(restated, embed))

        start = journal.start(gather)
        if caller:
            caller.started()
        if start.history != tuple(it.id for it in ended):
            ended = stored.turns_numbered(self._database, start.history)
        ended = self._memory.as_allowed(ended) if complete else ended
        now = start.turn.now.astimezone(self._zone)
        whole = replace(start.turn, now=now, history=history_of(ended))
        try:
            outcome = run_turn(whole, journal, journal, show, hint_again=hint_again)
        except StaleHistoryError:
            return self._run(turn, origin, caller)
        rephrases = any(self._rephrases(it, turn, outcome.answer) for it in ended[-1:])
        answer = sendable(
            replace(outcome.answer, conversation=turn.conversation, rephrases=rephrases)
        )
        stored.end_turn(
            self._database, turn.id, shortened(answer), to_json(outcome.carryover), ended
        )
        self._memory.scrub_if_it_can()
        log(
            "INFO",
            "turn.ended",
            request=turn.request_id,
            ending=answer.ending,
            steps=len(answer.trace),
            model_calls=answer.usage.model_calls,
        )
        return answer

    def _rephrases(self, before: StoredTurn, turn: StoredTurn, answer: Answer) -> bool:
        undone = partial(actions.was_undone, self._database, before.request_id)
        return is_a_rephrasing(before, turn, answer, undone)


def owner_of(settings: AssistantSettings) -> str:
    return " ".join((settings.owner_name or "").split())


def bank_for(database: Database, model: ChatModel) -> Taught:
    with database.read() as session:
        return Taught(StoredMarks(session).lessons(), restates=model.status.url is None)


def behind_turns(ahead: int) -> str:
    if not ahead:
        return "Thinking"
    return f"Waiting for the model to finish {ahead} earlier turn{'s' * (ahead != 1)}"


def history_of(turns: Sequence[StoredTurn]) -> tuple[Exchange, ...]:
    def carryover(turn: StoredTurn) -> Carryover:
        # A list is an older format, or stands for no carryover.
        kept = from_json(turn.carryover, Carryover | list)
        return kept if isinstance(kept, Carryover) else Carryover()

    # A refusal that was only noted reaches the model as news of its approval.
    taken = (it for it in turns if it.style or it.approved is None)
    return tuple(Exchange(it.id, it.text, it.answer, carryover(it)) for it in taken if it.answer)
