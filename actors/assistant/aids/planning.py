"""What a small model may write as a plan, and when a plan gets a second look."""

from collections.abc import Sequence

from actors.assistant.aids.examples import CHOOSE, REPLY, UNABLE
from actors.assistant.policy.decision import Effect
from actors.assistant.policy.gate import Ran
from actors.assistant.policy.settling import related
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.state import Hint, Turn
from actors.assistant.words import key_words, says_nothing
from protocol.completion import Call, JsonSchema

MAX_STEPS = 10

#: A plan is made again, with examples, if the selector gives none of its tools this much.
_DOUBTFUL = 0.15
#: A change is asked about if the selector gives all changes less than this.
_UNLIKELY = 0.03


def schema(registry: Registry, *, only: str | None = None, choices: int = 0) -> JsonSchema:
    """No argument is required, or the model would make one up."""
    steps = [
        _step(name, {it: form for it, form in spec["properties"].items() if it not in composed})
        for name, spec in registry.schemas.items()
        for composed in [registry.tools[name].composed]
        if only in (None, name)
    ]
    if only:
        return _list(steps, 1)
    if choices:
        steps.append(_step(CHOOSE, {"option": {"enum": [*range(1, choices + 1)]}}, ["option"]))
    return _list([*steps, _step(REPLY, {})], MAX_STEPS)


def schema_to_fill(registry: Registry, step: Call) -> JsonSchema:
    spec = registry.schemas[step.name]
    texts = {name: it for name, it in spec["properties"].items() if it["type"] != "boolean"}
    return _list([_step(step.name, texts, spec["required"])], 1)


def without_repeats(steps: Sequence[Call]) -> list[Call]:
    distinct = [it for at, it in enumerate(steps) if it not in steps[:at]]
    return distinct[:MAX_STEPS]


def is_doubtful(steps: Sequence[Call], hint: Hint) -> bool:
    """Their errors differ, so where the model and the selector disagree, one is wrong."""
    unable = hint.scores.get(UNABLE, 0)
    scores = [hint.scores.get(it.name, 1) + unable * (it.name == REPLY) for it in steps]
    return hint.by_meaning and max(scores, default=1) < _DOUBTFUL


def confirmation(steps: Sequence[Call], hint: Hint, registry: Registry) -> str | None:
    """The question to ask first, if the plan would change what the request seems not to want."""
    effects = {name: tool.effect for name, tool in registry.tools.items()}
    changes = [it for it in steps if effects.get(it.name) is Effect.UNDOABLE]
    wanted = sum(score for it, score in hint.scores.items() if effects.get(it))
    if not (changes and hint.by_meaning and wanted < _UNLIKELY):
        return None
    described = (
        f"{it.name.replace('_', ' ')} {', '.join(f'“{value}”' for value in it.arguments.values())}"
        for it in changes
    )
    return f"I am not sure what you want. Shall I {' and '.join(it.strip() for it in described)}?"


def missing(call: Call, tool: type[Tool]) -> list[str]:
    required = tool.spec().parameters["required"]
    return [it for it in required if call.arguments.get(it) in (None, "", [])]


def question(tool: type[Tool], lacking: Sequence[str]) -> str:
    return tool.questions.get(lacking[0], f"What should the {lacking[0]} be?")


def opened(step: Call, tool: type[Tool], turn: Turn, results: Sequence[Ran]) -> Call | None:
    """If the writer is to give a step's arguments: the step with only those that the owner gave.

    The planner has not seen what was read, so it leaves the rest out, or makes it up.
    """
    sources = [*(it.source for it in results), *(it.carryover.source for it in turn.history[-1:])]
    typed = set(key_words(turn.text))
    given = {
        name: value
        for name, value in step.arguments.items()
        if isinstance(value, bool) or _is_in(value, typed) or name in tool.composed
    }
    lacking = missing(step, tool)
    has_material = turn.history or results or set(lacking) <= set(tool.composed)
    if has_material and set(lacking) & set(tool.composed):
        return Call(step.name, given if any(sources) else step.arguments)
    if not any(sources):
        return None
    if tool.effect is Effect.READ or tool.creates:
        is_whole = given == step.arguments and not lacking
        return None if is_whole and not tool.creates else Call(step.name, given)
    return step if lacking else None


def merged(opened: Call, given: Sequence[Call]) -> Call | None:
    """What the owner gave stays, but for a title that the writer has made more exact."""
    for call in given:
        first = next(iter(call.arguments), "")
        if related(opened.arguments.get(first), call.arguments.get(first)):
            kept = {name: it for name, it in opened.arguments.items() if name != first}
            return Call(call.name, {**call.arguments, **kept})
    if given:
        return Call(opened.name, {**given[0].arguments, **opened.arguments})
    return None


def _is_in(value: object, typed: set[str]) -> bool:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return not says_nothing(text) and set(key_words(text)) <= typed


def _step(name: str, properties: JsonSchema, required: Sequence[str] = ()) -> JsonSchema:
    return {
        "type": "object",
        "properties": {"tool": {"const": name}, **properties},
        "required": ["tool", *required],
        "additionalProperties": False,
    }


def _list(steps: list[JsonSchema], most: int) -> JsonSchema:
    return {"type": "array", "items": {"anyOf": steps}, "minItems": 1, "maxItems": most}
