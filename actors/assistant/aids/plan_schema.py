"""JSON schemas that constrain a small model's output to a plan, or to one step."""

from collections.abc import Collection, Mapping, Sequence

from actors.assistant.aids.examples import CHOOSE, REPLY
from actors.assistant.time import dates, recurrence
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.state import Turn
from protocol.completion import JsonSchema, ToolSpec

MAX_STEPS = 10
_DEEPEST = 4
_NUMBERS = ("number", "integer")


def schema(
    registry: Registry,
    names: Collection[str],
    choices: int,
    turn: Turn,
    most: int,
    more: Sequence[ToolSpec] = (),
) -> JsonSchema:
    """Build the plan schema. It requires only the arguments that the selector is sure of, since the
    model would invent the others."""
    text, steps = turn.text, []
    has_a_time = dates.mentions(text, turn.now) or dates.offsets(text) or recurrence.repeats(text)
    for name in (it for it in registry.tools if it in names):
        sure = turn.hint.arguments.get(name, {})
        steps.append(_planned_step(registry.tools[name], sure, has_a_time=bool(has_a_time)))
    # Nest an MCP tool's arguments, since one may be called "tool" or "name".
    steps += (_step(it.name, {"arguments": _plain(it.parameters)}, ["arguments"]) for it in more)
    if choices:
        steps.append(_step(CHOOSE, {"option": {"enum": [*range(1, choices + 1)]}}, ["option"]))
    return _list([*steps, *[_step(REPLY, {})] * (REPLY in names)], most)


def step_schema(name: str, properties: JsonSchema, required: Sequence[str]) -> JsonSchema:
    return _list([_step(name, properties, required)], 1)


def _planned_step(
    tool: type[Tool], sure: Mapping[str, str | bool], *, has_a_time: bool
) -> JsonSchema:
    # An event needs its time, where a task may have none.
    time = tool.times[:1] if has_a_time or "when" in tool.times else ()
    spec = tool.spec().parameters
    # Required fields are generated first, and a small model may then omit the rest.
    main = {*spec["required"], *time * tool.creates} - {*tool.learnt}
    forms, required = {}, set[str]()
    for name, form in spec["properties"].items():
        if name in tool.composed or sure.get(name) is False:
            continue
        forms[name] = form
        if name in sure and ("enum" in form or form["type"] == "boolean"):
            forms[name] = {"const": sure[name]}
            required |= {*main, name}
        elif name in sure:
            required |= {*spec["required"][:1], *time, name}
    return _step(tool.name, forms, [it for it in forms if it in required])


def _plain(form: object, depth: int = 0) -> JsonSchema:
    """Reduce an MCP tool's schema to the subset that any runtime can compile to a grammar."""
    if not isinstance(form, dict) or depth > _DEEPEST:
        return {}
    kind, properties, required = map(form.get, ("type", "properties", "required"))
    if isinstance(form.get("enum"), list) and form["enum"]:
        return {"enum": form["enum"]}
    if kind == "array":
        return {"type": kind, "items": _plain(form.get("items"), depth + 1)}
    if kind != "object" or not isinstance(properties, dict):
        return {"type": kind} if kind in ("string", "boolean", *_NUMBERS) else {}
    needed = [it for it in properties if isinstance(required, list) and it in required]
    kept = {name: it for name, it in properties.items() if name in needed or not _is_tuning(it)}
    return {
        "type": kind,
        "properties": {name: _plain(it, depth + 1) for name, it in kept.items()},
        "required": needed,
        "additionalProperties": False,
    }


def _is_tuning(form: object) -> bool:
    """A number with a default, such as a page's length. A small model invents a worse one."""
    return isinstance(form, dict) and "default" in form and form.get("type") in _NUMBERS


def _step(name: str, properties: JsonSchema, required: Sequence[str] = ()) -> JsonSchema:
    return {
        "type": "object",
        "properties": {"tool": {"const": name}, **properties},
        "required": ["tool", *required],
        "additionalProperties": False,
    }


def _list(steps: list[JsonSchema], most: int) -> JsonSchema:
    return {"type": "array", "items": {"anyOf": steps}, "minItems": 1, "maxItems": most}
