"""Entry point of the supervisor: locks the home, binds and publishes the ports, runs the loop."""

import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn, TypeVar

from actors.supervisor.health import HealthServer
from actors.supervisor.log import LogFile
from actors.supervisor.system import System
from launcher import process, runtime
from launcher.home import Home
from launcher.log import fault
from launcher.runtime import Runtime
from launcher.settings import DEFAULT_PORTS, ENVIRONMENT, Ports
from launcher.settings_file import load_settings
from protocol import sockets
from protocol.errors import Code, HiroError
from protocol.message import Address
from protocol.sockets import Hub

#: Long enough for an exiting supervisor to release the lock.
_LOCK_SECONDS = 5.0

T = TypeVar("T")


def supervise(home: Home, on_listening: Callable[[], object], *, echo: bool) -> NoReturn:
    settings = load_settings(home)
    home.create()
    with runtime.holding(home.lock, _LOCK_SECONDS):
        if stale := runtime.published(home):
            process.sweep(stale.mark)
        hub = _bind(Hub, "bus", settings.ports)
        health = _bind(HealthServer, "health", settings.ports)
        key = os.urandom(32)
        digests = runtime.digests(settings, key)
        run = Runtime(
            str(home.path),
            os.getpid(),
            Address(hub.port, key),
            process.new_mark(),
            digests,
            health.port,
            tuple(filter(os.environ.get, ENVIRONMENT)),
        )
        log = LogFile(home.log, int(settings.supervisor.log_mib * 2**20), echo=echo)
        system = System(home, settings, run, hub, log, f"http://127.0.0.1:{health.port}/health")
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: system.mailbox.post(system.on_signal))
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, lambda *_: system.mailbox.post(system.stop_when_safe))
        try:
            runtime.publish(home, run)
        except OSError as error:
            message = f"Cannot write in {home.run}: {error.strerror}. Free some space, or fix that."
            raise HiroError(Code.STORAGE, message) from None
        log.event("INFO", "system.starting", pid=run.pid, bus=hub.port, health=health.port)
        health.start(system.mailbox, system.snapshot, run.status_route)
        on_listening()
        try:
            system.run()
        except Exception as error:
            log.event("ERROR", "system.failed", error=fault(error))
            process.sweep(run.mark)
            raise
        finally:
            runtime.withdraw(home, run)
        hub.close()
        sockets.flush()
        os._exit(0)


def _bind(listen: Callable[[int], T], name: str, ports: Ports) -> T:
    """Bind a port and keep the socket, so no other program can take it before it is used."""
    chosen, default = getattr(ports, name), DEFAULT_PORTS[name]
    try:
        return listen(chosen or (0 if default in (ports.bus, ports.health, ports.web) else default))
    except OSError as error:
        if chosen:
            raise HiroError(
                Code.UNAVAILABLE,
                f"Cannot use port {chosen}, which [ports] {name} sets: {error.strerror}. "
                "End the program that has it, or change or remove that setting.",
            ) from None
    return listen(0)


if __name__ == "__main__":
    try:
        supervise(Home.find(), process.go_quiet, echo=False)
    except HiroError as failure:
        sys.exit(failure.message)
