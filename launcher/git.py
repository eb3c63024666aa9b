"""Git, with none of the repository's hooks and none of the caller's GIT_ variables."""

import os
from pathlib import Path

from launcher import process
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

_SAFE = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", "-c", "core.quotePath=off")
_SECONDS = 600.0


def attempt(folder: Path, *arguments: str, cancel: Cancel | None = None) -> process.Finished:
    environment = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    command = ["git", *_SAFE, *arguments]
    return process.run(command, folder, environment, seconds=_SECONDS, cancel=cancel)


def git(folder: Path, *arguments: str, cancel: Cancel | None = None) -> str:
    code, output = attempt(folder, *arguments, cancel=cancel)
    if code != 0:
        said = output.strip().rpartition("\n")[2] or "it timed out"
        raise HiroError(Code.UNAVAILABLE, f"`git {arguments[0]}` failed in {folder}: {said}")
    return output.rstrip("\n")
