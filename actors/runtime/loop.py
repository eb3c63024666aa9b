"""The one actor loop: readiness, heartbeat, dispatch, deadlines, back-pressure and drain.

An actor is a `setup` function that opens what it owns and registers its handlers. The loop's
thread alone touches the socket, and runs no handler, so a busy actor still sends heartbeats.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar

import msgspec

from actors.runtime.mailbox import Mailbox
from actors.runtime.transactions import Transactions
from actors.runtime.workers import Chore, Lane
from launcher import process
from launcher.home import Home
from launcher.log import fault, log
from launcher.runtime import Boot, holding
from protocol.cancel import Cancel
from protocol.clock import AwakeClock, until_next_multiple
from protocol.codec import BadFrameError, Envelope, Kind, failure, pack, seal, unpack, unseal
from protocol.control import EXIT_CANNOT_START, HEARTBEAT_SECONDS, Order, Problem, Report
from protocol.errors import Code, HiroError
from protocol.message import Request, Update
from protocol.sockets import Spoke

#: How often deadlines are looked at while there are any, and changes of state reported.
_TICK_SECONDS = 0.05
#: Seconds that a handler may outlive its cancellation before health degrades, and before exit.
_OVERDUE_SECONDS, _STUCK_SECONDS = 3.0, 15.0
#: A transaction that the actor began by itself has no caller to set its deadline.
_OWN_TRANSACTION_SECONDS = 60.0

Q = TypeVar("Q", bound=Request[Any])


class _Route(NamedTuple):
    kind: type[Request[Any]]
    handler: Callable[[Any, "Call"], object]
    lane: Lane
    grace: float | None


class Call:
    """What a handler knows of the request that it is serving."""

    def __init__(self, actor: "Actor", request_id: str, route: _Route, seconds: float) -> None:
        self.id = request_id
        self.cancel = Cancel()
        self._actor = actor
        self._route = route
        self._claim = threading.Lock()
        self._cancelled_at = float("inf")
        #: The number of requests ahead of it, as last reported to the caller.
        self._ahead = 0
        self._alarm: tuple[float, Callable[[], object]] | None = None
        self._early_reply: Envelope | None = None
        self.limit(seconds)

    def limit(self, seconds: float, remedy: str = "") -> None:
        """Set the deadline to `seconds` from now."""
        self._deadline = self._actor.clock.now + seconds
        self._limit = (seconds, remedy)

    def update(self, update: Update) -> None:
        self._actor.send(Envelope(Kind.UPDATE, self.id, pack(update)))

    def set_alarm(self, seconds: float, ring: Callable[[], object]) -> None:
        """Replace any alarm. `ring` runs on the loop's thread, so it must not block."""
        self._alarm = (self._actor.clock.now + seconds, ring)

    def clear_alarm(self) -> None:
        self._alarm = None

    def reply_early(self, result: object) -> None:
        """Reply now and let the handler continue. As nobody then waits, a drain cancels it."""
        self._early_reply = Envelope(Kind.REPLY, self.id, pack(result))
        self._actor.send(self._early_reply)


class Actor:
    def __init__(self, boot: Boot) -> None:
        self.home = Home(Path(boot.home))
        self.settings = boot.settings
        self.address = boot.address
        #: No actor of its name came before it in this run, so no caller awaits older work.
        self.is_first = boot.is_first
        self.clock = AwakeClock()
        #: What the actor owns. It is closed when the supervisor orders an exit.
        self.resources = ExitStack()
        #: Called for every report, on the loop's thread, so they must not block.
        self.problems: list[Callable[[], list[Problem]]] = []
        self.details: dict[str, Callable[[], object]] = {}
        #: Called with each supervisor order, on the loop's thread.
        self.on_order: list[Callable[[Order], object]] = []
        self.transactions = Transactions(self.clock, self.refresh)
        self._incarnation = boot.incarnation
        self._mailbox = Mailbox()
        self._spoke = Spoke(boot.address.port)
        self._quick = Lane(threads=2, capacity=128)
        self._routes: dict[str, _Route] = {}
        self._chores: list[tuple[Chore, str | None]] = []
        self._calls: dict[str, Call] = {}
        self._order = Order(0, "drain")
        self._order_at = 0.0
        self._report_at = 0.0
        self._tick_at = 0.0
        #: Set by the first order, which arrives after any requests that a predecessor left.
        self._has_inherited = threading.Event()

    @property
    def draining(self) -> bool:
        """Whether a drain was ordered.
        Before its first order, an actor serves requests but starts no work of its own."""
        return self._order.number > 0 and self._order.action != "run"

    def handle(
        self,
        kind: type[Q],
        handler: Callable[[Q, Call], object],
        *,
        lane: Lane | None = None,
        grace: float | None = None,
    ) -> None:
        """Register a handler. A work request runs as a transaction, which a drain waits for.
        If it changes nothing outside, give it a `grace`, after which a drain cancels it."""
        self._routes[kind.__name__] = _Route(kind, handler, lane or self._quick, grace)

    def chore(
        self, name: str, work: Callable[[], object], *, every: float, topic: str | None = None
    ) -> Chore:
        """Register background work. It is also woken when a drain ends or `topic` is announced."""
        chore = Chore(name, work, every)
        self._chores.append((chore, topic))
        return chore

    def awaited(self) -> set[str]:
        """Return the ids of open requests, inherited ones too.
        Never call this on the loop's thread."""
        if not self.is_first:
            self._has_inherited.wait()
        return {it.request for it in self.transactions.listed()}

    def announce(self, topic: str) -> None:
        self.send(Envelope(Kind.CHANGED, name=topic))

    def send(self, envelope: Envelope) -> None:
        self._mailbox.post(partial(self._spoke.send, seal(envelope, self.address.key)))

    def refresh(self) -> None:
        """Report now, ahead of any reply, because health or a transaction has changed."""
        self._mailbox.post(self._report)

    def run(self) -> None:
        self._report()
        for chore, _ in self._chores:
            chore.start()
        while self._order.action != "exit":
            wake_at = min(self._tick_at, self._report_at) if self._calls else self._report_at
            pause = max(wake_at - self.clock.now, 0) + 0.001
            arrived, woken = self._spoke.wait(pause, self._mailbox.wakeup)
            now = self.clock.advance()
            if woken:
                self._mailbox.deliver()
            if arrived:
                self._receive(self._spoke.receive())
            if now >= self._tick_at:
                self._tick_at = now + _TICK_SECONDS
                self._watch_deadlines(now)
            if now >= self._report_at:
                self._report()

    def _receive(self, frame: bytes) -> None:
        try:
            envelope = unseal(frame, self.address.key)
        except BadFrameError:
            return  # Another program has the port of a supervisor that died, and we are exiting.
        match envelope.kind:
            case Kind.REQUEST if envelope.id not in self._calls:
                self._admit(envelope)
            case Kind.REQUEST if reply := self._calls[envelope.id]._early_reply:
                self.send(reply)
            case Kind.CANCEL if envelope.id in self._calls:
                self._cancel(self._calls[envelope.id], HiroError(Code.CANCELLED, "Cancelled."))
            case Kind.ORDER:
                self._obey(unpack(envelope.body, Order))
            case Kind.CHANGED:
                for chore in (chore for chore, topic in self._chores if topic == envelope.name):
                    chore.wake()

    def _obey(self, order: Order) -> None:
        self._order, self._order_at = order, self.clock.now
        self.transactions.set_draining(order.action != "run")
        self._has_inherited.set()
        if order.action != "run":
            self._refuse_waiting()
        for listener in self.on_order:
            listener(order)
        self._report()
        for chore, _ in self._chores if order.action == "run" else ():
            chore.wake()

    def _refuse_waiting(self) -> None:
        """Refuse requests queued in slow lanes.
        If we are only being replaced, the bus keeps them."""
        message = "Hiro is draining, so that was not begun. See `hiro-supervisor status`."
        for lane in {it._route.lane for it in self._calls.values() if it._route.lane.waiting}:
            for call in reversed(self._line(lane)[lane.threads :]):
                self._drop(call, HiroError(Code.DRAINING, message))

    def _line(self, lane: Lane) -> list[Call]:
        return [it for it in self._calls.values() if it._route.lane is lane]

    def _tell_waiting(self, lane: Lane) -> None:
        if lane.waiting is None:
            return
        for place, call in enumerate(self._line(lane)):
            if (ahead := max(place + 1 - lane.threads, 0)) != call._ahead:
                call._ahead = ahead
                call.update(Update("progress", lane.waiting(ahead)))

    def _admit(self, envelope: Envelope) -> None:
        route = self._routes.get(envelope.name)
        if route is None or route.kind.work != envelope.work:
            refusal = HiroError(
                Code.UNAVAILABLE,
                f"The running Hiro does not know the request {envelope.name}. If you have just "
                "upgraded, run `hiro-supervisor stop` and try again.",
            )
        elif route.lane.load >= route.lane.capacity:
            refusal = HiroError(Code.BUSY, "Hiro is busy with earlier requests. Try again shortly.")
        else:
            call = self._calls[envelope.id] = Call(self, envelope.id, route, envelope.timeout)
            route.lane.load += 1
            if envelope.work:
                self.transactions.open(call, envelope.name, envelope.id)
                self._report_soon()
            route.lane.submit(partial(self._serve, call, envelope.body))
            self._tell_waiting(route.lane)
            return
        self.send(failure(envelope.id, refusal))

    def _serve(self, call: Call, body: bytes) -> None:
        """Run the handler, on a lane's thread, and post its reply to the loop."""
        if not call._claim.acquire(blocking=False):
            return  # It was cancelled while it waited.
        kind, key = call._route.kind, self.address.key
        started, outcome = time.monotonic(), "ok"
        try:
            result = call._route.handler(unpack(body, kind), call)
            frame = seal(Envelope(Kind.REPLY, call.id, pack(result)), key)
        except Exception as raised:
            error = raised if isinstance(raised, HiroError) else _unforeseen(raised, call)
            frame, outcome = seal(failure(call.id, error), key), error.code
            self.refresh()
        if kind.work:
            ms = round((time.monotonic() - started) * 1000)
            log("INFO", "work.ended", request=call.id, name=kind.__name__, outcome=outcome, ms=ms)
        self._mailbox.post(partial(self._finish, call, frame))

    def _finish(self, call: Call, frame: bytes) -> None:
        del self._calls[call.id]
        call._route.lane.load -= 1
        if call._route.kind.work:
            self.transactions.close(call)
            self._report()
        self._spoke.send(frame)
        self._tell_waiting(call._route.lane)

    def _cancel(self, call: Call, reason: HiroError) -> None:
        call.cancel.set(reason)
        call._cancelled_at = min(call._cancelled_at, self.clock.now)
        self._drop(call, reason)

    def _drop(self, call: Call, reason: HiroError) -> None:
        """Fail the call with `reason`, unless its handler has begun."""
        if call._claim.acquire(blocking=False):
            self._finish(call, seal(failure(call.id, reason), self.address.key))

    def _watch_deadlines(self, now: float) -> None:
        for call in list(self._calls.values()):
            grace = call._route.grace if self.draining else None
            if now - call._cancelled_at > _STUCK_SECONDS:
                _die(1, f"{call._route.kind.__name__} ignored its deadline")
            elif now >= call._deadline:
                seconds, remedy = call._limit
                message = f"It was stopped at its time limit of {seconds:g} s. {remedy}"
                self._cancel(call, HiroError(Code.TIMEOUT, message.strip()))
            elif grace is not None and now >= self._order_at + grace:
                message = "Hiro is draining, so that was put off. See `hiro-supervisor status`."
                self._cancel(call, HiroError(Code.DRAINING, message))
            elif call._early_reply and self.draining:
                self._cancel(call, HiroError(Code.CANCELLED, "A drain cut the rest of that short."))
            elif (alarm := call._alarm) and now >= alarm[0]:
                call.clear_alarm()
                alarm[1]()

    def _report_soon(self) -> None:
        delay = 0.0 if self.transactions.draining else _TICK_SECONDS
        self._report_at = min(self._report_at, self.clock.now + delay)

    def _report(self) -> None:
        now = self.clock.now
        if stuck := self.transactions.own_longer_than(_OWN_TRANSACTION_SECONDS):
            _die(1, f"{stuck} was stuck for {_OWN_TRANSACTION_SECONDS:g} s")
        problems = [problem for source in self.problems for problem in source()]
        problems += [
            Problem(f"{call._route.kind.__name__} is ignoring its deadline")
            for call in self._calls.values()
            if now - call._cancelled_at > _OVERDUE_SECONDS
        ]
        details = {name: source() for name, source in self.details.items()}
        report = Report(
            self._incarnation,
            self._order.number,
            self.transactions.listed(),
            tuple(problems),
            details,
        )
        self._spoke.send(seal(Envelope(Kind.REPORT, body=pack(report)), self.address.key))
        self._report_at = now + until_next_multiple(HEARTBEAT_SECONDS)


def serve(setup: Callable[[Actor], None]) -> NoReturn:
    """Run an actor's process. Crash recovery and a normal start both come through here."""
    boot = msgspec.json.decode(sys.stdin.buffer.readline() or _die(1, "no boot line"), type=Boot)
    process.exit_with_owner(partial(_clear_up_after_supervisor, boot))
    threading.excepthook = lambda thread: _die(1, fault(thread.exc_value or RuntimeError()))
    try:
        actor = Actor(boot)
        try:
            setup(actor)
        except HiroError as error:
            _die(EXIT_CANNOT_START, error.message)
        gc.freeze()  # The modules stay for good, so no collection need go through them again.
        with actor.resources:
            actor.run()
    except Exception as error:
        _die(1, fault(error))
    os._exit(0)  # Unloading the interpreter would take longer than all the rest of a stop.


def _clear_up_after_supervisor(boot: Boot) -> None:
    """End the run's processes after the supervisor dies.
    The lock stops two survivors from ending each other too soon."""
    # Only this thread lives on in a fork. The others would record a swept child as a failed one.
    with suppress(OSError):
        if sys.platform != "win32" and os.fork():
            return
    with holding(Home(Path(boot.home)).run / "sweep.lock", 2):
        process.sweep(boot.mark)


def _unforeseen(error: Exception, call: Call) -> HiroError:
    log("ERROR", "handler.failed", request=call.id, error=fault(error))
    return HiroError(
        Code.INTERNAL,
        f"Hiro has a fault ({type(error).__name__}). Please report it, with the lines of "
        f"`hiro-supervisor logs --request {call.id}`.",
    )


def _die(status: int, reason: str) -> NoReturn:
    log("ERROR", "actor.failed", error=reason)
    os._exit(status)
