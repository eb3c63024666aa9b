"""Make a clone's virtual environment, for ops/run and ops/test. It needs nothing but Python."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import urllib.request
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PROGRAMS = FOLDER / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
_PIP_ZIPAPP = "https://bootstrap.pypa.io/pip/pip.pyz"


def prepare(extra: str = "") -> None:
    """Install the project, unless this pyproject.toml is installed here already."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip could say so.
        sys.exit("Hiro needs Python 3.11 or newer. Run this with one, as in `python3.12 ops/run`.")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = FOLDER / f"hiro-{wanted[:16]}-{extra}.installed"
    if stamp.exists() and PYTHON.exists():
        return
    try:
        # SQLite's is the one portable file lock in the standard library.
        with sqlite3.connect(ROOT / ".venv.lock", timeout=3600) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            if not (stamp.exists() and PYTHON.exists()):
                _install(extra, wanted[:16])
                stamp.touch()
                (FOLDER / f"hiro-{wanted[:16]}-.installed").touch()
    except (OSError, sqlite3.Error, subprocess.CalledProcessError) as error:
        sys.exit(f"Setting up {FOLDER} failed ({error}). Mend that, and run this again.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run this again to go on.")


def execute(program: str, arguments: list[str]) -> NoReturn:
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":  # On Windows, exec would return to the prompt at once.
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def compile_sources(*libraries: Path) -> None:
    """Precompile bytecode. Sandboxed jobs cannot save it, and would recompile on every run."""
    folders = [*(it.parent for it in ROOT.glob("*/__init__.py")), *libraries]
    # Uses every core, unlike pip. Errors are ignored: a library may ship files for other Pythons.
    subprocess.run([PYTHON, "-m", "compileall", "-qq", "-j0", *folders], check=False)


def _install(extra: str, wanted: str) -> None:
    print(f"Setting up Hiro in {FOLDER}. This takes a minute, once.", file=sys.stderr)
    started = time.monotonic()
    for outdated in FOLDER.glob("hiro-*.installed"):
        if wanted not in outdated.name:
            outdated.unlink()
    if not PYTHON.exists():
        venv.create(FOLDER, clear=True, symlinks=os.name != "nt")
    target = f".[{extra}]" if extra else "."
    install = ["install", "--quiet", "--no-compile", "--disable-pip-version-check", "-e", target]
    subprocess.run([*_pip(), *install], cwd=ROOT, stdout=sys.stderr, check=True)
    compile_sources(*FOLDER.glob("[Ll]ib"))
    print(f"Set up in {time.monotonic() - started:.0f} s.", file=sys.stderr)


def _pip() -> list[str]:
    if importlib.util.find_spec("ensurepip"):
        if not list(FOLDER.glob("[Ll]ib/**/site-packages/pip/__main__.py")):
            subprocess.run([PYTHON, "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=True)
        return [str(PYTHON), "-m", "pip"]
    # Debian and Ubuntu leave ensurepip out, and installing it takes root.
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", str(PYTHON)]
    with (
        urllib.request.urlopen(_PIP_ZIPAPP, timeout=60) as reply,
        (FOLDER / "pip.pyz").open("wb") as file,
    ):
        shutil.copyfileobj(reply, file)
    return [str(PYTHON), str(FOLDER / "pip.pyz")]
