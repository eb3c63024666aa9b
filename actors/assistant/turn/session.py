"""A running turn's state and answer, and the model and tool calls that both styles use."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from msgspec.json import encode
from msgspec.structs import replace

from actors.assistant.aids.examples import CHOOSE, REPLY, RESTATE
from actors.assistant.answering.extracts import Extract
from actors.assistant.parsing.reply import ParsedReply, read_reply
from actors.assistant.policy.access import Access
from actors.assistant.policy.gate import Exposure, Gate, ToolOutcome
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Context, Reference
from actors.assistant.turn.prompt_size import Parts, build_prompt, clip
from actors.assistant.turn.state import Turn
from actors.assistant.turn.streaming import Stream
from actors.assistant.turn.trace import Trace
from actors.assistant.world import Model, World
from protocol.completion import Call, ChatMessage, ToolSpec
from protocol.errors import Code, HiroError
from protocol.memory import SourceKind
from protocol.message import Update

#: How many records of a long list can be referred to later.
_REFERENCES = 50
#: Limits on MCP tools. With many more, a model does worse and some servers refuse.
_MOST_OFFERED, _FEW_OFFERED = 40, 8
CUT_OFF = "(The answer was cut off at its length limit.)"


class Session:
    def __init__(
        self,
        turn: Turn,
        model: Model,
        world: World,
        registry: Registry,
        tell: Callable[[Update], None],
    ) -> None:
        self.turn = turn
        self.registry = registry
        self.gate = Gate(world, registry, turn.origin, self._context)
        self.trace = Trace()
        self.steps: list[tuple[Call, ToolOutcome]] = []
        #: The answer's parts in order, and those of them that code wrote.
        self.parts: list[str] = []
        self.receipts: list[str] = []
        self.words = ""
        #: Set if untrusted text was in view when the words were written.
        self.words_source: SourceKind | None = None
        #: What the conversation keeps of the style's messages.
        self.messages: list[ChatMessage] = []
        #: If the turn ends with a question: the calls that each answer stands for.
        self.options: tuple[tuple[Call, ...], ...] = ()
        #: Set if untrusted text gave their arguments.
        self.options_source: SourceKind | None = None
        #: What "it" can mean to a model that has seen no untrusted text. Such text can ask for a
        #: read, and so change what was shown last.
        self._unswayed: list[ToolOutcome] = []
        #: What the runtime's own searches found; and the records that the answer rests on.
        self.extracts: list[Extract] = []
        self.cited: list[Extract] = []
        #: The searches whose results neither the owner nor a model was shown.
        self.unseen: list[ToolOutcome] = []
        self._world = world
        self.model_calls, self.model_seconds = 0, 0.0
        self._model = model
        self._tell = tell

    def call_model(
        self, parts: Parts, on_text: Callable[[str], None] = lambda _: None
    ) -> ParsedReply:
        """Call the model, without tracing or showing its reply."""
        try:
            reply = self._model.complete(build_prompt(parts, self._model.context_tokens), on_text)
        except HiroError as error:
            if error.code is not Code.CONTEXT or not parts.history:
                raise
            # The size estimate was wrong, and only earlier turns can be dropped.
            return self.call_model(replace(parts, history={}), on_text)
        self.model_calls += 1
        self.model_seconds += reply.seconds
        return read_reply(reply, {**self.registry.schemas, REPLY: {}, CHOOSE: {}, RESTATE: {}})

    def call_and_trace(
        self, parts: Parts, source: SourceKind | None, *, withhold: bool = False
    ) -> ParsedReply:
        """Call the model and trace its calls. With no calls, its text becomes the answer, unless
        `withhold` keeps it back for fact-checking."""
        stream = Stream((lambda _: None) if withhold else self._show)
        try:
            heard = self.call_model(parts, stream.feed)
        except HiroError:
            # Keep the text already streamed, except in an approval's turn,
            # which still ends as answered.
            if stream.shown and self.turn.approved is None:
                self.set_answer(stream.shown, source, stream.shown)
            raise
        for call in (it for it in heard.calls if it.name != REPLY):
            self.trace.heard(call, heard.error)
        if withhold:
            return heard
        if heard.calls or heard.error or not heard.text:
            self._show("\n" * bool(stream.shown))
            return heard
        self.set_answer(heard.text, source, stream.shown)
        if heard.cut_off:
            self.add_receipt(CUT_OFF)
        return heard

    def set_answer(self, words: str, source: SourceKind | None, shown: str = "") -> None:
        self.words, self.words_source = words, source
        self.parts.append(words)
        self._show(words.removeprefix(shown) + "\n")

    def cite(self, extracts: Sequence[Extract]) -> None:
        self.cited += [it for it in extracts if it not in self.cited]

    def run_unasked(self, call: Call) -> ToolOutcome:
        """Run a read that the runtime chose, and not the model."""
        ran = self.gate.run(call, self.next_key)
        if ran.fatal:
            raise ran.fatal
        self.steps += [(call, ran)] * (ran.status == "ok")
        return ran

    def context(self) -> Context:
        return self._context(Access(self._world, ""), blind=False)

    def run(
        self, call: Call, exposure: Exposure | None = None, planned: Call | None = None
    ) -> ToolOutcome:
        self.require_steps(len(self.steps))
        ran = self.gate.run(call, self.next_key, exposure)
        self._unswayed += [ran] * (exposure is None or (ran.changed and not ran.approvals))
        return self.record(call, ran, planned)

    def peek(self, call: Call) -> str:
        """Return a call's result for a model that must not see untrusted text."""
        self._unswayed.append(ran := self.gate.peek(call))
        return self.clipped(ran.trusted_text)

    def record(self, call: Call, ran: ToolOutcome, planned: Call | None = None) -> ToolOutcome:
        self.steps.append((call, ran))
        self.trace.ran(call, ran, planned)
        # The model cannot mend a refusal or a fault, and must not gloss over one.
        is_final = ran.status in ("refused", "failed") and call.name in self.registry.tools
        if ran.changed or ran.announce or (is_final and not ran.fatal):
            self.add_receipt(ran.text)
        if ran.fatal:
            raise ran.fatal
        return ran

    def add_receipt(self, receipt: str) -> None:
        if receipt not in self.receipts:
            self.receipts.append(receipt)
            self.parts.append(receipt)
            self._tell(Update("text", f"{receipt}\n", is_receipt=True))

    def clipped(self, result: str) -> str:
        """Clip a result to about a fifth of the context."""
        return clip(result, self._model.context_tokens * 2 // 3)

    def require_steps(self, taken: int) -> None:
        if taken >= self.turn.max_steps:
            raise HiroError(
                Code.TOO_LARGE,
                f"The turn was stopped at its limit of {self.turn.max_steps} steps. "
                "Ask for less at a time, or raise [assistant] max_steps.",
            )

    @property
    def has_used_a_server(self) -> bool:
        return any(self.is_for_a_server(call) for call, _ in self.steps)

    def is_for_a_server(self, call: Call) -> bool:
        return call.name in self.registry.tools and call.name not in self.registry.own.tools

    @property
    def offered(self) -> tuple[ToolSpec, ...]:
        """The native style's tools: the built-in ones, and as many MCP tools as fit."""
        own, turn = self.registry.own.specs, self.turn
        specs = {it.name: it for it in self.registry.specs[len(own) :]}
        room = self._model.context_tokens // 2
        if len(specs) <= _MOST_OFFERED and len(encode([*specs.values()])) <= room:
            return self.registry.specs  # In one order, so that prompts stay cached.
        ranked = [specs[it] for it in turn.fitting.ranked or specs if it in specs]
        sizes = accumulate(len(encode(it)) for it in ranked)
        fitting = (
            it for it, size in zip(ranked[:_FEW_OFFERED], sizes, strict=False) if size <= room
        )
        return (*own, *fitting)

    @property
    def next_key(self) -> str:
        return f"{self.turn.id}.{len(self.steps)}"

    @property
    def shown(self) -> tuple[tuple[Reference, ...], ...]:
        results = [ran for _, ran in self.steps if ran not in self.unseen]
        cited = tuple(it.reference for it in self.cited or self.extracts[:1])
        groups = _groups(results)
        # After a change, "it" is what was changed.
        at = int(any(it.changed for it in results))
        return (*groups[:at], *[cited] * bool(cited), *groups[at:])

    def _unswayed_groups(self) -> tuple[tuple[Reference, ...], ...]:
        return _groups([it for it in self._unswayed if it not in self.unseen])

    def _show(self, words: str) -> None:
        if words:
            self._tell(Update("text", words))

    def _context(self, access: Access, blind: bool) -> Context:
        turn = self.turn
        before = (group for past in reversed(turn.history) for group in past.carryover.shown)
        said = [*((it.text, it.answer.origin) for it in turn.history), (turn.text, turn.origin)]
        return Context(
            turn.now,
            access.read,
            (*(self._unswayed_groups() if blind else self.shown), *before),
            frozenset(it for past in turn.history for it in past.answer.pending_approvals),
            tuple(text for text, _ in said),
            tuple(text for text, origin in said if origin.sender == "owner"),
            planned=turn.style == "planned",
            owner=turn.owner,
        )


def _groups(results: list[ToolOutcome]) -> tuple[tuple[Reference, ...], ...]:
    """Group the records shown, latest first. Consecutive changes form one group."""
    groups: list[list[Reference]] = []
    joins = False
    for ran in (it for it in results if it.shown):
        if not (joins and ran.changed):
            groups.append([])
        groups[-1] += map(Reference.to, ran.shown[:_REFERENCES])
        joins = ran.changed
    return tuple(tuple(dict.fromkeys(it)) for it in reversed(groups))
