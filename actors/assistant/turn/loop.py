"""Runs one turn from request to answer, in the planned or the native style."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from actors.assistant import replies
from actors.assistant.aids import lessons, planning, prompts, replanning, selector, tool_ranking
from actors.assistant.answering.extracts import Extract
from actors.assistant.policy import trust
from actors.assistant.policy.access import Access
from actors.assistant.policy.decision import Effect
from actors.assistant.tools.mail_drafts import DraftEmail
from actors.assistant.tools.registry import BUILT_IN, Registry
from actors.assistant.turn import memory_context, native, planned, restating
from actors.assistant.turn.prompt_size import alternating, clip
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import CARRY_OUT, Carryover, Hint, McpToolRanking, Outcome, Turn
from actors.assistant.world import Embedder, Model, Models, World
from protocol.agenda import Draft
from protocol.approvals import Approval, GetApproval
from protocol.chat import NOT_YET, STILL_QUEUED, Answer, DraftReceipt, Ending, Usage
from protocol.completion import Call, Prompt, Style
from protocol.errors import Code, HiroError
from protocol.message import Update
from protocol.search import Searched, Source

NOTHING_CHANGED = "I have not changed or sent anything."
NO_FILES = (
    "A conversation cannot open or write your files. Upload them in the web app's Settings, or "
    "use `import` or `export` with `hiro tasks`, `hiro calendar`, `hiro contacts` or "
    "`hiro memory`. `hiro mail import` reads mail, and `hiro memory follow` follows a folder."
)

_STYLES = {"planned": planned.take, "native": native.take}
_ENDINGS: dict[Code, Ending] = {
    Code.CANCELLED: "cancelled",
    Code.TIMEOUT: "out-of-time",
    Code.CONTEXT: "out-of-context",
    Code.TOO_LARGE: "out-of-steps",
    Code.NOT_RUNNING: "interrupted",
}
_SUMMARY_CHARACTERS = 400
_KEPT = 8


def fixed_starts(style: Style, registry: Registry = BUILT_IN) -> list[Prompt]:
    """Return the style's fixed prompt prefixes, for caching.
    The last is the one every turn starts with."""
    if style == "native":
        return [Prompt(native.OPENING, 0, registry.specs)]
    others = (
        prompts.for_restating(),
        prompts.for_composing(),
        prompts.for_filling(),
        prompts.for_answering(),
    )
    openings = (*others, prompts.for_planning(registry))
    return [Prompt(alternating(it), 0) for it in openings]


def prepare_turn(turn: Turn, world: World, embed: Embedder, registry: Registry = BUILT_IN) -> Turn:
    """Return the turn with its relevant facts, lessons, selector hint and MCP tool ranking."""
    if turn.approved is not None:
        return turn
    bearing = lessons.relevant_lessons(turn.text, turn.taught.lessons)
    hint = hint_for(turn, embed, registry)
    return replace(
        turn,
        known=memory_context.relevant(turn, world),
        hint=hint,
        fitting=tool_ranking.ranked(turn, hint, embed) if turn.server_tools else McpToolRanking(),
        taught=replace(turn.taught, lessons=bearing),
    )


def train_selector(embed: Embedder) -> None:
    """Do ahead of time what the first turn would otherwise wait for."""
    selector.hint("hello", BUILT_IN, embed)


def hint_for(turn: Turn, embed: Embedder, registry: Registry = BUILT_IN) -> Hint:
    last = (it for past in turn.history[-1:] for group in past.carryover.shown[:1] for it in group)
    after_a_draft = any(it.kind == Draft.__name__ for it in last)
    return selector.hint(turn.text, registry, embed, after_a_draft=after_a_draft)


def take_turn(turn: Turn, models: Models, world: World, tell: Callable[[Update], None]) -> Outcome:
    """Prepare and run a turn, for a caller with no journal to write between the two."""
    begun = prepare_turn(turn, world, models.embed)
    return run_turn(begun, models, world, tell, hint_again=lambda it: hint_for(it, models.embed))


def run_turn(
    turn: Turn,
    model: Model,
    world: World,
    tell: Callable[[Update], None],
    registry: Registry = BUILT_IN,
    hint_again: Callable[[Turn], Hint] = lambda turn: turn.hint,
) -> Outcome:
    """Run a prepared turn, streaming its text to `tell`.
    The Model and World enforce the time limit."""
    session, told = Session(turn, model, world, registry.extended(turn.server_tools), tell), {}
    try:
        if turn.approved is not None:
            asking = (it for it in turn.history if turn.approved in it.answer.pending_approvals)
            source = next((it.carryover.source for it in asking), Carryover().source)
            ran = session.gate.carry_out(turn.approved, session.next_key, source)
            session.record(
                Call(CARRY_OUT, {"approval": turn.approved}), replace(ran, announce=True)
            )
        told = dict(_news(turn, Access(world, "")))
        taught = restating.apply_lessons(session, hint_again)
        _STYLES[turn.style](session, "".join([*told.values(), taught]))
        _report_not_done(session)
        if taught:  # Or the history would keep a lesson that is later forgotten.
            for at, it in enumerate(session.messages):
                session.messages[at] = replace(it, content=it.content.replace(taught, ""))
    except HiroError as error:
        session.messages.clear()
        # What was approved needs no model, and its receipt stands.
        if not (turn.approved and session.steps and error.code in (Code.MODEL, Code.CONTEXT)):
            return _outcome(session, (), error)
        told = {}
    return _outcome(session, tuple(told), None)


def _news(turn: Turn, access: Access) -> Iterator[tuple[int, str]]:
    """Yield the outcomes of this conversation's approvals that the model has not yet been told."""
    told = {it for past in turn.history for it in past.carryover.told}
    asked = dict.fromkeys(it for past in turn.history for it in past.answer.pending_approvals)
    for number in (it for it in asked if it not in told):
        approval: Approval = access.read(GetApproval(number))
        state = approval.outcome.state if approval.outcome else approval.status
        if state in ("done", "used"):
            yield number, f"(Approval {number} was approved and carried out.)\n"
        elif state == "unknown":
            yield number, f"(Approval {number} was approved, and its outcome is unknown.)\n"
        elif state not in ("pending", "approved", "queued", "working"):
            yield number, f"(Approval {number} ended as {state}, so it is not done.)\n"


def _report_not_done(session: Session) -> None:
    """Tell the owner what was not done, in case the model's words claim that it was."""
    steps, tools = session.steps, session.registry.tools
    if session.turn.approved:
        if not steps[0][1].is_final and selector.claims_action(session.words):
            session.add_receipt(STILL_QUEUED)
        return
    hint, calls = session.turn.hint, [call for call, _ in steps]
    missed = []
    if calls and selector.claims_action(session.words):
        if any(it.approvals for _, it in steps):
            session.add_receipt(NOT_YET)
        missed = planning.not_done(calls, hint, session.registry)
    elif calls and hint.by_meaning and session.turn.style == "planned" and not session.options:
        missed = replanning.missed(calls, hint, session.registry) * (not session.has_used_a_server)
    for clause in missed:
        session.add_receipt(f'I may have missed "{clause}". If so, please ask for it by itself.')
    if any(it.changed or it.status == "failed" for _, it in steps):
        return
    effects = {tools[call.name].effect if call.name in tools else None for call, _ in steps}
    turn, words = session.turn, session.words
    if session.has_used_a_server and effects == {Effect.READ}:
        pass  # The selector does not know MCP tools, so would judge the request impossible.
    elif selector.wants_a_file(hint):
        session.add_receipt(f"{NOTHING_CHANGED} {NO_FILES}")
    elif effects - {Effect.READ} or session.options:
        if words:
            session.add_receipt(NOTHING_CHANGED)
    elif selector.calls_for_action(turn.hint, words, session.registry):
        session.add_receipt(NOTHING_CHANGED)
    if not session.parts:
        raise HiroError(Code.MODEL, "The model's answer was empty. Try again, or another model.")


def _drafted(session: Session) -> Iterator[DraftReceipt]:
    for call, ran in session.steps:
        if call.name == DraftEmail.name and ran.status == "ok" and ran.text in session.receipts:
            place, wants_a_file = session.receipts.index(ran.text), call.arguments.get("attach")
            drafts = (it for it in ran.shown if isinstance(it, Draft))
            yield from (DraftReceipt(place, it.id, bool(wants_a_file)) for it in drafts)


def _outcome(session: Session, told: tuple[int, ...], error: HiroError | None) -> Outcome:
    turn, results = session.turn, [ran for _, ran in session.steps if ran not in session.unseen]
    listed = [
        record
        for it in results
        for record in it.shown
        if isinstance(record, Searched) and not it.changed and it.text in session.receipts
    ]
    extracts = session.cited or [Extract.of(it, turn.now) for it in listed[:_KEPT]]
    message = error.message if error else None
    earlier = (past.answer.recalled_from for past in turn.history)
    answer = Answer(
        "\n".join(session.parts),
        session.trace.ended(message),
        tuple(dict.fromkeys(it for ran in results for it in ran.approvals)),
        _ENDINGS.get(error.code, "failed") if error else "answered",
        message,
        usage=Usage(session.model_calls, session.model_seconds, session.gate.retries),
        recalled_from=next(filter(None, (memory_context.source(turn), *earlier)), None),
        receipts=tuple(session.receipts),
        words=session.words,
        origin=turn.origin,
        sources=tuple(
            dict.fromkeys([*(it.source for it in session.cited), *map(Source.of, listed)])
        ),
        drafted=tuple(_drafted(session)),
    )
    lines = [it.trusted_text for it in results]
    if session.cited or session.extracts:
        lines.append(trust.stand_in("Answered"))
    elif session.words:
        lines.append(trust.stand_in("Answered") if session.words_source else session.words)
    sources = [session.words_source, *(it.source for it in reversed(results))]
    sources += (it.origin for it in (*session.cited, *session.extracts))
    carryover = Carryover(
        turn.style,
        tuple(session.messages),
        "\n".join(clip(it, _SUMMARY_CHARACTERS) for it in lines or session.receipts)
        or f"({answer.ending})",
        next(filter(None, sources), None),
        session.shown,
        session.options,
        told,
        session.options_source,
        tuple(extracts[:_KEPT]),
        replies.offered(results, session.receipts, session.options, turn.now),
    )
    return Outcome(answer, carryover)
