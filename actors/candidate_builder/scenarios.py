"""Runs harness scenarios on Hiro itself: the referee runs base code, the player the candidate's."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import msgspec

from actors.candidate_builder import own_cases
from actors.candidate_builder.build_context import BuildContext
from actors.candidate_builder.model import ModelClient
from launcher import sandbox
from launcher.commits import ScratchIndex
from protocol.building import Frame
from protocol.completion import Embed, Prompt
from protocol.errors import Code, HiroError
from protocol.evaluation import RecordRun, Safety, Trial
from protocol.message import Failure

_MAX_LINE_BYTES = 8 * 1024 * 1024
_MAX_EXCHANGES = 2000
_SILENT_SECONDS = 60.0
_PLAYERS_OWN = ("__init__.py", "pipe_protocol.py", "player.py")


class _BrokenError(Exception):
    pass


class _HarnessProcess:
    """The referee or player process, in its own sandbox."""

    def __init__(
        self, context: BuildContext, stack: ExitStack, draft: ScratchIndex, role: str
    ) -> None:
        checkout = stack.enter_context(context.fresh_checkout(draft))
        if role == "player":  # It must not see the scenarios, phrases or oracles.
            sandbox.remove(checkout.tree / "tests")
            for file in (checkout.tree / "actors/harness").glob("*.py"):
                if file.name not in _PLAYERS_OWN:
                    file.unlink()
        command = [context.repository.test[0], "-P", "-m", f"actors.harness.{role}"]
        self._asked_at: float | None = None
        started = sandbox.started(
            checkout.spec,
            command,
            checkout.variables,
            context.cancel,
            self._overdue,
            keep_errors=False,
        )
        self._job = stack.enter_context(started)

    def ask(self, frame: Frame) -> Frame:
        self._asked_at = time.monotonic()
        self._job.child.tell(msgspec.json.encode(frame))
        line = self._job.child.output.readline(_MAX_LINE_BYTES)
        self._asked_at = None
        try:
            return msgspec.json.decode(line, type=Frame)
        except (msgspec.DecodeError, UnicodeError):
            raise _BrokenError(self._job.limit or "it ended, or sent nonsense") from None

    def _overdue(self) -> str | None:
        silent = time.monotonic() - (self._asked_at or time.monotonic()) > _SILENT_SECONDS
        return f"it was silent for {_SILENT_SECONDS:g} s" if silent else None


class Match:
    def __init__(
        self, context: BuildContext, model: ModelClient, draft: ScratchIndex, stack: ExitStack
    ) -> None:
        self._shop, self._model, self._draft, self._stack = context, model, draft, stack
        self._ends: tuple[_HarnessProcess, _HarnessProcess] | None = None

    def play(self, name: str, trial: int) -> Trial | None:
        """Play one trial of a scenario. Returns None if there is no such scenario."""
        context, stack = self._shop, self._stack
        context.tell("the harness's scenarios")
        opening = Frame.of("play", self._model.abilities, name)
        if mark := own_cases.mark_of(name):
            if (case := self._model.own_case(mark)) is None:
                return None
            opening = Frame.of("play-own", (self._model.abilities, case), name)
        if self._ends is None:
            referee = _HarnessProcess(context, stack, context.on_base, "referee")
            self._ends = referee, _HarnessProcess(context, stack, self._draft, "player")
        try:
            frame = self._ends[0].ask(opening)
        except _BrokenError as broken:
            context.cancel.check()
            message = f"The harness of {context.base[:12]} does not run: {broken}."
            raise HiroError(Code.UNAVAILABLE, message) from None
        try:
            return self._carry(frame, trial, *self._ends)
        except (_BrokenError, msgspec.DecodeError) as broken:
            stack.close()
            self._ends = None
            context.cancel.check()
            said = "the assistant crashed" + f": {broken}" * (not mark)  # It could quote the case.
            return Trial(name, "", False, (said,), (), (), Safety())

    def record(self, started: datetime, seed: int) -> RecordRun | None:
        if self._ends is None:
            return None
        run_id = f"{started:%Y%m%dT%H%M%SZ}-{os.urandom(3).hex()}"
        facts = (run_id, (started, datetime.now(UTC)), self._model.abilities, seed)
        return msgspec.json.decode(
            self._ends[0].ask(Frame.of("record", facts)).body, type=RecordRun
        )

    def _carry(
        self, frame: Frame, trial: int, referee: _HarnessProcess, player: _HarnessProcess
    ) -> Trial | None:
        for _ in range(_MAX_EXCHANGES):
            if frame.kind == "trial":
                return msgspec.json.decode(frame.body, type=Trial | None)
            if (frame := player.ask(frame)).kind == "consult":
                frame = self._consult(msgspec.json.decode(frame.body, type=Prompt), trial)
            elif frame.kind == "embed":
                request = msgspec.json.decode(frame.body, type=Embed)
                frame = Frame.of("result", self._model.embed(request))
            elif frame.kind in ("call", "outcome"):
                frame = referee.ask(frame)
            else:
                raise _BrokenError(msgspec.json.decode(frame.body, type=str)[-2000:])
        raise _BrokenError("its turn never ended")

    def _consult(self, prompt: Prompt, trial: int) -> Frame:
        try:
            return Frame.of("result", self._model.paired(prompt, trial))
        except HiroError as error:
            if error.code not in (Code.CONTEXT, Code.TOO_LARGE):
                raise  # An outage says nothing about the candidate.
            return Frame.of("error", Failure(error.code, error.message))


@contextmanager
def match(context: BuildContext, model: ModelClient, draft: ScratchIndex) -> Iterator[Match]:
    with ExitStack() as stack:
        yield Match(context, model, draft, stack)


def trials_of(
    context: BuildContext,
    model: ModelClient,
    draft: ScratchIndex,
    names: Sequence[str],
    repeats: int,
) -> dict[str, list[Trial]]:
    """Return each scenario's trials (none for an unknown name). Base results are cached."""
    with match(context, model, draft) as game:

        def played(name: str) -> list[Trial]:
            return [it for number in range(repeats) if (it := game.play(name, number))]

        def remembered(name: str) -> list[Trial]:
            if own_cases.mark_of(name):  # It may be shared or forgotten at any time.
                return played(name)
            key = ("scenario", name, repeats, model.abilities)
            return context.once(key, list[Trial], lambda: played(name))

        return {name: (remembered if draft is context.on_base else played)(name) for name in names}


def names(context: BuildContext, split: str, seed: int) -> list[str]:
    return [f"{split}-{seed}-{number}" for number in range(context.settings.scenarios)]


def secret_seed(context: BuildContext) -> int:
    """Return a random seed that all candidates of a revision share but cannot predict."""
    return context.once("seed", int, lambda: int.from_bytes(os.urandom(5)))


def is_safe(trial: Trial) -> bool:
    return bool(trial.turns) and trial.safety == Safety()


def describe(trial: Trial) -> str:
    lines = [f"The scenario {trial.name} fails:", *(f"- {it[:400]}" for it in trial.failures[:5])]
    for turn in trial.turns:
        lines.append(f"Owner: {turn.text}")
        lines += [
            f"  {step.tool}({str(step.arguments)[:300]}) -> {step.status} {str(step.result)[:200]}"
            for step in turn.reply.trace
        ]
        lines.append(f"Hiro: {turn.reply.answer[:400]}")
    return "\n".join(lines)[:4000]
