"""Generate systemd, launchd and PowerShell service files from the templates in ops/service."""

import os
import plistlib
import shlex
from pathlib import Path
from typing import NamedTuple

from launcher import process
from launcher.account_settings import SECRET_STORES
from launcher.home import Home
from launcher.service_file import NATIVE_KIND, service_file, service_name

_TEMPLATES = Path(__file__).parent / "service"
#: A service gets none of the shell's variables. These say where things are, and hold no secret.
_CARRIED = (*SECRET_STORES, "SSL_CERT_FILE", "SSL_CERT_DIR", "HIRO_MODEL_CACHE", "XDG_CACHE_HOME")


class Service(NamedTuple):
    path: Path
    text: str
    #: Commands for the operator. Hiro does not run them itself.
    enable: str
    start: str
    disable: str


def describe(home: Home, kind: str = NATIVE_KIND) -> Service:
    environment = {"HIRO_HOME": str(home.path), "PATH": _path(), **process.inherited(_CARRIED)}
    command = process.python_module("ops.hiro_supervisor")
    maker = {"systemd": _systemd, "launchd": _launchd, "powershell": _powershell}[kind]
    return maker(service_file(home, kind), service_name(home), command, environment)


def installed(home: Home) -> Service | None:
    service = describe(home)
    return service if service.path.exists() else None


def _path() -> str:
    """Return the shell's PATH, for password commands. Relative entries would point elsewhere."""
    folders = [it for it in os.get_exec_path() if Path(it).is_absolute()]
    return os.pathsep.join(dict.fromkeys(folders)) or os.defpath


def _systemd(path: Path, name: str, command: list[str], environment: dict[str, str]) -> Service:
    def quoted(word: str) -> str:
        escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"}
        return f'"{word.translate(str.maketrans(escapes))}"'

    lines = [f"Environment={quoted(f'{key}={value}')}" for key, value in environment.items()]
    lines.append(f"ExecStart={' '.join(map(quoted, command))}")
    text = _template("hiro.service").replace(
        "ExecStart=/usr/bin/env hiro-supervisor", "\n".join(lines)
    )
    return Service(
        path,
        text,
        f"systemctl --user daemon-reload && systemctl --user enable --now {name}",
        f"systemctl --user start {name}",
        f"systemctl --user disable --now {name}",
    )


def _launchd(path: Path, name: str, command: list[str], environment: dict[str, str]) -> Service:
    agent = plistlib.loads(_template("hiro.plist").encode())
    agent["ProgramArguments"][:2] = command
    agent |= {"Label": name, "EnvironmentVariables": environment}
    return Service(
        path,
        plistlib.dumps(agent).decode(),
        f"launchctl bootstrap gui/$UID {shlex.quote(str(path))}",
        f"launchctl kickstart gui/$UID/{name}",
        f"launchctl bootout gui/$UID/{name}",
    )


def _powershell(path: Path, name: str, command: list[str], environment: dict[str, str]) -> Service:
    def quoted(word: str) -> str:
        return "'" + "".join(it * 2 if it in "'‘’" else it for it in word) + "'"

    # Append a scheduled task's own PATH, from the registry, which installers keep adding to.
    rest = {"PATH": " + ';' + $env:PATH"}
    lines = [f"$env:{key} = {quoted(it)}{rest.get(key, '')}" for key, it in environment.items()]
    lines.append(
        f"$Program, $Arguments = {quoted(command[0])}, @({', '.join(map(quoted, command[1:]))})"
    )
    text = _template("hiro.ps1").replace("$Name = 'hiro'", f"$Name = '{name}'")
    text = text.replace("$Program, $Arguments = 'hiro-supervisor', @()", "\n".join(lines))
    run = f'powershell -ExecutionPolicy Bypass -File "{path}"'
    enable = f"{run} register; {run} start"
    # Without a byte order mark, Windows PowerShell misreads an accent in a path.
    return Service(path, f"\ufeff{text}", enable, f"{run} start", f"schtasks /Delete /TN {name}")


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")
