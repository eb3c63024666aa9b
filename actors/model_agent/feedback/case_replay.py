"""Replays the owner's test cases, to try one lesson or to score them all. Chat turns go first."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from actors.assistant.turn.state import Taught
from actors.harness import lesson_gates
from actors.harness.lesson_gates import Known, LessonTrial, Shipped
from actors.harness.own_case import OwnCase
from actors.life_files.reading import folders_in, outline, read_life
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.caller import between_turns
from actors.model_agent.conversations import bank_for
from actors.model_agent.memory import Memory
from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.model.encoder import Encoder
from actors.runtime.loop import Actor, Call
from launcher import connector, git
from launcher.gateway import remote_host
from protocol.completion import Prompt, Reply
from protocol.connector import Order, Report
from protocol.errors import Code, HiroError
from protocol.feedback import MAX_MARKS, NO_CASES, Lesson, ListMarks, Replay
from protocol.improve import Gate
from protocol.message import Update
from store.assistant import turn_inputs
from store.columns import from_json

_SHIPPED = Path(git.OWN_ROOT) / "cases"
_FILE_SECONDS = 120.0


class _AwayError(Exception):
    """Carries a model outage or a cancellation past the turn,
    which would treat it as its own failure."""


class CaseReplayer:
    """Replays cases for one request. It is also their `Models`, caching replies by prompt."""

    def __init__(
        self,
        actor: Actor,
        connectors: Connectors,
        memory: Memory,
        model: ChatModel,
        encoder: Encoder,
        call: Call,
    ) -> None:
        self._actor, self._connectors, self._call = actor, connectors, call
        self._model, self._encoder = model, encoder
        self._notes_are_allowed = cache(memory.notes_are_allowed)
        self._replies: dict[bytes, Reply] = {}
        #: The marks whose cases have been read.
        self._in_hand = set[int]()
        model.prepare(call.cancel, call.update)
        encoder.prepare(call.cancel, call.update)
        self.context_tokens = model.context_tokens

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        if (key := msgspec.json.encode(prompt)) not in self._replies:
            try:
                self._check_none_is_forgotten()
                self._replies[key] = between_turns(self._actor, self._model, prompt, self._call)
            except HiroError as error:
                if error.code in (Code.CONTEXT, Code.TOO_LARGE):
                    raise
                raise _AwayError(error) from None
        return self._replies[key]

    def embed(self, texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None:
        return self._encoder.embed_quietly(texts, self._call.cancel, lambda _: None, keep=keep)

    def try_lesson(self, number: int) -> list[Gate]:
        with self._connectors.writing() as tables:
            mark, stored = tables.marks.get(number), tables.marks.case_of(number)
            # A restored backup may have the lesson in use before the ledger accepted it.
            tables.marks.set_learnt(number, learnt=False)
        if stored is None or mark.meant is None:
            return [Gate("understood", False, "A record that its case needs has been forgotten.")]
        if refusal := self._refusal(number):
            raise HiroError(Code.DENIED, refusal)
        others = {at: it for at, it in self._known() if at != number and not self._refusal(at)}
        self._in_hand = {number, *others}
        lesson, style = Lesson(mark.said, mark.meant), self._model.style
        trial = LessonTrial(lesson, self._bank(), self, style, self._tell)
        with _while_it_answers():
            gates = list(trial.gates(from_json(stored, OwnCase), others, list(self._shipped())))
        if trial.expected is not None:
            with self._connectors.writing() as tables:
                tables.marks.expect(number, trial.expected)
        return gates

    def replay(self, *, on_trial: bool, consent: bool) -> Replay:
        every = dict(self._known())
        refusals = {} if consent else {at: said for at in every if (said := self._refusal(at))}
        cases = {at: it for at, it in every.items() if at not in refusals}
        self._in_hand = set(cases)
        if refusals and not cases:
            raise HiroError(Code.DENIED, next(iter(refusals.values())))
        if not cases:
            raise HiroError(Code.NOT_FOUND, NO_CASES)
        bank, failed = self._bank(), []
        with _while_it_answers():
            for at, (number, known) in enumerate(cases.items(), 1):
                self._tell(f"Playing case {at} of {len(cases)}")
                failed += [number] * (
                    not lesson_gates.is_right(known, self, self._model.style, bank)
                )
        counts = len(cases) - len(failed), len(cases), len(bank.lessons)
        name, now = self._model.status.name, self._connectors.now()
        replay = Replay(now, name, *counts, on_trial, tuple(failed))
        with self._connectors.writing() as tables:
            tables.marks.add_replay(replay, cases)
        return replay

    def _known(self) -> Iterator[tuple[int, Known]]:
        with self._connectors.reading() as tables:
            marks = tables.marks.page(ListMarks(MAX_MARKS))
            stored = [(it, tables.marks.case_of(it.number)) for it in marks]
        for mark, case in reversed(stored):
            if case and mark.expected is not None:
                yield mark.number, Known(from_json(case, OwnCase), mark.expected)

    def _refusal(self, number: int) -> str | None:
        """Return why the model may not see a case, or None.
        Its host or recall may have changed since."""
        with self._connectors.reading() as tables:
            held, accounts = tables.marks.held_by(number), tables.accounts.listed()
        if turn_inputs.NOTES in held and not self._notes_are_allowed():
            return f"The case of mark {number} has notes, which may not reach a model now."
        if (host := remote_host(self._model.status.url)) is None:
            return None
        for it in (it.account for it in accounts):
            if it.shared_with != host and turn_inputs.name(turn_inputs.ACCOUNT, it.name) in held:
                return f"The model is at {host}, and you have not let it see the account {it.name}."
        return None

    def _check_none_is_forgotten(self) -> None:
        with self._connectors.reading() as tables:
            if not tables.marks.has_cases(self._in_hand):
                raise HiroError(Code.CANCELLED, "A case was forgotten meanwhile. Begin again.")

    def _bank(self) -> Taught:
        return bank_for(self._connectors.database, self._model)

    def _shipped(self) -> Iterator[Shipped]:
        for folder in folders_in(_SHIPPED):
            load = partial(read_life, folder, self._read_file)
            yield Shipped(outline(folder), load)

    def _read_file(self, order: Order) -> Iterator[Report]:
        # With an account, a job would look for its secret.
        order, home = replace(order, account=None), self._actor.home.path
        with connector.started(order, home, self._call.cancel, _FILE_SECONDS) as reports:
            yield from reports

    def _tell(self, doing: str) -> None:
        self._call.cancel.check()
        self._call.update(Update("progress", doing))


@contextmanager
def _while_it_answers() -> Iterator[None]:
    try:
        yield
    except _AwayError as away:
        raise away.args[0] from None
