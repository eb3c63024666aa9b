"""Detects tool arguments that a small model made up, and builds a narrower schema to ask again.
The second reply is final, and the owner is told what it left out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import accumulate, product
from typing import NamedTuple

from actors.assistant.aids.plan_schema import step_schema
from actors.assistant.aids.references import points_back
from actors.assistant.answering.extracts import has_a_clock
from actors.assistant.policy.allowances import related
from actors.assistant.time import dates, recurrence, spans
from actors.assistant.time.names import PART
from actors.assistant.tools.record_lookup import is_a_pointer
from actors.assistant.tools.tool import Tool
from actors.assistant.words import is_only_stop_words, key_words
from protocol.completion import Call, JsonSchema
from protocol.errors import HiroError

_OFFERED = 8
_QUOTED = 60


class Read(NamedTuple):
    text: str = ""
    times: Sequence[str] = ()


def missing(call: Call, tool: type[Tool]) -> list[str]:
    required = tool.spec().parameters["required"]
    return [it for it in required if call.arguments.get(it) in (None, "", [])]


def question(tool: type[Tool], lacking: Sequence[str]) -> str:
    return tool.questions.get(lacking[0], f"What should the {lacking[0]} be?")


def unused(planned: Call, made: Call) -> str:
    left = {name: it for name, it in planned.arguments.items() if it and name not in made.arguments}
    listed = " and ".join(f'{name} "{as_text(it)}"' for name, it in left.items())
    return listed and f"I left out {listed}, which I did not find in your words."


def to_ask_again(
    step: Call, tool: type[Tool], plan: Sequence[Call], said: Sequence[str], now: datetime
) -> Call | None:
    """Return the step with only its grounded arguments if it needs a retry, else None.
    `said` is the conversation, ending with the request."""
    words, named = set(key_words("\n".join(said))), _choices(tool, said[-1], now)

    hours = _hours(tool, said[-1], now)

    def has_a_basis(name: str, value: object) -> bool:
        if not isinstance(value, str | list) or name in tool.composed or not value:
            return True
        own = set(key_words(text := as_text(value)))
        if name in tool.times[:1] and not tool.effect and not _names_days(text, now):
            return False  # Drop it: a wider read is harmless, and its heading names the days.
        if name in tool.times[:1] and any(own < set(key_words(it)) for it in hours):
            return False  # It is only part of a range such as "Friday from 2 to 4".
        if name in tool.times[:1] and _lacks_a_small_word(text, named, now):
            return False
        if name in tool.times[:1] and _is_part_of_a_repeat(text, named, now):
            return False
        if name in tool.times[:1] and value in map(step.arguments.get, tool.times[1:]):
            return False  # As in a move from today to today.
        if name in tool.times:
            # In "at 5pm, no, an hour later" the time is a sum of two phrases.
            is_a_sum = tool.creates and len(tool.times) == 1 and named and _lengths(said[-1])
            is_free = bool((name in tool.inferred or is_a_sum) and times_in(text, now))
            return (
                is_free
                or _is_the_time(text, set(key_words(said[-1])) if named else words, said[-1], now)
                or (own <= words and not named)
            )
        if name in tool.quotable:
            return own <= words
        is_misplaced = tool.times and not tool.effect and dates.mentions(text, now) == [text]
        return (
            name in tool.inferred or is_a_pointer(text) or bool(own & words)
        ) and not is_misplaced

    if not any(map(str.isascii, key_words(said[-1]))):
        return None  # Words in a non-Latin script cannot be matched.
    kept = {name: it for name, it in step.arguments.items() if has_a_basis(name, it)}
    used = set(key_words(" ".join(as_text(it) for call in plan for it in call.arguments.values())))
    unused = any(used.isdisjoint(key_words(it)) for it in named)
    lacks_a_time = tool.times and tool.times[0] not in kept and unused
    return Call(step.name, kept) if lacks_a_time or kept != step.arguments else None


def to_fill(step: Call, tool: type[Tool], request: str, now: datetime) -> Call | None:
    """Return the step with only the owner's arguments if the writer must fill in the rest from what
    was read, else None."""
    words = set(key_words(request))

    def is_given(name: str, value: object) -> bool:
        text = as_text(value)
        if name in tool.times:
            is_readable = name not in tool.times[:1] or _names_days(text, now) or not tool.creates
            is_readable = is_readable or recurrence.repeats(text) or bool(_lengths(text))
            return (
                is_readable
                and _is_the_time(text, words, request, now)
                and not dates.offsets(request)
            )
        if isinstance(value, int) or name in tool.composed or not tool.creates:
            return True
        if name in tool.quotable:
            return text.casefold() in request.casefold() and not points_back(text)
        own = set(key_words(text))
        points = len(own) < 2 and is_only_stop_words(text.rpartition(" ")[2])  # As in "pay it".
        return (own <= words or len(own & words) > max(len(own - words), 1)) and not points

    if tool.effect and not tool.creates:
        return step if missing(step, tool) else None
    given = Call(step.name, {name: it for name, it in step.arguments.items() if is_given(name, it)})
    wants_a_time = len(tool.times) > 1 or (tool.times and dates.offsets(request))
    lacks_a_time = wants_a_time and tool.times[0] not in given.arguments
    is_whole = given == step and not (missing(given, tool) or lacks_a_time)
    # A lookup for a day that the owner named does not depend on what was read.
    return None if is_whole or (not tool.creates and times_in(request, now)) else given


def schema(known: Call, tool: type[Tool], request: str, read: Read, now: datetime) -> JsonSchema:
    """Build the retry schema: `known` arguments are fixed;
    times come from the request or `read`."""
    spec = tool.spec().parameters
    offsets, theirs = dates.offsets(request), list(dict.fromkeys(read.times))[-_OFFERED:]
    if "duration" in tool.times:  # A day alone is no time for an event.
        theirs = [it for it in theirs if has_a_clock(it)] or theirs
    counted = list(dict.fromkeys(_counted(offsets, theirs, request, now)))
    own = counted or ([] if offsets else _choices(tool, request, now))
    own = [it for it in own if it not in known.arguments.values()] or own
    exact = (it for it in own if has_a_clock(it) or it in _hours(tool, request, now))
    if offsets or not all(map(dates.is_only_a_time, exact)):
        theirs = []
    elif "duration" in tool.times and own and all(map(dates.is_only_a_time, own)):
        theirs = list(dict.fromkeys(_on_their_days(own[0], theirs, now)))
        own = theirs if theirs and points_back(request) else own  # "That day" is not today.
    # A task has no date unless the owner wants one; an event or a reminder needs its time.
    needs_a_time = "when" in tool.times and (tool.creates or "when" in spec["required"])
    fields: JsonSchema = {}
    required = list(known.arguments)
    for name, form in spec["properties"].items():
        if name in known.arguments:
            fields[name] = {"const": known.arguments[name]}
        elif name in tool.times[:1] and (own or theirs):
            offered = (*own, *theirs * (needs_a_time or not own))
            fields[name] = {"enum": own if offsets and own else list(dict.fromkeys(offered))}
            required += [name] if own or needs_a_time else []
        elif name == "duration" and (lengths := _lengths(request) or _lengths(read.text)):
            fields[name] = {"enum": lengths}
            required.append(name)
        elif name in spec["required"] and name not in tool.times and read.text:
            fields[name] = form
            required.append(name)
        elif name in tool.quotable and read.text:
            fields[name] = {**form, "maxLength": _QUOTED}
    return step_schema(known.name, fields, required)


def time_lookup_query(
    step: Call, tool: type[Tool], request: str, now: datetime, discussed: str
) -> str:
    """Return a search query if the step's time must come from a record, else "".
    `discussed` is the text of the conversation's records that mention a time."""
    if not tool.times or not (tool.creates or tool.times[0] in tool.spec().parameters["required"]):
        return ""
    when = as_text(step.arguments.get(tool.times[0]) or "")
    if offsets := dates.offsets(request):
        subject = as_text(next(iter(step.arguments.values()), request))
        if offsets[0].lower() not in request.lower():  # It is in another language.
            return subject
        end = r"[,.?!]| and " + "| to " * dates.shifts(offsets[0])
        anchor = re.split(end, request.lower().partition(offsets[0].lower())[2])[0]
        rest = anchor.split()[1:]
        named = set(key_words(" ".join(rest))) if not is_only_stop_words(" ".join(rest)) else set()
        if not (is_only_stop_words(anchor) or (len(named) < 2 and points_back(anchor))):
            return anchor
        # "Their deadline" and "she lands" point to what the conversation was about.
        return "" if discussed and named <= set(key_words(discussed)) else f"{subject} {anchor}"
    if times_in(request, now) or (_lengths(request) and len(tool.times) == 1):
        return ""
    is_theirs = (
        when and set(key_words(when)) <= set(key_words(request)) and not recurrence.repeats(when)
    )
    title = as_text(step.arguments.get("title") or request)
    return title if "duration" in tool.times else when * bool(is_theirs)


def only_one(name: str, schema: JsonSchema) -> Call | None:
    """Return the call if the schema allows exactly one, else None."""
    (step,) = schema["items"]["anyOf"]
    values = {it: form.get("enum", [form.get("const")]) for it, form in step["properties"].items()}
    if any(len(it) != 1 or it == [None] for it in values.values()) or {*values} != {
        *step["required"]
    }:
        return None
    return Call(name, {it: value for it, (value,) in values.items() if it != "tool"})


def quoting_only(call: Call, known: Call, tool: type[Tool], read: str) -> Call:
    """Trim each quotable argument that the writer added to the part that appears in `read`."""
    whole, kept = " ".join(key_words(read)), dict(call.arguments)
    for name in (it for it in tool.quotable if it in kept and it not in known.arguments):
        starts = accumulate(as_text(kept.pop(name)).split(",")[:3], lambda *parts: ",".join(parts))
        named = (it for it in starts if not is_only_stop_words(it) and any(map(str.isalpha, it)))
        quoted = [it for it in named if " ".join(key_words(it)) in whole]
        kept |= {name: quoted[-1]} if quoted else {}
    return Call(call.name, kept)


def chosen(known: Call, given: Sequence[Call]) -> Call | None:
    """Pick the requested call out of a reply that may repeat the whole plan."""
    own = [it for it in given if it.name == known.name]
    first = next(iter(known.arguments), "")
    fitting = (it for it in own if related(known.arguments.get(first), it.arguments.get(first)))
    return next(fitting, None)


def as_text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _is_the_time(text: str, words: set[str], request: str, now: datetime) -> bool:
    """Whether `text` is a time that appears in `words` or equals one in the request."""
    if recurrence.repeats(text):
        return not words.isdisjoint(key_words(text))
    if not (times_in(text, now) or _lengths(text) or any(map(str.isdigit, text))):
        return False
    if set(key_words(text)) - {"later", "earlier"} <= words:
        return True
    named = (*times_in(request, now), *_lengths(request))
    return _meaning(text, now) in {_meaning(it, now) for it in named} - {None}


def _lacks_a_small_word(text: str, named: Sequence[str], now: datetime) -> bool:
    """Whether a dropped word changed the meaning: "at 10.10" without "at" is a day in October."""
    whole = (it for it in named if it.lower().endswith(f" {text.lower()}"))
    meanings = {_meaning(it, now) for it in whole if key_words(it) == key_words(text)}
    return bool(meanings) and _meaning(text, now) not in {None, *meanings}


def _is_part_of_a_repeat(text: str, named: Sequence[str], now: datetime) -> bool:
    """Whether `text` is an unparsable fragment of a recurrence:
    "[every] Monday starting next week"."""
    wholes = (set(key_words(it)) for it in named if recurrence.repeats(it))
    is_a_part = any(set(key_words(text)) < it for it in wholes) and not recurrence.repeats(text)
    return is_a_part and _meaning(text, now) is None


def _counted(offsets: list[str], times: list[str], request: str, now: datetime) -> Iterator[str]:
    """Apply offsets to record times. In "at 6pm the day before" the record gives only the day."""
    rest = request.replace(offsets[0], ";") if offsets else ""
    clock = next((it for it in times_in(rest, now) if dates.is_only_a_time(it)), None)
    for by, at in product(offsets, times):
        part = re.search(PART, by)
        with suppress(HiroError):
            start = dates.spell(dates.resolve(at.partition(" to ")[0], now))
            phrase = f"{re.sub(PART, 'day', by)} {start}" if dates.shifts(by) else start
            day = dates.describe(dates.resolve(phrase, now).day)
            yield (
                " ".join(filter(None, (day, clock, part and f"in the {part[0]}")))
                if clock or part
                else phrase
            )


def _on_their_days(clock: str, times: Sequence[str], now: datetime) -> Iterator[str]:
    """Combine `clock` with the day of each record time, as "that day at 3" requires."""
    for it in times:
        with suppress(HiroError):
            yield f"{dates.describe(dates.resolve(it.partition(' to ')[0], now).day)} {clock}"


def _names_days(phrase: str, now: datetime) -> bool:
    try:
        spans.days_of(phrase, now)
    except HiroError as error:
        return isinstance(error, dates.AmbiguousTimeError)
    return True


def _meaning(phrase: str, now: datetime) -> object:
    with suppress(HiroError):
        return spans.length_of(phrase.removesuffix("later").removesuffix("earlier"))
    with suppress(HiroError):
        return dates.resolve(phrase, now)
    return None


def _choices(tool: type[Tool], text: str, now: datetime) -> list[str]:
    """List candidates for the tool's main time argument, including durations (a timer, a shift)."""
    times, lengths = times_in(text, now), [] if dates.offsets(text) else _lengths(text)
    if tool.effect and not tool.creates and "when" in tool.times:
        return [*(f"{it} {way}" for it in lengths for way in ("later", "earlier")), *times]
    if tool.creates and len(tool.times) == 1 and (repeat := recurrence.mention(text, now)):
        times = [repeat, *(it for it in times if not {*key_words(it)} <= {*key_words(repeat)})]
    return _hours(tool, text, now) or times or lengths * (tool.creates and tool.times == ("when",))


def _hours(tool: type[Tool], text: str, now: datetime) -> list[str]:
    """Return the request's time range, if that is the only time it mentions."""
    found = spans.mentions(text, now) if "duration" in tool.times else []
    return found if len(found) == 1 and found != dates.mentions(text, now) else []


def _lengths(text: str) -> list[str]:
    return list(dict.fromkeys(it[0] for it in spans.LENGTH.finditer(text)))[-_OFFERED:]


def times_in(text: str, now: datetime) -> list[str]:
    """List the time phrases in `text`, joining a separated day and time:
    "tomorrow, call Jo at 5pm"."""
    found = []
    for line in text.splitlines():
        found += (named := dates.mentions(line, now))
        found += dates.mentions(" ".join(named), now) if len(named) == 2 else []
    return list(dict.fromkeys(found))[-_OFFERED:]
