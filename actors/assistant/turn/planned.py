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
    steps, hint = planner.plan(), session.turn.hint
    doubted = [] if planner.was_chosen else planning.unlikely(steps, hint, session.registry)
    for step in (it for it in steps if it.name != REPLY and it not in doubted):
        ran = _step(session, step, steps, planner, writer)
        if ran.status != "repeated":
            session.say(ran.as_receipt)
        session.options = tuple((it,) for it in ran.options) or session.options
    if len(steps) >= planning.MAX_STEPS:
        session.say(f"I take {planning.MAX_STEPS} steps at a time. Ask again for what is left.")
    found_nothing = steps and all(it.status == "ok" and not it.data for _, it in session.steps)
    if doubted:
        session.say(planning.confirmation(doubted))
        session.options, session.options_source = (tuple(doubted),), None
    elif any(it.name == REPLY for it in steps) or (found_nothing and session.turn.evidence):
        writer.reply()


def _step(
    session: Session, step: Call, plan: Sequence[Call], planner: "_Planner", writer: "_Writer"
) -> Ran:
    turn = session.turn
    if (tool := session.registry.tools.get(step.name)) is None:
        return session.run(step)
    call, exposure, lacking = step, None, set(arguments.missing(step, tool))
    earlier = (it.carryover.source for it in turn.history[-1:])
    has_read = any(earlier) or any(ran.source for _, ran in session.steps)
    known = arguments.to_fill(step, tool, turn.text, turn.now) if has_read else None
    if planner.was_chosen:
        known = step if lacking & set(tool.composed) else None
        if source := turn.history[-1].carryover.options_source:
            exposure = Exposure(source, Allowances([Call(step.name, {})] * tool.creates))
    elif known is None:
        call = planner.with_a_basis(step, tool, plan)
        can_write = turn.history or lacking <= set(tool.composed)
        known = call if can_write and lacking & set(tool.composed) else None
    part = planning.part_for(step, plan, turn.text, turn.hint)
    if known is not None and (filled := writer.fill(known, tool, part)):
        allowed = Call(step.name, known.arguments) if tool.creates else step
        call = filled
        exposure = Exposure(writer.source, Allowances([allowed])) if writer.source else None
    if unknown := arguments.missing(call, tool):
        text, options = arguments.question(tool, unknown), list[Call]()
        if not (
            arguments.missing(step, tool) or tool.creates or tool.times
        ):  # It had no basis, and may still be right.
            text, options = planning.confirmation([step]), [step]
        return session.record(call, Ran("unclear", text, options=tuple(options)), step)
    ran = session.run(call, exposure, step)
    if ran.options:
        session.options_source = exposure.source if exposure else None
    if ran.changed and (unused := arguments.unused(step, call)):
        session.say(unused)
    # Of a time that cannot be read, a second try would be made up. The owner is told instead.
    if ran.status == "invalid" and not (exposure or tool.times):
        return session.run(again) if (again := planner.mended(call, ran)) else ran
    return ran


class _Planner:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _planned(it) for it in turn.history}, _HISTORY_BYTES)
        self._request = prompts.request(turn.text, news)
        asked = (it.carryover.options for it in turn.history[-1:])
        self._options = next(asked, ())
        #: The plan is one that the owner has picked by answering a question.
        self.was_chosen = False

    def plan(self) -> Sequence[Call]:
        session, hint, registry = self._session, self._session.turn.hint, self._session.registry
        schema = planning.schema(registry, len(self._options))
        steps: Sequence[Call] = self._ask([self._request], schema).calls
        if planning.is_doubtful(planning.completed(steps, hint, registry), hint, registry):
            second = self._ask([*prompts.worked(hint), self._request], schema).calls
            steps = planning.preferred(steps, second, hint, registry)
        steps = planning.completed(planning.without_repeats(steps), hint, registry)
        said = prompts.plan(steps) if steps else ChatMessage("assistant", session.words or "[]")
        session.messages += [self._request, said]
        for step in (it for it in steps if it.name == CHOOSE):
            if (number := step.arguments.get("option")) in range(1, len(self._options) + 1):
                self.was_chosen = True
                session.trace.ran(step, Ran("ok", ""))
                return [*self._options[int(number) - 1], *(it for it in steps if it.name != CHOOSE)]
        return steps if steps or session.words else [Call(REPLY, {})]

    def with_a_basis(self, step: Call, tool: type[Tool], plan: Sequence[Call]) -> Call:
        """The step; or the model's second try at it, if it seems to have made something up."""
        turn = self._session.turn
        before = (f"{it.text}\n{it.carryover.summary}" for it in turn.history[-_TURNS_IN_MIND:])
        known = arguments.to_ask_again(step, tool, plan, [*before, turn.text], turn.now)
        if known is None:
            return step
        schema = arguments.schema(known, tool, turn.text, "", turn.now)
        heard = self._session.consult(self._parts([self._request], schema))
        return (None if heard.error else arguments.chosen(known, heard.calls)) or step

    def mended(self, call: Call, ran: Ran) -> Call | None:
        spec = self._session.registry.schemas[call.name]
        schema = planning.step_schema(call.name, spec["properties"], spec["required"])
        messages = [self._request, prompts.plan([call]), prompts.ask_to_mend(ran.trusted_text)]
        heard = self._session.consult(self._parts(messages, schema))
        again = (
            it for it in heard.calls if it.name == call.name and it.arguments != call.arguments
        )
        return None if heard.error else next(again, None)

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
        self._news = news

    @property
    def source(self) -> SourceKind | None:
        """Of the latest untrusted text in its view."""
        turn = self._session.turn
        sources = [it.carryover.source for it in turn.history if it.number in self._history]
        sources += [recalled.source(turn), *(ran.source for _, ran in self._session.steps)]
        return next(filter(None, reversed(sources)), None)

    def fill(self, known: Call, tool: type[Tool], request: str) -> Call | None:
        session, turn = self._session, self._session.turn
        before = (it.answer.answer[:_ANSWER_CHARACTERS] for it in turn.history[-_TURNS_IN_MIND:])
        read = "\n".join([*before, *(ran.text[:4000] for _, ran in session.steps)])
        schema = arguments.schema(known, tool, turn.text, read, turn.now)
        order = prompts.ask_to_fill(request, session.registry, known)
        heard = session.consult(self._parts("", order, schema))
        return None if heard.error else arguments.chosen(known, heard.calls)

    def reply(self) -> None:
        session, turn = self._session, self._session.turn
        order = prompts.ask_for_words(turn.text, turn.now)
        heard = session.listen(self._parts(recalled.evidence(turn), order), self.source)
        if not heard.text or heard.calls:
            session.say("I could not put an answer into words. Please ask another way.")

    def _parts(self, evidence: str, order: ChatMessage, schema: JsonSchema | None = None) -> Parts:
        session = self._session
        memory = f"{recalled.own_facts(session.turn)}{evidence}{self._news}".strip()
        results = (prompts.result(session.clipped(it.text)) for _, it in session.steps)
        messages = [*[ChatMessage("user", memory)] * bool(memory), *results, order]
        return Parts(prompts.FOR_WRITING, self._history, messages, (), schema)


def _planned(past: Exchange) -> Sequence[ChatMessage]:
    kept = past.carryover
    if kept.style == "planned" and kept.messages:
        return *kept.messages, prompts.result(kept.summary)
    return prompts.request(past.text), prompts.result(kept.summary)


def _said(past: Exchange) -> Sequence[ChatMessage]:
    said = clip(past.answer.answer, _ANSWER_CHARACTERS) or f"({past.answer.ending})"
    return ChatMessage("user", past.text), ChatMessage("assistant", said)
