"""Supervision messages: heartbeats, status, and requests to drain, pause, stop or restart."""

from typing import Any, ClassVar, Literal

from protocol.message import SUPERVISOR, Event, Message, Request

SystemState = Literal["starting", "running", "paused", "draining", "safe-to-stop", "stopped"]

#: An actor's exit status when starting it again cannot help, as with a damaged database.
EXIT_CANNOT_START = 78
HEARTBEAT_SECONDS = 2.0


class Transaction(Message, frozen=True):
    name: str
    request: str
    seconds: float


class Problem(Message, frozen=True):
    reason: str
    #: A fatal problem makes /health answer 503. Any other only degrades it.
    fatal: bool = False
    #: The actor that has been given up on, if that is the problem.
    actor: str | None = None


class Report(Message, frozen=True):
    """An actor's status report. The first signals that it is ready; the rest are heartbeats."""

    incarnation: str
    #: The last Order obeyed, so that a report from before a drain cannot pass for one after it.
    order: int
    transactions: tuple[Transaction, ...] = ()
    problems: tuple[Problem, ...] = ()
    #: Sections for /health, such as "model". The supervisor passes them on unread.
    details: dict[str, Any] = {}


class Order(Message, frozen=True):
    number: int
    action: Literal["run", "drain", "exit"]
    # The state of the whole system, which the scheduler records.
    state: SystemState = "starting"
    # The operator's request to pause or resume the improvement loop, until the scheduler stores it.
    pause: bool | None = None


class LoopStatus(Message, frozen=True):
    """The "loop" section in the `details` of the scheduler's reports."""

    paused_at: str | None = None
    resumed_at: str | None = None
    events: tuple[Event, ...] = ()


class ActorStatus(Message, frozen=True):
    pid: int | None
    state: str
    restarts: int
    uptime_seconds: float = 0.0
    memory_bytes: int = 0
    transactions: tuple[Transaction, ...] = ()
    last_error: str | None = None
    #: It is being replaced on purpose, as for a new setting, and its requests wait meanwhile.
    restarting: bool = False

    @property
    def is_down(self) -> bool:
        return self.state not in ("up", "retiring") and not self.restarting


class Status(Message, frozen=True):
    state: SystemState
    pid: int | None = None
    health_url: str | None = None
    web_url: str | None = None
    actors: dict[str, ActorStatus] = {}
    uptime_seconds: float = 0.0
    memory_bytes: int = 0
    waiting_for: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    details: dict[str, Any] = {}
    #: Set while the improvement loop is paused, also when a drain is what `state` shows.
    paused_at: str | None = None
    resumed_at: str | None = None
    # The recent paused, draining, safe-to-stop and resumed events, oldest first.
    events: tuple[Event, ...] = ()


class GetStatus(Request[Status], frozen=True):
    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = 5.0


class AwaitStart(Request[Status], frozen=True):
    """Wait until every actor is up or has been given up on."""

    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = 300.0


class Drain(Request[Status], frozen=True):
    """Answered once it is safe to stop. The drain goes on if the request times out."""

    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = 900.0


class Stop(Request[Status], frozen=True):
    """Drain, then end every process. If the request times out, nothing is ended."""

    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = Drain.timeout
    at_once: bool = False


class Pause(Request[Status], frozen=True):
    """Answered once the improvement loop has drained. It stays paused across restarts."""

    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = Drain.timeout


class Resume(Request[Status], frozen=True):
    """Undoes Drain and Pause."""

    to: ClassVar[str] = SUPERVISOR


class Hold(Request[Status], frozen=True):
    """Drain and stop these actors, queueing their requests until Release. Sent by the governor."""

    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = Drain.timeout
    actors: tuple[str, ...]


class Release(Request[Status], frozen=True):
    """Start the actors that are held. The scheduler's death releases them too."""

    to: ClassVar[str] = SUPERVISOR


class Restart(Request[Status], frozen=True):
    """Read hiro.toml again, and replace the actors, each at a boundary between transactions."""

    to: ClassVar[str] = SUPERVISOR
    timeout: ClassVar[float] = Drain.timeout
    actors: tuple[str, ...]


class Ping(Request[str], frozen=True):
    """Echo `text` from an actor's handler, to test the whole request path."""

    to: ClassVar[str] = "scheduler"
    text: str = ""
