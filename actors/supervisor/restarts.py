"""When to replace an actor that has died, and when to give up on it."""

from collections.abc import Sequence

import tenacity

from launcher.settings import SupervisorSettings

#: One death is most likely an accident, so the first replacement does not wait.
_BACK_OFF = tenacity.wait_chain(tenacity.wait_none(), tenacity.wait_exponential(0.025, max=2.0))


def recent(deaths: Sequence[float], now: float, policy: SupervisorSettings) -> list[float]:
    return [death for death in deaths if now - death <= policy.restart_window_seconds]


def delay_after(deaths: int, policy: SupervisorSettings) -> float | None:
    """Seconds to wait after that many deaths within the window. None once the budget is spent."""
    attempt = tenacity.RetryCallState(tenacity.Retrying(), None, (), {})
    attempt.attempt_number = deaths
    if tenacity.stop_after_attempt(policy.restart_budget + 1)(attempt):
        return None
    return _BACK_OFF(attempt)
