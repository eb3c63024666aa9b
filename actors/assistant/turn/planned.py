"""The planned style, for a small model, which left to itself goes on down the list of tools.

Two prompts are kept apart. The planner never sees untrusted text, so its steps are settled. The
writer sees everything, and gives only words, or the arguments of a step that is already planned.
"""

from collections.abc import Sequence

from actors.assistant.aids import arguments, planning, prompts
from actors.assistant.aids.examples import CHOOSE, REPLY
from actors.assistant.parsing.reply import Heard
from actors.assistant.policy.gate import Exposure, Ran
from actors.assistant.policy.settling import Allowances
from actors.assistant.tools.tool import Tool
from actors.assistant.turn import recalled
from actors.assistant.turn.prompt_size import Parts, clip, recent
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Exchange
from protocol.completion import Call, ChatMessage, JsonSchema
from protocol.errors import Code, HiroError
from protocol.memory import SourceKind

#: A small model reads slowly, and is misled by what is long past.
_HISTORY_BYTES = 4000
_ANSWER_CHARACTERS = 900
_TURNS_IN_MIND = 3


def take(session: Session, news: str) -> None:
    if session.turn.approved:
        # The rest of the plan ran without waiting for it.
        session.messages.append(ChatMessage("user", news.strip()))
        return
    planner, writer = _Planner(session, news), _Writer(session, news)
    steps = planner.plan()
    for step in (it for it in steps if it.name != REPLY):
        ran = _step(session, step, planner, writer)
        if ran.status != "repeated" and not (ran.changed or ran.status == "invalid"):
            session.say(ran.text)
        session.options = tuple((it,) for it in ran.options) or session.options
    if len(steps) >= planning.MAX_STEPS:
        session.say(f"I take {planning.MAX_STEPS} steps at a time. Ask again for what is left.")
    for clause in planning.left_out(steps, session.turn.hint, session.registry) if steps else ():
        session.say(f'I may have missed "{clause}". If so, please ask for it by itself.')
    if any(it.name == REPLY for it in steps):
        writer.reply()


def _step(session: Session, step: Call, planner: "_Planner", writer: "_Writer") -> Ran:
    turn = session.turn
    if (tool := session.registry.tools.get(step.name)) is None:
        return session.run(step)
    call, exposure, lacking = step, None, set(arguments.missing(step, tool))
    earlier = (it.carryover.source for it in turn.history[-1:])
    has_read = any(earlier) or any(ran.source for _, ran in session.steps)
    # A step that was chosen by answering a question is complete.
    is_new = not any(step in it for past in turn.history[-1:] for it in past.carryover.options)
    known = arguments.to_fill(step, tool, turn.text, turn.now) if has_read and is_new else None
    if known is None and is_new:
        call = planner.with_a_basis(step, tool)
        can_write = turn.history or lacking <= set(tool.composed)
        known = call if can_write and lacking & set(tool.composed) else None
    if known is not None and (filled := writer.fill(known, tool)):
        allowed = Call(step.name, known.arguments) if tool.creates else step
        call = filled
        exposure = Exposure(writer.source, Allowances([allowed])) if writer.source else None
    if unknown := arguments.missing(call, tool):
        return session.record(call, Ran("unclear", arguments.question(tool, unknown)), step)
    return session.run(call, exposure, step)


class _Planner:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _planned(it) for it in turn.history}, _HISTORY_BYTES)
        self._request = prompts.request(turn.text, news)
        asked = (it.carryover.options for it in turn.history[-1:])
        self._options = next(asked, ())
        self._steps: list[Call] = []

    def plan(self) -> Sequence[Call]:
        session, hint = self._session, self._session.turn.hint
        schema = planning.schema(session.registry, len(self._options))
        steps: Sequence[Call] = self._ask([self._request], schema).calls
        if planning.is_doubtful(steps, hint, session.registry):
            steps = self._ask([*prompts.worked(hint), self._request], schema).calls
        steps = self._steps = planning.without_repeats(steps)
        said = prompts.plan(steps) if steps else ChatMessage("assistant", session.words or "[]")
        session.messages += [self._request, said]
        for step in (it for it in steps if it.name == CHOOSE):
            if (number := step.arguments.get("option")) in range(1, len(self._options) + 1):
                session.trace.ran(step, Ran("ok", ""))
                rest = (it for it in steps if it.name != CHOOSE)
                return [*self._options[number - 1], *rest]
        if question := planning.confirmation(steps, hint, session.registry):
            session.say(question)
            session.options = (tuple(steps),)
            return ()
        return steps if steps or session.words else [Call(REPLY, {})]

    def with_a_basis(self, step: Call, tool: type[Tool]) -> Call:
        """The step; or the model's second try at it, if it seems to have made something up."""
        turn = self._session.turn
        before = (f"{it.text}\n{it.carryover.summary}" for it in turn.history[-_TURNS_IN_MIND:])
        known = arguments.to_ask_again(step, tool, self._steps, [*before, turn.text], turn.now)
        if known is None:
            return step
        schema = arguments.schema(known, tool, turn.text, turn.now, whole=False)
        heard = self._session.consult(self._parts([self._request], schema))
        return (None if heard.error else arguments.chosen(known, heard.calls)) or step

    def _ask(self, messages: list[ChatMessage], schema: JsonSchema) -> Heard:
        heard = self._session.listen(self._parts(messages, schema), None)
        if heard.error:
            message = f"The model's plan could not be used: {heard.error}. Try asking for less."
            raise HiroError(Code.MODEL, message)
        return heard

    def _parts(self, messages: list[ChatMessage], schema: JsonSchema) -> Parts:
        return Parts(
            prompts.for_planning(self._session.registry), self._history, messages, (), schema
        )


class _Writer:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _said(it) for it in turn.history}, _HISTORY_BYTES)
        memory = recalled.own_facts(turn) + recalled.evidence(turn)
        self._messages = [ChatMessage("user", f"{memory}{news}{turn.text}")]
        self._told = 0

    @property
    def source(self) -> SourceKind | None:
        """Of the latest untrusted text in its view."""
        turn = self._session.turn
        sources = [it.carryover.source for it in turn.history if it.number in self._history]
        sources += [recalled.source(turn), *(ran.source for _, ran in self._session.steps)]
        return next(filter(None, reversed(sources)), None)

    def fill(self, known: Call, tool: type[Tool]) -> Call | None:
        session, turn = self._session, self._session.turn
        before = (it.answer.answer[:_ANSWER_CHARACTERS] for it in turn.history[-_TURNS_IN_MIND:])
        view = "\n".join([*before, turn.text, *(ran.text[:4000] for _, ran in session.steps)])
        schema = arguments.schema(known, tool, view, turn.now, whole=True)
        heard = session.consult(self._parts(prompts.ask_to_fill(session.registry, known), schema))
        given = None if heard.error else arguments.chosen(known, heard.calls)
        self._messages.append(prompts.plan([given] if given else []))
        return given

    def reply(self) -> None:
        session = self._session
        heard = session.listen(self._parts(prompts.ask_for_words(session.turn.now)), self.source)
        if not heard.text or heard.calls:
            session.say("I could not put an answer into words. Please ask another way.")

    def _parts(self, order: ChatMessage, schema: JsonSchema | None = None) -> Parts:
        session = self._session
        new, self._told = session.steps[self._told :], len(session.steps)
        self._messages += [*(prompts.result(session.clipped(it.text)) for _, it in new), order]
        return Parts(prompts.FOR_WRITING, self._history, self._messages, (), schema)


def _planned(past: Exchange) -> Sequence[ChatMessage]:
    kept = past.carryover
    if kept.style == "planned" and kept.messages:
        return *kept.messages, prompts.result(kept.summary)
    return prompts.request(past.text), prompts.result(kept.summary)


def _said(past: Exchange) -> Sequence[ChatMessage]:
    said = clip(past.answer.answer, _ANSWER_CHARACTERS) or f"({past.answer.ending})"
    return ChatMessage("user", past.text), ChatMessage("assistant", said)
