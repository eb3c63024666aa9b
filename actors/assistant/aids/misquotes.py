"""Detects and repairs arguments that a small model miscopied: a misspelt name, or one taken from an
example or another turn."""

import re
from collections.abc import Sequence
from datetime import datetime

from rapidfuzz import fuzz, process

from actors.assistant.aids.arguments import as_text
from actors.assistant.aids.plan_schema import step_schema
from actors.assistant.aids.references import points_back
from actors.assistant.time import dates
from actors.assistant.tools.record_lookup import is_a_pointer
from actors.assistant.tools.tool import Tool
from actors.assistant.words import is_only_stop_words, key_words, plain_words
from actors.text.addresses import ADDRESS
from protocol.completion import Call, JsonSchema

_CHARACTERS = 300
#: The longest phrase offered, in words. Up to half as many is a name or title, not prose.
_WORDS = 8
#: A request with fewer words besides its time, such as "remind me of that", holds no title.
_FOR_A_TITLE = 3
#: The similarity (0-100) that marks a misspelt address. High, as addresses share domains.
_MISSPELT = 90
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d)?")


def miscopied(step: Call, tool: type[Tool], said: Sequence[str]) -> list[str]:
    """Return the names of miscopied arguments.
    `said` is the conversation, ending with the request."""
    *before, request = said
    first, asked = next(iter(tool.__struct_fields__), ""), set(key_words(request))
    if not tool.effect or tool.composed or not all(map(str.isascii, asked)):
        return []
    known, own = set(key_words("\n".join(said))), asked - _timing(step, tool)
    points = points_back(request)

    def is_miscopied(name: str, text: str) -> bool:
        words = set(key_words(text))
        if name == first and not tool.creates:
            # With no turn before it, the name may be a translation, and is asked about.
            is_a_group = step.arguments.get("everything") and _is_a_group(text, before)
            return bool(before) and not (is_a_pointer(text) or is_a_group or words & asked)
        if len(own) < _FOR_A_TITLE or len(text.split()) > _WORDS // 2 + 1:
            return False
        # A title may be reworded, but a name may not.
        capitals = (it for it in text.split()[1:] if it.istitle())
        names = [it for it in capitals if not text.istitle() or _is_a_slip(it, request)]
        is_from_before = name == first and bool(before) and words.isdisjoint(own) and not points
        return is_from_before or not known.issuperset(key_words(" ".join(names)))

    free = {*tool.times, *tool.quotable, *tool.inferred} - {first}
    texts = {name: it for name, it in step.arguments.items() if it and isinstance(it, str)}
    return [name for name, it in texts.items() if name not in free and is_miscopied(name, it)]


def invents_a_time(step: Call, said: Sequence[str], now: datetime) -> bool:
    """Whether an argument is a time of day, where the conversation names no time at all."""
    has_one = any(_TIME_OF_DAY.fullmatch(str(it)) for it in step.arguments.values())
    return has_one and not any(dates.mentions(it, now) for it in said)


def with_typed_addresses(step: Call, tool: type[Tool], said: Sequence[str]) -> Call:
    """Replace each address that nobody typed with a near-identical, unused one from the request."""
    known = {*ADDRESS.findall("\n".join(said))}
    used = ADDRESS.findall(" ".join(map(as_text, step.arguments.values())))
    lacking = [it for it in ADDRESS.findall(said[-1]) if it not in used]

    def as_typed(found: re.Match[str]) -> str:
        nearest = process.extractOne(found[0], lacking, scorer=fuzz.ratio, score_cutoff=_MISSPELT)
        return nearest[0] if nearest and found[0] not in known else found[0]

    def mended(value: object) -> object:
        if isinstance(value, list):
            return list(map(mended, value))
        return ADDRESS.sub(as_typed, value) if isinstance(value, str) else value

    given = {name: mended(it) for name, it in step.arguments.items() if name in tool.addresses}
    return Call(step.name, step.arguments | given, step.id)


def schema(step: Call, names: Sequence[str], tool: type[Tool], request: str) -> JsonSchema | None:
    """Build a schema that limits each of `names` to phrases of the request; None if it has none."""
    timing = _timing(step, tool)
    phrases = [it for it in runs_of(request) if timing.isdisjoint(key_words(it))]
    titles = [*(it[0].upper() + it[1:] for it in phrases), *map(str.title, phrases)]
    if not (choices := list(dict.fromkeys(titles if tool.creates else ["it", *phrases]))):
        return None
    fields = {
        name: {"enum": choices} if name in names else {"const": it}
        for name, it in step.arguments.items()
    }
    return step_schema(step.name, fields, list(fields))


def runs_of(request: str) -> list[str]:
    """List every phrase of consecutive words that has content and lies within one clause."""
    clauses = [it.split() for it in re.split(r"[,;!?]|[.:](?: |$)", request[:_CHARACTERS])]
    runs = (
        " ".join(words[start:end])
        for words in clauses
        for start in range(len(words))
        for end in range(start + 1, min(start + _WORDS, len(words)) + 1)
    )
    return [it for it in runs if not is_only_stop_words(it)]


def _is_a_group(text: str, before: Sequence[str]) -> bool:
    """Whether `text` may name a category or project: it is not a title that a receipt quoted."""
    return not any(f'"{text}"'.casefold() in it.casefold() for it in before)


def _timing(step: Call, tool: type[Tool]) -> set[str]:
    return set(key_words(" ".join(str(step.arguments.get(it) or "") for it in tool.times)))


def _is_a_slip(word: str, request: str) -> bool:
    return any(fuzz.ratio(word.lower(), it) > 80 for it in plain_words(request))
