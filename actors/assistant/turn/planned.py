"""The planned style, for a small model, which left to itself goes on down the list of tools.

Two prompts are kept apart. The planner never sees untrusted text, so its steps are settled. The
writer sees everything, and gives only words, or the arguments of a step that is already planned.
"""

from collections.abc import Sequence

from actors.assistant.aids import planning, prompts
from actors.assistant.aids.examples import CHOOSE, REPLY
from actors.assistant.parsing.reply import Heard
from actors.assistant.policy.gate import Exposure, Ran
from actors.assistant.policy.settling import Allowances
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
    if any(it.name == REPLY for it in steps):
        writer.reply()


def _step(session: Session, step: Call, planner: "_Planner", writer: "_Writer") -> Ran:
    registry, turn = session.registry, session.turn
    if (tool := registry.tools.get(step.name)) is None:
        return session.run(step)
    call, exposure = step, None
    results = [ran for _, ran in session.steps]
    if (opened := planning.opened(step, tool, turn, results)) is not None:
        call = writer.fill(opened) or step
        if call is not step and writer.source:
            allowed = Call(step.name, opened.arguments) if tool.creates else step
            exposure = Exposure(writer.source, Allowances([allowed]))
    if missing := planning.missing(call, tool):
        return session.record(call, Ran("unclear", planning.question(tool, missing)), step)
    ran = session.run(call, exposure, step)
    if ran.status == "invalid" and exposure is None and (again := planner.mend(call, ran)):
        if missing := planning.missing(again, tool):
            return session.record(again, Ran("unclear", planning.question(tool, missing)))
        if left_out := [
            str(it) for name, it in call.arguments.items() if name not in again.arguments
        ]:
            session.say(f"I did not use {' or '.join(map(repr, left_out))}. {ran.text}")
        return session.run(again)
    return ran


class _Planner:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _planned(it) for it in turn.history}, _HISTORY_BYTES)
        self._request = prompts.request(turn.text, news)
        asked = (it.carryover.options for it in turn.history[-1:])
        self._options = next(asked, ())

    def plan(self) -> Sequence[Call]:
        session, hint = self._session, self._session.turn.hint
        schema = planning.schema(session.registry, choices=len(self._options))
        steps: Sequence[Call] = self._ask([self._request], schema).calls
        if planning.is_doubtful(steps, hint):
            examples = prompts.worked(hint.examples)
            steps = self._ask([*examples, self._request], schema).calls
        steps = planning.without_repeats(steps)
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

    def mend(self, call: Call, ran: Ran) -> Call | None:
        schema = planning.schema(self._session.registry, only=call.name)
        messages = [*self._session.messages, prompts.ask_to_mend(ran.trusted_text)]
        heard = self._session.consult(self._parts(messages, schema))
        again = next((it for it in heard.calls if it.name == call.name), None)
        return None if heard.error or again is None or again.arguments == call.arguments else again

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

    def fill(self, opened: Call) -> Call | None:
        session, registry = self._session, self._session.registry
        schema = planning.schema_to_fill(registry, opened)
        heard = session.consult(self._parts(prompts.ask_to_fill(registry, opened), schema))
        given = [it for it in heard.calls if it.name == opened.name and not heard.error]
        self._messages.append(prompts.plan(given))
        return planning.merged(opened, given)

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
