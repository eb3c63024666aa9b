"""Works out what prevents an actor from stopping safely. No timeout is involved."""

from actors.supervisor.lifecycle import ANSWERING, WITHOUT_PROCESS, State
from protocol.control import Report


def obstacles(state: State, report: Report | None, order: int, admitted: list[str]) -> list[str]:
    """Empty when the actor may be stopped.

    `order` is the number of the drain order that it was sent, and `admitted` names the work that
    the bus has accepted for it and not yet seen answered.
    """
    if state in WITHOUT_PROCESS:
        return [f"{name}, after its restart" for name in admitted]
    if state not in ANSWERING:
        return [f"it is {state}"]
    if report is None or report.order != order:
        return ["its word that it is draining"]
    return [f"{it.name} {it.request}".strip() for it in report.transactions] or admitted
