"""Confine a candidate's code with bubblewrap: no network, and a view of only what it needs."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from launcher import process
from protocol.errors import Code, HiroError

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/hosts")
#: Not the whole prefix, which can be ~/.local and hold Hiro's own home.
_OF_A_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg")
_OPT_IN = 'Or set [improve] sandbox = "none", to run patches with your own rights.'


def confined(command: Sequence[str], folder: Path, writable: Path) -> list[str]:
    """`command` starts with the absolute path of a Python interpreter."""
    visible = [*_SYSTEM, *_SYSTEM_FILES, *_interpreter_parts(Path(command[0]))]
    return [
        "bwrap",
        *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--setenv", "HOME", "/tmp"),
        *("--setenv", "TMPDIR", "/tmp"),
        *(word for path in visible for word in ("--ro-bind-try", path, path)),
        *("--bind", str(writable), str(writable), "--chdir", str(folder), "--"),
        *command,
    ]


def require(folder: Path) -> None:
    """Raise, with this platform's remedy, unless a sandbox really starts here."""
    if sys.platform != "linux":
        raise HiroError(
            Code.UNAVAILABLE, f"Hiro has a sandbox only on Linux. Run it there. {_OPT_IN}"
        )
    if shutil.which("bwrap") is None:
        raise HiroError(
            Code.UNAVAILABLE, f"There is no sandbox. Install the package bubblewrap. {_OPT_IN}"
        )
    code, output = process.run(confined([sys.executable, "-I", "-c", ""], folder, folder), folder)
    if code != 0:
        raise HiroError(
            Code.UNAVAILABLE,
            f"The sandbox does not start ({output.strip()}). Allow unprivileged user namespaces "
            f"for bwrap. {_OPT_IN}",
        )


def _interpreter_parts(program: Path) -> list[str]:
    """Of its environment, and of each installation that its links lead through."""
    programs = [program, program.resolve()]
    while program.is_symlink() and len(programs) < 16:
        program = program.parent / program.readlink()
        programs.append(program)
    prefixes = {it.parent.parent for it in programs if not it.is_relative_to("/usr")}
    return sorted(str(prefix / part) for prefix in prefixes - {Path("/")} for part in _OF_A_PREFIX)
