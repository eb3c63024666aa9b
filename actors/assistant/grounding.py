"""Hold a small model's step to what the owner said.

Such a model copies from its examples, invents days and authors, and takes "I haven't called yet"
for "I have called". A step is refused, or loses an argument, unless the owner's words bear it out.
"""

import re
from collections.abc import Sequence

from actors.assistant import dictation
from actors.assistant.clauses import LOOKS_BACK, REMINDING, REMOVAL, Wording
from actors.assistant.cues import cue
from actors.assistant.grounding_agenda import (
    OF_AN_EVENT,
    ON_THE_AGENDA,
    hold_to_request,
    hold_to_results,
)
from actors.assistant.grounding_reminders import as_a_task, repeating
from actors.assistant.moves import Turn
from actors.assistant.said import Grounded, day_named, was_asked, was_said
from actors.assistant.selection import MOVING, NOT_SELECTED, selected
from actors.assistant.time import dates, rescheduling
from actors.assistant.tools.catalog import SCHEMAS, TOOLS
from actors.assistant.tools.tasks import clears_date
from actors.assistant.words import key_words
from protocol.completion import Call

_FOLLOWING = cue(r"after|once|follows?|depends?|until")
_REPEATING = cue(
    r"(?:every|each) (?:\w+ )?(?:\w*day|week|month|year|morning|night)s?|daily|weekly|monthly"
)
_CANCELLING = cue("cancel|call off")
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


def ground(call: Call, turn: Turn, results: str) -> Grounded:
    """`results` is what this turn's calls have returned so far."""
    if call.name not in TOOLS:
        return Grounded()
    if call.name not in selected(turn):
        return Grounded(refusal=NOT_SELECTED)
    if call.name in ON_THE_AGENDA:
        return hold_to_results(call, turn, results)
    if call.name in dictation.CUES:
        return dictation.hold(call, turn.text)
    if call.name in OF_AN_EVENT:
        return _with_others(hold_to_request(call, turn), turn)
    if reminder := repeating(call := as_a_task(call), turn):
        return reminder
    return _with_others(_on_the_lists(call, turn), turn)


def _with_others(first: Grounded, turn: Turn) -> Grounded:
    """The model cannot see whether "the dentist" is a task, an event or a reminder."""
    if first.refusal:
        return first
    call, said = first.readings[0], turn.text
    given = call.arguments
    name = next((given[it] for it in ("task", "title", "reminder") if it in given), "")
    others = []
    if call.name == "update_task" and "due" in given and MOVING.search(said):
        others = [Call("move_event", {"title": name, "when": given["due"]})]
    elif call.name == "update_task" and dictation.CUES["correct_memory"].search(said):
        others = list(dictation.hold(Call("correct_memory", {"fact": said}), said).readings)
    elif call.name == "move_event":
        others = [Call("update_task", {"task": name, "due": given["when"]})]
    elif call.name == "remove_task" and REMINDING.search(said):
        others = [Call("cancel_reminder", {"reminder": name})]
    elif call.name == "remove_task" and _CANCELLING.search(said):
        others = [Call("cancel_event", {"title": name})]
    elif call.name == "cancel_reminder":
        others = [Call("remove_task", {"task": name})]
    return Grounded((*first.readings, *others), None, first.remark)


def _on_the_lists(call: Call, turn: Turn) -> Grounded:
    wording = Wording(turn.text)
    title = str(call.arguments.get("title"))
    if call.name == "add_task" and wording.reports(title):
        call = Call("complete_task", {"task": title})
    elif call.name.startswith("add_") and wording.list_named_for(title) not in (None, call.name):
        call = Call(str(wording.list_named_for(title)), {"title": title})
    first = _hold(call, wording, turn)
    if call.name == "remove_task" and first.readings and dictation.to_forget(turn.text):
        first = Grounded((*first.readings, Call("forget", {"about": call.arguments["task"]})))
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
    subject = str(
        next((arguments[it] for it in ("task", "book", "title", "reminder") if it in arguments), "")
    )
    left_alone = (
        f'I did not act on "{subject}".'
        if set(key_words(subject)) & set(key_words(request))
        else None
    )
    # A new title may be reworded a little. What names an item to be changed may not.
    if subject and not was_said(subject, said, 0.5 if call.name.startswith("add_") else 1):
        return Grounded(refusal="The user did not name that.", remark=left_alone)
    if subject and (objection := wording.objection(call.name, subject)):
        return Grounded(refusal=objection, remark=left_alone)
    for name in ("author", "edition"):
        if not was_said(str(arguments.get(name, "")), said):
            arguments.pop(name, None)
    first = str(arguments.get("after", ""))
    if not (_FOLLOWING.search(said) and was_said(first, said)) or dates.mentions(first, turn.now):
        arguments.pop("after", None)
    if not _PRIORITY.search(said):
        arguments.pop("priority", None)
    renames = _RENAMING.search(said) and was_said(str(arguments.get("title", "")), said)
    if "task" in arguments and not renames:
        arguments.pop("title", None)
    repeats = call.name == "add_task" and _REPEATING.search(request)
    remark = (
        "I cannot repeat a task, so it is there once. I can repeat a reminder." if repeats else None
    )
    shift = rescheduling.asked_for(subject, request, turn.now) if "task" in arguments else None
    for name in {"due", "due_by"} & set(arguments):
        given = str(arguments.pop(name))
        if (
            phrase := (shift and str(shift))
            or day_named(given, request, turn)
            or day_named(given, said, turn)
        ):
            arguments[name] = phrase
        elif "task" in arguments and clears_date(given) and REMOVAL.search(request):
            arguments[name] = given
        elif given.strip() and given.casefold() in request.casefold():
            remark = f'I could not read "{given}" as a date, so I did not set one.'
    if call.name == "add_task" and "due" in arguments:
        arguments["title"] = _undated(subject, str(arguments["due"]))
    if call.name == "update_task" and len(arguments) == 1:
        # It left out what to change. If the owner named one day, that is it.
        days = [str(shift)] if shift else dates.mentions(request, turn.now)
        arguments |= {"due": days[0]} if len(days) == 1 and _ALTERING.search(request) else {}
    return Grounded((Call(call.name, arguments),), remark=remark)


def _undated(title: str, due: str) -> str:
    """A title that ends in "tomorrow" would be wrong a day later."""
    ending = rf"(?i)(?: (?:by|on|due|before))* {re.escape(due)}$"
    opening = rf"(?i)^(?:(?:in|at|on) )?{re.escape(re.sub('(?i)^(?:in|at|on) ', '', due))} to "
    rest = re.sub(opening, "", re.sub(ending, "", title))
    return title if re.search(r"(?i)\b(?:for|about|of|until|from|to)$", rest) else rest


def _background(turn: Turn, request: str) -> str:
    """The last turns, if the request leans on them or answers a question."""
    recent = turn.history[-2:] if was_asked(turn) or LOOKS_BACK.search(request) else ()
    return "\n".join(f"{past.text}\n{past.answer.answer}" for past in recent)
