"""`hiro-supervisor status`."""

import socket
from contextlib import suppress
from datetime import datetime

import msgspec

from launcher import runtime
from launcher.home import Home
from launcher.runtime import Runtime
from launcher.settings_file import load_settings
from ops import terminal
from ops.cli import Arguments, report
from ops.settings_mismatch import compare_settings
from protocol.control import ActorStatus, Status
from protocol.errors import HiroError
from protocol.message import ACTORS, SUPERVISOR


def show(arguments: Arguments) -> int:
    home = Home.find()
    running = _glance(home) or _enquire(home)
    try:
        settings = load_settings(home)
        if running is not None:
            compare_settings(running[0], settings)
    except HiroError as error:
        terminal.note(error.message)  # A mistake in hiro.toml must not hide a running system.
    status = running[1] if running else stopped()
    report(arguments, status, "" if arguments.json else describe(status))
    return 0 if running else 3


def _glance(home: Home) -> tuple[Runtime, Status] | None:
    """Get the status over a raw socket, since importing ZeroMQ or an HTTP client would make this
    command a third slower."""
    if (found := runtime.published(home)) is not None:
        with suppress(OSError, msgspec.DecodeError), socket.socket() as link:
            link.settimeout(1)
            link.connect(("127.0.0.1", found.health_port))
            link.sendall(f"GET {found.status_route} HTTP/1.0\r\n\r\n".encode())
            body = link.makefile("rb").read(2**20).partition(b"\r\n\r\n")[2]
            return found, msgspec.json.decode(body, type=Status)
    return None


def _enquire(home: Home) -> tuple[Runtime, Status] | None:
    """Get the status over the bus, which tells a stopped system from a starting or frozen one."""
    from ops import connection

    return connection.find(home)


def stopped() -> Status:
    return Status("stopped", actors=dict.fromkeys(ACTORS, ActorStatus(None, "stopped", 0)))


def describe(status: Status) -> str:
    if status.state == "stopped":
        return "Hiro is stopped."
    own = ActorStatus(status.pid, "up", 0, status.uptime_seconds, status.memory_bytes)
    rows = [
        (
            name,
            actor.pid,
            actor.state,
            _duration(actor.uptime_seconds) if actor.pid else None,
            actor.restarts if name != SUPERVISOR else None,
            f"{actor.memory_bytes >> 20} MiB" if actor.pid else None,
            ", ".join(
                f"{it.name} {it.request} ({_duration(it.seconds)})" for it in actor.transactions
            ),
        )
        for name, actor in {SUPERVISOR: own, **status.actors}.items()
    ]
    heading = ("PROCESS", "PID", "STATE", "UPTIME", "RESTARTS", "MEMORY", "TRANSACTION")
    lines = [
        f"Hiro is {status.state}. Health: {status.health_url}",
        terminal.table([heading, *rows]),
    ]
    if status.web_url:
        lines.append(f"Web app: {status.web_url} (`hiro web` signs you in)")
    if model := status.details.get("model"):
        lines.append(f"Model: {model['name']} ({model['state']})")
    if revision := status.details.get("revision"):
        lines.append(f"Revision: {revision[:12]}")
    if status.paused_at:
        lines.append(f"The improvement loop has been paused since {local_time(status.paused_at)}.")
    elif status.resumed_at:
        lines.append(f"Last resumed at {local_time(status.resumed_at)}.")
    lines += [f"Waiting for {obstacle}" for obstacle in status.waiting_for]
    lines += [f"Problem: {problem.reason}" for problem in status.problems]
    return "\n".join(lines)


def local_time(moment: str | datetime) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def _duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"
