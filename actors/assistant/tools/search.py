"""The `look_up` tool, which searches every kind of record."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from actors.assistant.answering.cards import addresses, card
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.tool import Context, Found, Tool
from protocol.recall import MAX_QUERY_CHARACTERS
from protocol.search import Findings, Listed, Match, RecordKind, Search, Source

_SHOWN, _WEIGHED = 5, 20
#: Score bonuses for matching the conversation's subject, and for having been shown.
_FOR_THE_SUBJECT, _FOR_BEING_SHOWN = 0.5, 0.2
#: Score bonus for also matching another query.
_FOR_ANOTHER_QUERY = 0.5
_PLACES: dict[RecordKind, str] = {
    "event": "calendar",
    "mail": "mail",
    "note": "notes",
    "task": "tasks",
    "fact": "saved facts",
    "contact": "contacts",
}
ALLOW_NOTES = "Your notes may bear on this. To let me use them in answers, run `hiro memory allow`."


class LookUp(Tool, frozen=True):
    """Answer a question about the user's life from their mail, calendar, notes, tasks, facts and
    contacts: when, where, who, how much. query: its telling words."""

    name: ClassVar[str] = "look_up"
    effect: ClassVar[Effect] = Effect.READ
    searches: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"query": "What should I look for?"}
    query: str

    def run(self, context: Context) -> Found:
        found = findings([self.query], context)
        matches = found.matches[:_SHOWN]
        lines = [card(it.record, context.now, f"{self.query} {it.snippet}") for it in matches]
        known = (addresses(it.record) for it in matches)
        lines = [it + f" ({to})" * bool(to) for it, to in zip(lines, known, strict=True)]
        text = "\n".join([*(lines or [nothing(found)]), *found.gaps])
        records, listed = [it.record for it in matches], list(map(Listed.from_match, matches))
        return Found(text, records, listed, remarks=lacks(found, is_answered=bool(matches)))


def findings(queries: Sequence[str], context: Context, subject: str = "") -> Findings:
    """Search for each query and merge the results. `subject` only reorders them."""

    def search(query: str) -> Findings:
        found: Findings = context.read(Search(query[:MAX_QUERY_CHARACTERS], _WEIGHED))
        return found

    results = [search(it) for it in dict.fromkeys(queries)]
    best: dict[Source, Match] = {}
    for it in sorted((it for found in results for it in found.matches), key=lambda it: -it.score):
        first = best.setdefault(source := Source.of(it.record), it)
        if first is not it:
            best[source] = replace(first, score=first.score + _FOR_ANOTHER_QUERY * it.score)
    about = {Source.of(it.record): it.words for it in search(subject).matches} if subject else {}

    def worth(source: Source) -> float:
        was_shown = bool(subject) and context.has_shown(best[source].record)
        return best[source].score * (
            1 + _FOR_THE_SUBJECT * about.get(source, 0) + _FOR_BEING_SHOWN * was_shown
        )

    matches = (replace(best[it], score=worth(it)) for it in sorted(best, key=worth, reverse=True))
    withheld = any(it.notes_withheld for it in results)
    return replace(results[0], matches=tuple(matches), notes_withheld=withheld)


def nothing(found: Findings) -> str:
    *others, last = [_PLACES[it] for it in _PLACES if it in found.searched] or ["records"]
    return f"I found nothing about that in your {', '.join(others)}{' or ' * bool(others)}{last}."


def lacks(found: Findings, *, is_answered: bool) -> tuple[str, ...]:
    return (*found.gaps * (not is_answered), *[ALLOW_NOTES] * found.notes_withheld)
