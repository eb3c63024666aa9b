"""The state machine of an actor's process."""

from enum import StrEnum


class State(StrEnum):
    #: No process. One is due, at once or after a back-off.
    WAITING = "waiting"
    STARTING = "starting"
    UP = "up"
    #: Finishing its transactions before it is replaced.
    RETIRING = "retiring"
    #: Told to exit.
    LEAVING = "leaving"
    #: Given up on, until the operator restarts it.
    FAILED = "failed"


class Event(StrEnum):
    SPAWN = "spawn"
    READY = "ready"
    RETIRE = "retire"
    DISMISS = "dismiss"
    EXIT = "exit"
    GIVE_UP = "give-up"
    REVIVE = "revive"


TRANSITIONS = {
    (State.WAITING, Event.SPAWN): State.STARTING,
    (State.WAITING, Event.GIVE_UP): State.FAILED,
    (State.STARTING, Event.READY): State.UP,
    (State.STARTING, Event.EXIT): State.WAITING,
    (State.UP, Event.RETIRE): State.RETIRING,
    (State.UP, Event.EXIT): State.WAITING,
    (State.RETIRING, Event.DISMISS): State.LEAVING,
    (State.RETIRING, Event.EXIT): State.WAITING,
    (State.LEAVING, Event.EXIT): State.WAITING,
    (State.FAILED, Event.REVIVE): State.WAITING,
}

WITHOUT_PROCESS = (State.WAITING, State.FAILED)
ANSWERING = (State.UP, State.RETIRING)


def after(state: State, event: Event) -> State:
    if (state, event) not in TRANSITIONS:
        raise ValueError(f"an actor that is {state} cannot {event}")
    return TRANSITIONS[state, event]
