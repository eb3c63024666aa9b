"""Run a candidate's code: under bubblewrap, with no network, and within limits."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from launcher import process
from protocol.cancel import Cancel
from protocol.clock import AwakeClock
from protocol.errors import Code, HiroError

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives")
_SYSTEM_FILES = (
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/hosts"),
    *("/etc/nsswitch.conf", "/etc/mime.types", "/etc/services", "/etc/os-release"),
    "/etc/ssl/certs",
)
#: Not the whole prefix, which can be ~/.local and hold Hiro's own home.
_OF_A_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg")
_OPT_IN = 'Or set [improve] sandbox = "none", to run candidates with your own rights.'
_ELSEWHERE = {
    "darwin": "Run Hiro in a Linux virtual machine, such as Lima's.",
    "win32": "Run Hiro under WSL 2, and install the package bubblewrap there.",
}
MAX_OUTPUT_MIB, MAX_FILE_MIB, MAX_DISK_MIB, MAX_PROCESSES = 64, 512, 4096, 512
_KEPT_BYTES = 64 * 1024
_WATCH_SECONDS = 0.25


class Mounts(NamedTuple):
    """A sandbox's file system. `writable` and `readable` map inside paths to outside paths."""

    writable: Mapping[str, Path]
    readable: Mapping[str, Path]
    # Mounted read-only at their own paths.
    visible: Sequence[str]
    # Masked with an empty folder if they are inside a visible path.
    hidden: Sequence[Path]


class SandboxSpec(NamedTuple):
    # The host folder that contains everything the job may write.
    host_folder: Path
    # The command's working folder, as seen inside the sandbox if there is one.
    folder: str
    # None if the user has turned the sandbox off. The resource limits still apply.
    mounts: Mounts | None
    memory_mib: int


class Ended(NamedTuple):
    code: int
    # The tail of its output.
    output: str
    # A description of the limit that stopped it, if any.
    limit: str | None


class Job:
    """A running candidate program, monitored against its resource limits until `end`."""

    def __init__(
        self, child: process.Child, spec: SandboxSpec, overdue: Callable[[], str | None]
    ) -> None:
        self.child = child
        self.limit: str | None = None
        self._spec = spec
        self._overdue = overdue
        self._free = shutil.disk_usage(spec.host_folder).free
        self._over = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def stop_at(self, limit: str) -> None:
        self.limit = self.limit or limit
        self.child.end()

    def end(self) -> None:
        self._over.set()
        self._watcher.join()
        self.child.end()

    def _watch(self) -> None:
        while not self._over.wait(_WATCH_SECONDS):
            if limit := self._overdue() or self._excess():
                self.stop_at(limit)
                return

    def _excess(self) -> str | None:
        family: list[psutil.Process] = []
        with suppress(psutil.Error):
            first = psutil.Process(self.child.pid)
            family = [first, *first.children(recursive=True)]
        if len(family) > MAX_PROCESSES:
            return f"the limit of {MAX_PROCESSES} processes"
        if sum(process.memory_bytes(it.pid) for it in family) > self._spec.memory_mib << 20:
            return f"the limit of {self._spec.memory_mib} MiB of memory ([improve] memory_mib)"
        # Measuring the folder is slow, so skip it until free space has fallen by the limit.
        lost = self._free - shutil.disk_usage(self._spec.host_folder).free
        if lost > MAX_DISK_MIB << 20 and _size(self._spec.host_folder) > MAX_DISK_MIB << 20:
            return f"the limit of {MAX_DISK_MIB} MiB of files"
        return None


@contextmanager
def started(
    spec: SandboxSpec,
    command: Sequence[str],
    environment: Mapping[str, str],
    cancel: Cancel,
    overdue: Callable[[], str | None],
    *,
    keep_errors: bool = True,
) -> Iterator[Job]:
    """Start a Job. `overdue` is polled, and returns the time limit that has passed, if any."""
    folder = spec.host_folder if spec.mounts else Path(spec.folder)
    if spec.mounts:
        command = _confined(command, spec.folder, spec.mounts)
    if sys.platform != "win32":
        limits = f"ulimit -c 0; ulimit -d {spec.memory_mib << 10}; ulimit -f {MAX_FILE_MIB << 11}"
        command = ["/bin/sh", "-c", f'{{ {limits}; }} 2>/dev/null; exec "$@"', "sh", *command]
    with process.Child(command, folder, environment, keep_errors=keep_errors) as child:
        job = Job(child, spec, overdue)
        try:
            with cancel.interrupting(child.kill):
                yield job
        finally:
            job.end()
    cancel.check()


def run(
    spec: SandboxSpec,
    command: Sequence[str],
    environment: Mapping[str, str],
    seconds: float,
    cancel: Cancel,
    stuck: Callable[[float], str | None] = lambda _: None,
) -> Ended:
    """Run a command to its end. `stuck` gets the elapsed seconds and may name a limit exceeded."""
    clock, output = AwakeClock(), bytearray()

    def overdue() -> str | None:
        if clock.advance() > seconds:
            return f"the time limit of {seconds:g} s ([improve] test_seconds)"
        return stuck(clock.now)

    def collect() -> None:
        total = 0
        while chunk := os.read(job.child.output.fileno(), 65536):
            output.extend(chunk)
            del output[:-_KEPT_BYTES]
            if (total := total + len(chunk)) > MAX_OUTPUT_MIB << 20:
                job.stop_at(f"the limit of {MAX_OUTPUT_MIB} MiB of output")

    with started(spec, command, environment, cancel, overdue) as job:
        job.child.input.close()
        reader = threading.Thread(target=collect, daemon=True)
        reader.start()
        code = job.child.wait()
        job.end()
        reader.join(5)
    return Ended(code, output.decode(errors="replace"), job.limit)


def require(folder: Path) -> None:
    """Raise, with this platform's remedy, unless a sandbox really starts here."""
    if sys.platform != "linux":
        remedy = _ELSEWHERE.get(sys.platform, "Run Hiro there.")
        raise HiroError(Code.UNAVAILABLE, f"Hiro has a sandbox only on Linux. {remedy} {_OPT_IN}")
    if shutil.which("bwrap") is None:
        raise HiroError(
            Code.UNAVAILABLE,
            "There is no sandbox. Install the package bubblewrap, as with `sudo apt install "
            f"bubblewrap` or `sudo dnf install bubblewrap`. {_OPT_IN}",
        )
    mounts = Mounts({}, {}, interpreter_parts(Path(sys.executable), [sys.base_prefix]), ())
    code, output = process.run(_confined([sys.executable, "-ISc", ""], "/", mounts), folder)
    if code != 0:
        raise HiroError(
            Code.UNAVAILABLE,
            f"The sandbox does not start ({output.strip()}). Allow bwrap to make user namespaces: "
            "on Ubuntu, by an AppArmor profile for it; in a container, by the container's seccomp "
            f"and AppArmor options. {_OPT_IN}",
        )


def interpreter_parts(program: Path, prefixes: Iterable[str]) -> list[str]:
    """Return the paths needed to run an interpreter: its environment, and each installation that
    its symlinks pass through."""
    programs = [program, program.resolve()]
    while program.is_symlink() and len(programs) < 16:
        program = Path(os.path.normpath(program.parent / program.readlink()))
        programs.append(program)
    found = {it.parent.parent for it in programs} | set(map(Path, prefixes))
    parts = (it / part for it in found - {Path("/"), Path("/usr")} for part in _OF_A_PREFIX)
    return sorted(str(it) for it in {*parts, *programs} if it.exists())


def remove(folder: Path) -> None:
    """Delete a folder, even if a candidate has removed its permissions."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def bubblewrap() -> list[str]:
    """Return the start of a bwrap command: no network, no capabilities and no files mounted."""
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"),
        *("--proc", "/proc", "--dev", "/dev"),
    ]


def _confined(command: Sequence[str], folder: str, mounts: Mounts) -> list[str]:
    binds = [(Path(it), "--ro-bind-try", it) for it in (*_SYSTEM, *_SYSTEM_FILES)]
    binds += [(Path(at), "--bind", str(it)) for at, it in mounts.writable.items()]
    binds += [(Path(at), "--ro-bind", str(it)) for at, it in mounts.readable.items()]
    shown = [it for it, kind, _ in binds if kind == "--ro-bind-try"] + [*map(Path, mounts.visible)]
    binds += [
        (it, "--tmpfs", "")
        for it in set(mounts.hidden)
        if it.is_dir() and str(it) not in mounts.writable
        if any(it.is_relative_to(above) and it != above for above in shown)
    ]
    words: list[str] = []
    placed: list[tuple[Path, str]] = []
    binds += [(Path(it), "--ro-bind-try", it) for it in mounts.visible]
    for at, kind, source in sorted(binds, key=lambda it: len(it[0].parts)):
        around = next((how for above, how in reversed(placed) if at.is_relative_to(above)), "")
        if (around, kind) != ("--ro-bind-try", "--ro-bind-try"):
            placed.append((at, kind))
            words += [kind, *filter(None, [source]), str(at)]
    sealed = ["/", "/dev", *(str(at) for at, kind in placed if kind == "--tmpfs")]
    return [
        *bubblewrap(),
        *("--unsetenv", "XDG_CACHE_HOME"),
        *words,
        *(word for path in sealed for word in ("--remount-ro", path)),
        *("--chdir", folder, "--"),
        *command,
    ]


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_size
    return total
