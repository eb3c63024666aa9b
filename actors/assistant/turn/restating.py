"""The owner's lessons, applied to a turn. Only their words are in view, so the result is theirs.

For a small model the request is first put in plain words. The aids hold a plan to its request's
words, so they would undo a plan that only followed an example.
"""

from collections.abc import Callable

from msgspec.structs import replace

from actors.assistant.aids import lessons, plan_schema, prompts
from actors.assistant.aids.examples import RESTATE
from actors.assistant.aids.scores import PLAIN
from actors.assistant.turn.prompt_size import Parts
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Hint, Turn
from protocol.feedback import Lesson

TAKEN_AS = 'As you taught me, I took that as "{}".'

_SCHEMA = plan_schema.step_schema(RESTATE, {"text": {"type": "string"}}, ["text"])
_SPARE_TOKENS = 30
_UNEXPLAINED = 0.6


def apply_lessons(session: Session, hint_again: Callable[[Turn], Hint]) -> str:
    """Gives what is to stand before the request."""
    turn = session.turn
    if not (turn.taught.restates and turn.style == "planned"):
        return prompts.explained(turn.taught.lessons)
    if any(it.carryover.options for it in turn.history[-1:]):
        return ""  # "The parking one" picks an option, whatever "park" has been taught to mean.
    if plain := next(filter(None, (_restated(session, it) for it in turn.taught.lessons)), None):
        turn = replace(turn, text=plain)
        session.turn = replace(turn, hint=hint_again(turn))
        session.say(TAKEN_AS.format(plain))
    return ""


def _restated(session: Session, lesson: Lesson) -> str | None:
    """None if the lesson does not apply, as where its words have their ordinary sense."""
    text = session.turn.text
    if lessons.is_the_same(text, lesson.said):
        return lesson.meant
    if lessons.follows_from(first := _ask(session, lesson), text, lesson):
        return first
    # A request that the shipped examples explain well enough is not pressed into the saying.
    known = sum(list(session.turn.hint.whole.scores.values())[:2])
    blanked = lessons.without_its_subject(lesson, text)
    if blanked == lesson or known > (_UNEXPLAINED if lessons.is_the_same(first, text) else PLAIN):
        return None
    second = _ask(session, blanked)
    return second if lessons.follows_from(second, text, lesson) else None


def _ask(session: Session, lesson: Lesson) -> str:
    text = session.turn.text
    asked, most = [prompts.ask_to_restate(lesson, text)], _SPARE_TOKENS + len(text + lesson.meant)
    calls = session.consult(Parts(prompts.for_restating(), {}, asked, (), _SCHEMA, most)).calls
    return " ".join(str(calls[0].arguments.get("text", "")).split()) if calls else ""
