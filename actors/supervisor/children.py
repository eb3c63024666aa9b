"""Manages one actor's process: starts it, monitors it and replaces it."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from actors.runtime.mailbox import Mailbox
from actors.supervisor import drain, restarts
from actors.supervisor.bus import Bus
from actors.supervisor.lifecycle import ANSWERING, Event, State, after
from actors.supervisor.log import LogFile
from launcher import process
from launcher.account_settings import DESKTOP
from launcher.home import Home
from launcher.log import EVENT_LINE, event_line, fields_of
from launcher.runtime import Boot, Runtime
from launcher.settings import Settings
from protocol.clock import AwakeClock
from protocol.codec import Envelope, Kind, pack
from protocol.control import EXIT_CANNOT_START, ActorStatus, Order, Problem, Report, SystemState
from protocol.errors import Code, HiroError
from protocol.message import BUILDER, MESSENGER, MODEL_AGENT, WEB

#: Three heartbeats.
HUNG_SECONDS = 6.0
_START_SECONDS = 120.0
_MEMORY_SECONDS = 5.0
_LINE_BYTES = 4096
#: Environment variables passed on, by actor. The web app needs the desktop's to reach the keyring.
_INHERITED = {
    MODEL_AGENT: (*process.NETWORK, *DESKTOP, "HIRO_MODEL_CACHE"),
    MESSENGER: (*process.NETWORK, *DESKTOP),
    WEB: DESKTOP,
}


class Shared(msgspec.Struct):
    """What the supervisor shares with each ManagedActor."""

    home: Home
    runtime: Runtime
    settings: Settings
    clock: AwakeClock
    mailbox: Mailbox
    bus: Bus
    log: LogFile
    send: Callable[[bytes, Envelope], object]
    state: SystemState = "starting"
    #: A requested pause (True) or resume (False), until the scheduler has recorded it.
    pause: bool | None = None
    #: The loop is paused, or is to be. The builder is then kept drained.
    loop_halted: bool = False


class ManagedActor:
    """One supervised actor. Methods run on the supervisor's loop unless they say otherwise."""

    def __init__(self, name: str, shared: Shared) -> None:
        self.name = name
        self.state = State.WAITING
        self.incarnation = ""
        self.peer: bytes | None = None
        self.report: Report | None = None
        self.due_at: float | None = 0.0
        #: The governor is changing its code, so it is not started.
        self.held = False
        #: If False, the actor is stopped and then removed.
        self.is_wanted = True
        self._shared = shared
        self._child: process.Child | None = None
        self._order = Order(0, "drain")
        self._spawns = 0
        self._spawned_at = self._heard_at = self._memory_check_at = self._cpu_seconds = 0.0
        self._deaths: list[float] = []
        self._outdated = False
        self._left_as_planned = False
        #: Why the supervisor is ending the process, when that is for a fault.
        self._cause: str | None = None
        self._last_error: str | None = None

    @property
    def settled(self) -> bool:
        return self.state is State.FAILED or (self.state is State.UP and not self._outdated)

    @property
    def has_obeyed(self) -> bool:
        return self.report is not None and self.report.order == self._order.number

    @property
    def _is_leaving_as_planned(self) -> bool:
        return self.state is State.LEAVING and self._cause is None

    def advance(self) -> None:
        """Take the next step, if its time has come."""
        if self.state is State.WAITING:
            is_due = self.due_at is not None and self._shared.clock.now >= self.due_at
            if is_due and self.is_wanted and not self.held:
                self._spawn()
        elif self.state is State.UP and (self._outdated or not self.is_wanted):
            self._move(Event.RETIRE)
            self._shared.bus.hold(self.name)
            self.instruct()
        elif self.state is State.RETIRING:
            busy = drain.obstacles(self.state, self.report, self._order.number, [])
            if not busy and not self._shared.bus.has_delivered_work(self.name):
                self._move(Event.DISMISS)
                self.instruct()

    def hear(self, peer: bytes, report: Report) -> None:
        self.report, self._heard_at = report, self._shared.clock.now
        if self.state is State.STARTING:
            self._move(Event.READY)
            self.peer, self._left_as_planned = peer, False
            self._shared.log.event("INFO", "actor.ready", actor=self.name)
            # Deliver requests first, so that its report on a drain order includes them.
            self._shared.bus.attach(self.name, peer)
            self.instruct()

    def instruct(self, *, leave: bool = False) -> None:
        if self.peer is None:
            return
        running = self.state is State.UP and not self._shared.bus.draining
        running = running and not (self.name == BUILDER and self._shared.loop_halted)
        leave = leave or self.state is State.LEAVING
        self._order = Order(
            self._order.number + 1, "exit" if leave else "run" if running else "drain"
        )
        self.inform()

    def inform(self) -> None:
        """Resend the current order, with the system's latest state."""
        if self.peer is not None:
            shared = self._shared
            order = msgspec.structs.replace(self._order, state=shared.state, pause=shared.pause)
            shared.send(self.peer, Envelope(Kind.ORDER, body=pack(order)))

    def replace(self) -> None:
        """Restart at the operator's request, resetting the count of crashes."""
        self._deaths = []
        if self.state is State.FAILED:
            self._move(Event.REVIVE)
            self._shared.bus.refuse(self.name, None)
        self._outdated = self.state is not State.WAITING
        self.due_at = 0.0 if self.state is State.WAITING else None

    def watch(self) -> None:
        """Look for a hang, or too much memory."""
        if self._child is None:
            return
        now, pid = self._shared.clock.now, self._child.pid
        if self.state is State.STARTING and now - self._spawned_at < _START_SECONDS:
            # It has no heartbeat yet, so using the processor is its sign of life.
            used, self._cpu_seconds = self._cpu_seconds, process.cpu_seconds(pid)
            self._heard_at = now if self._cpu_seconds > used else self._heard_at
        if now - self._heard_at > HUNG_SECONDS:
            self._cause = f"it hung: nothing was heard from it for {HUNG_SECONDS:g} s"
            self._child.kill()
        elif self.state is State.UP and not self._outdated and now >= self._memory_check_at:
            self._memory_check_at = now + _MEMORY_SECONDS
            ceiling = self._shared.settings.supervisor.memory_ceiling_mib
            if process.memory_bytes(pid) > ceiling << 20:
                self._cause = f"it used more than [supervisor] memory_ceiling_mib ({ceiling})"
                self._outdated = True

    def obstacles(self) -> list[str]:
        work = self._shared.bus.work(self.name)
        found = drain.obstacles(self.state, self.report, self._order.number, work)
        return [f"{self.name}: {obstacle}" for obstacle in found]

    def problems(self) -> list[Problem]:
        if self.state is State.FAILED:
            return [Problem(self.failure().message, fatal=True, actor=self.name)]
        if self.state not in ANSWERING or self.report is None:
            return [Problem(f"The {self.name} is {self.state}.")]
        return list(self.report.problems)

    def status(self) -> ActorStatus:
        restarts, last_error = max(self._spawns - 1, 0), self._last_error
        restarting = self._is_leaving_as_planned or self._left_as_planned
        if self._child is None:
            return ActorStatus(
                None, self.state, restarts, last_error=last_error, restarting=restarting
            )
        return ActorStatus(
            self._child.pid,
            self.state,
            restarts,
            round(self._shared.clock.now - self._spawned_at, 1),
            process.memory_bytes(self._child.pid),
            self.report.transactions if self.report else (),
            last_error,
            restarting,
        )

    def await_exit(self, seconds: float) -> None:
        if self._child is not None:
            if self.peer is None or not process.await_exit_of(self._child.pid, seconds):
                self._child.kill()
            self._child.wait()

    def _move(self, event: Event) -> None:
        self.state = after(self.state, event)

    def _spawn(self) -> None:
        shared = self._shared
        self._move(Event.SPAWN)
        self.incarnation = os.urandom(8).hex()
        self._spawns += 1
        self._spawned_at = self._heard_at = shared.clock.now
        self.due_at, self._cause, self._outdated, self._cpu_seconds = None, None, False, 0.0
        wanted = _INHERITED.get(self.name, ())
        settings = shared.settings
        if self.name != MODEL_AGENT:
            settings = msgspec.structs.replace(
                settings,
                model=msgspec.structs.replace(settings.model, api_key=None),
                improve=msgspec.structs.replace(settings.improve, model_api_key=None),
            )
        try:
            child = self._child = process.Child(
                process.python_module(f"actors.{self.name.replace('-', '_')}.main"),
                shared.home.path,
                process.inherited(wanted),
                mark=f"{shared.runtime.mark}/{self.incarnation}",
            )
        except HiroError as error:
            self._exited(1, error.message)
            return
        address, mark = shared.runtime.address, shared.runtime.mark
        boot = Boot(
            self.incarnation, str(shared.home.path), address, mark, settings, self._spawns == 1
        )
        child.tell(msgspec.json.encode(boot))
        shared.log.event("INFO", "actor.spawned", actor=self.name, pid=child.pid)
        threading.Thread(target=self._attend, args=(child,), daemon=True).start()

    def _attend(self, child: process.Child) -> None:
        """Wait for the process to exit and report it. Runs on its own thread."""
        last_words: list[str] = []
        reader = threading.Thread(target=self._file_output, args=(child, last_words), daemon=True)
        reader.start()
        code = child.wait()
        reader.join(0.0 if code < 0 else 0.5)  # A killed process leaves no final message.
        self._shared.mailbox.post(partial(self._exited, code, "".join(last_words)))
        child.end()

    def _file_output(self, child: process.Child, last_words: list[str]) -> None:
        """Log the actor's output, on its own thread. It must keep reading, or the actor blocks."""
        with child.output:
            while raw := child.output.readline(_LINE_BYTES):
                line = raw.decode(errors="replace").rstrip()
                if not (event := EVENT_LINE.fullmatch(line)):
                    last_words[:] = [line]
                    line = event_line("WARNING", "output", text=line)
                elif event[2] == "actor.failed":
                    last_words[:] = [fields_of(event[3])["error"]]
                self._shared.log.write(self.name, line)

    def _exited(self, code: int, last_words: str) -> None:
        shared = self._shared
        self._left_as_planned = self._is_leaving_as_planned
        self._move(Event.EXIT)
        self._child = self.peer = self.report = None
        self.incarnation = ""
        shared.bus.detach(self.name)
        if self._left_as_planned:
            self.due_at = 0.0
            shared.log.event("INFO", "actor.retired", actor=self.name)
            return
        self._last_error = self._cause or _describe_exit(code, last_words)
        policy, now = shared.settings.supervisor, shared.clock.now
        self._deaths = [*restarts.recent(self._deaths, now, policy), now]
        delay = restarts.delay_after(len(self._deaths), policy)
        shared.log.event("ERROR", "actor.died", actor=self.name, error=self._last_error)
        if delay is None or code == EXIT_CANNOT_START:
            self._move(Event.GIVE_UP)
            shared.bus.refuse(self.name, self.failure())
            shared.log.event("ERROR", "actor.given-up", actor=self.name)
        else:
            self.due_at = now + delay

    def failure(self) -> HiroError:
        return HiroError(
            Code.UNAVAILABLE,
            f"The {self.name} has been given up on: {str(self._last_error).rstrip('.')}. "
            f"`hiro-supervisor restart {self.name}` tries it again.",
        )


def _describe_exit(code: int, last_words: str) -> str:
    if code < 0:
        with suppress(ValueError):
            return f"it was killed by {signal.Signals(-code).name}"
    return last_words or f"it exited with status {code}"
