"""Routes requests to actors and replies back, and ensures that every caller gets an answer.

A request is kept until answered. If its actor dies, the replacement gets it under the same id; if
that fails or the deadline passes, the caller gets an error. Request bodies are never decoded.
"""

from collections import Counter
from collections.abc import Callable

from actors.supervisor.log import LogFile
from protocol.clock import AwakeClock
from protocol.codec import Envelope, Kind, failure, seal, unpack
from protocol.errors import Code, HiroError
from protocol.message import ALL_ACTORS, SUPERVISOR, Failure

MAX_REQUESTS = 256
MAX_WAITING_BYTES = 64 * 1024 * 1024
MAX_DELIVERIES = 3
#: Work that may take longer than this is a turn or a build step, and the rest is a quick write.
_QUICK_SECONDS = 60.0
_MAX_CALLERS = 8


class _Pending:
    __slots__ = ("callers", "cancelled", "deadline", "delivered", "deliveries", "envelope", "frame")

    def __init__(self, caller: bytes, envelope: Envelope, frame: bytes, now: float) -> None:
        self.callers = [caller]
        self.envelope = envelope
        self.frame = frame
        self.deadline = now + envelope.timeout
        self.delivered = False
        self.deliveries = 0
        self.cancelled = False

    def outlasts(self, other: "_Pending") -> bool:
        """Whether this is slow work in progress, with a longer timeout than `other`'s work."""
        own, theirs = self.envelope, other.envelope
        longer_than = max(_QUICK_SECONDS, theirs.timeout if theirs.work else 0.0)
        return self.delivered and own.work and own.timeout > longer_than


class _Route:
    def __init__(self) -> None:
        self.peer: bytes | None = None
        self.requests: dict[str, _Pending] = {}
        self.size = 0
        self.holding = False
        self.refusal: HiroError | None = None


class Bus:
    def __init__(
        self, key: bytes, send: Callable[[bytes, bytes], bool], clock: AwakeClock, log: LogFile
    ) -> None:
        self._key = key
        self._send = send
        self._clock = clock
        self._log = log
        self._routes = {name: _Route() for name in (*ALL_ACTORS, SUPERVISOR)}
        self._pending: dict[str, _Pending] = {}
        self.draining = False
        self.next_deadline = float("inf")
        #: By actor and outcome.
        self.answered: Counter[tuple[str, str]] = Counter()

    def submit(self, caller: bytes, envelope: Envelope, frame: bytes) -> bool:
        """Take a request. Returns True if it is new, and False if a duplicate or refused."""
        route, twin = self._routes.get(envelope.to), self._pending.get(envelope.id)
        if twin and (twin.envelope.name, twin.envelope.body) == (envelope.name, envelope.body):
            twin.callers = [*twin.callers, caller][-_MAX_CALLERS:]
            return False
        if route is None or twin or not envelope.timeout >= 0:
            error = HiroError(Code.CONFLICT, "The request's id, address or deadline is wrong.")
            self._send(caller, seal(failure(envelope.id, error), self._key))
            return False
        if refusal := self._refusal(route, envelope, len(frame)):
            self.answered[envelope.to, refusal.code] += 1
            self._send(caller, seal(failure(envelope.id, refusal), self._key))
            return False
        pending = _Pending(caller, envelope, frame, self._clock.now)
        self._pending[envelope.id] = route.requests[envelope.id] = pending
        route.size += len(frame)
        self.next_deadline = min(self.next_deadline, pending.deadline)
        if envelope.work:
            self._log.event(
                "INFO", "work.accepted", request=envelope.id, name=envelope.name, to=envelope.to
            )
        self._deliver(route, pending)
        return True

    def relay(self, peer: bytes | None, envelope: Envelope, frame: bytes) -> None:
        """Pass on an actor's update, reply or failure. One that comes too late is dropped."""
        pending = self._pending.get(envelope.id)
        if pending is None or (route := self._routes[pending.envelope.to]).peer != peer:
            return
        if envelope.kind is Kind.UPDATE:
            for caller in pending.callers:
                self._send(caller, frame)
        elif envelope.kind is Kind.REPLY:
            self._settle(pending, frame, "ok")
        elif (code := unpack(envelope.body, Failure).code) is Code.DRAINING and route.holding:
            pending.delivered, pending.deliveries = False, 0  # Its replacement will take it.
        else:
            self._settle(pending, frame, code)

    def respond(self, envelope: Envelope) -> None:
        """The supervisor's own answer to a request that was addressed to it."""
        self.relay(None, envelope, seal(envelope, self._key))

    def cancel(self, request_id: str) -> None:
        if pending := self._pending.get(request_id):
            pending.cancelled = True
            if not self._tell_to_cancel(pending):
                self._fail(pending, HiroError(Code.CANCELLED, "Cancelled."))

    def expire(self) -> None:
        now = self._clock.now
        for pending in [it for it in self._pending.values() if it.deadline <= now]:
            self._tell_to_cancel(pending)
            envelope = pending.envelope
            doubt = " It may still take effect." if envelope.work and pending.deliveries else ""
            message = f"The {envelope.to} did not answer within {envelope.timeout:g} s.{doubt}"
            self._fail(pending, HiroError(Code.TIMEOUT, f"{message} See `hiro-supervisor status`."))
        deadlines = (pending.deadline for pending in self._pending.values())
        self.next_deadline = min(deadlines, default=float("inf"))

    def attach(self, actor: str, peer: bytes) -> None:
        route = self._routes[actor]
        route.peer, route.holding = peer, False
        for pending in route.requests.values():
            self._deliver(route, pending)

    def hold(self, actor: str) -> None:
        """Hold new requests for the actor's replacement."""
        self._routes[actor].holding = True

    def detach(self, actor: str) -> None:
        route = self._routes[actor]
        route.peer = None
        for pending in list(route.requests.values()):
            pending.delivered = False
            if pending.cancelled:
                self._fail(pending, HiroError(Code.CANCELLED, "Cancelled."))
            elif pending.deliveries >= MAX_DELIVERIES:
                message = (
                    f"The {actor} died {MAX_DELIVERIES} times while it had this request, which "
                    "may have taken effect. See `hiro-supervisor logs`."
                )
                self._fail(pending, HiroError(Code.UNAVAILABLE, message))

    def refuse(self, actor: str, refusal: HiroError | None) -> None:
        """Fail the actor's requests, now and until this is called with None."""
        route = self._routes[actor]
        route.refusal = refusal
        if refusal is not None:
            for pending in list(route.requests.values()):
                self._fail(pending, refusal)

    def is_pending(self, request_id: str) -> bool:
        return request_id in self._pending

    def backlog(self, actor: str) -> int:
        return len(self._routes[actor].requests)

    def work(self, actor: str) -> list[str]:
        requests = self._routes[actor].requests.values()
        return [f"{it.envelope.name} {it.envelope.id}" for it in requests if it.envelope.work]

    def has_delivered_work(self, actor: str) -> bool:
        return any(
            it.delivered and it.envelope.work for it in self._routes[actor].requests.values()
        )

    def _refusal(self, route: _Route, envelope: Envelope, size: int) -> HiroError | None:
        if envelope.work and self.draining:
            return HiroError(
                Code.DRAINING,
                "Hiro is draining and takes no new work. `hiro-supervisor resume` ends the drain.",
            )
        if len(route.requests) >= MAX_REQUESTS or route.size + size > MAX_WAITING_BYTES:
            return HiroError(Code.BUSY, f"The {envelope.to} is busy. Try again shortly.")
        return route.refusal

    def _deliver(self, route: _Route, pending: _Pending) -> None:
        if route.peer is None:
            return
        # While a restart waits for a turn, reads and shorter work go on being served.
        if route.holding and not any(it.outlasts(pending) for it in route.requests.values()):
            return
        if self._send(route.peer, pending.frame):
            pending.delivered = True
            pending.deliveries += 1

    def _tell_to_cancel(self, pending: _Pending) -> bool:
        peer = self._routes[pending.envelope.to].peer
        if peer is None or not pending.delivered:
            return False
        return self._send(peer, seal(Envelope(Kind.CANCEL, pending.envelope.id), self._key))

    def _fail(self, pending: _Pending, error: HiroError) -> None:
        self._settle(pending, seal(failure(pending.envelope.id, error), self._key), error.code)

    def _settle(self, pending: _Pending, frame: bytes, outcome: str) -> None:
        for caller in pending.callers:
            self._send(caller, frame)
        envelope = pending.envelope
        route = self._routes[envelope.to]
        del self._pending[envelope.id], route.requests[envelope.id]
        route.size -= len(pending.frame)
        self.answered[envelope.to, outcome] += 1
