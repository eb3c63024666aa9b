"""Verifying and starting the GBrain that the owner has installed. Hiro never installs it."""

import hashlib
import os
import platform
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from launcher import process
from launcher.git import attempt
from launcher.paths import typed_path
from launcher.settings import MemorySettings
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

VERSION = "0.42.64.0"
COMMIT = "d61808d8063a1e7228f2d1f64d039cf5ee409626"
BUN_VERSION = "1.5.0"
#: SHA-256 of the program in each of Bun's own npm packages. Linux has one for glibc and for musl.
_BUN = {
    ("linux", "x64"): (
        "323303f7f3d43ff465f76d452a6a3a4a95c1493f76a4441b3f819f9a4e197f63",
        "f3566d9efae4ec00f41bf7d827fb062b160d25ae25200d47ecd5ec0beaabb916",
    ),
    ("linux", "arm64"): (
        "7f88e16aa5cf5a683d25b6896d10f1c9bd3d3c060055f668c309904da4d04a29",
        "1dc3c5941a14e7a514f065742c0af6f33e18081c9530f11ddbc3d8446544863f",
    ),
    ("darwin", "x64"): ("c446966a6e02f8c630c70668432c847c5a2e1638d0495bcd29ba48db4debba5d",),
    ("darwin", "arm64"): ("1a41a4c12c8d5ea97ae760da50fdd914a8c912214ac12581026530f75f3a3a00",),
    ("win32", "x64"): ("19c7f6a954e07af88d7bd7dbdbef6fc8f77a361a2dbd0d11d96f45cb45d0734e",),
    ("win32", "arm64"): ("6f5e9c6bdcbbf050e0e7d1202119a0a80a39423d190eaa6c6c994c80fda71b5c",),
}
_MACHINES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}

# Marker file, written once a brain is fully initialised.
READY = "ready"
_DATA = Path(".gbrain", "brain.pglite")
_SETTING_UP = (
    ("init", "--pglite", "--no-embedding", "--non-interactive", "--json"),
    # Otherwise GBrain treats "pictures of ..." as an image search, and finds nothing.
    ("config", "set", "search.mcp_keyword_only", "true"),
)


class Installation(NamedTuple):
    bun: Path
    checkout: Path


def verified(settings: MemorySettings) -> Installation:
    checkout = typed_path(str(settings.gbrain_path))
    bun = typed_path(settings.bun_path or shutil.which("bun") or "bun")
    for name, path in (("gbrain_path", checkout), ("bun_path", bun)):
        if not (path.is_absolute() and path.exists()):
            raise _wrong(f"There is no {path}. Set [memory] {name} to a full path")
    _verify_checkout(checkout)
    system = (sys.platform, _MACHINES.get(platform.machine().lower(), ""))
    try:
        with bun.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise _wrong(f"Cannot read {bun}: {error.strerror}. Set [memory] bun_path") from None
    if digest not in _BUN.get(system, ()):
        raise _wrong(
            f"{bun} is not Bun {BUN_VERSION} for {'-'.join(system)}: its SHA-256 is {digest}. "
            "Set [memory] bun_path to the program itself, of that version"
        )
    return Installation(bun.resolve(), checkout.resolve())


def start(installed: Installation, home: Path, seconds: float, cancel: Cancel) -> process.Child:
    """Start a GBrain server, initialising it first if needed.

    `home` must be used by nothing else, and any previous server there must have exited.
    """
    until = time.monotonic() + seconds
    # Recreate the working folder, since Bun would run any bunfig.toml that it found there.
    shutil.rmtree(empty := home / "work", ignore_errors=True)
    empty.mkdir()
    variables = environment(home, os.environ, windows=sys.platform == "win32")
    cli = str(installed.checkout / "src" / "cli.ts")
    gbrain = [str(installed.bun), "--no-env-file", "--no-install", cli]
    for step in () if (home / READY).exists() else _SETTING_UP:
        left = until - time.monotonic()
        code, _ = process.run(
            [*gbrain, *step], empty, variables, seconds=left, cancel=cancel, inherit=False
        )
        if code is None:
            raise _wrong(
                f"`gbrain {step[0]}` took over {seconds:g} s. Raise [memory] start_seconds"
            )
        if code != 0:
            raise _wrong(
                f"`gbrain {step[0]}` exited with status {code}. Check that its dependencies are "
                f"installed in {installed.checkout}, and that the disk has room"
            )
    # GBrain always tries to listen on a socket here. A folder blocks that, and it carries on.
    (home / _DATA / ".gbrain-resolve.sock").mkdir(parents=True, exist_ok=True)
    # GBrain's lock survives its exit, and counts as held while any process has the same PID.
    shutil.rmtree(home / _DATA / ".gbrain-lock", ignore_errors=True)
    (home / READY).touch()
    return process.Child([*gbrain, "serve"], empty, variables, keep_errors=False, inherit=False)


def environment(home: Path, ours: Mapping[str, str], *, windows: bool) -> dict[str, str]:
    """Build GBrain's environment from scratch, since it would use any API key it inherited.

    Each variable appears in only one letter case.
    """
    variables = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "GBRAIN_HOME": str(home),
        "GBRAIN_SKIP_STARTUP_HOOKS": "1",
        "GBRAIN_SELF_UPGRADE_MODE": "off",
        "DO_NOT_TRACK": "1",
    }
    if windows:
        # Windows has Path where others have PATH, and a child given both may take either.
        root = {name.upper(): it for name, it in ours.items()}.get("SYSTEMROOT", "C:\\Windows")
        variables |= {"SYSTEMROOT": root, "PATH": f"{root}\\System32;{root}"}
        variables |= dict.fromkeys(("USERPROFILE", "LOCALAPPDATA", "APPDATA", "TEMP"), str(home))
    return variables


def _verify_checkout(checkout: Path) -> None:
    remedy = f"Clone garrytan/gbrain there, and check out {COMMIT}"
    try:
        version = (checkout / "VERSION").read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        raise _wrong(f"{checkout} is not a checkout of GBrain. {remedy}") from None
    if version != VERSION:
        raise _wrong(f"{checkout} has GBrain {version[:20]}, and Hiro needs {VERSION}. {remedy}")
    code, head = attempt(checkout, "rev-parse", "HEAD")
    if code != 0 or head.strip() != COMMIT:
        raise _wrong(f"{checkout} is not at the pinned commit. {remedy}")
    if attempt(checkout, "diff", "--quiet", "HEAD", "--", "src/*.ts", "package.json").code != 0:
        raise _wrong(f"The code in {checkout} has been changed. Restore it with Git")


def _wrong(complaint: str) -> HiroError:
    return HiroError(Code.UNAVAILABLE, f"{complaint}.")
