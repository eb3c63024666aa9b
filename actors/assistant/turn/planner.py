"""The planner of the planned style. It never sees untrusted text, so its steps are settled."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from actors.assistant.aids import arguments, misquotes, plan_schema, planning, prompts, replanning
from actors.assistant.aids.examples import CHOOSE, REPLY
from actors.assistant.aids.scores import SURE, score_of
from actors.assistant.parsing.reply import ParsedReply
from actors.assistant.policy.gate import ToolOutcome
from actors.assistant.tools.record_lookup import is_a_pointer
from actors.assistant.tools.tool import Tool
from actors.assistant.turn import disambiguation, fact_check
from actors.assistant.turn.prompt_size import Parts, recent
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Exchange
from actors.assistant.turn.writer import HISTORY_BYTES, TURNS_IN_MIND
from protocol.completion import Call, ChatMessage, JsonSchema
from protocol.errors import Code, HiroError

_PLAN_TOKENS = 160
_RAN_ON = "The plan was too long, so I take only its first step. Ask again for anything else."


class Planner:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _planned(it) for it in turn.history}, HISTORY_BYTES)
        self._request = prompts.request(turn.text, news)
        asked = (it.carryover.options for it in turn.history[-1:])
        self._options = next(asked, ())
        #: The plan is one that the owner has picked by answering a question.
        self.was_chosen = False
        #: Words that the model gave instead of a plan, not yet fact-checked.
        self.words: ParsedReply | None = None

    def plan(self) -> Sequence[Call]:
        session, hint = self._session, self._session.turn.hint
        registry, most = session.registry.own, hint.steps or plan_schema.MAX_STEPS
        offered, few = planning.on_offer(hint, registry), set(session.turn.fitting.few)
        if with_a_server := self._plan_with_a_server(offered, most, few):
            # The aids below do not know MCP tools.
            session.messages += [self._request, prompts.plan(with_a_server)]
            return planning.without_repeats(with_a_server)
        first = self._ask([self._request], offered, most)
        if number := disambiguation.named_option(session, self._options, first):
            first = [Call(CHOOSE, {"option": number})]
        steps = planning.merged(first, hint, registry)
        if replanning.is_doubtful(planning.completed(steps, hint, registry), hint, registry):
            second = planning.merged(self._second_plan(steps), hint, registry)
            steps = replanning.preferred(steps, second, hint, registry)
        steps = planning.completed(planning.without_repeats(steps), hint, registry)
        steps = planning.with_likelier_reads(steps, hint, registry)
        steps = planning.without_stray_searches(steps, hint, registry)
        steps += self._rest(steps)
        said = prompts.plan(steps) if steps else ChatMessage("assistant", session.words or "[]")
        session.messages += [self._request, said]
        for step in (it for it in steps if it.name == CHOOSE):
            if (number := step.arguments.get("option")) in range(1, len(self._options) + 1):
                self.was_chosen = True
                session.trace.ran(step, ToolOutcome("ok", ""))
                return [*self._options[int(number) - 1], *(it for it in steps if it.name != CHOOSE)]
        return steps if steps or session.words or self.words else [Call(REPLY, {})]

    def copied(self, step: Call, tool: type[Tool], plan: Sequence[Call]) -> Call:
        """Return the step, or a retry limited to the request's words if it was miscopied."""
        text = self._session.turn.text
        step = misquotes.with_typed_addresses(step, tool, self._conversation)
        names = misquotes.miscopied(step, tool, self._conversation)
        if names and "duration" in tool.times and not step.arguments.get(tool.times[0]):
            # It books what was discussed, so the writer can name it too.
            return Call(
                step.name, {it: value for it, value in step.arguments.items() if it not in names}
            )
        if not names or not (schema := misquotes.schema(step, names, tool, text)):
            return step
        again = self._try([self._request], schema)
        fitting = (it for it in again if it.name == step.name and it.arguments.keys() >= {*names})
        second = next(fitting, step)
        # In "move both of those", the plan has rightly named them from the turn before.
        points = is_a_pointer(str(second.arguments[names[0]]))
        are_several = sum(it.name == step.name for it in plan) > 1
        is_sure = score_of(step.name, self._session.turn.hint.whole) > SURE
        return step if points and are_several and is_sure else second

    def with_a_basis(self, step: Call, tool: type[Tool], plan: Sequence[Call]) -> Call:
        """Return the step, or the model's retry if its arguments seem invented."""
        turn = self._session.turn
        known = arguments.to_ask_again(step, tool, plan, self._conversation, turn.now)
        if known is None:
            return step
        schema = arguments.schema(known, tool, turn.text, arguments.Read(), turn.now)
        return arguments.chosen(known, self._try([self._request], schema)) or step

    def mended(self, call: Call, ran: ToolOutcome) -> Call | None:
        spec = self._session.registry.schemas[call.name]
        schema = plan_schema.step_schema(call.name, spec["properties"], spec["required"])
        messages = [self._request, prompts.plan([call]), prompts.ask_to_mend(ran.trusted_text)]
        again = (it for it in self._try(messages, schema) if it.name == call.name and it != call)
        return next(again, None)

    @property
    def _conversation(self) -> list[str]:
        turn = self._session.turn
        before = (f"{it.text}\n{it.carryover.summary}" for it in turn.history[-TURNS_IN_MIND:])
        return [*before, turn.text]

    def _plan_with_a_server(
        self, offered: Collection[str], most: int, shown: set[str]
    ) -> Sequence[Call]:
        """Return a plan that uses an MCP tool, if the model wants one.
        Any other request is then planned just as it would be with no servers."""
        session, turn, own = self._session, self._session.turn, self._session.registry.own
        specs = [it for it in session.registry.specs if it.name in shown]
        if not specs:
            return ()
        schema = plan_schema.schema(own, offered, len(self._options), turn, most, specs)
        parts = self._parts([prompts.with_more_tools(self._request, specs)], schema)
        heard = session.call_model(replace(parts, opening=prompts.for_more_tools(own)))
        if heard.error and heard.cut_off and most > 1:
            if first := self._plan_with_a_server(offered, 1, shown):
                session.add_receipt(_RAN_ON)
            return first
        if heard.error:
            raise _unusable(heard.error)
        if not any(map(session.is_for_a_server, steps := heard.calls)):
            return ()
        said, calls = self._conversation, (it for it in steps if it.name in shown)
        if unfounded := {it.name for it in calls if misquotes.invents_a_time(it, said, turn.now)}:
            return self._plan_with_a_server(offered, most, shown - unfounded)
        for step in (it for it in steps if it.name != REPLY):
            session.trace.heard(step, None)
        return steps

    def _second_plan(self, first: Sequence[Call]) -> Sequence[Call]:
        hint, registry = self._session.turn.hint, self._session.registry.own
        # A clause may only seem an order, so none gets a change that the model did not plan.
        orders = replanning.separate_orders(hint, registry)
        if orders and len(orders) <= replanning.count_changes(first, registry):
            steps, messages = list[Call](), list[ChatMessage]()
            for text, name in orders.items():
                messages.append(prompts.request(text))
                steps += (own := self._ask(messages, {name}, 1))
                messages.append(prompts.plan(own))
            return steps
        offered = replanning.second_offer(first, hint, registry)
        worked = prompts.worked(hint) * replanning.needs_examples(first, offered)
        most = replanning.second_length(first, offered, hint, registry)
        return self._ask([*worked, self._request], offered, most)

    def _rest(self, steps: Sequence[Call]) -> list[Call]:
        """Plan each clause that is still left out on its own. The model may decline it."""
        hint, registry = self._session.turn.hint, self._session.registry.own
        messages, rest = [self._request, prompts.plan(steps)], list[Call]()
        parts = replanning.still_to_plan(steps, hint, registry)
        for name, text in {name: text for text, name in parts.items()}.items():
            schema = plan_schema.schema(registry, {name, REPLY}, 0, self._session.turn, 1)
            own = self._try([*messages, prompts.request(text)], schema)
            rest += [it for it in own if it.name == name][:1]
        return rest

    def _try(self, messages: list[ChatMessage], schema: JsonSchema) -> Sequence[Call]:
        heard = self._session.call_model(self._parts(messages, schema))
        return () if heard.error else heard.calls

    def _ask(
        self, messages: list[ChatMessage], offered: Collection[str], most: int
    ) -> Sequence[Call]:
        registry, turn = self._session.registry.own, self._session.turn
        schema = plan_schema.schema(registry, offered, len(self._options), turn, most)
        withhold = fact_check.should_withhold(self._session)
        heard = self._session.call_and_trace(self._parts(messages, schema), None, withhold=withhold)
        self.words = heard if withhold and heard.text and not heard.calls else None
        if heard.error and heard.cut_off and most > 1:  # A small model can repeat itself for ever.
            first = self._ask(messages, offered, 1)
            self._session.add_receipt(_RAN_ON)
            return first
        if heard.error:
            raise _unusable(heard.error)
        return heard.calls

    def _parts(self, messages: list[ChatMessage], schema: JsonSchema) -> Parts:
        opening, text = prompts.for_planning(self._session.registry.own), self._session.turn.text
        return Parts(opening, self._history, messages, (), schema, _PLAN_TOKENS + 2 * len(text))


def _unusable(why: str) -> HiroError:
    return HiroError(Code.MODEL, f"The model's plan could not be used: {why}. Try asking for less.")


def _planned(past: Exchange) -> Sequence[ChatMessage]:
    kept = past.carryover
    if kept.style == "planned" and kept.messages:
        return *kept.messages, prompts.result(kept.summary)
    return prompts.request(past.text), prompts.result(kept.summary)
