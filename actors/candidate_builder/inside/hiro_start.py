"""Smoke test: starts the Hiro in the current folder in a temporary home, uses it and stops it."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path


def main() -> None:
    folder = Path(tempfile.mkdtemp())
    # Hiro's processes do not inherit PYTHONPATH, so a venv is needed to point them at this code.
    venv.create(folder / "env", symlinks=os.name != "nt")
    (packages,) = (folder / "env").glob("[Ll]ib/**/site-packages")
    places = [str(Path.cwd()), *(it for it in sys.path[1:] if it)]
    (packages / "candidate.pth").write_text("\n".join(places), encoding="utf-8")
    python = folder / "env" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    os.environ["HIRO_HOME"] = str(folder / "home")

    def command(module: str, *arguments: str) -> str:
        line = [str(python), "-P", "-m", f"ops.{module}", *arguments]
        done = subprocess.run(line, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            sys.exit(f"`{module} {' '.join(arguments)}` failed:\n{done.stderr}")
        return done.stdout

    command("hiro_supervisor", "start")
    command("hiro", "tasks", "add", "Probe")
    if "Probe" not in command("hiro", "tasks", "list"):
        sys.exit("The task that was added is not listed.")
    for name, actor in json.loads(command("hiro_supervisor", "status", "--json"))["actors"].items():
        if actor["state"] != "up" or actor["restarts"]:
            sys.exit(f"The {name} did not stay up: {actor['last_error']}")
    command("hiro_supervisor", "stop")


if __name__ == "__main__":
    main()
