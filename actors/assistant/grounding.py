"""Hold a small model's step to what the owner said.

Such a model copies from its examples, invents days and authors, and takes "I haven't called yet"
for "I have called". These checks can only refuse a step or take from it, never add one. Their
cues are English; in another language only the check of the words themselves applies.
"""

import re
from typing import Any

from msgspec import Struct

from actors.assistant import dates
from actors.assistant.model import Call
from actors.assistant.moves import Turn
from actors.assistant.tools.catalog import TOOLS
from actors.assistant.tools.tasks import clears_date
from actors.assistant.words import key_words


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{''.join(pattern.split(chr(10) + ' ' * 4))})\b", re.IGNORECASE)


_ORDERS = """add|put|save|note|remind|mark|tick|cross|check|move|push|change|rename|set|make
    |remove|delete|drop|take|reopen|complete|postpone|scrap"""
_ORDER = _cue(
    rf"^(?:(?:please|now|then|just|also|(?:can|could|would|will) you|you can) )*(?:{_ORDERS})"
)
_QUESTION = _cue(
    r"""^(?:what(?! about)|when(?! (?:I|you|we)\b)|where|who|which|why(?! not| don't)|how(?! about)
    |(?:did|does|is|are|was|were|has|am|should|shall)(?:n't)? \w+(?=.*\?)
    |(?:did|do|have|haven't|didn't) (?:I|we|you)|is (?:it|there)|tell me|explain)"""
)
_FORBIDDEN = _cue(rf"(?:don't|do not|never|no need to) (?:want you to |need you to )?(?:{_ORDERS})")
_NOT_YET = _cue(
    r"""not|\w+n't|never|cannot|(?:need|needs|have|has|got|want|going|yet|about|forgot|meant
    |trying|plan|planning|supposed|like) to|must|should|will|\w+'ll|might|may|would|wish|hope|if
    |putting|overdue"""
)
_UNDER_WAY = _cue(
    r"""almost|nearly|half|halfway|partway|midway|middle|still|started|starting|began|begun
    |working on|currently|chapter|page|(?:I'm|I am) (?:\w+ing|enjoying)"""
)
_SOMEONE_ELSE = _cue(r"^(?:he|she|they|(?:my|our|a) \w+)(?: \w+)? (?:finished|read|started|began)")
_REMOVAL = _cue(
    r"""remov\w+|delet\w+|drop\w*|scrap\w*|cancel\w*|forget|off|out|rid|no longer|no need
    |any ?more|\w+n't|not|never ?\w*|g[ia]v\w+ up|ditch\w*|clear|erase|skip|bin|abandon\w*|scratch
    |strike|kill|lose|discard|trash|dump|nix|axe|instead|replace|swap|undo"""
)
_PRIORITY = _cue(r"\w*priorit\w+|urgent\w*|asap|\w*important|critical|rush|p[1-5]")
_RENAMING = _cue(r"renam\w+|retitle|reword|title|name|call it|called|change|say|typo|instead|meant")
_LOOKS_BACK = _cue(
    r"it|that|them|those|these|both|one|same|again|yes|yeah|yep|sure|ok|okay|first|second|third|last"
)
_CLAUSE_END = re.compile(
    r"(?<=[.!?;\n])\s+|(,\s+(?:and\s+)?|\s+(?:and|or)\s+)|\s+(?:but|so|-|–)\s+"
)

_ENDS = ("complete_task", "finish_reading")
_REMOVES = ("remove_task", "remove_reading")


class Grounded(Struct, frozen=True):
    arguments: dict[str, Any]
    refusal: str | None = None
    #: For the owner, about something left out that they did ask for.
    remark: str | None = None


def ground(call: Call, turn: Turn) -> Grounded:
    if call.name not in TOOLS:
        return Grounded(call.arguments)
    request = turn.text.replace("’", "'")
    said = f"{request}\n{_background(turn, request)}"
    arguments = dict(call.arguments)
    subject = str(next((arguments[it] for it in ("task", "book", "title") if it in arguments), ""))
    if subject and not _was_said(subject, said):
        return Grounded(arguments, "The user did not name that.")
    if subject and (refusal := _misread(call.name, subject, request)):
        return Grounded(arguments, refusal)
    for name in ("author", "edition"):
        if not _was_said(str(arguments.get(name, "")), said):
            arguments.pop(name, None)
    if not _PRIORITY.search(said):
        arguments.pop("priority", None)
    if "task" in arguments and not (
        _RENAMING.search(said) and _was_said(str(arguments.get("title", "")), said)
    ):
        arguments.pop("title", None)
    remark = None
    for name in {"due", "due_by"} & set(arguments):
        given = str(arguments.pop(name))
        if phrase := _day_named(given, request, turn) or _day_named(given, said, turn):
            arguments[name] = phrase
        elif "task" in arguments and clears_date(given) and _REMOVAL.search(request):
            arguments[name] = given
        elif given.strip() and given.casefold() in request.casefold():
            remark = f'I could not read "{given}" as a date, so I did not set one.'
    return Grounded(arguments, remark=remark)


def _background(turn: Turn, request: str) -> str:
    """The last turns, if the request leans on them or answers a question."""
    asked = any(
        step.status == "unclear" for past in turn.history[-1:] for step in past.answer.trace
    )
    recent = turn.history[-2:] if asked or _LOOKS_BACK.search(request) else ()
    return "\n".join(f"{past.text}\n{past.answer.answer}" for past in recent)


def _was_said(text: str, said: str) -> bool:
    words = key_words(text)
    return bool(words) and 2 * len(set(words) & set(key_words(said))) >= len(set(words))


def _misread(tool: str, subject: str, request: str) -> str | None:
    clauses = _clauses(request)
    words = set(key_words(subject))
    nearest = max(range(len(clauses)), key=lambda it: len(words & set(key_words(clauses[it][1]))))
    lead, clause = clauses[nearest]
    following = clauses[nearest + 1][1] if nearest + 1 < len(clauses) else ""
    if _FORBIDDEN.search(lead) or (_FORBIDDEN.search(following) and _LOOKS_BACK.search(following)):
        return "The user said not to."
    if _ORDER.search(following) and _LOOKS_BACK.search(following):
        lead = clause = following  # "..., so tick it off" settles what came before.
    if _QUESTION.search(lead):
        return "That was a question, not a request to change anything."
    if tool in _REMOVES and not _REMOVAL.search(request):
        return "The user did not ask to remove it."
    if _ORDER.search(lead):
        return None
    # The title's own words are no cue: a book may be called "Never Let Me Go".
    around = re.sub(re.escape(subject), " ", f"{lead} {clause}", flags=re.IGNORECASE)
    around = around if "reading" in tool else f"{lead} {clause}"
    if tool in (*_ENDS, "start_reading") and (
        _NOT_YET.search(around) or _SOMEONE_ELSE.search(lead)
    ):
        return "The user did not say that they have done it."
    if tool in _ENDS and _UNDER_WAY.search(around):
        return "The user has not finished it."
    return None


def _clauses(request: str) -> list[tuple[str, str]]:
    """Each with the clause that governs it: in "did I wash and iron?", ironing is asked too."""
    pieces = _CLAUSE_END.split(request.strip())
    clauses: list[tuple[str, str]] = []
    for joint, clause in zip([None, *pieces[1::2]], pieces[::2], strict=True):
        stands_alone = (
            _ORDER.search(clause) or _QUESTION.search(clause) or re.match(r"(?i)I\b", clause)
        )
        continues = joint and joint.strip() != "," and not stands_alone
        clauses.append((clauses[-1][0] if continues else clause, clause))
    return clauses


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
