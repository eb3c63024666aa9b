"""The planned turn style, for a small model, which unguided calls one tool after another. The
planner never sees untrusted text, so its steps are settled. The writer sees everything, but gives
only words, or the arguments of a step that is already planned."""

from collections.abc import Sequence

from actors.assistant.aids import plan_schema, planning, selector
from actors.assistant.aids.examples import REPLY
from actors.assistant.parsing.reply import ParsedReply
from actors.assistant.tools.search import LookUp
from actors.assistant.tools.tool import Tool
from actors.assistant.turn import fact_check, planned_step, retrieval
from actors.assistant.turn.planner import Planner
from actors.assistant.turn.session import Session
from actors.assistant.turn.writer import Writer
from protocol.completion import Call, ChatMessage


def take(session: Session, news: str) -> None:
    if session.turn.approved:
        # The rest of the plan already ran without waiting for the approval.
        session.messages.append(ChatMessage("user", news.strip()))
        return
    planner, writer = Planner(session, news), Writer(session, news)
    steps, hint = planner.plan(), session.turn.hint
    own = [it for it in steps if not session.is_for_a_server(it)]
    doubted = [] if planner.was_chosen else planning.unlikely(own, hint, session.registry)
    is_a_question = planning.is_a_question(steps, hint, session.registry)
    queries = []
    for step in (it for it in steps if it.name != REPLY and it not in doubted):
        tool = session.registry.tools.get(step.name, Tool)
        if session.is_for_a_server(step):
            _use_a_server(session, step, tool)
            continue
        if tool is LookUp or (is_a_question and _is_a_plain_search(step, tool)):
            queries.append(_search(session, step, tool))
            continue
        if _waits_for_an_answer(session, tool):
            # Run now, it would use an older draft, so add it to each option.
            session.options = tuple((*it, step) for it in session.options)
            continue
        ran = planned_step.run(session, step, steps, planner, writer)
        if ran.status != "repeated":
            session.add_receipt(ran.as_receipt)
        session.options = tuple((it,) for it in ran.options) or session.options
    if len(steps) >= plan_schema.MAX_STEPS:
        session.add_receipt(
            f"I take {plan_schema.MAX_STEPS} steps at a time. Ask again for what is left."
        )
    if doubted:
        session.add_receipt(planning.confirmation(doubted))
        session.options, session.options_source = (tuple(doubted),), None
    elif queries or not session.has_used_a_server:
        _answer(session, steps, queries, writer, planner.words)


def _use_a_server(session: Session, step: Call, tool: type[Tool]) -> None:
    ran = session.run(step)
    if ran.status == "ok" and not tool.effect:
        retrieval.answer_from_a_tool(session, step.name, ran)
    elif ran.status != "repeated":
        session.add_receipt(ran.as_receipt)


def _is_a_plain_search(step: Call, tool: type[Tool]) -> bool:
    """Whether the step is a search with no option, such as a whole thread,
    that needs its own result."""
    return tool.searches and not any(map(step.arguments.get, tool.learnt))


def _waits_for_an_answer(session: Session, tool: type[Tool]) -> bool:
    before = [ran for it, ran in session.steps if tool.follows and it.name == tool.follows.name]
    return bool(before) and before[-1].status in ("unclear", "invalid")


def _answer(
    session: Session,
    steps: Sequence[Call],
    queries: list[str],
    writer: Writer,
    words: ParsedReply | None,
) -> None:
    """Add any answer that is needed beyond the steps' receipts."""
    hint, results = session.turn.hint, [ran for _, ran in session.steps]
    outside = selector.outside_share(hint)
    in_vain = bool(results) and all(it.status == "ok" and not it.data for it in results)
    if words:
        fact_check.settle(session, words)
    elif selector.wants_a_file(hint):
        return  # The loop explains how, since the model would invent a way.
    elif outside >= selector.LIKELY and len(queries) == len(results) and not session.words:
        session.add_receipt(retrieval.NO_WAY_TO_KNOW)
    elif queries and not session.extracts and planning.is_chat(hint):
        writer.reply()
    elif queries:
        if not session.cited or planning.asks_too(hint):  # Otherwise it served a later step.
            retrieval.answer(session, queries)
    elif not any(it.name == REPLY for it in steps):
        if in_vain and (planning.asks_too(hint) or session.turn.evidence):
            retrieval.answer_if_known(session)
    elif any(it.changed for it in results) and not selector.has_chat(hint):
        return  # Its words would only repeat the receipts.
    elif results or not (retrieval.answer_if_known(session)):
        writer.reply()


def _search(session: Session, step: Call, tool: type[Tool]) -> str:
    """Run a search step and return its query.
    Its result is too long for a small model, which gets the best extracts instead."""
    query = str(next(iter(step.arguments.values()), "")).strip() or session.turn.text[:400]
    call = Call(step.name, {tool.__struct_fields__[0]: query}) if not step.arguments else step
    session.unseen.append(session.run(call, None, step))
    retrieval.look(session, [query])
    return query
