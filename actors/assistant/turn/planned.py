"""The planned style, for a small model, which left to itself goes on down the list of tools.

Two prompts are kept apart. The planner never sees untrusted text, so its steps are settled. The
writer sees everything, and gives only words, or the arguments of a step that is already planned.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from actors.assistant.aids import arguments, planning, prompts, selector
from actors.assistant.aids.examples import CHOOSE, REPLY
from actors.assistant.answering.extracts import rested_on
from actors.assistant.parsing.reply import Heard
from actors.assistant.policy.decision import Effect
from actors.assistant.policy.gate import Exposure, Ran
from actors.assistant.policy.settling import Allowances
from actors.assistant.time import dates
from actors.assistant.tools.search import LookUp
from actors.assistant.tools.tool import Tool
from actors.assistant.turn import looking, vetting
from actors.assistant.turn.prompt_size import Parts, recent
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Exchange
from actors.assistant.turn.writer import HISTORY_BYTES, TURNS_IN_MIND, Writer
from actors.assistant.words import key_words
from protocol.completion import Call, ChatMessage, JsonSchema
from protocol.errors import Code, HiroError

#: With this share of the words, a record is what the request points to.
_MEANT = 0.35
_PLAN_TOKENS = 160


def take(session: Session, news: str) -> None:
    if session.turn.approved:
        # The rest of the plan ran without waiting for it.
        session.messages.append(ChatMessage("user", news.strip()))
        return
    planner, writer = _Planner(session, news), Writer(session, news)
    steps, hint = planner.plan(), session.turn.hint
    doubted = [] if planner.was_chosen else planning.unlikely(steps, hint, session.registry)
    is_a_question = planning.is_a_question(steps, hint, session.registry)
    queries = []
    for step in (it for it in steps if it.name != REPLY and it not in doubted):
        tool = session.registry.tools.get(step.name, Tool)
        if tool is LookUp or (tool.searches and is_a_question):
            queries.append(_search(session, step, tool))
            continue
        ran = _step(session, step, steps, planner, writer)
        if ran.status != "repeated":
            session.say(ran.as_receipt)
        session.options = tuple((it,) for it in ran.options) or session.options
    if len(steps) >= planning.MAX_STEPS:
        session.say(f"I take {planning.MAX_STEPS} steps at a time. Ask again for what is left.")
    if doubted:
        session.say(planning.confirmation(doubted))
        session.options, session.options_source = (tuple(doubted),), None
    else:
        _answer(session, steps, queries, writer, planner.words)


def _answer(
    session: Session, steps: Sequence[Call], queries: list[str], writer: Writer, words: Heard | None
) -> None:
    """Whatever the steps' own receipts leave to be said."""
    hint, results = session.turn.hint, [ran for _, ran in session.steps]
    outside = selector.outside_share(hint)
    in_vain = bool(results) and all(it.status == "ok" and not it.data for it in results)
    if words:
        vetting.settle(session, words)
    elif outside >= selector.LIKELY and len(queries) == len(results) and not session.words:
        session.say(looking.NO_WAY_TO_KNOW)
    elif queries and not session.extracts and planning.is_chat(hint):
        writer.reply()
    elif queries:
        if not session.cited or planning.asks_too(hint):  # Or else it served a later step.
            looking.answer(session, queries)
    elif not any(it.name == REPLY for it in steps):
        if in_vain and (planning.asks_too(hint) or session.turn.evidence):
            looking.answer_if_known(session)
    elif any(it.changed for it in results) and not selector.has_chat(hint):
        return  # Its words would only repeat the receipts.
    elif results or not (looking.answer_if_known(session)):
        writer.reply()


def _search(session: Session, step: Call, tool: type[Tool]) -> str:
    """Its own result is too long for a small model, which is given the best of all records."""
    query = str(next(iter(step.arguments.values()), "")).strip() or session.turn.text[:400]
    call = Call(step.name, {tool.__struct_fields__[0]: query}) if not step.arguments else step
    session.unseen.append(session.run(call, None, step))
    looking.look(session, [query])
    return query


def _step(
    session: Session, step: Call, plan: Sequence[Call], planner: "_Planner", writer: Writer
) -> Ran:
    turn = session.turn
    if (tool := session.registry.tools.get(step.name)) is None:
        return session.run(step)
    planned = step
    if turn.history and not planner.was_chosen and arguments.is_from_before(step, tool, turn.text):
        step = planner.with_its_own_title(step, tool.__struct_fields__[0])
    call, exposure, lacking = step, None, set(arguments.missing(step, tool))
    if not planner.was_chosen and (
        query := arguments.leans_on(step, tool, turn.text, turn.now, has_read=bool(writer.extracts))
    ):
        _look_for_a_time(session, query, tool)
    earlier = (it.carryover.source for it in turn.history[-1:])
    has_read = any(earlier) or session.extracts or any(ran.source for _, ran in session.steps)
    known = arguments.to_fill(step, tool, turn.text, turn.now) if has_read else None
    if planner.was_chosen:
        known = step if lacking & set(tool.composed) else None
        if source := turn.history[-1].carryover.options_source:
            exposure = Exposure(source, Allowances([Call(step.name, {})] * tool.creates))
    elif known is None:
        call = planner.with_a_basis(step, tool, plan)
        can_write = turn.history or lacking <= set(tool.composed)
        known = call if can_write and lacking & set(tool.composed) else None
    if known is not None:
        implied = tool.implied(known.arguments, session.context())
        part = planning.part_for(step, plan, turn.text, turn.hint)
        if filled := writer.fill(Call(step.name, {**known.arguments, **implied}), tool, part):
            allowed = Call(step.name, known.arguments) if tool.creates else step
            source = writer.source or ("mail" if implied else None)
            call, exposure = filled, source and Exposure(source, Allowances([allowed]))
            given = " ".join(map(str, filled.arguments.values()))
            session.cite(rested_on(given, turn.text, session.extracts))
    if unknown := arguments.missing(call, tool):
        text, options = arguments.question(tool, unknown), list[Call]()
        # What the second try left out had no basis, and may still be right.
        if not (arguments.missing(step, tool) or tool.creates or tool.times):
            text, options = planning.confirmation([step]), [step]
        return session.record(call, Ran("unclear", text, options=tuple(options)), planned)
    ran = session.run(call, exposure, planned)
    if ran.options:
        session.options_source = exposure.source if exposure else None
    is_undated = tool.times and not any(call.arguments.get(it) for it in tool.times)
    for offset in (
        dates.offsets(turn.text)[:1] if ran.changed and is_undated and len(plan) == 1 else ()
    ):
        session.say(f'I found no date for "{offset}" to count from. Please give me the date.')
    if ran.changed and known is None and (unused := arguments.unused(step, call)):
        session.say(unused)
    # Of a time that cannot be read, a second try would be made up. The owner is told instead.
    if ran.status == "invalid" and not (exposure or tool.times):
        return session.run(again) if (again := planner.mended(call, ran)) else ran
    return ran


def _look_for_a_time(session: Session, query: str, tool: type[Tool]) -> None:
    had = len(session.extracts)
    looking.look(session, [query])
    # An event that is to be booked does not take its time from one that is booked already.
    is_a_booking = tool.effect is Effect.OUTSIDE and not dates.offsets(session.turn.text)
    session.extracts[had:] = [
        it
        for it in session.extracts[had:]
        if it.times and it.share >= _MEANT and not (is_a_booking and it.source.kind == "event")
    ][: None if is_a_booking else 2]


class _Planner:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _planned(it) for it in turn.history}, HISTORY_BYTES)
        self._request = prompts.request(turn.text, news)
        asked = (it.carryover.options for it in turn.history[-1:])
        self._options = next(asked, ())
        #: The plan is one that the owner has picked by answering a question.
        self.was_chosen = False
        #: It gave these in place of a plan, and they are yet to be checked.
        self.words: Heard | None = None

    def plan(self) -> Sequence[Call]:
        session, hint, registry = self._session, self._session.turn.hint, self._session.registry
        schema = planning.schema(
            registry, planning.on_offer(hint, registry), len(self._options), {}
        )
        steps = planning.merged(self._ask([self._request], schema).calls, hint, registry)
        if planning.is_doubtful(planning.completed(steps, hint, registry), hint, registry):
            offered = planning.second_offer(steps, hint, registry)
            fixed = planning.choices_of(steps, hint, registry)
            worked = prompts.worked(hint) * (planning.needs_examples(steps, offered) and not fixed)
            schema = planning.schema(registry, offered, len(self._options), fixed)
            second = self._ask([*worked, self._request], schema).calls
            steps = planning.preferred(steps, second, hint, registry)
        steps = planning.completed(planning.without_repeats(steps), hint, registry)
        said = prompts.plan(steps) if steps else ChatMessage("assistant", session.words or "[]")
        session.messages += [self._request, said]
        for step in (it for it in steps if it.name == CHOOSE):
            if (number := step.arguments.get("option")) in range(1, len(self._options) + 1):
                self.was_chosen = True
                session.trace.ran(step, Ran("ok", ""))
                return [*self._options[int(number) - 1], *(it for it in steps if it.name != CHOOSE)]
        return steps if steps or session.words or self.words else [Call(REPLY, {})]

    def with_a_basis(self, step: Call, tool: type[Tool], plan: Sequence[Call]) -> Call:
        """The step; or the model's second try at it, if it seems to have made something up."""
        turn = self._session.turn
        before = (f"{it.text}\n{it.carryover.summary}" for it in turn.history[-TURNS_IN_MIND:])
        known = arguments.to_ask_again(step, tool, plan, [*before, turn.text], turn.now)
        if known is None:
            return step
        schema = arguments.schema(known, tool, turn.text, arguments.Read(), turn.now)
        heard = self._session.consult(self._parts([self._request], schema))
        return (None if heard.error else arguments.chosen(known, heard.calls)) or step

    def with_its_own_title(self, step: Call, name: str) -> Call:
        """With the title that the model gives it from this request alone, if that has one."""
        schema = planning.step_schema(step.name, {name: {"type": "string"}}, [name])
        heard = self._session.consult(replace(self._parts([self._request], schema), history={}))
        for title in (it.arguments.get(name) for it in heard.calls[:1] if it.name == step.name):
            words = set(key_words(str(title)))
            if len(words) > 1 and words <= set(key_words(self._session.turn.text)):
                return Call(step.name, {**step.arguments, name: title})
        return step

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
        holds = vetting.holds(self._session)
        heard = self._session.listen(self._parts(messages, schema), None, holds=holds)
        self.words = heard if holds and heard.text and not heard.calls else None
        if heard.error:
            message = f"The model's plan could not be used: {heard.error}. Try asking for less."
            raise HiroError(Code.MODEL, message)
        return heard

    def _parts(self, messages: list[ChatMessage], schema: JsonSchema) -> Parts:
        opening, text = prompts.for_planning(self._session.registry), self._session.turn.text
        return Parts(opening, self._history, messages, (), schema, _PLAN_TOKENS + 2 * len(text))


def _planned(past: Exchange) -> Sequence[ChatMessage]:
    kept = past.carryover
    if kept.style == "planned" and kept.messages:
        return *kept.messages, prompts.result(kept.summary)
    return prompts.request(past.text), prompts.result(kept.summary)
