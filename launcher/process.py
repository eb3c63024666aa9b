"""Start child processes, and make sure that they and their descendants are killed.

A child gets an allow-listed environment, a working folder, its own process group, and a mark in
HIRO_MARK: its parent's mark plus a random part. Descendants inherit the mark even if they leave the
group, and unlike a stored PID it can never match an unrelated process.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

import psutil

from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

_MARK = "HIRO_MARK"
_ALWAYS = (
    *("PATH", "HOME", "LANG", "LC_*", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "XDG_CACHE_HOME"),
    *("SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "APPDATA", "TEMP", "TMP", "PATHEXT"),
)
# Variables that a child needs to reach a model hub or server from behind a proxy.
NETWORK = ("HF_*", "*_PROXY", "SSL_CERT_*", "REQUESTS_CA_BUNDLE")
_PR_SET_PDEATHSIG = 1
_OUTPUT_BYTES = 1024 * 1024


def inherited(patterns: Iterable[str]) -> dict[str, str]:
    return {
        name: value
        for pattern in patterns
        for name, value in os.environ.items()
        if fnmatchcase(name.upper(), pattern)
    }


def python_module(module: str, *arguments: str) -> list[str]:
    """Build a `python -m` command. -P stops imports of a `store/` or `actors/` in the cwd."""
    return [sys.executable, "-P", "-m", module, *arguments]


def own_mark() -> dict[str, str]:
    """Return this process's HIRO_MARK variable, for libraries that start programs themselves."""
    return {_MARK: os.environ[_MARK]}


def new_mark() -> str:
    return f"{os.environ.get(_MARK, '')}/{os.urandom(8).hex()}"


def _popen(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], errors: int
) -> "subprocess.Popen[bytes]":
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
            creationflags=flags,
        )
    except OSError as error:
        raise HiroError(
            Code.UNAVAILABLE, f"Cannot run {error.filename or command[0]}: {error.strerror}."
        ) from None


class Child:
    """A running child process. Its stdin stays open so that it can detect our exit: see
    `exit_with_owner`."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str] | None = None,
        *,
        mark: str | None = None,
        keep_errors: bool = True,
        inherit: bool = True,
        may_stray: bool = True,
    ) -> None:
        """Pass `may_stray=False` if no descendant leaves the process group, to skip a search."""
        self._may_stray = may_stray or sys.platform == "win32"
        self._mark = mark or new_mark()
        variables = {**inherited(_ALWAYS * inherit), **(environment or {}), _MARK: self._mark}
        errors = subprocess.STDOUT if keep_errors else subprocess.DEVNULL
        self._process = _popen(command, folder, variables, errors)
        self._ending = threading.Lock()
        self._ended = False
        self.pid = self._process.pid
        self.input = cast(IO[bytes], self._process.stdin)
        self.output = cast(IO[bytes], self._process.stdout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        self.output.close()

    def tell(self, line: bytes) -> None:
        """Write a line to the child's stdin. Errors are ignored: a read or wait finds it dead."""
        with suppress(OSError, ValueError):
            self.input.write(line + b"\n")
            self.input.flush()

    def wait(self) -> int:
        return self._process.wait()

    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> None:
        """Kill it and all that it started, and reap it."""
        with self._ending:
            if self._ended:
                return
            self._ended = True
            if self._may_stray:
                sweep(self._mark)
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            with suppress(OSError):
                self.input.close()


class Finished(NamedTuple):
    #: None if it ran out of time.
    code: int | None
    # The tail of its output.
    output: str


def run(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str] | None = None,
    *,
    seconds: float = 60.0,
    cancel: Cancel | None = None,
    inherit: bool = True,
    may_stray: bool = True,
) -> Finished:
    """Run a program with stdin closed, wait for it, and kill any descendants that it leaves."""
    cancel = cancel or Cancel()
    output = bytearray()
    exited = threading.Event()

    def collect() -> None:
        while chunk := os.read(child.output.fileno(), 65536):
            output.extend(chunk)
            del output[:-_OUTPUT_BYTES]

    def await_exit() -> None:
        child.wait()
        exited.set()

    child = Child(command, folder, environment, inherit=inherit, may_stray=may_stray)
    with child, cancel.interrupting(child.kill):
        child.input.close()
        reader = threading.Thread(target=collect, daemon=True)
        reader.start()
        threading.Thread(target=await_exit, daemon=True).start()
        in_time = exited.wait(seconds)
        child.end()
        reader.join(5)
    cancel.check()
    return Finished(child.wait() if in_time else None, output.decode(errors="replace"))


def detach(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> Finished:
    """Start a program that outlives us, and wait until it calls `go_quiet` or fails."""
    process = _popen(
        command, folder, {**inherited((*_ALWAYS, _MARK)), **environment}, subprocess.STDOUT
    )
    cast(IO[bytes], process.stdin).close()
    with cast(IO[bytes], process.stdout) as output:
        said = output.read()
    if said.endswith(_QUIET):
        # Reap it if it exits before we do, as it can during a chat, so that it leaves no zombie.
        threading.Thread(target=process.wait, daemon=True).start()
        return Finished(0, "")
    return Finished(process.wait() or 1, said.decode(errors="replace"))


_QUIET = b"detached\n"


def go_quiet() -> None:
    os.write(1, _QUIET)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def exit_with_owner(last_act: Callable[[], object] = lambda: None) -> None:
    """Exit when stdin closes, which happens however the parent process ends."""

    def watch() -> None:
        try:
            while os.read(0, 4096):
                pass
            last_act()
        finally:
            os._exit(1)

    if sys.platform == "linux":
        # A suspended process cannot notice, so have the kernel send SIGCONT when the parent dies.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGCONT))
    threading.Thread(target=watch, name="lifeline", daemon=True).start()


def marked(mark: str) -> list[psutil.Process]:
    """Return the live processes whose mark is `mark` or extends it, and their descendants."""
    found: list[psutil.Process] = []
    for pid in _pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if f"{process.environ().get(_MARK, '')}/".startswith(f"{mark}/"):
                found.append(process)
    if not found:
        return found
    children: dict[int, list[psutil.Process]] = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process not in found and process.status() != psutil.STATUS_ZOMBIE:
                children.setdefault(process.ppid(), []).append(process)
    for process in found:
        found.extend(children.pop(process.pid, ()))
    return found


def _pids() -> Iterator[int]:
    """Yield every PID, then those that appeared meanwhile: a process may fork and exit unseen."""
    yield from (first := psutil.pids())
    yield from set(psutil.pids()).difference(first)


def sweep(mark: str) -> None:
    """Kill all other processes under `mark`, repeating in case one has forked meanwhile."""
    if not mark:
        return
    deadline = time.monotonic() + 5
    while victims := [process for process in marked(mark) if process.pid != os.getpid()]:
        for process in victims:
            with suppress(psutil.Error):
                process.kill()
        for process in victims:
            await_exit_of(process.pid, deadline - time.monotonic())
        if time.monotonic() > deadline:
            return


def await_exit_of(pid: int, seconds: float) -> bool:
    """Return whether any process, child or not, exits in time. A zombie counts as exited."""
    deadline = time.monotonic() + seconds
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
    return True


def kill_holder(pid: int, lock_file: Path) -> bool:
    """Kill `pid` only if it has `lock_file` open, which rules out a reused PID."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(Path(file.path) == lock_file.resolve() for file in process.open_files()):
            process.kill()
            return True
    return False


def memory_bytes(pid: int) -> int:
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss
    return 0


def cpu_seconds(pid: int) -> float:
    with suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0.0


def usable_cores() -> int:
    """Physical cores, but no more than this process may use."""
    cores = psutil.cpu_count(logical=False) or 1
    if sys.platform == "linux":
        cores = min(cores, len(os.sched_getaffinity(0)))
    return cores
