"""Hold a small model's step to what the owner said.

Such a model copies from its examples, invents days and authors, and takes "I haven't called yet"
for "I have called". A step is refused, or loses an argument, unless the owner's words bear it out.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from actors.assistant import dates, spans
from actors.assistant.clauses import LOOKS_BACK, REMOVAL, Wording, cue
from actors.assistant.moves import Exchange, Turn
from actors.assistant.selection import forbidden, select
from actors.assistant.tools.catalog import SCHEMAS, TOOLS
from actors.assistant.tools.mail import ADDRESS
from actors.assistant.tools.tasks import clears_date
from actors.assistant.words import key_words
from protocol.completion import Call
from protocol.errors import HiroError

#: The tools whose arguments may come from a mail or the calendar.
ON_THE_AGENDA = (
    *("draft_email", "send_email", "list_events"),
    *("check_availability", "propose_event", "create_event"),
)
_NOT_SELECTED = "The user did not ask for that, so this turn cannot use that tool."
_LISTS = cue(r"tasks?|to-?dos?|remind\w*|reading list|follow.up|action items?")
_FOLLOWING = cue(r"after|once|follows?|depends?|until")
_REPEATING = cue(
    r"(?:every|each) (?:\w+ )?(?:\w*day|week|month|year|morning|night)s?|daily|weekly|monthly"
)
_PRIORITY = cue(r"\w*priorit\w+|urgent\w*|asap|\w*important|critical|rush|p[1-5]")
_RENAMING = cue(r"renam\w+|retitle|reword|title|name|call it|called|change|say|typo|instead|meant")
_ALTERING = cue(
    r"""mov\w+|push\w*|postpon\w+|reschedul\w+|delay\w*|defer\w*|shift\w*|bump\w*|bring|chang\w+
    |updat\w+|edit|extend\w*|renam\w+|make|set|mark|now|instead|actually|back|forward|off"""
)
#: The model cannot see the lists, so it may look for a book among the tasks, or the reverse.
_ON_THE_OTHER_LIST = {
    "complete_task": "finish_reading",
    "remove_task": "remove_reading",
    "remove_reading": "remove_task",
}


class Grounded(Struct, frozen=True):
    #: What the owner may have meant, the likeliest first. None of them, if there is a refusal.
    readings: tuple[Call, ...] = ()
    refusal: str | None = None
    #: For the owner, about something left out that they may have meant.
    remark: str | None = None


def selected(turn: Turn) -> list[str]:
    return select(_wording(turn), turn.history[-1].text if _was_asked(turn) else "")


def unasked(call: Call, turn: Turn, *, has_read_mail: bool) -> str | None:
    """Why a change is not one that the owner asked for, by the checks that suit any model."""
    if call.name not in TOOLS or not TOOLS[call.name].writes:
        return None
    wording = _wording(turn)
    if forbidden(call.name, wording):
        return "The user said not to."
    earlier = (step for past in _asking(turn) for step in past.answer.trace if step.status == "ok")
    if (call.name, call.arguments) in ((step.tool, step.arguments) for step in earlier):
        return "That was done before the approval."
    if not has_read_mail:
        return None
    if call.name not in selected(turn):
        return _NOT_SELECTED
    said = "\n".join([*(past.text for past in turn.history), turn.text])
    if target := str(call.arguments.get("task") or call.arguments.get("book") or ""):
        if not _was_said(target, said) or wording.only_looks_up(target):
            return "The user did not ask to change that."
        return wording.objection(call.name, target)
    unlisted = call.name.startswith("add_") and not _LISTS.search(said)
    invented = unlisted and not _was_said(str(call.arguments.get("title")), said, 0.5)
    return "The user did not name that." if invented else None


def _asking(turn: Turn) -> list[Exchange]:
    """What follows an approval is the rest of the turn that asked for it."""
    return [past for past in turn.history if turn.approved in past.answer.pending_approvals][:1]


def _wording(turn: Turn) -> Wording:
    return Wording(next((past.text for past in _asking(turn)), turn.text))


def ground(call: Call, turn: Turn, results: str) -> Grounded:
    """`results` is what this turn's calls have returned so far."""
    if call.name not in TOOLS:
        return Grounded()
    if call.name not in selected(turn):
        return Grounded(refusal=_NOT_SELECTED)
    if call.name in ON_THE_AGENDA:
        return _hold_to_results(call, turn, results)
    wording = Wording(turn.text)
    title = str(call.arguments.get("title"))
    if call.name == "add_task" and wording.reports(title):
        call = Call("complete_task", {"task": title})
    elif call.name.startswith("add_") and wording.list_named_for(title) not in (None, call.name):
        call = Call(str(wording.list_named_for(title)), {"title": title})
    first = _hold(call, wording, turn)
    if first.refusal or (other := _second_reading(first.readings[0], wording)) is None:
        return first
    return Grounded((*first.readings, *_hold(other, wording, turn).readings), None, first.remark)


def cut_twice(call: Call, plan: Sequence[Call], request: str) -> bool:
    """Whether its title is cut from the same words of the request as a longer one in the plan."""

    def place(step: Call) -> range:
        title = str(step.arguments.get("title", "")).casefold()
        start = request.casefold().find(title)
        once = step.name.startswith("add_") and request.casefold().count(title) == 1
        return range(start, start + len(title)) if once else range(0)

    own = set(place(call))
    return any(own & set(place(other)) and len(place(other)) > len(own) for other in plan)


def _second_reading(call: Call, wording: Wording) -> Call | None:
    arguments = dict(call.arguments)
    if call.name in _ON_THE_OTHER_LIST and len(arguments) == 1:
        name = _ON_THE_OTHER_LIST[call.name]
        return Call(name, dict(zip(SCHEMAS[name]["required"], arguments.values(), strict=True)))
    details = "task" in arguments and {"due", "priority"} & set(arguments)
    if call.name == "update_task" and details and not _ALTERING.search(wording.text):
        # "The report is due on Monday" changes a task if there is one, and adds it if not.
        arguments["title"] = arguments.pop("task")
        return Call("add_task", arguments)
    return None


def _hold(call: Call, wording: Wording, turn: Turn) -> Grounded:
    request = wording.text
    said = f"{request}\n{_background(turn, request)}"
    arguments = dict(call.arguments)
    subject = str(next((arguments[it] for it in ("task", "book", "title") if it in arguments), ""))
    left_alone = (
        f'I did not act on "{subject}".'
        if set(key_words(subject)) & set(key_words(request))
        else None
    )
    # A new title may be reworded a little. What names an item to be changed may not.
    if subject and not _was_said(subject, said, 0.5 if call.name.startswith("add_") else 1):
        return Grounded(refusal="The user did not name that.", remark=left_alone)
    if subject and (objection := wording.objection(call.name, subject)):
        return Grounded(refusal=objection, remark=left_alone)
    for name in ("author", "edition"):
        if not _was_said(str(arguments.get(name, "")), said):
            arguments.pop(name, None)
    first = str(arguments.get("after", ""))
    if not (_FOLLOWING.search(said) and _was_said(first, said)) or dates.mentions(first, turn.now):
        arguments.pop("after", None)
    if not _PRIORITY.search(said):
        arguments.pop("priority", None)
    renames = _RENAMING.search(said) and _was_said(str(arguments.get("title", "")), said)
    if "task" in arguments and not renames:
        arguments.pop("title", None)
    repeats = call.name == "add_task" and _REPEATING.search(request)
    remark = "I cannot repeat a task, so it is there once." if repeats else None
    for name in {"due", "due_by"} & set(arguments):
        given = str(arguments.pop(name))
        if phrase := _day_named(given, request, turn) or _day_named(given, said, turn):
            arguments[name] = phrase
        elif "task" in arguments and clears_date(given) and REMOVAL.search(request):
            arguments[name] = given
        elif given.strip() and given.casefold() in request.casefold():
            remark = f'I could not read "{given}" as a date, so I did not set one.'
    if call.name == "update_task" and len(arguments) == 1:
        # It left out what to change. If the owner named one day, that is it.
        days = dates.mentions(request, turn.now)
        arguments |= {"due": days[0]} if len(days) == 1 and _ALTERING.search(request) else {}
    return Grounded((Call(call.name, arguments),), remark=remark)


def _hold_to_results(call: Call, turn: Turn, results: str) -> Grounded:
    """Times and people may come from what was read, too, but never from nowhere."""
    recent = turn.history[-3:]
    typed = "\n".join([turn.text, *(past.text for past in recent)])
    found = "\n".join([results, *(past.answer.answer for past in reversed(recent))])
    arguments = dict(call.arguments)
    if "when" in arguments:
        given = str(arguments.pop("when"))
        if when := _time_named(given, turn, f"{turn.text}\n{found}\n{typed}"):
            arguments["when"] = when
        elif call.name != "create_event":
            return Grounded(refusal="Nobody named that time.")
    # A request that names a time of its own is not about an earlier one, nor about its length.
    leans_back = not dates.mentions(turn.text, turn.now) or _was_asked(turn)
    source = f"{turn.text}\n{found}\n{typed}" if leans_back else f"{turn.text}\n{results}"
    lengths = [it[0] for it in spans.LENGTH.finditer(source)]
    given = str(arguments.pop("duration", "")).lower()
    if lengths and "duration" in SCHEMAS[call.name]["properties"]:
        arguments["duration"] = next((it for it in lengths if it.lower() == given), lengths[0])
    if "to" in arguments:
        senders = re.findall(r'(?m)^Mail from (.*?), "|^Drafted the mail ".*?" to (.*?):', found)
        known = f"{typed} {' '.join(map(' '.join, senders))}"
        entries = arguments["to"] if isinstance(arguments["to"], list) else [arguments["to"]]
        arguments["to"] = [it for entry in entries if (it := _person_named(str(entry), known))]
        if not arguments["to"]:
            return Grounded(refusal="The user did not name that person.")
    return Grounded((Call(call.name, arguments),))


def _time_named(given: str, turn: Turn, said: str) -> str | None:
    try:
        meant = spans.resolve(given, None, turn.now)
    except HiroError:
        meant = None
    clocks = set(re.findall(r"\b\d\d:\d\d\b", said))
    for phrase in dates.mentions(said, turn.now) if meant and meant.start else ():
        with suppress(HiroError):
            due = dates.resolve(phrase, turn.now)
            assert meant is not None and meant.start is not None
            if due.at == meant.start or (due.day == meant.day and f"{meant.start:%H:%M}" in clocks):
                return given
    return _day_named(given, said, turn)


def _person_named(entry: str, known: str) -> str | None:
    """An address that nobody gave is cut down to its name, which the tool then looks up."""
    for address in ADDRESS.findall(entry):
        if address.lower() in map(str.lower, ADDRESS.findall(known)):
            return str(address)
    name = entry.partition("@")[0].partition("<")[0]
    alike = {
        it for it in ADDRESS.findall(known) if key_words(it.partition("@")[0]) == key_words(name)
    }
    if len(alike) == 1:
        return str(alike.pop())
    return name if key_words(name) and set(key_words(name)) <= set(key_words(known)) else None


def _was_asked(turn: Turn) -> bool:
    return any(step.status == "unclear" for past in turn.history[-1:] for step in past.answer.trace)


def _background(turn: Turn, request: str) -> str:
    """The last turns, if the request leans on them or answers a question."""
    recent = turn.history[-2:] if _was_asked(turn) or LOOKS_BACK.search(request) else ()
    return "\n".join(f"{past.text}\n{past.answer.answer}" for past in recent)


def _was_said(text: str, said: str, share: float = 1.0) -> bool:
    """The first word is let off, since a model words the verb its own way."""
    words = key_words(text)
    rest = set(words[1:] or words)
    return bool(rest) and len(rest & set(key_words(said))) >= share * len(rest)


def _day_named(given: str, said: str, turn: Turn) -> str | None:
    """The owner's whole phrase, of which the model may have copied only a part."""
    words = set(key_words(given))
    named = dates.mentions(said, turn.now)
    if exact := [it for it in named if dates.same_phrase(it, given)]:
        return exact[0]
    overlaps = {phrase: len(words & set(key_words(phrase))) for phrase in named}
    best = max(named, key=lambda phrase: overlaps[phrase], default=None)
    if best is not None and overlaps[best]:
        # A time may stand apart from its day, as in "on Monday call Jo at 3pm".
        whole = words <= set(key_words(said)) and dates.mentions(given, turn.now) == [given]
        return given if whole and not words <= set(key_words(best)) else best
    # The model worked the date out itself, which it cannot be trusted to do.
    return named[0] if len(named) == 1 and re.search(r"\d", given) else None
