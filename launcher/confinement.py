"""Confine a connector job with bubblewrap: no network, nothing to write, and little to read."""

import functools
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from launcher import process, sandbox

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_ZONE = ("/etc/localtime", "/etc/timezone")
_TRUST = ("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem")
_TRUST_STORES = ("/etc/pki/ca-trust", "/etc/ca-certificates", "/var/lib/ca-certificates")
#: Not the whole prefix, which can be ~/.local and hold Hiro's own home.
_OF_A_PREFIX = ("bin", "lib", "lib64", "ssl", "share/zoneinfo", "pyvenv.cfg")
_PACKAGES = ("actors", "launcher", "protocol")


def confined(command: Sequence[str], readable: Iterable[str] = ()) -> list[str]:
    source = Path(__file__).parent.parent
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    if (program := Path(sys.executable)).is_symlink():
        prefixes.add((program.parent / program.readlink()).parent.parent)
    visible = [
        *(*_SYSTEM, *_ZONE, *_TRUST, *_TRUST_STORES),
        *sorted(str(prefix / part) for prefix in prefixes for part in _OF_A_PREFIX),
        *(str(source / package) for package in _PACKAGES),
        *readable,
    ]
    return [
        *sandbox.bubblewrap(),
        *("--tmpfs", "/tmp", "--setenv", "HOME", "/tmp", "--setenv", "TMPDIR", "/tmp"),
        *(word for path in visible for word in ("--ro-bind-try", path, path)),
        *("--chdir", "/", "--"),
        *command,
    ]


def unavailable_reason() -> str | None:
    """Return why the sandbox cannot start here and how to fix it, or None if it can."""
    if sys.platform != "linux":
        return "Hiro has a sandbox only on Linux."
    if shutil.which("bwrap") is None:
        return "There is no sandbox. Install the package bubblewrap."
    return _trial()


@functools.cache
def _trial() -> str | None:
    code, output = process.run(confined([sys.executable, "-I", "-S", "-c", ""]), Path("/"))
    if code == 0:
        return None
    return (
        f"The sandbox does not start ({output.strip()}). Allow unprivileged user namespaces for "
        "bwrap, and restart Hiro."
    )
