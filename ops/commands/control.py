"""`hiro-supervisor start`, `drain`, `pause`, `resume`, `stop` and `restart`."""

from launcher import process, runtime
from launcher.home import Home
from launcher.settings_file import load_settings
from ops import connection, terminal
from ops.cli import Arguments, report
from ops.commands import status
from ops.connection import Running
from ops.settings_mismatch import compare_settings
from protocol.control import Drain, GetStatus, Pause, Restart, Resume, Status, Stop
from protocol.errors import Code, HiroError
from protocol.message import ALL_ACTORS, Request

_FORCED_DRAIN_SECONDS = 5.0


def start(arguments: Arguments) -> int:
    home = Home.find()
    settings = load_settings(home)
    if arguments.foreground and connection.find(home) is None:
        from actors.supervisor.main import supervise

        try:
            supervise(home, lambda: None, echo=True)
        except HiroError as error:
            if error.code is not Code.BUSY:  # BUSY means that another start came first.
                raise
    running, started = connection.launch(home)
    compare_settings(running.runtime, settings)
    now = running.status
    said = f"Hiro is {'' if started else 'already '}{now.state}. Health: {now.health_url}"
    if now.state in ("draining", "safe-to-stop"):
        terminal.note("It takes no new work until `hiro-supervisor resume`.")
    elif now.paused_at:
        terminal.note("Only the improvement loop is, until `hiro-supervisor resume`.")
    return _finish(arguments, now, said)


def drain(arguments: Arguments) -> None:
    running = connection.require(Home.find())
    terminal.note("draining")
    result = _wait(running, Drain(), arguments.timeout)
    report(arguments, result, result.state)


def pause(arguments: Arguments) -> None:
    result = _wait(connection.require(Home.find()), Pause(), arguments.timeout)
    report(arguments, result, "The improvement loop is paused, until `hiro-supervisor resume`.")


def resume(arguments: Arguments) -> None:
    result = connection.require(Home.find()).call(Resume())
    report(arguments, result, f"Hiro is {result.state}.")


def restart(arguments: Arguments) -> int:
    home = Home.find()
    settings = load_settings(home)
    request = Restart((arguments.actor,) if arguments.actor else ALL_ACTORS)
    result = _wait(connection.require(home), request, arguments.timeout)
    if (found := runtime.published(home)) is not None:
        compare_settings(found, settings)
    restarted = tuple(it for it in request.actors if it in result.actors)
    return _finish(arguments, result, f"Restarted {', '.join(restarted)}.", restarted)


def stop(arguments: Arguments) -> None:
    home = Home.find()
    found = runtime.published(home)
    try:
        running = connection.find(home)
        if running is not None:
            _stop(running, arguments)
            process.await_exit_of(running.runtime.pid, 10)
    except HiroError as error:
        if not (arguments.force and found and error.code in (Code.UNAVAILABLE, Code.NOT_RUNNING)):
            raise
        if process.kill_holder(found.pid, home.lock):
            process.await_exit_of(found.pid, 10)
        process.sweep(found.mark)
    else:
        if running is None and found is not None:
            process.sweep(found.mark)  # Kill anything left by a killed supervisor.
    report(arguments, status.stopped(), "Hiro is stopped.")


def _stop(running: Running, arguments: Arguments) -> None:
    forced = _FORCED_DRAIN_SECONDS if arguments.force else None
    try:
        _wait(running, Stop(), forced if arguments.timeout is None else arguments.timeout)
    except HiroError as error:
        if not (arguments.force and error.code is Code.TIMEOUT):
            raise
        terminal.note("The drain timed out, so what was running is being ended.")
        running.call(Stop(at_once=True))


def _wait(running: Running, request: Request[Status], timeout: float | None) -> Status:
    try:
        # Even `--timeout 0` leaves the actors a moment to say that they are idle.
        return running.call(request, timeout=None if timeout is None else max(timeout, 0.25))
    except HiroError as error:
        if error.code is not Code.TIMEOUT:
            raise
    if isinstance(request, Restart | Pause):
        name = type(request).__name__.lower()
        raise HiroError(Code.TIMEOUT, f"The {name} is still waiting, and goes on by itself.")
    waiting_for = "; ".join(running.call(GetStatus()).waiting_for) or "nothing any more"
    raise HiroError(
        Code.TIMEOUT,
        f"The drain timed out, and nothing was ended. It is waiting for {waiting_for}. Hiro goes "
        "on draining: wait again, or run `hiro-supervisor resume` or "
        "`hiro-supervisor stop --force`.",
    )


def _finish(
    arguments: Arguments, now: Status, said: str, actors: tuple[str, ...] = ALL_ACTORS
) -> int:
    failed = any(it.state == "failed" for name, it in now.actors.items() if name in actors)
    for problem in now.problems:
        terminal.note(problem.reason)
    if failed:
        said = "Hiro is running only in part. `hiro-supervisor stop` stops the rest."
    report(arguments, now, said)
    return 1 if failed else 0
