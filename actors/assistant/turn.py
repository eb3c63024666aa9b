"""The one turn loop. It makes a style's moves, within the limits, and builds the answer."""

from collections.abc import Callable

import msgspec

from actors.assistant import native, plan, plan_prompt, recollection
from actors.assistant.answer_check import NOTHING_CHANGED, Check, Facts
from actors.assistant.changes import Changes, RepeatedError
from actors.assistant.clauses import REACH_OUT, Wording
from actors.assistant.context import alternating, build_prompt, clip
from actors.assistant.moves import Consult, Ran, Run, Say, Turn
from actors.assistant.parsing.reply import Heard, read_reply
from actors.assistant.scene import Scene
from actors.assistant.streaming import Stream
from actors.assistant.tools.approved import carry_out
from actors.assistant.tools.catalog import SCHEMAS, SPECS, TOOLS, bind
from actors.assistant.tools.tool import Receipt
from actors.assistant.trace import Trace
from actors.assistant.world import Model, World
from protocol.chat import Answer, Ending, StepStatus, Usage
from protocol.completion import Call, ChatMessage, Prompt, Reply, Style
from protocol.errors import Code, HiroError

_OPENINGS: dict[Style, tuple[ChatMessage, ...]] = {
    "planned": plan_prompt.OPENING,
    "native": native.OPENING,
}
_STEERING = {"planned": plan.steer, "native": native.steer}
_KNOWN = {**SCHEMAS, plan_prompt.REPLY: {}}

#: A tool's error with one of these codes goes back to the model. Any other ends the turn.
_STATUS: dict[Code, StepStatus] = {
    Code.INVALID: "invalid",
    Code.AMBIGUOUS: "unclear",
    Code.NOT_FOUND: "unclear",
    Code.DENIED: "refused",
    Code.NO_REPLY: "failed",
}
_ENDINGS: dict[Code, Ending] = {
    Code.CANCELLED: "cancelled",
    Code.TIMEOUT: "out-of-time",
    Code.CONTEXT: "out-of-context",
    Code.TOO_LARGE: "out-of-steps",
    Code.NOT_RUNNING: "interrupted",
}


class Outcome(msgspec.Struct, frozen=True):
    answer: Answer
    messages: tuple[ChatMessage, ...]


def fixed_start(style: Style) -> Prompt:
    """How every prompt of that style begins, for a runtime that can keep it cached."""
    return Prompt(alternating(_OPENINGS[style]), 0, SPECS if style == "native" else ())


def run_turn(turn: Turn, model: Model, world: World, show: Callable[[str], None]) -> Outcome:
    """`show` gets the answer's text as it forms. The clock is the Model's and World's to watch."""
    return _Loop(turn, model, world, show).run()


class _Loop:
    def __init__(self, turn: Turn, model: Model, world: World, show: Callable[[str], None]) -> None:
        self._turn = turn
        self._model = model
        self._world = world
        self._show = show
        self._history = turn.history
        self._ordered = Wording(turn.text).orders()
        self._messages: list[ChatMessage] = []
        self._trace = Trace()
        self._changes = Changes()
        #: By tool, why its last call came to nothing.
        self._undone: dict[str, str] = {}
        self._answer: list[str] = []
        self._usage = Usage()
        self._pending: list[int] = []
        self._calendar_reads: list[str] = []

    def run(self) -> Outcome:
        moves = _STEERING[self._turn.style](self._turn, self._messages)
        result: Heard | Ran | None = None
        try:
            if self._turn.approved is not None:
                self._carry_out(self._turn.approved)
            while True:
                match moves.send(result):
                    case Consult() as move:
                        result = self._consult(move)
                    case Run() as move:
                        result = self._run(move)
                    case Say(text):
                        result = None
                        self._say(text)
        except StopIteration:
            return self._outcome("answered", None)
        except HiroError as error:
            carried_out = self._turn.approved and self._trace.steps
            if carried_out and error.code in (Code.MODEL, Code.CONTEXT):
                # What was approved needs no model, and its receipt stands.
                self._messages.clear()
                return self._outcome("answered", None)
            return self._outcome(_ENDINGS.get(error.code, "failed"), error.message)

    def _outcome(self, ending: Ending, error: str | None) -> Outcome:
        answer = Answer(
            "\n".join(self._answer),
            self._trace.ended(error),
            tuple(self._pending),
            ending,
            error,
            usage=self._usage,
            recalled_from=recollection.recalled_from(self._turn),
        )
        return Outcome(answer, () if error else recollection.left_out(self._turn, self._messages))

    def _consult(self, move: Consult) -> Heard:
        self._require_steps(self._usage.model_calls - 1)
        stream = Stream(self._check(), self._show)
        reply = self._complete(move, stream)
        self._usage = self._plus(Usage(1, reply.seconds))
        heard = read_reply(reply, _KNOWN)
        for call in heard.calls:
            if call.arguments or call.name not in move.outlined:
                self._trace.heard(call, heard.error)
        if heard.calls or heard.error or (move.schema and not heard.text):
            self._show("\n" * bool(stream.shown))
        else:
            self._conclude(heard, stream.shown)
        return heard

    def _complete(self, move: Consult, stream: Stream) -> Reply:
        opening, size = _OPENINGS[self._turn.style], self._model.context_tokens
        prompt = build_prompt(opening, self._history, self._messages, move, size)
        try:
            return self._model.complete(prompt, stream.feed)
        except HiroError as error:
            if error.code is not Code.CONTEXT or not self._history:
                raise
            self._history = ()  # The estimate was wrong, and only earlier turns can be spared.
            return self._complete(move, stream)

    def _check(self) -> Check:
        tried = {step.tool: step.status for step in self._trace.steps}
        return Check(
            Facts(
                request=self._turn.text,
                said="\n".join(self._answer),
                said_before="\n".join(past.answer.answer for past in self._turn.history),
                to_change=self._ordered or bool(self._changes or self._undone),
                all_went_well=bool(self._changes and not self._undone and not self._pending),
                reached_out=any(name in tried for name in (*REACH_OUT, "carry_out")),
                saw_calendar=bool(self._calendar_reads),
                calculated=tried.get("calculate") == "ok",
            )
        )

    def _conclude(self, heard: Heard, shown: str) -> None:
        if not (heard.text or self._answer):
            raise HiroError(
                Code.MODEL, "The model's answer was empty. Try again, or another model."
            )
        check = self._check()
        text = check.clean(heard.text)
        if text:
            self._answer.append(text)
        rest = text[len(shown) :] if text.startswith(shown) else text.removeprefix(shown.rstrip())
        self._show(rest + "\n" * bool((text and not shown.endswith("\n")) or rest))
        if heard.cut_off:
            self._say("(The answer was cut off at its length limit.)")
        if check.dropped:
            for reason in self._undone.values():
                self._say(reason)
            unsure = any(step.status == "failed" for step in self._trace.steps)
            if not (self._changes or self._turn.approved or unsure):
                self._say(NOTHING_CHANGED)
        if check.dropped_availability:
            for found in self._calendar_reads or ["I have not looked at your calendar."]:
                self._say(found)

    def _run(self, move: Run) -> Ran:
        self._require_steps(self._trace.taken)
        if move.refusal is None and move.call.name in TOOLS:
            return self._step(move.call, lambda scene: self._attempt(move, scene))
        ran = Ran(
            "refused", move.refusal or f"There is no such tool. There are: {', '.join(TOOLS)}."
        )
        self._trace.ran(move.call, ran)
        return ran

    def _carry_out(self, approval: int) -> None:
        call = Call("carry_out", {"approval": approval})
        ran = self._step(call, lambda scene: carry_out(scene, approval))
        self._say(ran.text)
        self._messages.append(ChatMessage("user", f"Result: {ran.text}"))

    def _step(self, call: Call, perform: Callable[[Scene], Receipt]) -> Ran:
        turn = self._turn
        scene = Scene(
            self._world,
            f"{turn.id}.{self._trace.taken}",
            self._changes.keys,
            turn.now,
            turn.typed,
            unseen=turn.style == "planned",
            exchange=recollection.exchanged(turn, self._trace.steps),
        )
        try:
            receipt = perform(scene)
        except RepeatedError as repeated:
            ran = Ran("repeated", f"That was done already: {repeated}")
            self._trace.ran(call, ran)
            return ran
        except HiroError as error:
            ran = Ran(_STATUS.get(error.code, "failed"), error.message)
            self._trace.ran(call, ran)
            if error.code not in _STATUS:
                raise
            self._undone[call.name] = ran.text
            self._calendar_reads += [ran.text] if scene.saw_calendar else []
            if error.code in (Code.DENIED, Code.NO_REPLY):
                self._say(ran.text)  # The model cannot mend these, and must not gloss over them.
            return ran
        finally:
            self._usage = self._plus(Usage(retries=scene.retries))
        ran = Ran("ok", clip(receipt.text, self._model.context_tokens), receipt.changed)
        data = msgspec.to_builtins(receipt.data)
        self._trace.ran(call, ran, {**data, "replayed": True} if scene.replayed else data)
        if receipt.approval is not None and receipt.approval not in self._pending:
            self._pending.append(receipt.approval)
        self._calendar_reads += [ran.text] if scene.saw_calendar else []
        if receipt.changed or call.name == "calculate":
            self._say(receipt.text)
            self._undone.pop(call.name, None)
        return ran

    def _attempt(self, move: Run, scene: Scene) -> Receipt:
        first, *others = move.readings or (move.call,)
        try:
            return self._changes.run_once(bind(first), scene)
        except HiroError as error:
            for reading in others if error.code is Code.NOT_FOUND else ():
                try:
                    return self._changes.run_once(bind(reading), scene)
                except HiroError as second:
                    # A calendar that is out of reach must not hide that there is no such task.
                    if second.code is not Code.NOT_FOUND and not scene.retries:
                        raise
            raise

    def _plus(self, more: Usage) -> Usage:
        pairs = zip(*map(msgspec.structs.astuple, (self._usage, more)), strict=True)
        return Usage(*map(sum, pairs))

    def _require_steps(self, taken: int) -> None:
        if taken >= self._turn.max_steps:
            raise HiroError(
                Code.TOO_LARGE,
                f"The turn was stopped at its limit of {self._turn.max_steps} steps. "
                "Ask for less at a time, or raise [assistant] max_steps.",
            )

    def _say(self, text: str) -> None:
        if not any(text in part for part in self._answer):
            self._answer.append(text)
            self._show(f"{text}\n")
