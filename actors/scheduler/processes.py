"""Stops, restarts and health-checks the actors when Hiro's own checkout is promoted."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from protocol.clock import AwakeClock
from protocol.control import GetStatus, Hold, Release, Status
from protocol.message import ACTORS, BUILDER, SCHEDULER, Request

CHANGEABLE = tuple(it for it in ACTORS if it not in (SCHEDULER, BUILDER))
#: How long all must stay up to count as healthy, and how long to wait for that.
_STEADY_SECONDS, _TIMEOUT_SECONDS = 5.0, 180.0
_DEATHS = 3


class Processes:
    def __init__(
        self, call: Callable[[Request[Any]], Status], on_start: Callable[[], None]
    ) -> None:
        self._call = call
        self._on_start = on_start

    @contextmanager
    def held(self) -> Iterator[None]:
        """Drain and stop the actors for the `with` block, then restart them. Requests wait."""
        try:
            self._call(Hold(CHANGEABLE))
            yield
        finally:
            self._on_start()
            self._call(Release())

    def trouble(self) -> str | None:
        return _trouble(self._call(GetStatus()))

    def watch(self) -> str | None:
        """Wait until the actors are steadily up and return None, or return why they are not."""
        clock, first = AwakeClock(), self._call(GetStatus())
        steady_since, pids = 0.0, list[int | None]()
        while True:
            status, now = self._call(GetStatus()), clock.advance()
            actors = {name: status.actors[name] for name in CHANGEABLE}
            for name, actor in actors.items():
                if (
                    actor.state == "failed"
                    or actor.restarts - first.actors[name].restarts > _DEATHS
                ):
                    return f"the {name} does not stay up ({actor.last_error})."
            trouble, latest = _trouble(status), [it.pid for it in actors.values()]
            if trouble or latest != pids:
                steady_since, pids = now, latest
            if now - steady_since >= _STEADY_SECONDS:
                return None
            if now > _TIMEOUT_SECONDS:
                return trouble or "its processes keep restarting."
            time.sleep(0.1)


def _trouble(status: Status) -> str | None:
    """Return why Hiro is unhealthy, ignoring non-fatal problems such as a model outage."""
    for name in CHANGEABLE:
        if status.actors[name].state != "up":
            return f"the {name} is {status.actors[name].state}."
    return next((it.reason for it in status.problems if it.fatal), None)
