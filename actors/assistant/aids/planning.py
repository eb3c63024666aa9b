"""What a small model may write as a plan, and when a plan gets a second look."""

from collections.abc import Sequence

from actors.assistant.aids.examples import CHOOSE, REPLY, UNABLE
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.registry import Registry
from actors.assistant.turn.state import Guess, Hint
from protocol.completion import Call, JsonSchema

MAX_STEPS = 10

#: The selector doubts a step if it gives its tool less than this, and misses one from this on.
_DOUBTED, _SURE = 0.15, 0.75
#: A change is asked about if the selector gives all changes less than this.
_UNLIKELY = 0.05


def schema(registry: Registry, choices: int = 0) -> JsonSchema:
    """No argument is required, or the model would make one up."""
    steps = [
        _step(name, {it: form for it, form in spec["properties"].items() if it not in composed})
        for name, spec in registry.schemas.items()
        for composed in [registry.tools[name].composed]
    ]
    if choices:
        steps.append(_step(CHOOSE, {"option": {"enum": [*range(1, choices + 1)]}}, ["option"]))
    return _list([*steps, _step(REPLY, {})], MAX_STEPS)


def step_schema(name: str, properties: JsonSchema, required: Sequence[str]) -> JsonSchema:
    return _list([_step(name, properties, required)], 1)


def without_repeats(steps: Sequence[Call]) -> list[Call]:
    distinct = [it for at, it in enumerate(steps) if it not in steps[:at]]
    return distinct[:MAX_STEPS]


def is_doubtful(steps: Sequence[Call], hint: Hint, registry: Registry) -> bool:
    """Their errors differ, so where the model and the selector disagree, one is wrong."""
    if not (hint.by_meaning and steps) or any(it.name == CHOOSE for it in steps):
        return False
    support = [max(_score(it.name, guess) for guess in (hint.whole, *hint.clauses)) for it in steps]
    changes = (it for it, step in zip(support, steps, strict=True) if _changes(step.name, registry))
    is_extra = len(steps) > 1 and min(changes, default=1) < _DOUBTED / 3
    return max(support) < _DOUBTED or is_extra or bool(left_out(steps, hint, registry))


def left_out(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[str]:
    """The parts of the request that plainly ask for a change which the plan lacks."""
    changes = [it.name for it in steps if _changes(it.name, registry)]
    wanted = [
        (guess.text, name)
        for guess in hint.clauses
        for name, score in guess.scores.items()
        if score > _SURE and _changes(name, registry)
    ]
    if len(changes) >= len({name for _, name in wanted}):
        return []
    return [text for text, name in wanted if name not in changes]


def confirmation(steps: Sequence[Call], hint: Hint, registry: Registry) -> str | None:
    """The question to ask first, if the plan would change what the request seems not to want."""
    tools = registry.tools
    changes = [it for it in steps if it.name in tools and tools[it.name].effect is Effect.UNDOABLE]
    wanted = (
        sum(score for name, score in guess.scores.items() if _changes(name, registry))
        for guess in (hint.whole, *hint.clauses)
    )
    if not (changes and hint.by_meaning and max(wanted) < _UNLIKELY):
        return None
    described = (
        " ".join([it.name.replace("_", " "), *(f'"{value}"' for value in it.arguments.values())])
        for it in changes
    )
    return f"I am not sure that you want a change. Shall I {' and '.join(described)}?"


def _score(name: str, guess: Guess) -> float:
    return guess.scores.get(name, 0) + guess.scores.get(UNABLE, 0) * (name == REPLY)


def _changes(name: str, registry: Registry) -> bool:
    return name in registry.tools and registry.tools[name].effect is not Effect.READ


def _step(name: str, properties: JsonSchema, required: Sequence[str] = ()) -> JsonSchema:
    return {
        "type": "object",
        "properties": {"tool": {"const": name}, **properties},
        "required": ["tool", *required],
        "additionalProperties": False,
    }


def _list(steps: list[JsonSchema], most: int) -> JsonSchema:
    return {"type": "array", "items": {"anyOf": steps}, "minItems": 1, "maxItems": most}
