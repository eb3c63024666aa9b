"""Withholds model answers about the owner's life until the records support them.
If they do not, the runtime searches by itself, or shows the record instead."""

from actors.assistant.aids import selector
from actors.assistant.answering.checking import particulars
from actors.assistant.answering.extracts import Extract, supporting_extracts
from actors.assistant.answering.figures import figures
from actors.assistant.parsing.reply import ParsedReply
from actors.assistant.policy.decision import Effect
from actors.assistant.policy.gate import ToolOutcome
from actors.assistant.time import dates
from actors.assistant.tools import search
from actors.assistant.tools.tool import Tool
from actors.assistant.turn import retrieval
from actors.assistant.turn.grounding import faults, last_read
from actors.assistant.turn.session import CUT_OFF, Session
from protocol.completion import Call
from protocol.search import Searched

#: Above this chance of being about the records, an answer is held back.
_CONCEIVABLE = 0.08
_TRACED = 50


def should_withhold(session: Session) -> bool:
    hint = session.turn.hint
    if session.turn.approved is not None:
        return False
    # The selector's scores are unreliable for a word or two, such as a greeting.
    least = _CONCEIVABLE if len(session.turn.text.split()) > 2 else selector.LIKELY
    return (
        bool(_looks(session))
        or _follows_up(session)
        or selector.look_share(hint, session.registry) > least
        or selector.outside_share(hint) > selector.LIKELY
    )


def settle(session: Session, heard: ParsedReply) -> None:
    """Show the words that were held back, or what the records give in their place."""
    turn, words, looks = session.turn, heard.text, _looks(session)
    wrong = faults(session, words)
    if any(ran.shown or not tool.searches for tool, ran in looks):
        _after_reads(session, words, wrong)
    elif session.steps and not (looks or wrong):
        session.set_answer(words, session.words_source)
    elif selector.outside_share(turn.hint) > selector.LIKELY:
        if not wrong:
            session.set_answer(words, session.words_source)
        session.add_receipt(retrieval.NO_WAY_TO_KNOW)
    elif _is_about_their_life(session, words, wrong):
        if not _is_borne_out(session, words):
            _look_unasked(session)
    elif not (wrong and turn.style == "native" and retrieval.answer_if_known(session)):
        session.set_answer(words, session.words_source)
    if session.words == words and heard.cut_off:
        session.add_receipt(CUT_OFF)


def _is_about_their_life(session: Session, words: str, wrong: list[str]) -> bool:
    hint = session.turn.hint
    if _looks(session) or (wrong and _follows_up(session)):
        return not selector.has_chat(hint) or selector.is_personal(words)
    return selector.is_about_their_life(hint, words, session.registry, has_particulars=bool(wrong))


def _after_reads(session: Session, words: str, wrong: list[str]) -> None:
    turn, looks = session.turn, _looks(session)
    records = [it for _, ran in looks for it in ran.shown if isinstance(it, Searched)]
    extracts = [Extract.of(it, turn.now, words) for it in records[:_TRACED]]
    used = supporting_extracts(words, turn.text, extracts)
    searched = [ran for tool, ran in looks if tool.searches and ran.shown]
    # It may have looked in the wrong place, as in the calendar for a flight that is in the mail.
    is_a_question = _likeliest(session).searches or selector.questions(turn.hint, session.registry)
    is_off = (wrong and is_a_question) or (not used and _likeliest(session).searches)
    may_be_elsewhere = is_off and not searched
    if may_be_elsewhere and retrieval.answer_if_known(session):
        return
    # A request for advice or for a translation wants more than the records hold.
    wants_more = selector.has_chat(turn.hint) or (
        selector.look_share(turn.hint, session.registry) < selector.PERHAPS
        and not _follows_up(session)
    )
    if wrong and not wants_more:
        for _, ran in (it for it in looks if it[1] not in searched):
            session.add_receipt(ran.text)
        found = [it for it in extracts if any(it.reference in ran.references for ran in searched)]
        retrieval.show(session, [it for it in used if it in found] or found[:1])
        return
    session.set_answer(words, session.words_source)
    session.cite(used)
    if wrong:
        session.add_receipt(f"This is not from your records: {', '.join(wrong[:10])}.")


def _is_borne_out(session: Session, words: str) -> bool:
    """Show the words and return True if facts, earlier answers,
    a search or the clock support them."""
    turn = session.turn
    is_from_the_talk = bool(figures(words)[0]) and not faults(session, words)
    found = retrieval.look(session, [turn.text])
    extracts = [*session.extracts, *last_read(session)]
    extracts += (Extract.of(it, turn.now) for it in turn.known)
    used = supporting_extracts(words, turn.text, extracts)
    added = particulars(words) - particulars(turn.text)
    told = (f"{it.text} {it.answer.answer}" for it in turn.history)
    seen = particulars(
        "\n".join([*told, *(it.text for it in turn.evidence), *(it.text for it in used)])
    )
    is_traced = 2 * len(added & seen) >= max(len(added), 1)
    if faults(session, words) or not (is_traced or (is_from_the_talk and not found.matches)):
        return False
    session.set_answer(words, session.words_source)
    session.cite(used)
    for remark in search.lacks(found, is_answered=True):
        session.add_receipt(remark)
    return True


def _look_unasked(session: Session) -> None:
    """Answer with the read that the selector expects, such as a day's events,
    or else by a search."""
    turn, tool = session.turn, _likeliest(session)
    if tool.effect is Effect.READ and tool.looks and not (tool.searches or session.steps):
        named = dates.mentions(turn.text, turn.now) or _implied_time(session, tool)
        times = dict(zip(tool.times[:1], named, strict=False))
        if (ran := session.run_unasked(Call(tool.name, times))).status == "ok":
            session.extracts.clear()
            session.add_receipt(ran.text)
            return
    retrieval.answer(session, selector.questions(turn.hint, session.registry))


def _implied_time(session: Session, tool: type[Tool]) -> list[str]:
    """Return the nearest example's time argument if its text names no time, as in "plan my day"."""
    return [
        it.steps[0].arguments[name]
        for it in session.turn.hint.whole.examples[:1]
        for name in tool.times[:1]
        if name in it.steps[0].arguments and not dates.mentions(it.text, session.turn.now)
    ]


def _looks(session: Session) -> list[tuple[type[Tool], ToolOutcome]]:
    steps = ((session.registry.tools.get(call.name, Tool), ran) for call, ran in session.steps)
    return [
        it for it in steps if it[0].effect is Effect.READ and it[0].looks and it[1].status == "ok"
    ]


def _likeliest(session: Session) -> type[Tool]:
    return session.registry.tools.get(next(iter(session.turn.hint.whole.scores), ""), Tool)


def _follows_up(session: Session) -> bool:
    return bool(last_read(session)) and retrieval.is_terse(session.turn.text)
