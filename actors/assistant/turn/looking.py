"""A question about the owner's life is answered from their records, in either style.

If the model has not looked, the runtime does, and that stays out of the trace. Words that hold a
particular which is in no source are not shown: the owner gets the record itself.
"""

from collections import Counter
from collections.abc import Sequence

from actors.assistant.aids import prompts, selector
from actors.assistant.aids.examples import ordinary_words
from actors.assistant.answering.checking import particulars, sums, unsupported
from actors.assistant.answering.extracts import Extract, rested_on
from actors.assistant.parsing.reply import Heard
from actors.assistant.policy.decision import Effect
from actors.assistant.policy.gate import Ran
from actors.assistant.time import dates
from actors.assistant.tools import search
from actors.assistant.tools.finding import place_in
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.prompt_size import Parts
from actors.assistant.turn.session import CUT_OFF, Session
from actors.assistant.words import key_words
from protocol.completion import Call
from protocol.errors import Code, HiroError
from protocol.search import Findings, Match, Searched, Source

NO_WAY_TO_KNOW = "I have no way to know that: I cannot reach the internet, only your own records."

_RECORDS = 3
_ANSWER_TOKENS = 200
_BESIDE_THE_BEST = 0.35
_FOR_ANOTHER, _FOR_ANOTHER_MAIL = 0.6, 0.9
#: With this share of a question's words, a record is worth showing even if no answer was found.
_CLOSE = 0.6
#: So is one with this cosine.
_AKIN = 0.45
#: Above this chance of being about the records, an answer is held back until that is settled.
_CONCEIVABLE = 0.08
#: A question of no more words may be about the last answer's records: "and when is it due?"
_TERSE = 3


def look(session: Session, queries: Sequence[str]) -> Findings:
    """What it finds is added to the session's extracts."""
    turn = session.turn
    last = _last_read(session) if len(_last_read(session)) <= _RECORDS else ()
    about = [*(it.text for it in turn.history[-2:]), *(it.source.title for it in last[:1])]
    found = _find(session, queries, " ".join(about) * bool(last))
    for it in _varied(found.matches):
        extract = Extract.of(
            it.record, turn.now, f"{' '.join(queries)} {it.snippet}", max(it.words, it.meaning or 0)
        )
        if all(extract.source != other.source for other in session.extracts):
            session.extracts.append(extract)
    return found


def has_looked(session: Session) -> bool:
    return any(_is_a_look(session, *it) for it in session.steps)


def may_need_a_look(session: Session) -> bool:
    hint = session.turn.hint
    outside = selector.outside_share(hint)
    return selector.look_share(hint, session.registry) > _CONCEIVABLE or outside > selector.LIKELY


def settle(session: Session, heard: Heard) -> None:
    """Show the words that were held back, or what the records give in their place."""
    turn, words = session.turn, heard.text
    searches = [ran for call, ran in session.steps if _searches(session, call)]
    has_found = len(searches) < len(session.steps) or any(it.shown for it in searches)
    is_unfounded = bool(faults(session, words))
    if has_found and has_looked(session):
        _check(session, words)
    elif has_found:
        session.speak(words, session.words_source)
    elif selector.outside_share(turn.hint) > selector.LIKELY:
        if not is_unfounded:
            session.speak(words, session.words_source)
        session.say(NO_WAY_TO_KNOW)
    elif (searches and not selector.has_chat(turn.hint)) or selector.is_about_their_life(
        turn.hint, words, session.registry, has_particulars=is_unfounded
    ):
        if not _is_borne_out(session, words):
            _look_unasked(session)
    elif not (is_unfounded and turn.style == "native" and answer_if_known(session)):
        session.speak(words, session.words_source)
    if session.words == words and heard.cut_off:
        session.say(CUT_OFF)


def answer_if_known(session: Session) -> bool:
    """For what may be general knowledge: the records answer it only if they plainly bear on it."""
    if selector.look_share(session.turn.hint, session.registry) < selector.PERHAPS:
        return False
    found = _find(session, [session.turn.text])
    if not any(it.words >= _CLOSE or (it.meaning or 0) >= _AKIN for it in found.matches[:1]):
        return False
    look(session, [session.turn.text])
    if not (is_answered := _answer_from(session, session.extracts)):
        session.extracts.clear()
    return is_answered


def answer(session: Session, queries: Sequence[str]) -> None:
    turn = session.turn
    found = look(session, [*queries, turn.text])
    extracts = list(session.extracts)
    if pointed := _pointed_to(session):
        extracts = pointed
    elif len(key_words(turn.text)) <= _TERSE and len(_last_read(session)) <= _RECORDS:
        known = {it.source for it in extracts}
        extracts += [it for it in _last_read(session) if it.source not in known][:1]
    if not (is_answered := _answer_from(session, extracts)):
        close = [it for it in session.extracts[:1] if it.share >= _CLOSE]
        session.say(search.nothing(found) + " This is the nearest:" * bool(close))
        _show(session, close)
        if selector.outside_share(turn.hint) > selector.PERHAPS:
            session.say(NO_WAY_TO_KNOW)
    for remark in search.lacks(found, is_answered=is_answered):
        session.say(remark)


def _varied(matches: Sequence[Match]) -> list[Match]:
    """The best few. A second event on a subject adds less than its first mail would."""
    seen, worth = Counter[str](), {}
    for it in (it for it in matches if it.score >= _BESIDE_THE_BEST * matches[0].score):
        kind = Source.of(it.record).kind
        worth[it] = it.score * (_FOR_ANOTHER_MAIL if it.mail else _FOR_ANOTHER) ** seen[kind]
        seen[kind] += 1
    return sorted(worth, key=lambda it: -worth[it])[:_RECORDS]


def _pointed_to(session: Session) -> list[Extract]:
    """Of the list that was shown last: "the first one"."""
    listed, place = _last_read(session), place_in(session.turn.text)
    return list(listed[place - 1 :][:1]) if place is not None and len(listed) > 1 else []


def _find(session: Session, queries: Sequence[str], subject: str = "") -> Findings:
    try:
        return search.findings(queries, session.context(), subject)
    except HiroError as error:
        if error.code not in (Code.DENIED, Code.NO_REPLY):
            raise
        return Findings((), (), gaps=(error.message,))


def _answer_from(session: Session, extracts: Sequence[Extract]) -> bool:
    words = _ask(session, extracts) if extracts else ""
    worked = sums(words, [it.text for it in extracts])
    used = rested_on(" ".join([words, *worked]), session.turn.text, extracts)
    if used and not faults(session, words, extracts, worked):
        session.speak(words, next(filter(None, (it.origin for it in extracts)), None))
        for line in worked:
            session.say(line)
        # Code's own word on when it is, which a model's sentence can get subtly wrong.
        _show(session, [it for it in used if it.source.kind == "event"][:1])
        session.cite(used)
    elif used or (words and extracts[0].share >= _CLOSE):
        _show(session, used or extracts[:1])
    else:
        return False
    return True


def _look_unasked(session: Session) -> None:
    """With the read that the selector expects, such as a day's events; or else with a search."""
    turn = session.turn
    tool = session.registry.tools.get(next(iter(turn.hint.whole.scores), ""), Tool)
    if tool.effect is Effect.READ and tool.looks and not (tool.searches or session.steps):
        times = dict(zip(tool.times[:1], dates.mentions(turn.text, turn.now), strict=False))
        if (ran := session.run_unasked(Call(tool.name, times))).status == "ok":
            session.extracts.clear()
            session.say(ran.text)
            return
    answer(session, [])


def _check(session: Session, words: str) -> None:
    """For words that follow the model's own reads. If they fail, those reads' results are shown."""
    reads = [(call, ran) for call, ran in session.steps if ran.status == "ok" and not ran.changed]
    records = (it for _, ran in reads for it in ran.shown if isinstance(it, Searched))
    extracts = [Extract.of(it, session.turn.now, words) for it in list(records)[:50]]
    used = rested_on(words, session.turn.text, extracts)
    wrong = faults(session, words, session.extracts)
    if wrong and not selector.has_chat(session.turn.hint):
        searched = [ran for call, ran in reads if _searches(session, call)]
        for _, ran in reads:
            if ran not in searched or not ran.shown:
                session.say(ran.text)
        found = [it for it in extracts if any(it.reference in ran.references for ran in searched)]
        _show(session, [it for it in used if it in found] or found[:1])
        return
    session.speak(words, session.words_source)
    session.cite(used)
    if wrong:  # They may answer the part of the request that is general knowledge.
        session.say(f"This is not from your records: {', '.join(wrong[:10])}.")


def faults(
    session: Session, words: str, extracts: Sequence[Extract] = (), worked: Sequence[str] = ()
) -> list[str]:
    turn = session.turn
    support = [
        *(f"{it.text}\n{it.answer.answer}" for it in turn.history),
        *(it.content for past in turn.history for it in past.carryover.messages),
        *(it.text for it in (*_last_read(session), *extracts)),
        *(f"{it.title}: {it.text}" for it in turn.evidence),
        *(it.statement for it in turn.known),
        *(f"{ran.text}\n{len(ran.shown)}" for _, ran in session.steps if ran not in session.unseen),
        *(*worked, turn.text, turn.owner, dates.describe(turn.now.date(), turn.now)),
    ]
    return unsupported(words, "\n".join(support), turn.now.date(), ordinary_words(session.registry))


def _is_a_look(session: Session, call: Call, ran: Ran) -> bool:
    tool = session.registry.tools.get(call.name, Tool)
    return tool.effect is Effect.READ and tool.looks and ran.status == "ok"


def _searches(session: Session, call: Call) -> bool:
    return session.registry.tools.get(call.name, Tool).searches


def _is_borne_out(session: Session, draft: str) -> bool:
    """As when it comes from a saved fact or an earlier answer, which the model had in view."""
    turn = session.turn
    found = look(session, [turn.text])
    extracts = [*session.extracts, *_last_read(session)]
    extracts += (Extract.of(it, turn.now) for it in turn.known)
    used = rested_on(draft, turn.text, extracts)
    added = particulars(draft) - particulars(turn.text)
    told = [it.text for it in turn.evidence] + [
        f"{it.text} {it.answer.answer}" for it in turn.history
    ]
    seen = particulars("\n".join([*told, *(it.text for it in used)]))
    if 2 * len(added & seen) < max(len(added), 1) or faults(session, draft, extracts):
        return False
    session.speak(draft, session.words_source)
    session.cite(used)
    for remark in search.lacks(found, is_answered=True):
        session.say(remark)
    return True


def _ask(session: Session, extracts: Sequence[Extract]) -> str:
    """Blank if it finds no answer."""
    turn = session.turn
    earlier = [it.text for it in turn.history[-2:] if it.carryover.extracts]
    asked = prompts.question([it.text for it in reversed(extracts)], earlier, turn.text)
    most = _ANSWER_TOKENS * (1 if turn.style == "planned" else 20)  # A larger one may think first.
    try:
        heard = session.consult(Parts(prompts.for_answering(), {}, [asked], most_tokens=most))
    except HiroError as error:
        if error.code not in (Code.MODEL, Code.CONTEXT):
            raise
        return ""
    return "" if heard.calls or heard.cut_off or prompts.NOT_FOUND in heard.text else heard.text


def _show(session: Session, extracts: Sequence[Extract]) -> None:
    for it in extracts:
        session.say(it.text)
    session.cite(extracts)


def _last_read(session: Session) -> Sequence[Extract]:
    return next((it.carryover.extracts for it in session.turn.history[-1:]), ())
