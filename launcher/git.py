"""Run Git without the repository's hooks or the caller's GIT_ variables."""

import os
from collections.abc import Mapping
from pathlib import Path

from launcher import process
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

_SETTINGS = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=", "core.quotePath=off"),
    *("gc.auto=0", "maintenance.auto=false", "merge.autoStash=false", "color.ui=never"),
)
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
#: For a call that names files, whose names may hold * or [.
LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}
_SECONDS = 600.0
# The root of the running code. It is a Git checkout unless Hiro was installed from a wheel.
OWN_ROOT = Path(__file__).resolve().parent.parent


def attempt(
    folder: Path,
    *arguments: str,
    cancel: Cancel | None = None,
    environment: Mapping[str, str] | None = None,
) -> process.Finished:
    command = ["git", *(word for it in _SETTINGS for word in ("-c", it)), *arguments]
    # If the folder has lost its .git, stop Git from using a repository further up.
    ceiling = {"GIT_CEILING_DIRECTORIES": str(folder.parent)}
    variables = {**_ENVIRONMENT, **ceiling, **(environment or {})}
    return process.run(command, folder, variables, seconds=_SECONDS, cancel=cancel, may_stray=False)


def git(
    folder: Path,
    *arguments: str,
    cancel: Cancel | None = None,
    environment: Mapping[str, str] | None = None,
) -> str:
    code, output = attempt(folder, *arguments, cancel=cancel, environment=environment)
    if code != 0:
        lines = output.strip().splitlines() or ["it timed out" if code is None else "it was ended"]
        said = next((it for it in lines if it.startswith(("fatal", "error"))), lines[-1])
        raise HiroError(Code.UNAVAILABLE, f"`git {arguments[0]}` failed in {folder}: {said}")
    return output.rstrip("\n")


def commit_at(folder: Path, ref: str) -> str:
    return git(folder, "rev-parse", "--verify", f"{ref}^{{commit}}").rpartition("\n")[2]


def own_revision() -> str | None:
    try:
        return commit_at(OWN_ROOT, "HEAD") if (OWN_ROOT / ".git").exists() else None
    except HiroError:
        return None
