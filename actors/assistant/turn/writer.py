"""The writer of the planned style: fills in arguments and writes prose.
It sees untrusted text, but cannot add steps."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from actors.assistant.aids import arguments, plan_schema, prompts, prose
from actors.assistant.answering.extracts import Extract, joined, standing_times
from actors.assistant.policy.gate import ToolOutcome
from actors.assistant.rules.inbox import topic
from actors.assistant.time import dates
from actors.assistant.tools.tool import Basis, Tool
from actors.assistant.turn import fact_check, memory_context
from actors.assistant.turn.prompt_size import Parts, clip, recent
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Exchange
from protocol.agenda import CalendarEvent
from protocol.approvals import Approval
from protocol.completion import Call, ChatMessage
from protocol.memory import SourceKind

#: A small model reads slowly, and is misled by what is long past.
HISTORY_BYTES = 4000
TURNS_IN_MIND = 3
_ANSWER_CHARACTERS = 900
_FEW = 3
_STEP_TOKENS, _PROSE_TOKENS = 120, 400


class Writer:
    def __init__(self, session: Session, news: str) -> None:
        self._session = session
        turn = session.turn
        self._history = recent({it.number: _said(it) for it in turn.history}, HISTORY_BYTES)
        self._news = news

    @property
    def source(self) -> SourceKind | None:
        """The source of the latest untrusted text that the writer can see."""
        turn = self._session.turn
        in_view = {*self._history, *(it.number for it in turn.history[-TURNS_IN_MIND:])}
        sources = [it.carryover.source for it in turn.history if it.number in in_view]
        sources += [it.origin for it in self.extracts]
        sources += [memory_context.source(turn), *(ran.source for _, ran in self._session.steps)]
        return next(filter(None, reversed(sources)), None)

    @property
    def extracts(self) -> list[Extract]:
        """The extracts of the latest earlier turn that had a few, followed by this turn's."""
        session = self._session
        earlier = (it.carryover.extracts for it in session.turn.history[: -TURNS_IN_MIND - 1 : -1])
        # Skip long lists, where there is no telling which record is meant.
        both = (
            *next((it for it in earlier if 0 < len(it) <= _FEW), ()),
            *reversed(session.extracts),
        )
        return list({it.source: it for it in both}.values())

    def fill(self, known: Call, tool: type[Tool], request: str) -> Call | None:
        session, turn = self._session, self._session.turn
        before = [it.answer.answer[:_ANSWER_CHARACTERS] for it in turn.history[-TURNS_IN_MIND:]]
        text = "\n".join([*before, *(it.text for it in self.extracts), *self._results])
        read = arguments.Read(text, self._times(tool) if tool.times else ())
        schema = arguments.schema(known, tool, turn.text, read, turn.now)
        if dates.offsets(turn.text) and (only := arguments.only_one(known.name, schema)):
            return only
        unsaid = (it.text for it in self.extracts if not any(it.text in said for said in before))
        order = prompts.ask_to_fill(request, session.registry, known)
        messages, most = self._messages("\n".join(unsaid), order), _STEP_TOKENS + len(turn.text)
        heard = session.call_model(
            Parts(prompts.for_filling(), self._history, messages, (), schema, most)
        )
        chosen = None if heard.error else arguments.chosen(known, heard.calls)
        chosen = chosen and self._named_for_the_mail(chosen, known, tool)
        return chosen and arguments.quoting_only(chosen, known, tool, f"{text}\n{turn.text}")

    def _named_for_the_mail(self, call: Call, known: Call, tool: type[Tool]) -> Call:
        """Use the mail's subject if a small model named a meeting after the event
        it clashes with."""
        if "duration" not in tool.times or "title" in known.arguments:
            return call
        title, when = call.arguments.get("title"), call.arguments.get(tool.times[0])
        shown = (it for ran in self._seen for it in ran.shown if isinstance(it, CalendarEvent))
        asking = (it for it in self.extracts if it.sent_at and when in it.times)
        subject = next(filter(None, (topic(it.source.title) for it in asking)), None)
        is_the_clash = subject and any(it.title == title for it in shown)
        return Call(call.name, {**call.arguments, "title": subject}) if is_the_clash else call

    def compose(self, known: Call, basis: Basis, tool: type[Tool], request: str) -> Call | None:
        """Write a mail. The model sees only relevant text, since anything in view leaks into it."""
        session, given, advice = self._session, {**known.arguments, **basis.arguments}, basis.advice
        if not (wanted := arguments.missing(Call(known.name, given), tool)):
            return Call(known.name, given)
        material = f"Draft: {basis.revises}" if basis.revises else basis.answers
        # The clash that led to an offer has only times that are not to be offered.
        found = [it.text for it in session.extracts]
        background = found if advice and material else self._background(is_needed=not material)
        seen = [*background, *filter(None, [material])]
        # Show only To, or the model would address Cc and Bcc recipients and reveal a blind copy.
        addressed = (it for it in tool.addresses[:1] if it in given)
        seen += (f"{it.title()}: {arguments.as_text(given[it])}" for it in addressed)
        forms = session.registry.schemas[known.name]["properties"]
        schema = plan_schema.step_schema(known.name, {it: forms[it] for it in wanted}, wanted)
        order = prompts.ask_to_compose(seen, f"{request} {advice}".strip())
        most = _PROSE_TOKENS + len(session.turn.text) + len(basis.revises) // 2

        def written(*messages: ChatMessage) -> dict[str, Any] | None:
            heard = session.call_model(
                Parts(prompts.for_composing(), {}, messages, (), schema, most)
            )
            own = (it.arguments for it in heard.calls if it.name == known.name and not heard.error)
            return next(({name: it[name] for name in wanted if name in it} for it in own), None)

        if (own := written(order)) is None:
            return None
        if basis.answers and prose.is_only_theirs(own, basis.answers, request):
            plain = prompts.ask_to_compose([it for it in seen if it.startswith("To: ")], request)
            own = written(plain) or own
        if basis.revises and prose.adds_nothing(own, basis.revises, request):
            first = prompts.plan([Call(known.name, own)])
            own = written(order, first, prompts.ask_to_revise(request)) or own
        if isinstance(text := own.get(name := tool.composed[-1]), str):
            text = prose.without_own_greeting(text, session.turn.owner, basis.answers)
            text = prose.without_echoes(text, basis.answers, request)
            has_more_to_say = advice or session.steps or session.extracts or basis.revises
            own[name] = text if has_more_to_say else prose.without_padding(text, request)
        return Call(known.name, given | own)

    def _background(self, *, is_needed: bool) -> list[str]:
        """Return the last answer, unless it was a long list,
        and what this turn has read or done."""
        session, lines = self._session, []
        for past in session.turn.history[-1:]:
            is_short = len(past.carryover.extracts) <= _FEW
            said = past.answer.words or past.answer.answer * (is_needed and is_short)
            lines += [f"Earlier: {past.text} {said}"[:_ANSWER_CHARACTERS]] * bool(said)
        found = (it.text for it in session.extracts)
        # Give only an approval's summary, or the mail would mention the pending approval.
        results = (
            f"Earlier: {it.data.summary}" if isinstance(it.data, Approval) else it.text
            for it in self._seen
        )
        return [*lines, *found, *map(session.clipped, results)]

    @property
    def _seen(self) -> list[ToolOutcome]:
        steps, unseen = self._session.steps, self._session.unseen
        return [ran for _, ran in steps if ran not in unseen and ran.status != "invalid"]

    @property
    def _results(self) -> list[str]:
        return [it.text for it in self._seen]

    def _times(self, tool: type[Tool]) -> list[str]:
        """List the times that the request may mean,
        from search results or else the conversation."""
        session, turn = self._session, self._session.turn
        last = turn.history[-1].answer.words if turn.history else ""
        times = standing_times(session.extracts)
        if dates.offsets(turn.text) and (times or (times := _named(last, turn.now))):
            # An event's time is sure, where a mail may name several.
            events = [it for it in session.extracts[:1] if it.source.kind == "event"]
            return list(events[0].times) if events else times[::-1]
        told = [
            it.answer.answer
            for it in turn.history[-TURNS_IN_MIND:]
            if not 0 < len(it.carryover.extracts) <= _FEW
        ]
        said = "\n".join(it[:_ANSWER_CHARACTERS] for it in (*told, *self._results))
        extracts = self.extracts
        if "duration" in tool.times and any(it.times for it in extracts if it.sent_at):
            # A time to be booked or checked is the mail's, and not that of an event found with it.
            extracts = [it for it in extracts if it.source.kind != "event"]
        mentioned = arguments.times_in(said, turn.now)
        # Hiro's own answers are full of bare hours, which would be taken for today's.
        dated = [it for it in mentioned if not dates.is_only_a_time(it)]
        return [*standing_times(extracts), *(dated or mentioned)]

    def reply(self) -> None:
        session, turn = self._session, self._session.turn
        order = prompts.ask_for_words(turn.text, turn.now)
        withhold = fact_check.should_withhold(session)
        session.words_source = self.source
        # Notes take long to read, and lead a small model astray in mere chat.
        evidence = "" if turn.hint.by_meaning else memory_context.evidence(turn)
        opening = prompts.for_writing(memory_context.own_facts(turn))
        parts = Parts(opening, self._history, self._messages(evidence, order))
        heard = session.call_and_trace(parts, self.source, withhold=withhold)
        if not heard.text or heard.calls:
            session.add_receipt("I could not put an answer into words. Please ask another way.")
        elif withhold:
            fact_check.settle(session, heard)

    def _messages(self, memory: str, order: ChatMessage) -> list[ChatMessage]:
        results = (prompts.result(self._session.clipped(it)) for it in self._results)
        memory = f"{memory}\n{self._news}".strip()
        return [*[ChatMessage("user", memory)] * bool(memory), *results, order]


def _named(text: str, now: datetime) -> list[str]:
    return joined(dates.mentions(text[:_ANSWER_CHARACTERS], now))


def _said(past: Exchange) -> Sequence[ChatMessage]:
    said = clip(past.answer.answer, _ANSWER_CHARACTERS) or f"({past.answer.ending})"
    return ChatMessage("user", past.text), ChatMessage("assistant", said)
