"""The planned style, for a small model, which left to itself goes on down the list of tools.

One reply fixes every step before anything has been read, so nothing read can add a step. Each
step is then checked against the owner's words and run. Receipts make the answer, and the model
is asked again only for words, or for the arguments of one step.
"""

from collections.abc import Iterable, Sequence

from actors.assistant import dictation, recollection
from actors.assistant.answer_check import NOTHING_CHANGED
from actors.assistant.clauses import Wording
from actors.assistant.cues import cue
from actors.assistant.grounding import cut_twice, ground
from actors.assistant.grounding_agenda import ON_THE_AGENDA
from actors.assistant.moves import Consult, Moves, Ran, Run, Say, Turn, consult, run
from actors.assistant.parsing.reply import Heard, as_json
from actors.assistant.plan_prompt import REPLY, ask_for_step, ask_for_words, request
from actors.assistant.selection import demands, names_a_list, selected, wants_an_overview
from actors.assistant.time import dates
from actors.assistant.tools.calendar import proposed_times
from actors.assistant.tools.catalog import SCHEMAS, TOOLS
from actors.assistant.tools.mail import ADDRESS
from protocol.completion import Call, ChatMessage, JsonSchema
from protocol.errors import Code, HiroError

MAX_PLAN_STEPS = 10
_DICTATED = cue(r"(?:that|saying|say) (?:I|we)")
_IN_ORDER = (
    *("search_mail", "list_events", "check_availability", "propose_event", "create_event"),
    *("draft_email", "send_email"),
)
#: A plan only names these. Their arguments are asked for once the steps before have run.
_OUTLINED = (REPLY, *ON_THE_AGENDA)


def steer(turn: Turn, messages: list[ChatMessage]) -> Moves[None]:
    if turn.approved:
        return  # The rest of the plan ran without waiting for it.
    messages.append(request(turn.text))
    wording, chosen = Wording(turn.text), selected(turn)
    offered = [*chosen, *([] if wording.wants_only_tools() else [REPLY])]
    offered = dictation.narrowed(offered, turn.text)
    heard = yield from _plan(messages, offered, MAX_PLAN_STEPS)
    if heard.text and not heard.calls:
        return
    steps = _completed(heard.calls[:MAX_PLAN_STEPS], demands(wording, chosen), turn)
    steps = _widened(steps, wording, turn)
    results: list[Ran] = []
    for call in steps:
        if call.name != REPLY and not cut_twice(call, steps, turn.text):
            results.append((yield from _step(turn, messages, call, results)))
    nothing_ran = all(ran.status == "refused" for ran in results)
    wants_words = nothing_ran or any(call.name == REPLY for call in steps)
    if results and nothing_ran and wording.asks():
        # It took a question for an order, so it may try again, but only to look.
        messages.append(ChatMessage("user", "Plan again, and change nothing."))
        reads = [name for name in offered if name in TOOLS and not TOOLS[name].writes]
        heard = yield from _plan(messages, [*reads, REPLY], 1)
        wants_words = not heard.text
        if heard.calls and heard.calls[0].name in reads:
            wants_words = (yield from _step(turn, messages, heard.calls[0], [])).status == "refused"
    if len(heard.calls) >= MAX_PLAN_STEPS:
        yield Say(f"I take {MAX_PLAN_STEPS} steps at a time. Ask again for anything that is left.")
    if wants_words:
        yield from _words(turn, messages)
        tried = any(it.name in TOOLS and TOOLS[it.name].writes for it in steps)
        if not any(ran.changed for ran in results) and (
            wording.orders() or (nothing_ran and tried)
        ):
            yield Say(NOTHING_CHANGED)


def _completed(plan: Sequence[Call], wanted: list[str], turn: Turn) -> list[Call]:
    """A small model drops part of a long request. Only plans with mail or calendar are mended."""
    steps = list(plan)
    if not any(step.name in _IN_ORDER for step in steps):
        return steps
    earlier = {
        it.tool for past in turn.history[-3:] for it in past.answer.trace if it.status == "ok"
    }
    sends = "send_email" in (*wanted, *(step.name for step in steps))
    if sends and ("draft_email" not in earlier or ADDRESS.search(turn.text)):
        wanted = [*wanted, "draft_email"]
    for name in wanted:
        if name not in (step.name for step in steps):
            later = _IN_ORDER[_IN_ORDER.index(name) + 1 :]
            place = next((at for at, it in enumerate(steps) if it.name in later), len(steps))
            steps.insert(place, Call(name, {}))
    return steps


def _widened(steps: list[Call], wording: Wording, turn: Turn) -> list[Call]:
    """A small model answers most questions with the tasks, though the answer may be elsewhere."""
    if [it.name for it in steps] != ["list_tasks"]:
        return steps
    if wants_an_overview(wording) and len(days := dates.mentions(turn.text, turn.now)) == 1:
        return [Call("list_events", {"when": days[0]}), *steps]
    if turn.evidence and wording.asks() and not names_a_list(wording):
        return [*steps, Call(REPLY, {})]
    return steps


def _plan(
    messages: list[ChatMessage],
    tools: Iterable[str],
    most: int,
    outlined: tuple[str, ...] = _OUTLINED,
) -> Moves[Heard]:
    heard = yield from consult(Consult(schema=_schema(tools, most, outlined), outlined=outlined))
    if heard.error:
        raise HiroError(
            Code.MODEL, f"The model's plan could not be used: {heard.error}. Try asking for less."
        )
    steps = [{"tool": call.name, **call.arguments} for call in heard.calls]
    said = heard.text if heard.text and not steps else as_json({"steps": steps})
    messages.append(ChatMessage("assistant", said))
    return heard


def _fill_in(messages: list[ChatMessage], tool: str, ask: ChatMessage) -> Moves[Call | None]:
    messages.append(ask)
    heard = yield from _plan(messages, [tool], 1, outlined=())
    return heard.calls[0] if heard.calls and heard.calls[0].name == tool else None


def _step(turn: Turn, messages: list[ChatMessage], call: Call, before: list[Ran]) -> Moves[Ran]:
    if not call.arguments and SCHEMAS.get(call.name, {}).get("required"):
        ask = ask_for_step(
            call.name, _proposed(turn, before) if call.name == "draft_email" else None
        )
        call = (yield from _fill_in(messages, call.name, ask)) or call
    for may_retry in (True, False):
        grounded = ground(call, turn, "\n".join(ran.text for ran in reversed(before)))
        ran = yield from run(Run(call, grounded.refusal, grounded.readings))
        messages.append(ChatMessage("user", f"Result: {ran.text}"))
        if not (ran.status == "invalid" and may_retry):
            break
        again = ChatMessage("user", "Give that one step again, corrected.")
        if (corrected := (yield from _fill_in(messages, call.name, again))) is None:
            break
        call = corrected
    if ran.status not in ("refused", "repeated") and not ran.changed:
        yield Say(ran.text)
    if (ran.changed or grounded.refusal) and grounded.remark:
        yield Say(grounded.remark)
    return ran


def _proposed(turn: Turn, before: list[Ran]) -> str | None:
    """The time just proposed. Unreminded, a small model offers the one that clashed."""
    stands_alone = ADDRESS.search(turn.text) or _DICTATED.search(turn.text)
    last = "" if stands_alone else "".join(it.answer.answer for it in turn.history[-1:])
    found = proposed_times("\n".join([last, *(ran.text for ran in before)]))
    return found[-1] if found else None


def _words(turn: Turn, messages: list[ChatMessage]) -> Moves[None]:
    now = dates.describe(turn.now.date(), turn.now)
    messages.append(ask_for_words(now, recollection.block(turn)))
    heard = yield from consult(Consult(outlined=(REPLY,)))
    if heard.calls or heard.error:
        yield Say("I could not put an answer into words. Please ask another way.")
    messages.append(ChatMessage("assistant", heard.text or "(no answer)"))


def _schema(tools: Iterable[str], most: int, outlined: tuple[str, ...]) -> JsonSchema:
    steps = []
    for name in tools:
        arguments = {"properties": {}, "required": []} if name in outlined else SCHEMAS[name]
        steps.append(
            {
                "type": "object",
                "properties": {"tool": {"const": name}, **arguments["properties"]},
                "required": ["tool", *arguments["required"]],
                "additionalProperties": False,
            }
        )
    array = {"type": "array", "items": {"anyOf": steps}, "minItems": 1, "maxItems": most}
    return {
        "type": "object",
        "properties": {"steps": array},
        "required": ["steps"],
        "additionalProperties": False,
    }
