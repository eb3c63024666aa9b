"""Records every call that a turn's model made, in order, with its outcome."""

import msgspec
from msgspec.structs import replace

from actors.assistant.policy.gate import ToolOutcome
from protocol.chat import Step
from protocol.completion import Call


class Trace:
    def __init__(self) -> None:
        self._steps: list[Step] = []
        #: The calls parsed but not yet run, by their index in `_steps`.
        self._unrun: dict[int, Call] = {}

    def heard(self, call: Call, error: str | None) -> None:
        """Record a call as refused until it runs. With an `error` in its reply, it never will."""
        if not error:
            self._unrun[len(self._steps)] = call
        result = {"error": f"Nothing ran: {error}."}
        self._steps.append(Step(call.name, call.arguments, "refused", result))

    def ran(self, call: Call, ran: ToolOutcome, planned: Call | None = None) -> None:
        """Record a result, replacing the `planned` step if its arguments were filled in later."""
        worked = ran.status in ("ok", "held")
        result = msgspec.to_builtins(ran.data) if worked else {"error": ran.text}
        step = Step(call.name, call.arguments, ran.status, result)
        place = next((at for at, it in self._unrun.items() if it is (planned or call)), None)
        if place is None:
            self._steps.append(step)
        else:
            del self._unrun[place]
            self._steps[place] = step

    def ended(self, error: str | None) -> tuple[Step, ...]:
        reason = {"error": error or "It was not in the plan."}
        return tuple(
            replace(step, result=reason) if place in self._unrun else step
            for place, step in enumerate(self._steps)
        )
