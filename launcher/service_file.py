"""The name and path of a home's service file for systemd, launchd or PowerShell."""

import hashlib
import os
import sys
from pathlib import Path

from launcher.home import Home, default_home

NATIVE_KIND = {"darwin": "launchd", "win32": "powershell"}.get(sys.platform, "systemd")


def service_name(home: Home) -> str:
    suffix = hashlib.sha256(bytes(home.path)).hexdigest()[:8]
    return "hiro" if home.path == default_home() else f"hiro-{suffix}"


def service_file(home: Home, kind: str = NATIVE_KIND) -> Path:
    if kind == "powershell":
        return home.path / "hiro.ps1"
    if kind == "launchd":
        return Path.home() / "Library" / "LaunchAgents" / f"{service_name(home)}.plist"
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "systemd" / "user" / f"{service_name(home)}.service"
