"""A disposable home with a real system in it, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from launcher import runtime
from launcher.home import Home
from protocol.client import Client

PROGRAMS = Path(sys.executable).parent


class Rig:
    def __init__(self, home: Home, programs: Path = PROGRAMS) -> None:
        self.programs = programs
        self.home = home
        self.environment = {**os.environ, "HIRO_HOME": str(home.path)}

    def command(self, program: str, *arguments: str) -> float:
        """How long it took."""
        return timed([str(self.programs / program), *arguments], self.environment)

    def found(self) -> runtime.Runtime:
        if (found := runtime.published(self.home)) is None:
            raise RuntimeError("Hiro is not running")
        return found

    def client(self) -> Client:
        return Client(self.found().address)

    def processes(self) -> list[psutil.Process]:
        """The supervisor first, then all its descendants."""
        supervisor = psutil.Process(self.found().pid)
        return [supervisor, *supervisor.children(recursive=True)]


def timed(command: list[str], environment: dict[str, str] | None) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stdout}{done.stderr}")
    return time.perf_counter() - started


@contextmanager
def rig(settings: str = "", *, model: bool = False, programs: Path = PROGRAMS) -> Iterator[Rig]:
    """Without `model`, one that has been downloaded is not loaded."""
    with tempfile.TemporaryDirectory(prefix="hiro-") as folder:
        made = Rig(Home(Path(folder).resolve()), programs)
        made.home.settings.write_text(settings, encoding="utf-8")
        if not model:
            made.environment["HIRO_MODEL_CACHE"] = str(made.home.path / "models")
        try:
            yield made
        finally:
            made.command("hiro-supervisor", "stop", "--force")
