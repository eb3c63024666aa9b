"""Hold a small model's times and recipients to what the owner said, or to what was read."""

import re
from contextlib import suppress

from actors.assistant.clauses import LOOKS_BACK
from actors.assistant.moves import Turn
from actors.assistant.said import Grounded, day_named, was_asked, was_said
from actors.assistant.time import dates, rescheduling, spans
from actors.assistant.tools.catalog import SCHEMAS
from actors.assistant.tools.mail import ADDRESS, people_in
from actors.assistant.words import key_words
from protocol.completion import Call
from protocol.errors import HiroError

#: The tools whose arguments may come from a mail or the calendar.
ON_THE_AGENDA = (
    *("draft_email", "send_email", "list_events"),
    *("check_availability", "propose_event", "create_event"),
)
OF_AN_EVENT = ("move_event", "cancel_event")


def hold_to_request(call: Call, turn: Turn) -> Grounded:
    """Which event, and where to, are for the owner alone to say."""
    recent = (f"{past.text}\n{past.answer.answer}" for past in turn.history[-1:])
    said, given = "\n".join([turn.text, *recent]), call.arguments
    if not was_said(title := str(given.get("title", "")), said, 0.5):
        return Grounded(refusal="The user did not name that.")
    arguments = {"title": title}
    # "Friday's lunch" names a day too.
    request = re.sub(r"(?i)(day|tomorrow)['’]s\b", r"\1", turn.text)
    before, after = request, ""
    if call.name == "move_event" and (shift := rescheduling.asked_for(title, request, turn.now)):
        arguments["when"], before = str(shift), before.replace(shift.amount, "")
    elif call.name == "move_event":
        before, _, after = re.sub(r"(?i)\b(?:until|till|for)\b", "to", request).partition(" to ")
        before, after = (before, after) if dates.mentions(after, turn.now) else ("", request)
        if not (when := _time_named(str(given.get("when", "")), turn, after)):
            if len(named := dates.mentions(after, turn.now)) != 1:
                return Grounded(refusal="The user did not name that time.")
            when = named[0]
        arguments["when"] = when
    if days := [it for it in dates.mentions(before, turn.now) if not spans.is_only_a_time(it)]:
        arguments["day"] = day_named(str(given.get("day", "")), before, turn) or days[0]
    return Grounded((Call(call.name, arguments),))


def hold_to_results(call: Call, turn: Turn, results: str) -> Grounded:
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
    named = dates.mentions(turn.text, turn.now)
    amends = LOOKS_BACK.search(turn.text) and all(map(spans.is_only_a_time, named))
    leans_back = not named or amends or was_asked(turn)
    source = f"{turn.text}\n{found}\n{typed}" if leans_back else f"{turn.text}\n{results}"
    lengths = [it[0] for it in spans.LENGTH.finditer(source)]
    given = str(arguments.pop("duration", "")).lower()
    if lengths and "duration" in SCHEMAS[call.name]["properties"]:
        arguments["duration"] = next((it for it in lengths if it.lower() == given), lengths[0])
    if "to" in arguments:
        known = f"{typed} {people_in(found)}"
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
    named = dates.mentions(said, turn.now) if meant and meant.start else []
    for phrase in filter(spans.is_only_a_time, named):  # As in "4pm that day".
        with suppress(HiroError):
            clocks.add(f"{dates.resolve(phrase, turn.now).at or turn.now:%H:%M}")
    for phrase in named:
        with suppress(HiroError):
            due = dates.resolve(phrase, turn.now)
            assert meant is not None and meant.start is not None
            if due.at == meant.start or (due.day == meant.day and f"{meant.start:%H:%M}" in clocks):
                return given
    return day_named(given, said, turn)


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
