"""The planned style, for a small model, which left to itself goes on down the list of tools.

One reply fixes every step before anything has been read, so nothing read can add a step. Each
step is then checked against the owner's words and run. Receipts make the answer, and the model
is asked again only for words, or to mend one step's arguments.
"""

from collections.abc import Iterable

from actors.assistant import dates
from actors.assistant.calls import Heard, as_json
from actors.assistant.claims import NOTHING_CHANGED
from actors.assistant.clauses import Wording
from actors.assistant.grounding import ground
from actors.assistant.model import Call, ChatMessage, JsonSchema
from actors.assistant.moves import Consult, Moves, Ran, Run, Say, Turn, consult, run
from actors.assistant.plan_prompt import OPENING, REPLY, ask_for_words, request
from actors.assistant.tools.catalog import SCHEMAS, TOOLS
from protocol.errors import Code, HiroError

__all__ = ["OPENING", "REPLY", "steer"]

MAX_PLAN_STEPS = 10
_READS = [name for name, tool in TOOLS.items() if not tool.writes]


def steer(turn: Turn, messages: list[ChatMessage]) -> Moves[None]:
    messages.append(request(turn.text))
    wording = Wording(turn.text)
    offered = [name for name, tool in TOOLS.items() if wording.allows(name, writes=tool.writes)]
    offered += [] if wording.wants_only_tools() else [REPLY]
    heard = yield from _plan(messages, offered, MAX_PLAN_STEPS)
    if heard.text and not heard.calls:
        return
    steps = heard.calls[:MAX_PLAN_STEPS]
    results = []
    for call in steps:
        if call.name != REPLY:
            results.append((yield from _step(turn, messages, call)))
    nothing_ran = all(ran.status == "refused" for ran in results)
    wants_words = nothing_ran or any(call.name == REPLY for call in steps)
    if results and nothing_ran and wording.asks():
        # It took a question for an order, so it may try again, but only to look.
        messages.append(ChatMessage("user", "Plan again, and change nothing."))
        heard = yield from _plan(messages, [*_READS, REPLY], 1)
        wants_words = not heard.text
        if heard.calls and heard.calls[0].name in _READS:
            wants_words = (yield from _step(turn, messages, heard.calls[0])).status == "refused"
    if len(steps) == MAX_PLAN_STEPS:
        yield Say(f"I take {MAX_PLAN_STEPS} steps at a time. Ask again for anything that is left.")
    if wants_words:
        yield from _words(turn, messages)
        if not any(ran.changed for ran in results) and (
            wording.orders() or (nothing_ran and results)
        ):
            yield Say(NOTHING_CHANGED)


def _plan(messages: list[ChatMessage], tools: Iterable[str], most: int) -> Moves[Heard]:
    heard = yield from consult(Consult(schema=_schema(tools, most)))
    if heard.error:
        raise HiroError(
            Code.MODEL, f"The model's plan could not be used: {heard.error}. Try asking for less."
        )
    steps = [{"tool": call.name, **call.arguments} for call in heard.calls]
    said = heard.text if heard.text and not steps else as_json({"steps": steps})
    messages.append(ChatMessage("assistant", said))
    return heard


def _step(turn: Turn, messages: list[ChatMessage], call: Call, retry: bool = True) -> Moves[Ran]:
    grounded = ground(call, turn)
    ran = yield from run(Run(call, grounded.refusal, grounded.readings))
    messages.append(ChatMessage("user", f"Result: {ran.text}"))
    if ran.status == "invalid" and retry:
        messages.append(ChatMessage("user", "Give that one step again, corrected."))
        heard = yield from _plan(messages, [call.name], 1)
        if heard.calls and heard.calls[0].name == call.name:
            return (yield from _step(turn, messages, heard.calls[0], retry=False))
    if ran.status not in ("refused", "repeated"):
        yield Say(ran.text)
    if (ran.changed or grounded.refusal) and grounded.remark:
        yield Say(grounded.remark)
    return ran


def _words(turn: Turn, messages: list[ChatMessage]) -> Moves[None]:
    messages.append(ask_for_words(dates.describe(turn.now.date(), turn.now)))
    heard = yield from consult(Consult())
    if heard.calls or heard.error:
        yield Say("I could not put an answer into words. Please ask another way.")
    messages.append(ChatMessage("assistant", heard.text or "(no answer)"))


def _schema(tools: Iterable[str], most: int) -> JsonSchema:
    steps = []
    for name in tools:
        arguments = SCHEMAS.get(name, {"properties": {}, "required": []})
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
