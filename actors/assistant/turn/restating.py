"""Applies the owner's lessons to a turn. Only the owner's words are in view, so the result is
trusted. For a small model the request is first restated in plain words, since the aids hold a plan
to its request's words and would undo one that only followed an example."""

from collections.abc import Callable

from msgspec.structs import replace

from actors.assistant.aids import lesson_templates, lessons, plan_schema, prompts
from actors.assistant.aids.examples import IN_WORDS, RESTATE
from actors.assistant.aids.scores import CERTAIN, DOUBTED, LIKELY, score_of, writes
from actors.assistant.turn.prompt_size import Parts
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Guess, Hint, Turn
from protocol.feedback import Lesson

TAKEN_AS = 'As you taught me, I took that as "{}".'

_SPARE_TOKENS = 30
_CHATTER = 5


def apply_lessons(session: Session, hint_again: Callable[[Turn], Hint]) -> str:
    """Restate the request, or return the lessons' text to put before it."""
    turn = session.turn
    if not (turn.taught.restates and turn.style == "planned"):
        return prompts.explained(turn.taught.lessons)
    if any(it.carryover.options for it in turn.history[-1:]):
        return ""  # "The parking one" picks an option, whatever "park" has been taught to mean.
    for lesson in turn.taught.lessons:
        if plain := _restated(session, lesson):
            hint = hint_again(restated := replace(turn, text=plain))
            if not _drops_a_plain_order(session, lesson, hint):
                session.turn = replace(restated, hint=hint)
                session.add_receipt(TAKEN_AS.format(plain))
            break
    return ""


def _drops_a_plain_order(session: Session, lesson: Lesson, restated: Hint) -> bool:
    """Whether restating lost a clear command.
    Part of a saying may be meant in its ordinary sense."""
    text, scores = session.turn.text, session.turn.hint.whole.scores
    orders = (it for it in scores if scores[it] > LIKELY and writes(it, session.registry))
    is_dropped = any(score_of(it, restated.whole) < DOUBTED for it in orders)
    return is_dropped and not lessons.has_its_saying(text, lesson)


def _restated(session: Session, lesson: Lesson) -> str | None:
    """Return the request in plain words, or None if the lesson does not apply."""
    text = session.turn.text
    if lessons.is_the_same(text, lesson.said):
        return lesson.meant
    first = _ask(session, lesson)
    if lessons.follows_from(first, text, lesson) and lessons.keeps_enough(first, text, lesson):
        return first
    # Do not force the template on a request that the model kept or the examples explain.
    known = sum(list(session.turn.hint.whole.scores.values())[:2])
    if known > CERTAIN or lessons.is_the_same(first, text):
        return None
    return _by_template(session, lesson)


def _by_template(session: Session, lesson: Lesson) -> str | None:
    text = session.turn.text
    if not (pattern := lesson_templates.pattern(lesson, text, session.turn.now)):
        return None
    filled = _ask(session, lessons.without_its_subject(lesson, text), pattern=pattern)
    # It may drop more words than a free restatement, but not a second request.
    has_another = any(_is_another_order(it, lesson) for it in session.turn.hint.clauses)
    is_whole = lessons.keeps_enough(filled, text, lesson, 0 if has_another else _CHATTER)
    return filled if is_whole and lessons.follows_from(filled, text, lesson) else None


def _is_another_order(clause: Guess, lesson: Lesson) -> bool:
    is_plain = any(score > CERTAIN for name, score in clause.scores.items() if name not in IN_WORDS)
    return is_plain and not lessons.relevant_lessons(clause.text, [lesson])


def _ask(session: Session, lesson: Lesson, **form: str) -> str:
    text = session.turn.text
    asked, most = [prompts.ask_to_restate(lesson, text)], _SPARE_TOKENS + len(text + lesson.meant)
    schema = plan_schema.step_schema(RESTATE, {"text": {"type": "string", **form}}, ["text"])
    calls = session.call_model(Parts(prompts.for_restating(), {}, asked, (), schema, most)).calls
    return " ".join(str(calls[0].arguments.get("text", "")).split()) if calls else ""
