"""A small model makes arguments up. Those with no basis in what was said are asked for again.

Nothing is taken out of a call here. The model is given a narrower schema, and its reply stands.
"""

from collections.abc import Sequence
from datetime import datetime

from actors.assistant.aids.planning import step_schema
from actors.assistant.policy.settling import related
from actors.assistant.time import dates, recurrence, spans
from actors.assistant.tools.finding import is_a_pointer
from actors.assistant.tools.tool import Tool
from actors.assistant.words import key_words, says_nothing
from protocol.completion import Call, JsonSchema

_OFFERED = 8


def missing(call: Call, tool: type[Tool]) -> list[str]:
    required = tool.spec().parameters["required"]
    return [it for it in required if call.arguments.get(it) in (None, "", [])]


def question(tool: type[Tool], lacking: Sequence[str]) -> str:
    return tool.questions.get(lacking[0], f"What should the {lacking[0]} be?")


def to_ask_again(
    step: Call, tool: type[Tool], plan: Sequence[Call], said: Sequence[str], now: datetime
) -> Call | None:
    """The step with only the arguments that have a basis, if it has others or lacks a time.

    `said` is the conversation, which ends with the request.
    """
    words, named = set(key_words("\n".join(said))), _choices(tool, said[-1], now)

    def has_a_basis(name: str, value: object) -> bool:
        if not isinstance(value, str | list) or name in tool.composed or not value:
            return True
        own = set(key_words(text := _text(value)))
        if name not in tool.times:
            is_misplaced = tool.times and not tool.effect and dates.mentions(text, now) == [text]
            is_said = name in tool.inferred or is_a_pointer(text) or bool(own & words)
            return is_said and not is_misplaced
        is_a_time = _times(text, now) or spans.LENGTH.search(text) or any(map(str.isdigit, text))
        if recurrence.repeats(text) or (tool.effect and not tool.creates):
            return bool(named or own & words)  # The model has to put these in other words.
        return own <= words and bool(is_a_time or not named)

    kept = {name: it for name, it in step.arguments.items() if has_a_basis(name, it)}
    used = {
        word for it in plan for value in it.arguments.values() for word in key_words(_text(value))
    }
    unused = [it for it in _times(said[-1], now) if used.isdisjoint(key_words(it))]
    lacks_a_time = (
        tool.times
        and tool.times[0] not in kept
        and (unused or (named and tool.times[0] in missing(step, tool)))
    )
    return Call(step.name, kept) if lacks_a_time or kept != step.arguments else None


def to_fill(step: Call, tool: type[Tool], request: str, now: datetime) -> Call | None:
    """After a read: the step with only what the owner gave, if the writer is to give the rest."""
    words = set(key_words(request))

    def is_given(name: str, value: object) -> bool:
        if isinstance(value, bool) or name in tool.composed:
            return True
        text = _text(value)
        points = says_nothing(text.rpartition(" ")[2])  # As in "pay it".
        is_vague = name in tool.times and not _times(text, now)
        return set(key_words(text)) <= words and not (points or is_vague)

    if not (tool.creates or not tool.effect):
        return step if missing(step, tool) else None
    given = Call(step.name, {name: it for name, it in step.arguments.items() if is_given(name, it)})
    needed = [*missing(given, tool), *(it for it in tool.times[:1] if tool.effect > 1)]
    if given == step and all(it in given.arguments for it in needed):
        return None
    return given


def schema(known: Call, tool: type[Tool], view: str, now: datetime, *, whole: bool) -> JsonSchema:
    """What is `known` is fixed, and a time must be one that is written in `view`.

    With `whole` the rest is to be given, and without it only a time may be.
    """
    spec = tool.spec().parameters
    fields: JsonSchema = {}
    required = list(known.arguments)
    for name, form in spec["properties"].items():
        is_needed = name in spec["required"]
        if name in known.arguments:
            fields[name] = {"const": known.arguments[name]}
        elif name in tool.times:
            is_main = name == tool.times[0]
            choices = (
                _choices(tool, view, now) if is_main else _lengths(view) * (name == "duration")
            )
            fields |= {name: {"enum": choices}} if choices else {}
            is_wanted = is_needed or not tool.effect or len(tool.times) > 1
            required += [name] if choices and is_wanted else []
        elif whole and is_needed:
            fields[name] = form
            required.append(name)
    return step_schema(known.name, fields, required)


def chosen(known: Call, given: Sequence[Call]) -> Call | None:
    """Of a reply that may repeat the whole plan, the call that was asked for."""
    own = [it for it in given if it.name == known.name]
    first = next(iter(known.arguments), "")
    fitting = (it for it in own if related(known.arguments.get(first), it.arguments.get(first)))
    return next(fitting, None)


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _choices(tool: type[Tool], text: str, now: datetime) -> list[str]:
    """For its main time. That can be a length, as a timer's is, if it takes no other."""
    return _times(text, now) or _lengths(text) * ("duration" not in tool.times)


def _lengths(text: str) -> list[str]:
    return list(dict.fromkeys(it[0] for it in spans.LENGTH.finditer(text)))[-_OFFERED:]


def _times(text: str, now: datetime) -> list[str]:
    """A day and its time may stand apart, as in "tomorrow, call Jo at 5pm"."""
    found = []
    for line in text.splitlines():
        found += (named := dates.mentions(line, now))
        found += dates.mentions(" ".join(named), now) if len(named) == 2 else []
    return list(dict.fromkeys(found))[-_OFFERED:]
