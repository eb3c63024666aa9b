"""The supervisor's loop. It holds no domain logic, so nothing in the domain can take it down."""

import os
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import msgspec

from actors.runtime.mailbox import Mailbox
from actors.supervisor.bus import Bus
from actors.supervisor.children import ManagedActor, Shared
from actors.supervisor.lifecycle import ANSWERING, WITHOUT_PROCESS, State
from actors.supervisor.log import LogFile
from actors.supervisor.metrics import Snapshot
from launcher import process, runtime, systemd
from launcher.home import Home
from launcher.runtime import Runtime
from launcher.settings import Settings, renewed
from launcher.settings_file import load_settings
from protocol import control, phone_chat
from protocol.clock import AwakeClock, until_next_multiple
from protocol.codec import BadFrameError, Envelope, Kind, failure, pack, seal, unpack, unseal
from protocol.control import LoopStatus, Problem, Report, Status, SystemState
from protocol.errors import Code, HiroError
from protocol.message import ACTORS, ALL_ACTORS, BUILDER, MESSENGER, SCHEDULER, SUPERVISOR, Update
from protocol.sockets import Hub

_WATCH_SECONDS = 1.0
_EXIT_SECONDS = _RECORD_SECONDS = 2.0
#: A wait shorter than this is not worth explaining.
_BRIEF_SECONDS = 0.3

#: A request to the supervisor. It yields what it is waiting for, and returns the reply.
Waiting = Generator[list[str], None, Status]


class _Waiter(msgspec.Struct):
    steps: Waiting
    since: float
    said: list[str] = []


class System:
    def __init__(
        self, home: Home, settings: Settings, run: Runtime, hub: Hub, log: LogFile, health_url: str
    ) -> None:
        self.mailbox = Mailbox()
        self._hub = hub
        self._key = run.address.key
        self._health_url = health_url
        self._clock = AwakeClock()
        self._log = log
        self._bus = Bus(self._key, hub.send, self._clock, log)
        self._shared = Shared(
            home, run, settings, self._clock, self.mailbox, self._bus, log, self._send
        )
        self._actors = {name: ManagedActor(name, self._shared) for name in ACTORS}
        self._waiters: dict[str, _Waiter] = {}
        self._refused: Counter[str] = Counter()
        self._state: SystemState = "starting"
        #: As the scheduler last reported it. The ledger is where a pause is kept.
        self._loop = LoopStatus()
        self._started = False
        self._signalled = False
        self._lock_inode = home.lock.stat().st_ino

    def run(self) -> None:
        watch_at = _WATCH_SECONDS
        wake_at = self._advance()
        while self._state != "stopped":
            pause = min(watch_at, wake_at, self._bus.next_deadline) - self._clock.now
            arrived, woken = self._hub.wait(self.mailbox.wakeup, max(pause, 0) + 0.001)
            now = self._clock.advance()
            # A request or reply that only passes through a healthy system changes nothing here.
            routine = arrived and self._receive() and self._state in ("running", "paused")
            if woken:
                self.mailbox.deliver()
            if now >= self._bus.next_deadline:
                self._bus.expire()
            if now >= watch_at:
                watch_at, routine = now + until_next_multiple(_WATCH_SECONDS), False
                self._watch()
            if not routine or woken or self._waiters or now >= wake_at:
                wake_at = self._advance()

    def on_signal(self) -> None:
        """Handle a stop signal: the first drains and then stops, and the second stops at once."""
        self._log.event("INFO", "system.signalled", forced=self._signalled)
        if self._signalled:
            self._shut_down(gently=False)
        self.stop_when_safe()

    def status(self) -> Status:
        actors = self._actors.values()
        problems = [problem for actor in actors for problem in actor.problems()]
        reports = [actor.report for actor in actors if actor.report]
        details = {name: it for report in reports for name, it in report.details.items()}
        return Status(
            state=self._state,
            pid=os.getpid(),
            health_url=self._health_url,
            web_url=details.get("web_url"),
            actors={actor.name: actor.status() for actor in actors},
            uptime_seconds=round(self._clock.now, 1),
            memory_bytes=process.memory_bytes(os.getpid()),
            waiting_for=tuple(self._obstacles()) if self._bus.draining else (),
            problems=(*problems, *([Problem(self._log.trouble)] if self._log.trouble else [])),
            details={name: it for name, it in details.items() if name != "loop"},
            paused_at=self._loop.paused_at,
            resumed_at=self._loop.resumed_at,
            events=self._loop.events,
        )

    def snapshot(self) -> Snapshot:
        backlog = {name: self._bus.backlog(name) for name in self._actors}
        return Snapshot(self.status(), dict(self._bus.answered), dict(self._refused), backlog)

    def _send(self, peer: bytes, envelope: Envelope) -> None:
        self._hub.send(peer, seal(envelope, self._key))

    def _receive(self) -> bool:
        """Handle one frame. Returns False for an actor's report, which may change the state."""
        peer = b""
        try:
            peer, frame = self._hub.receive()
            envelope = unseal(frame, self._key)
            return self._route(peer, envelope, frame)
        except BadFrameError as error:
            self._refuse(peer, error.refusal)
        except HiroError:
            self._refuse(peer, "malformed")
        return True

    def _refuse(self, peer: bytes, refusal: str) -> None:
        self._refused[refusal] += 1
        count = self._refused[refusal]
        if count.bit_count() == 1:  # Only at powers of two, so a flood cannot fill the log.
            self._log.event("WARNING", "frame.refused", reason=refusal, count=count)
        # Any reply that it cannot verify tells a client with a stale key to stop waiting.
        self._hub.send(peer, refusal.encode())

    def _route(self, peer: bytes, envelope: Envelope, frame: bytes) -> bool:
        match envelope.kind:
            case Kind.REQUEST:
                if self._bus.submit(peer, envelope, frame) and envelope.to == SUPERVISOR:
                    self._waiters[envelope.id] = _Waiter(self._serve(envelope), self._clock.now)
            case Kind.REPLY | Kind.UPDATE | Kind.FAILURE:
                self._bus.relay(peer, envelope, frame)
            case Kind.CANCEL:
                self._bus.cancel(envelope.id)
            case Kind.CHANGED:
                for actor in self._actors.values():
                    if actor.peer is not None and actor.peer != peer:
                        self._hub.send(actor.peer, frame)
            case Kind.REPORT:
                return self._hear(peer, unpack(envelope.body, Report))
        return True

    def _hear(self, peer: bytes, report: Report) -> bool:
        """Return whether the report is only a heartbeat, with nothing new in it."""
        is_old_news = False
        for actor in self._actors.values():
            if actor.incarnation == report.incarnation != "":
                is_old_news = actor.report == report
                if "loop" in report.details:
                    self._loop = msgspec.convert(report.details["loop"], LoopStatus)
                actor.hear(peer, report)
        if phone_chat.CONNECTED in report.details:
            self._want(MESSENGER, is_wanted=bool(report.details[phone_chat.CONNECTED]))
        return is_old_news

    def _want(self, name: str, *, is_wanted: bool) -> None:
        if name in self._actors:
            self._actors[name].is_wanted = is_wanted
        elif is_wanted:
            self._actors[name] = ManagedActor(name, self._shared)

    def _advance(self) -> float:
        """Let everything that was waiting move on. Returns when the next restart is due."""
        for _ in range(2):  # Twice, since requests and actors can unblock each other.
            if self._state != "stopped":
                if self._actors[SCHEDULER].state not in ANSWERING:
                    self._release()
                for actor in list(self._actors.values()):
                    actor.advance()
                    if not actor.is_wanted and actor.state in WITHOUT_PROCESS:
                        del self._actors[actor.name]
                self._derive_state()
            self._step_waiters()
        if self._signalled and self._state == "safe-to-stop":
            self._shut_down(gently=True)
        due = (it.due_at for it in self._actors.values() if not it.held)
        return min((it for it in due if it is not None), default=float("inf"))

    def _derive_state(self) -> None:
        if not self._started and all(actor.settled for actor in self._actors.values()):
            self._started = True
            systemd.notify("READY=1")
        self._follow_pause()
        state: SystemState = "paused" if self._loop.paused_at else "running"
        state = state if self._started else "starting"
        if self._bus.draining:
            state = "draining" if self._obstacles() else "safe-to-stop"
        if state != self._state:
            self._state = self._shared.state = state
            self._actors[SCHEDULER].inform()
            self._log.event("INFO", f"system.{state}")
            systemd.notify(f"STATUS={state}")

    def _follow_pause(self) -> None:
        shared, is_paused = self._shared, self._loop.paused_at is not None
        if (halted := is_paused if shared.pause is None else shared.pause) != shared.loop_halted:
            shared.loop_halted = halted
            self._actors[BUILDER].instruct()
        if shared.pause == is_paused and self._actors[SCHEDULER].has_obeyed:
            shared.pause = None

    def _obstacles(self) -> list[str]:
        return [obstacle for actor in self._actors.values() for obstacle in actor.obstacles()]

    def _watch(self) -> None:
        systemd.notify("WATCHDOG=1")
        for actor in self._actors.values():
            actor.watch()
        home = self._shared.home
        try:
            if home.lock.stat().st_ino != self._lock_inode:
                raise FileNotFoundError
            if runtime.published(home) != self._shared.runtime:
                runtime.publish(home, self._shared.runtime)
        except FileNotFoundError:
            # Nobody could find us to stop us, and a second system could start on the same data.
            self.stop_when_safe()
        except OSError:
            pass  # A full disk, say. It is tried again in a second.

    def _step_waiters(self) -> None:
        for request_id, waiter in list(self._waiters.items()):
            try:
                if self._bus.is_pending(request_id):
                    waiting_for = next(waiter.steps)
                    long = self._clock.now - waiter.since > _BRIEF_SECONDS
                    if long and waiting_for != waiter.said:
                        waiter.said = waiting_for
                        update = Update("notice", f"Waiting for {'; '.join(waiting_for)}")
                        self._bus.respond(Envelope(Kind.UPDATE, request_id, pack(update)))
                    continue
            except StopIteration as done:
                self._bus.respond(Envelope(Kind.REPLY, request_id, pack(done.value)))
            except HiroError as error:
                self._bus.respond(failure(request_id, error))
            del self._waiters[request_id]

    def _serve(self, envelope: Envelope) -> Waiting:
        request: Any = unpack(envelope.body, _REQUESTS.get(envelope.name))
        match request:
            case control.AwaitStart():
                yield from self._await_settled(ALL_ACTORS)
            case control.Drain():
                yield from self._await_safe()
            case control.Stop(at_once):
                if not at_once:
                    yield from self._await_safe()
                self._shut_down(gently=not at_once)
            case control.Resume():
                self._require_no_signal()
                yield from self._resume()
            case control.Pause():
                yield from self._pause()
            case control.Hold(actors):
                yield from self._hold(actors)
            case control.Release():
                self._release()
            case control.Restart(actors):
                self._require_no_signal()
                self._reload(actors)
                yield from self._await_settled(actors)
        return Status("stopped") if self._state == "stopped" else self.status()

    def _pause(self) -> Generator[list[str], None, None]:
        self._set_pause(True)
        while True:
            if self._actors[SCHEDULER].state is State.FAILED:
                raise self._actors[SCHEDULER].failure()
            if not self._shared.loop_halted:
                raise HiroError(Code.CANCELLED, "Hiro was resumed before the pause had begun.")
            builder = self._actors[BUILDER].obstacles()
            if self._loop.paused_at and not builder:
                return
            yield builder or ["scheduler: the end of what it is doing"]

    def _resume(self) -> Generator[list[str], None, None]:
        last, scheduler = self._loop.resumed_at, self._actors[SCHEDULER]
        was_halted = self._bus.draining or self._loop.paused_at is not None
        self._set_pause(False)
        self._set_draining(False)
        # Wait briefly for the scheduler to record the resume, so the reply shows it. The drain ends
        # regardless.
        deadline = self._clock.now + _RECORD_SECONDS
        while was_halted and self._loop.resumed_at == last and scheduler.state is State.UP:
            if self._clock.now > deadline:
                return
            yield ["scheduler: its record of that"]

    def _set_pause(self, pause: bool) -> None:
        self._shared.pause = pause
        self._actors[SCHEDULER].instruct()
        self._follow_pause()

    def _hold(self, names: tuple[str, ...]) -> Generator[list[str], None, None]:
        actors = self._named(names)
        for actor in actors:
            actor.held = True
            actor.replace()
        while busy := [it.name for it in actors if it.state not in WITHOUT_PROCESS]:
            if not all(it.held for it in actors):
                raise HiroError(Code.CANCELLED, "The actors were started again meanwhile.")
            yield busy

    def _named(self, names: tuple[str, ...]) -> list[ManagedActor]:
        return [actor for actor in self._actors.values() if actor.name in names]

    def _release(self) -> None:
        for actor in (it for it in self._actors.values() if it.held):
            actor.held = False
            actor.replace()

    def _await_settled(self, names: tuple[str, ...]) -> Generator[list[str], None, None]:
        while unsettled := [it for it in self._named(names) if not it.settled]:
            if self._state == "stopped":
                raise HiroError(Code.NOT_RUNNING, "Hiro was stopped meanwhile.")
            reports = [(actor.name, actor.report) for actor in unsettled if actor.report]
            busy = [
                f"{name}: {it.name} {it.request}" for name, r in reports for it in r.transactions
            ]
            yield busy or [f"{names[0] if len(names) == 1 else 'the actors'} to start"]

    def _await_safe(self) -> Generator[list[str], None, None]:
        self._set_draining(True)
        while self._state not in ("safe-to-stop", "stopped"):
            if not self._bus.draining:
                raise HiroError(Code.CANCELLED, "Hiro was resumed before the drain had ended.")
            yield self._obstacles()

    def _set_draining(self, draining: bool) -> None:
        if self._bus.draining != draining and self._state != "stopped":
            self._bus.draining = draining
            for actor in self._actors.values():
                actor.instruct()
            self._derive_state()

    def stop_when_safe(self) -> None:
        self._signalled = True
        systemd.notify("STOPPING=1")
        self._set_draining(True)

    def _require_no_signal(self) -> None:
        if self._signalled:
            raise HiroError(Code.DRAINING, "Hiro is stopping. Start it again once it has.")

    def _reload(self, names: tuple[str, ...]) -> None:
        if unknown := [name for name in names if name not in ALL_ACTORS]:
            raise HiroError(Code.INVALID, f"There is no actor {unknown[0]!r}.")
        if names == (MESSENGER,) and MESSENGER not in self._actors:
            raise HiroError(Code.NOT_FOUND, "The messenger runs only while a chat is connected.")
        shared = self._shared
        shared.settings = renewed(shared.settings, load_settings(shared.home), names)
        self._log.max_bytes = int(shared.settings.supervisor.log_mib * 2**20)
        digests = runtime.digests(shared.settings, self._key)
        shared.runtime = msgspec.structs.replace(shared.runtime, settings=digests)
        with suppress(OSError):  # On a full disk, commands go on saying that settings differ.
            runtime.publish(shared.home, shared.runtime)
        for actor in self._named(names):
            actor.replace()

    def _shut_down(self, *, gently: bool) -> None:
        if self._state == "stopped":
            return
        self._state = "stopped"
        systemd.notify("STOPPING=1")
        for actor in self._actors.values() if gently else ():
            actor.instruct(leave=True)
        for actor in self._actors.values():
            actor.await_exit(_EXIT_SECONDS if gently else 0)
            self._bus.refuse(
                actor.name,
                HiroError(Code.NOT_RUNNING, "Hiro was stopped before it had finished that."),
            )
        process.sweep(self._shared.runtime.mark)
        self._log.event("INFO", "system.stopped", forced=not gently)


_REQUESTS = {
    kind.__name__: kind
    for kind in (
        control.GetStatus,
        control.AwaitStart,
        control.Drain,
        control.Stop,
        control.Pause,
        control.Resume,
        control.Hold,
        control.Release,
        control.Restart,
    )
}
