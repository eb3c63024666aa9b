"""The gate that every tool call passes: its tool prepares it, policy decides, then it runs."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from actors.assistant.approvals.execution import carry_out
from actors.assistant.policy import trust
from actors.assistant.policy.access import Access
from actors.assistant.policy.allowances import Allowances, Settled
from actors.assistant.policy.decision import Effect, Verdict, addition, decide
from actors.assistant.policy.trust import Shown
from actors.assistant.time.dates import AmbiguousTimeError
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Context, Found, QuestionError, Reference, Tool, Write
from actors.assistant.world import World
from protocol.approvals import Approval, LocalWrite, RequestApproval
from protocol.chat import Origin, StepStatus
from protocol.completion import Call
from protocol.errors import Code, HiroError
from protocol.memory import SourceKind, WriteClaim
from protocol.message import Request
from protocol.records import Record

UNTRUSTED_WARNING = (
    "Text that someone else wrote was in view, and your own words do not call for exactly this. "
    "Check that you want it."
)

#: An error with one of these codes is the call's outcome. Any other ends the turn.
_STATUS: dict[Code, StepStatus] = {
    Code.INVALID: "invalid",
    Code.AMBIGUOUS: "unclear",
    Code.NOT_FOUND: "unclear",
    Code.DENIED: "refused",
    Code.NO_REPLY: "failed",
}


class Exposure(Struct, frozen=True):
    """Untrusted text was in view when the model made a call."""

    source: SourceKind
    allowances: Allowances


class ToolOutcome(Struct, frozen=True):
    status: StepStatus
    text: str
    #: Set if `text` is untrusted.
    source: SourceKind | None = None
    shown: Sequence[Shown] = ()
    data: Any = None
    changed: bool = False
    announce: bool = False
    approvals: tuple[int, ...] = ()
    #: For a question: the call that each possible answer stands for.
    options: tuple[Call, ...] = ()
    #: Set if the turn cannot continue.
    fatal: HiroError | None = None
    remarks: tuple[str, ...] = ()

    @property
    def references(self) -> list[Reference]:
        return [Reference.to(it) for it in self.shown]

    @property
    def is_final(self) -> bool:
        """Whether an approved action has finished. False while, say, a mail is still queued."""
        outcome = self.data.get("outcome") if isinstance(self.data, dict) else None
        return self.status == "ok" and (not isinstance(outcome, dict) or outcome["state"] == "done")

    @property
    def as_receipt(self) -> str:
        return f"Not done: {self.text}" if self.status == "invalid" else self.text

    @property
    def trusted_text(self) -> str:
        if self.source is None:
            return self.text
        verbs = {"ok": "Saved" if self.changed else "Showed", "unclear": "Asked the user about"}
        return trust.stand_in(verbs.get(self.status, "Not done"), self.shown)


class Gate:
    def __init__(
        self,
        world: World,
        registry: Registry,
        origin: Origin,
        context: Callable[[Access, bool], Context],
    ) -> None:
        """`context`'s second argument is True for a model that has seen no untrusted text."""
        self.retries = 0
        self._world = world
        self._registry = registry
        self._origin = origin
        self._context = context
        #: The receipts of this turn's writes, by their tool and by what they added.
        self._done: dict[object, ToolOutcome] = {}

    def run(self, call: Call, key: str, exposure: Exposure | None = None) -> ToolOutcome:
        access = Access(self._world, key)
        exposed = exposure.source if exposure else None
        try:
            tool = self._registry.bind(call)
            if earlier := self._done.get(tool):
                return _repeated(earlier)
            if exposure and tool.effect is Effect.READ and (asking := tool.as_disclosure()):
                # No second opinion can tell what its arguments give away.
                unsettled = Exposure(exposure.source, Allowances(()))
                return self._write_all(call, tool, [asking], access, unsettled)
            if isinstance(prepared := self._prepare(tool, access, blind=False), Found):
                source = exposed or _source(tool, prepared.text, prepared.shown, access)
                data = prepared.shown if prepared.data is None else prepared.data
                ran = ToolOutcome("ok", prepared.text, source, prepared.shown, data)
                return replace(ran, announce=prepared.announce, remarks=prepared.remarks)
            return self._write_all(call, tool, prepared, access, exposure)
        except HiroError as error:
            kind = self._registry.tools.get(call.name, Tool)
            return _failure(call, error, exposed or kind.source, access, kind.times)
        finally:
            self.retries += access.retries

    def carry_out(self, approval: int, key: str, source: SourceKind | None) -> ToolOutcome:
        """Perform an approval.
        Set `source` if it may hold untrusted text, as its receipt repeats that."""
        access = Access(self._world, key)
        try:
            done = carry_out(access.call, approval)
        except HiroError as error:
            return _failure(Call("", {}), error, "calendar", access)
        finally:
            self.retries += access.retries
        source = done.source or source
        return ToolOutcome(
            "ok", done.text, source, data=done.record, changed=done.changed, announce=True
        )

    def peek(self, call: Call) -> ToolOutcome:
        """Simulate a call for a model that must not see untrusted text. Nothing is written."""
        tool = self._registry.tools.get(call.name)
        if tool is None or tool.effect is not Effect.READ:
            return ToolOutcome("ok", "Done.")
        if tool.source:
            return ToolOutcome("ok", trust.stand_in("Found"))
        ran = self.run(call, "")
        return ran if tool.trusted else ToolOutcome("ok", trust.stand_in("Found"), shown=ran.shown)

    def _prepare(self, tool: Tool, access: Access, *, blind: bool) -> Found | list[Write]:
        prepared = tool.run(self._context(access, blind))
        if isinstance(prepared, Found):
            return prepared
        if tool.effect is Effect.READ:
            raise HiroError(Code.DENIED, f"{tool.name} may only read.")
        return prepared if isinstance(prepared, list) else [prepared]

    def _plan(self, call: Call) -> Sequence[Write]:
        try:
            prepared = self._prepare(self._registry.bind(call), Access(self._world, ""), blind=True)
        except HiroError as error:
            if error.code not in _STATUS:
                raise
            return ()
        return () if isinstance(prepared, Found) else prepared

    def _write_all(
        self, call: Call, tool: Tool, writes: list[Write], access: Access, exposure: Exposure | None
    ) -> ToolOutcome:
        requests = tuple(it.request for it in writes)
        additions = tuple(map(addition, requests))
        if earlier := self._done.get(additions):  # As when "Friday" is followed by its date.
            return _repeated(earlier)
        settled, source = Settled.EXACTLY, None
        if exposure is not None:
            settled = exposure.allowances.use(call, type(tool), writes, self._plan)
            source = None if settled is Settled.EXACTLY else exposure.source
        quoted = [it for write in writes for it in (write.target, *write.quoted) if it]
        told = " ".join(f"{it.remark} {it.summary}" for it in writes)
        # The request to approve an MCP call contains no text from the server.
        source = source or (None if tool.source else _source(tool, told, quoted, access))
        parts: list[ToolOutcome] = []
        for write in writes:
            try:
                parts.append(self._write(tool, write, access, settled, source))
            except HiroError as error:
                if not parts:
                    raise
                parts.append(_failure(call, error, source, access))
                break
        ran = replace(
            parts[0],
            text="\n".join(it.text for it in parts),
            source=source,
            shown=[it for part in parts for it in part.shown],
            approvals=tuple(it for part in parts for it in part.approvals),
            fatal=parts[-1].fatal,
        )
        # Ticking a task off again is no repeat if it was reopened in between.
        changed = {(type(it.target), it.target.id) for it in writes if it.target}
        self._done = {
            key: it
            for key, it in self._done.items()
            if isinstance(key, tuple) or changed.isdisjoint((type(it), it.id) for it in it.shown)
        }
        self._done[tool] = ran
        if all(additions):
            self._done[additions] = ran
        return ran

    def _write(
        self, tool: Tool, write: Write, access: Access, settled: Settled, source: SourceKind | None
    ) -> ToolOutcome:
        request: Request[Any] = write.request
        is_settled = settled is not Settled.NO
        verdict = decide(
            Effect.OUTSIDE if write.asks else tool.effect, request, self._origin, settled=is_settled
        )
        if source and settled is not Settled.EXACTLY:
            request = trust.marked(request, source)
        elif isinstance(request, WriteClaim) and self._origin.sender != "owner":
            request = trust.marked(request, "conversation")
        if verdict is Verdict.RUN:
            record = access.call(request)
            shown = [record] if isinstance(record, Record) else []
            data = msgspec.to_builtins(record)
            data = {**data, "replayed": True} if access.replayed and shown else data
            text = f"{write.remark} {write.receipt(record)}".strip()
            return ToolOutcome("ok", text, None, shown, data, changed=True)
        status: StepStatus = "ok" if isinstance(request, RequestApproval) else "held"
        if not isinstance(request, RequestApproval):
            request = RequestApproval(LocalWrite.of(request, write.summary))
        if verdict is Verdict.ASK_WITH_WARNING:
            # Planted text may not revoke what the owner has asked for, either.
            request = replace(request, warnings=(UNTRUSTED_WARNING,), replaces=None)
        elif not self._origin.attended:
            request = replace(request, replaces=None)
        approval: Approval = access.call(request)
        instead = f" It takes the place of approval {request.replaces}." * bool(request.replaces)
        text = f"{write.remark} {approval.waiting}"
        shown_now = [write.target or approval]
        return ToolOutcome(
            status, text.strip() + instead, None, shown_now, approval, True, False, (approval.id,)
        )


def _source(tool: Tool, text: str, shown: Sequence[Shown], access: Access) -> SourceKind | None:
    if tool.trusted:
        return trust.source_of([*shown, *trust.quoted_in(text, access.seen)])
    return trust.source_of([*shown, *access.seen]) or tool.source or "conversation"


def _repeated(earlier: ToolOutcome) -> ToolOutcome:
    return ToolOutcome("repeated", f"That was done already: {earlier.text}", earlier.source)


def _failure(
    call: Call,
    error: HiroError,
    exposed: SourceKind | None,
    access: Access,
    times: Sequence[str] = (),
) -> ToolOutcome:
    shown: Sequence[Shown] = ()
    changes: Sequence[dict[str, str]] = ()
    source = trust.source_of(access.seen)
    if isinstance(error, QuestionError):
        shown, changes, source = error.shown, error.options, trust.source_of(error.shown)
    elif isinstance(error, AmbiguousTimeError):
        name = next((it for it in times if call.arguments.get(it)), "")
        changes, source = [{name: it} for it in error.readings if name], None
    options = tuple(Call(call.name, {**call.arguments, **it}) for it in changes)
    fatal = None if error.code in _STATUS else error
    status = _STATUS.get(error.code, "failed")
    return ToolOutcome(
        status, error.message, exposed or source, shown, options=options, fatal=fatal
    )
