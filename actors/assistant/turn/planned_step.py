"""Completes the arguments of one planned step, then runs it or asks the owner about it."""

from collections.abc import Sequence
from typing import NamedTuple

from actors.assistant.aids import arguments, planning
from actors.assistant.aids.references import points_back
from actors.assistant.answering.extracts import supporting_extracts
from actors.assistant.policy.allowances import Allowances
from actors.assistant.policy.decision import Effect
from actors.assistant.policy.gate import Exposure, ToolOutcome
from actors.assistant.time import dates
from actors.assistant.tools.tool import Basis, Tool
from actors.assistant.turn import retrieval
from actors.assistant.turn.grounding import faults
from actors.assistant.turn.planner import Planner
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import CARRY_OUT, Turn
from actors.assistant.turn.writer import Writer
from protocol.completion import Call

#: With this share of the words, a record is what the request points to.
_MEANT = 0.35


class _Prepared(NamedTuple):
    call: Call
    #: The arguments that are fixed, if the writer is to give the rest.
    known: Call | None
    exposure: Exposure | None = None


def run(
    session: Session, planned: Call, plan: Sequence[Call], planner: Planner, writer: Writer
) -> ToolOutcome:
    if (tool := session.registry.tools.get(planned.name)) is None:
        return session.run(planned)
    if planner.was_chosen:
        step, prepared = planned, _as_chosen(session, planned, tool)
    else:
        step = planner.copied(planned, tool, plan)
        prepared = _as_planned(session, step, tool, plan, planner, writer)
    call, exposure = _written(session, step, tool, plan, writer, prepared)
    if unknown := arguments.missing(call, tool):
        return session.record(call, _question(step, tool, unknown), planned)
    ran = session.run(call, exposure, planned)
    if ran.options:
        session.options_source = exposure.source if exposure else None
    if ran.changed and len(plan) == 1:
        _admit_a_lost_date(session, call, tool)
    if ran.changed and prepared.known is None and (unused := arguments.unused(step, call)):
        session.add_receipt(unused)
    # A retry of an unparsable time would be invented, so tell the owner instead.
    if ran.status == "invalid" and not (exposure or tool.times):
        return session.run(again) if (again := planner.mended(call, ran)) else ran
    return ran


def _as_chosen(session: Session, step: Call, tool: type[Tool]) -> _Prepared:
    """Prepare a step that the owner picked from a question, which can lack only its prose."""
    known = step if set(arguments.missing(step, tool)) & set(tool.composed) else None
    source = session.turn.history[-1].carryover.options_source
    allowances = Allowances([Call(step.name, {})] * tool.creates)
    return _Prepared(step, known, source and Exposure(source, allowances))


def _as_planned(
    session: Session,
    step: Call,
    tool: type[Tool],
    plan: Sequence[Call],
    planner: Planner,
    writer: Writer,
) -> _Prepared:
    turn = session.turn
    discussed = "\n".join(it.text for it in writer.extracts if it.times)
    if query := arguments.time_lookup_query(step, tool, turn.text, turn.now, discussed):
        _look_for_a_time(session, query, tool)
    earlier = (it.carryover.source for it in turn.history[-1:])
    has_read = any(earlier) or session.extracts or any(ran.source for _, ran in session.steps)
    may_draw_on_it = has_read or _takes_its_time_from_an_approval(turn, tool)
    said = _with_what_was_asked_about(turn, tool)
    if may_draw_on_it and (known := arguments.to_fill(step, tool, said, turn.now)) is not None:
        return _Prepared(step, known)
    call, lacking = planner.with_a_basis(step, tool, plan), set(arguments.missing(step, tool))
    if lacking and not tool.composed and tool.basis(call.arguments, session.context()).arguments:
        return _Prepared(call, call)
    can_write = turn.history or lacking <= set(tool.composed)
    return _Prepared(call, call if can_write and lacking & set(tool.composed) else None)


def _takes_its_time_from_an_approval(turn: Turn, tool: type[Tool]) -> bool:
    """As in "remind me an hour before", said after a booking. Such a turn has read no record."""
    if not (tool.creates and tool.times and turn.history):
        return False
    last = turn.history[-1].answer
    has_an_approval = last.pending_approvals or any(it.tool == CARRY_OUT for it in last.trace)
    return bool(has_an_approval and (dates.offsets(turn.text) or points_back(turn.text)))


def _with_what_was_asked_about(turn: Turn, tool: type[Tool]) -> str:
    """Prefix an answer such as "book it anyway" with the request that raised the question."""
    for past in turn.history[-1:]:
        if any(it.tool == tool.name and it.status == "unclear" for it in past.answer.trace):
            return f"{past.text}\n{turn.text}"
    return turn.text


def _written(
    session: Session,
    step: Call,
    tool: type[Tool],
    plan: Sequence[Call],
    writer: Writer,
    prepared: _Prepared,
) -> tuple[Call, Exposure | None]:
    call, known, exposure = prepared
    if known is None:
        return call, exposure
    turn, basis = session.turn, tool.basis(known.arguments, session.context())
    part = planning.part_for(step, plan, turn.text, turn.hint)
    if tool.composed:
        # As for "give her my policy number". An earlier search could change who "her" is.
        if planning.needs_a_look(turn.hint) and not session.extracts:
            retrieval.look(session, [turn.text])
        part = planning.without_copies(known, tool, part, turn.hint)
        filled = writer.compose(known, basis, tool, part)
    elif basis.arguments:
        filled = Call(known.name, {**known.arguments, **basis.arguments})
    else:
        filled = writer.fill(known, tool, part)
    if filled is None:
        return call, exposure
    if figures := _made_up_figures(session, filled, tool, basis):
        session.add_receipt(f"Check the draft. This is not from you or your records: {figures}.")
    given = " ".join(map(str, filled.arguments.values()))
    session.cite(supporting_extracts(given, turn.text, session.extracts))
    allowed = Call(step.name, known.arguments) if tool.creates else step
    source = writer.source or ("mail" if basis.arguments else None)
    return filled, source and Exposure(source, Allowances([allowed]))


def _made_up_figures(session: Session, call: Call, tool: type[Tool], basis: Basis) -> str:
    prose = " ".join(str(call.arguments.get(it, "")) for it in tool.composed)
    given = [basis.answers, basis.revises, *map(str, basis.arguments.values())]
    return ", ".join(it for it in faults(session, prose, given) if any(map(str.isdigit, it)))


def _question(step: Call, tool: type[Tool], unknown: Sequence[str]) -> ToolOutcome:
    if arguments.missing(step, tool) or tool.creates or tool.times:
        return ToolOutcome("unclear", arguments.question(tool, unknown))
    # What the second try left out had no basis, and may still be right.
    return ToolOutcome("unclear", planning.confirmation([step]), options=(step,))


def _admit_a_lost_date(session: Session, call: Call, tool: type[Tool]) -> None:
    is_undated = tool.times and not any(call.arguments.get(it) for it in tool.times)
    if is_undated and (offsets := dates.offsets(session.turn.text)):
        session.add_receipt(
            f'I found no date for "{offsets[0]}" to count from. Please give me the date.'
        )


def _look_for_a_time(session: Session, query: str, tool: type[Tool]) -> None:
    had = len(session.extracts)
    retrieval.look(session, [query])
    # An event that is to be booked does not take its time from one that is booked already.
    is_a_booking = tool.effect is Effect.OUTSIDE and not dates.offsets(session.turn.text)
    session.extracts[had:] = [
        it
        for it in session.extracts[had:]
        if it.times and it.share >= _MEANT and not (is_a_booking and it.source.kind == "event")
    ][: None if is_a_booking else 2]
