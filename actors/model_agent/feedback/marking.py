"""Marking a turn. Only the owner does this, by a command or a button: it is never a tool."""

from datetime import datetime

from msgspec.structs import replace

from actors.assistant.turn.state import Turn
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.conversations import history_of, owner_of
from actors.model_agent.feedback import case_capture
from actors.model_agent.memory import Memory
from actors.runtime.loop import Actor, Call
from protocol.client import Client
from protocol.errors import Code, HiroError
from protocol.feedback import MAX_LESSON_CHARACTERS, ForgetFeedback, GiveFeedback, Mark
from protocol.improve import AddLesson, DropLesson
from store.assistant import conversations, turn_inputs
from store.assistant.conversations import StoredTurn
from store.columns import to_json


class TurnMarker:
    def __init__(self, actor: Actor, world: ConnectedWorld, memory: Memory) -> None:
        self._actor = actor
        self._world = world
        self._connectors = world.connectors
        self._memory = memory

    def give(self, request: GiveFeedback, call: Call) -> Mark:
        with self._connectors.reading() as tables:
            number = tables.marks.made_by(call.id)
        number = number or self._add(request, call)
        self._memory.scrub_if_it_can()
        with self._connectors.reading() as tables:
            mark = tables.marks.get(number)
        if mark.meant and mark.item is None:
            mark = replace(mark, item=self._queue(number))
        return mark

    def forget(self, request: ForgetFeedback, _: Call) -> None:
        with self._connectors.writing() as tables:
            tables.marks.forget(request.number)
        self._memory.scrub_if_it_can()

    def tell_the_scheduler(self) -> None:
        """Queue an item for each new lesson, and tell the scheduler of forgotten ones."""
        with self._connectors.reading() as tables:
            unqueued, forgotten = tables.marks.unqueued(), tables.marks.forgotten()
        for number in unqueued:
            with self._actor.transactions.attempted(AddLesson.__name__):
                self._queue(number)
        for number in forgotten:
            with self._actor.transactions.attempted(DropLesson.__name__):
                with Client(self._actor.address) as client:
                    client.call(DropLesson(number))
                with self._connectors.writing() as tables:
                    tables.marks.remove(number)

    def _queue(self, number: int) -> int:
        with Client(self._actor.address) as client:
            item = client.call(AddLesson(number)).id
        with self._connectors.writing() as tables:
            tables.marks.queued_as(number, item)
        return item

    def _add(self, request: GiveFeedback, call: Call) -> int:
        from actors.harness import own_case  # Slow to import, and seldom needed.

        marked, meant = self._chosen(request)
        database, zone = self._connectors.database, self._connectors.zone
        before = conversations.last_turns(
            database, marked.conversation, case_capture.TURNS_BEFORE, marked.id
        )
        *history, own = history_of(seen := self._memory.as_allowed(turns := [*before, marked]))
        turn = Turn("case", marked.text, marked.at.astimezone(zone), "planned", tuple(history))
        turn = replace(
            turn, owner=owner_of(self._actor.settings.assistant), origin=own.answer.origin
        )
        texts = [marked.text, *filter(None, [meant])]
        named = case_capture.named_in(texts, self._world.for_turn(call.cancel))
        with self._connectors.writing() as tables:
            # What was forgotten meanwhile would otherwise come back in the case.
            if conversations.turns_numbered(database, [it.id for it in turns]) != turns:
                raise HiroError(Code.CONFLICT, "That turn has just changed. Mark it again.")
            records = case_capture.needed(turn, own, meant, named, tables)
            now = datetime.now(zone)
            number = tables.marks.add(call.id, marked.id, now, request.verdict, meant)
            holds = case_capture.names_of(records, [*history, own])
            holds |= {turn_inputs.NOTES for it in seen if it.had_notes}
            tables.marks.keep_case(number, to_json(own_case.OwnCase.of(turn, records)), holds)
            if request.verdict == "right":
                tables.marks.expect(number, own_case.calls_of(own.answer))
        return number

    def _chosen(self, request: GiveFeedback) -> tuple[StoredTurn, str | None]:
        """The turn to be marked, and what it meant."""
        database, meant = self._connectors.database, request.meant
        turn = latest = conversations.owners_turn(database, request.turn, request.conversation)
        if turn and request.rephrased:
            meant = turn.text
            turn = conversations.owners_turn(database, None, turn.conversation, before=turn.id)
        if turn is None or turn.answer is None:
            raise HiroError(
                Code.NOT_FOUND, "There is no such turn to mark. See `hiro conversations list`."
            )
        if meant is None:
            return turn, None
        if request.verdict == "right":
            raise HiroError(Code.INVALID, "Only a wrong turn can have meant something else.")
        if any(it and it.answer and it.answer.origin.sender != "owner" for it in (turn, latest)):
            raise HiroError(Code.DENIED, "A program said that, and Hiro learns only from you.")
        if max(len(turn.text), len(meant)) > MAX_LESSON_CHARACTERS:
            raise HiroError(
                Code.TOO_LARGE,
                f"A lesson comes only from a request of up to {MAX_LESSON_CHARACTERS} characters, "
                "since a longer one may quote someone else. Mark it without what you meant.",
            )
        return turn, " ".join(meant.split())
