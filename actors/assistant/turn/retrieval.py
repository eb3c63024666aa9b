"""Searches the owner's records outside the trace, and answers from what it finds."""

from collections import Counter
from collections.abc import Sequence

from actors.assistant.aids import prompts, references, selector
from actors.assistant.aids.examples import ordinary_words
from actors.assistant.answering.checking import mixes_up, sums
from actors.assistant.answering.extracts import Extract, by_subject, supporting_extracts
from actors.assistant.policy.gate import ToolOutcome
from actors.assistant.tools import search
from actors.assistant.tools.record_lookup import place_in
from actors.assistant.turn.grounding import faults, last_read
from actors.assistant.turn.prompt_size import Parts, clip
from actors.assistant.turn.session import Session
from actors.assistant.words import key_words
from protocol.errors import Code, HiroError
from protocol.search import Findings, Match, Source

NO_WAY_TO_KNOW = "I have no way to know that: I cannot reach the internet, only your own records."

_RECORDS, _LISTED = 3, 6
_ANSWER_TOKENS = 200
#: How much of an MCP tool's result a small model reads, and how much is shown with its answer.
_READ_CHARACTERS, _SHOWN_CHARACTERS = 2500, 400
_BESIDE_THE_BEST = 0.35
_FOR_ANOTHER, _FOR_ANOTHER_MAIL = 0.6, 0.9
#: With this share of a question's words, a record is worth showing even if no answer was found.
_CLOSE = 0.6
#: So is one with this cosine.
_AKIN = 0.45
#: A record with this share of an event's title and place may be about it.
_SHARED = 0.15
#: A question of no more words may be about the last answer's records: "and when is it due?"
_TERSE = 3


def look(session: Session, queries: Sequence[str]) -> Findings:
    """Search, and add the best matches to the session's extracts."""
    turn = session.turn
    last = last_read(session) if len(last_read(session)) <= _RECORDS else ()
    about = [*(it.text for it in turn.history[-2:]), *(it.source.title for it in last[:1])]
    found = _find(session, queries, " ".join(about) * bool(last))
    for it in _varied(found.matches):
        extract = Extract.of(
            it.record, turn.now, f"{' '.join(queries)} {it.snippet}", max(it.words, it.meaning or 0)
        )
        if all(extract.source != other.source for other in session.extracts):
            session.extracts.append(extract)
    return found


def is_terse(text: str) -> bool:
    return len(key_words(text)) <= _TERSE


def answer_if_known(session: Session) -> bool:
    """Answer from the records only if they are clearly relevant. Return whether it answered."""
    if selector.look_share(session.turn.hint, session.registry) < selector.PERHAPS:
        return False
    queries = [*selector.questions(session.turn.hint, session.registry), session.turn.text]
    found = _find(session, queries)
    if not any(it.words >= _CLOSE or (it.meaning or 0) >= _AKIN for it in found.matches[:1]):
        return False
    look(session, queries)
    words = _ask(session, session.extracts)
    if not (is_answered := _answer_from(session, session.extracts, words)):
        session.extracts.clear()
    return is_answered


def answer(session: Session, queries: Sequence[str]) -> None:
    turn = session.turn
    # A plan for two questions often has a search for only one.
    asked = selector.questions(turn.hint, session.registry)
    found = look(session, [*queries, *asked * (len(asked) > len(queries)), turn.text])
    extracts = list(session.extracts)
    if pointed := _pointed_to(session):
        extracts = pointed
    elif is_terse(turn.text) and len(last_read(session)) <= _RECORDS:
        known = {it.source for it in extracts}
        extracts += [it for it in last_read(session) if it.source not in known][:1]
    words = _ask(session, extracts)
    if words == "" and not pointed and (more := _look_further(session, found)):
        words, extracts = _ask(session, more), more
    if not (is_answered := _answer_from(session, extracts, words)):
        close = [
            it
            for it in session.extracts[:1]
            if it.share >= _CLOSE or (it.source.kind == "event" and it.share >= _AKIN)
        ]
        session.add_receipt(search.nothing(found) + " This is the nearest:" * bool(close))
        show(session, close)
        if selector.outside_share(turn.hint) > selector.PERHAPS:
            session.add_receipt(NO_WAY_TO_KNOW)
    for remark in search.lacks(found, is_answered=is_answered):
        session.add_receipt(remark)


def answer_from_a_tool(session: Session, name: str, ran: ToolOutcome) -> None:
    """Answer from an MCP tool's result, and also show that result or its start."""
    text = f"From {name}: {ran.text}"
    words = "" if session.words else _answer_to(session, [clip(text, _READ_CHARACTERS)])
    if words and not faults(session, words):
        session.set_answer(words, ran.source)
        text = clip(text, _SHOWN_CHARACTERS)
    session.add_receipt(clip(text, _READ_CHARACTERS))


def _varied(matches: Sequence[Match]) -> list[Match]:
    """Pick the best few matches, discounting repeats of a kind (mail less than others)."""
    seen, worth = Counter[str](), {}
    for it in (it for it in matches if it.score >= _BESIDE_THE_BEST * matches[0].score):
        kind = Source.of(it.record).kind
        worth[it] = it.score * (_FOR_ANOTHER_MAIL if it.mail else _FOR_ANOTHER) ** seen[kind]
        seen[kind] += 1
    return sorted(worth, key=lambda it: -worth[it])[:_RECORDS]


def _pointed_to(session: Session) -> list[Extract]:
    """Return the extracts from the last list that a phrase such as "the first one" points to."""
    listed, place = last_read(session), place_in(session.turn.text)
    if place is None:  # Which is "the evening one" is for the model to say.
        picks = 1 < len(listed) <= _LISTED and references.picks_from_a_list(session.turn.text)
        found = [
            it for it in session.extracts[:1] if it.source not in {one.source for one in listed}
        ]
        return [*listed, *found] if picks else []
    return list(listed[place - 1 :][:1]) if len(listed) > 1 else []


def _find(session: Session, queries: Sequence[str], subject: str = "") -> Findings:
    try:
        return search.findings(queries, session.context(), subject)
    except HiroError as error:
        if error.code not in (Code.DENIED, Code.NO_REPLY):
            raise
        return Findings((), (), gaps=(error.message,))


def _look_further(session: Session, found: Findings) -> list[Extract]:
    """Search by a matched event's title,
    since notes and mail about it may lack the question's words."""
    near = (it.event for it in found.matches[:2] if max(it.words, it.meaning or 0) >= _AKIN)
    if (event := next(filter(None, near), None)) is None:
        return []
    turn, known = session.turn, {it.source for it in session.extracts}
    query = f"{event.title} {event.location}"
    matches = (it for it in _find(session, [query], turn.text).matches if not it.event)
    new = [it for it in matches if Source.of(it.record) not in known and it.words >= _SHARED]
    more = [Extract.of(it.record, turn.now, f"{turn.text} {query}", it.words) for it in new[:2]]
    session.extracts += more
    return more and [*more, Extract.of(event, turn.now)]


def _answer_from(session: Session, extracts: Sequence[Extract], words: str | None) -> bool:
    if words is None:
        session.add_receipt("The model gave no answer. This is the best that I found:")
        show(session, extracts[:1])
        return True
    texts = [it.text for it in extracts]
    if mixes_up(words, by_subject(extracts), ordinary_words(session.registry.own)):
        return False
    worked = sums(words, texts)
    used = supporting_extracts(" ".join([words, *worked]), session.turn.text, extracts)
    if used and not faults(session, words, [*texts, *worked]):
        session.set_answer(words, next(filter(None, (it.origin for it in extracts)), None))
        for line in worked:
            session.add_receipt(line)
        # Also show the event's exact time, which a model's sentence can get subtly wrong.
        show(session, [it for it in used if it.source.kind == "event"][:1])
        session.cite(used)
    elif used or (words and extracts[0].share >= _CLOSE):
        show(session, used or extracts[:1])
    else:
        return False
    return True


def _ask(session: Session, extracts: Sequence[Extract]) -> str | None:
    return _answer_to(session, [it.text for it in reversed(extracts)]) if extracts else ""


def _answer_to(session: Session, records: Sequence[str]) -> str | None:
    """Ask the model to answer from `records`. Return "" if it finds no answer, None if it fails."""
    turn = session.turn
    earlier = [it.text for it in turn.history[-2:] if it.carryover.extracts]
    asked = prompts.question(records, earlier, turn.text)
    most = _ANSWER_TOKENS * (1 if turn.style == "planned" else 20)  # A larger one may think first.
    try:
        heard = session.call_model(Parts(prompts.for_answering(), {}, [asked], most_tokens=most))
    except HiroError as error:
        if error.code not in (Code.MODEL, Code.CONTEXT):
            raise
        return None
    return "" if heard.calls or heard.cut_off or prompts.NOT_FOUND in heard.text else heard.text


def show(session: Session, extracts: Sequence[Extract]) -> None:
    for it in extracts:
        session.add_receipt(it.text)
    session.cite(extracts)
