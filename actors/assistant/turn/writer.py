"""The planned style's second prompt, which sees untrusted text and can add no step."""

from collections.abc import Sequence

from actors.assistant.aids import arguments, prompts
from actors.assistant.answering.extracts import Extract
from actors.assistant.tools.tool import Tool
from actors.assistant.turn import looking, recalled
from actors.assistant.turn.prompt_size import Parts, clip, recent
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Exchange
from protocol.completion import Call, ChatMessage, JsonSchema
from protocol.memory import SourceKind

#: A small model reads slowly, and is misled by what is long past.
HISTORY_BYTES = 4000
TURNS_IN_MIND = 3
_ANSWER_CHARACTERS = 900


class Writer:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _said(it) for it in turn.history}, HISTORY_BYTES)
        self._news = news

    @property
    def source(self) -> SourceKind | None:
        """Of the latest untrusted text in its view."""
        turn = self._session.turn
        sources = [it.carryover.source for it in turn.history if it.number in self._history]
        sources += [it.origin for it in self.extracts]
        sources += [recalled.source(turn), *(ran.source for _, ran in self._session.steps)]
        return next(filter(None, reversed(sources)), None)

    @property
    def extracts(self) -> list[Extract]:
        """What this turn has found, after what the latest turn with any rested on."""
        session = self._session
        earlier = (it.carryover.extracts for it in session.turn.history[: -TURNS_IN_MIND - 1 : -1])
        both = (*next(filter(None, earlier), ()), *reversed(session.extracts))
        return list({it.source: it for it in both}.values())

    def fill(self, known: Call, tool: type[Tool], request: str) -> Call | None:
        session, turn, extracts = self._session, self._session.turn, self.extracts
        before = [it.answer.answer[:_ANSWER_CHARACTERS] for it in turn.history[-TURNS_IN_MIND:]]
        results = [ran.text[:4000] for _, ran in session.steps if ran not in session.unseen]
        times = [time for it in extracts for time in it.times]
        told = [
            it.answer.answer for it in turn.history[-TURNS_IN_MIND:] if not it.carryover.extracts
        ]
        times += arguments.times_in(
            "\n".join([*(it[:_ANSWER_CHARACTERS] for it in told), *results]), turn.now
        )
        read = arguments.Read("\n".join([*before, *(it.text for it in extracts), *results]), times)
        schema = arguments.schema(known, tool, turn.text, read, turn.now)
        order = prompts.ask_to_fill(request, session.registry, known)
        unsaid = [it.text for it in extracts if not any(it.text in said for said in before)]
        heard = session.consult(self._parts("\n".join(unsaid), order, schema))
        chosen = None if heard.error else arguments.chosen(known, heard.calls)
        return chosen and arguments.quoting_only(chosen, known, tool, f"{read.text}\n{turn.text}")

    def reply(self) -> None:
        session, turn = self._session, self._session.turn
        order = prompts.ask_for_words(turn.text, turn.now)
        holds = looking.has_looked(session) or looking.may_need_a_look(session)
        session.words_source = self.source
        heard = session.listen(
            self._parts(recalled.evidence(turn), order), self.source, holds=holds
        )
        if not heard.text or heard.calls:
            session.say("I could not put an answer into words. Please ask another way.")
        elif holds:
            looking.settle(session, heard)

    def _parts(self, evidence: str, order: ChatMessage, schema: JsonSchema | None = None) -> Parts:
        session = self._session
        memory = f"{recalled.own_facts(session.turn)}{evidence}\n{self._news}".strip()
        results = (ran.text for _, ran in session.steps if ran not in session.unseen)
        messages = [ChatMessage("user", memory)] * bool(memory)
        messages += [*(prompts.result(session.clipped(it)) for it in results), order]
        return Parts(prompts.FOR_WRITING, self._history, messages, (), schema)


def _said(past: Exchange) -> Sequence[ChatMessage]:
    said = clip(past.answer.answer, _ANSWER_CHARACTERS) or f"({past.answer.ending})"
    return ChatMessage("user", past.text), ChatMessage("assistant", said)
