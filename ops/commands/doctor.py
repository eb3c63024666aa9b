"""`hiro-supervisor doctor`: check the installation, without fixing, starting or downloading."""

import os
import platform
import shutil
import socket
import sqlite3
import stat
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

import msgspec

from actors.gbrain_bridge import checkup
from actors.gbrain_bridge.embedded import server
from actors.model_agent.model import catalog, llama_server
from actors.model_agent.model.server_check import check_server
from launcher import git, process, sandbox
from launcher.home import Home, model_cache
from launcher.settings import DEFAULT_PORTS, Settings
from launcher.settings_file import load_settings
from ops import connection
from ops.cli import Arguments, report
from protocol.accounts import AccountStatus, CheckAccount
from protocol.errors import Code, HiroError
from store.schema import ASSISTANT, SCHEMAS, opened

_LOW_DISK_BYTES = 200 * 1024 * 1024


class Finding(msgspec.Struct, frozen=True):
    name: str
    status: Literal["ok", "warning", "failed"]
    #: For anything but ok, it ends with the fix.
    detail: str


class _CautionError(Exception):
    """A check's warning: worth reporting, but Hiro can still run."""


def examine(arguments: Arguments) -> int:
    doctor = _Doctor(Home.find())
    findings = []
    for name in _CHECKS:
        try:
            findings.append(Finding(name, "ok", getattr(doctor, name)()))
        except _CautionError as caution:
            findings.append(Finding(name, "warning", str(caution)))
        except HiroError as error:
            findings.append(Finding(name, "failed", error.message))
        except OSError as error:
            detail = f"{error.filename}: {error.strerror}. Check its permissions and its disk."
            findings.append(Finding(name, "failed", detail))
    findings += doctor.accounts()
    healthy = all(finding.status != "failed" for finding in findings)
    width = max(len(it.name) for it in findings) + 2
    text = "\n".join(f"{it.status:8}{it.name:{width}}{it.detail}" for it in findings)
    report(arguments, {"ok": healthy, "checks": findings}, text)
    return 0 if healthy else 1


_CHECKS = (
    *("python", "sqlite", "git", "settings", "processes", "sandbox", "ports", "disk"),
    *("permissions", "databases", "model", "embedding", "brain"),
)


class _Doctor:
    """Each check returns what it found, or raises with the fix."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._settings = Settings()
        self._running = False

    def python(self) -> str:
        if sys.prefix == sys.base_prefix:
            raise _CautionError(
                "Hiro's packages have common names, and it is not in an environment of its own. "
                "Install it in one, with pipx or `python -m venv`."
            )
        return f"{platform.python_version()}, in {sys.prefix}"

    def sqlite(self) -> str:
        try:
            with closing(sqlite3.connect(":memory:")) as trial:
                trial.executescript(
                    "CREATE TABLE a (b ANY) STRICT; CREATE VIRTUAL TABLE c USING fts5(d)"
                )
        except sqlite3.Error:
            raise HiroError(
                Code.UNAVAILABLE,
                f"Hiro needs SQLite 3.37 or newer with FTS5, and has {sqlite3.sqlite_version}. "
                "Install it with a newer Python.",
            ) from None
        return f"{sqlite3.sqlite_version}, with FTS5"

    def git(self) -> str:
        if shutil.which("git") is None:
            raise _CautionError("Git is not on the PATH. `hiro improve` needs it: install Git.")
        return git.git(Path(tempfile.gettempdir()), "--version")

    def settings(self) -> str:
        self._settings = load_settings(self._home)
        return str(self._home.settings) if self._home.settings.exists() else "the defaults"

    def processes(self) -> str:
        if (running := connection.find(self._home)) is None:
            return "stopped"
        self._running = True
        reasons = " ".join(problem.reason for problem in running.status.problems)
        if any(problem.fatal for problem in running.status.problems):
            raise HiroError(Code.UNAVAILABLE, reasons)
        if reasons:
            raise _CautionError(reasons)
        return running.status.state

    def sandbox(self) -> str:
        if self._settings.improve.sandbox == "none":
            raise _CautionError(
                "It is off. To turn it on, remove [improve] sandbox from hiro.toml."
            )
        try:
            with tempfile.TemporaryDirectory() as folder:
                sandbox.require(Path(folder))
        except HiroError as error:
            raise _CautionError(f"`hiro improve` needs one. {error.message}") from None
        return "bubblewrap works"

    def ports(self) -> str:
        if self._running:
            return "bound"
        taken = []
        for name in ("health", "bus"):
            chosen = getattr(self._settings.ports, name)
            try:
                socket.create_server(("127.0.0.1", chosen or DEFAULT_PORTS[name])).close()
            except OSError as error:
                if chosen:
                    raise HiroError(
                        Code.UNAVAILABLE,
                        f"Port {chosen}, which [ports] {name} sets, cannot be used "
                        f"({os.strerror(error.errno or 0)}). Free it, or change that setting.",
                    ) from None
                taken.append(str(DEFAULT_PORTS[name]))
        return f"{', '.join(taken)} taken, so Hiro will choose others" if taken else "free"

    def disk(self) -> str:
        free = shutil.disk_usage(_nearest_existing(self._home.path)).free
        if free < _LOW_DISK_BYTES:
            raise HiroError(
                Code.STORAGE,
                f"Only {free >> 20} MiB is free for {self._home.path}. Free some space.",
            )
        return f"{free / 2**30:.1f} GiB free"

    def permissions(self) -> str:
        home = self._home
        for path in (home.path, home.data, home.run, *(it.path(home.data) for it in SCHEMAS)):
            if not os.access(place := _nearest_existing(path), os.R_OK | os.W_OK):
                raise HiroError(Code.STORAGE, f"You cannot write {place}. Run `chmod u+rw` on it.")
        for path in (home.data, home.run, home.runtime, home.brain):
            if os.name == "posix" and path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077:
                raise HiroError(Code.STORAGE, f"Others can read {path}. Run `chmod go-rwx` on it.")
        return "only you can read your data"

    def databases(self) -> str:
        versions = {it.name: it.inspect(self._home.data, thorough=True) for it in SCHEMAS}
        found = [f"{name} (format {version})" for name, version in versions.items() if version]
        return f"sound: {', '.join(found)}" if found else "none yet"

    def model(self) -> str:
        model = self._settings.model
        if model.url:
            served = check_server(model.url, model)
            return f"{served.name} at {model.url}"
        _require_runtime(catalog.CHAT)
        if (path := catalog.on_disk(model.name, self._home.path)) is None:
            free = shutil.disk_usage(_nearest_existing(model_cache())).free
            raise _CautionError(
                f"It is not downloaded yet; {model_cache()} has {free / 1e9:.0f} GB free. Run "
                "`hiro model prepare`, or `hiro model use URL` for a server."
            )
        catalog.require_gguf(path)
        return str(path)

    def embedding(self) -> str:
        if self._settings.model.embedding == "none":
            return "off"
        lost = "Hiro tells requests apart by their words alone."
        if not (path := catalog.ENCODER.path).is_file():
            raise _CautionError(f"It is not downloaded yet, so {lost} Run `hiro model prepare`.")
        try:
            catalog.require_gguf(path)
            _require_runtime(catalog.EMBEDDING)
        except HiroError as error:
            raise _CautionError(f"{lost} {error.message}") from None
        return str(path)

    def brain(self) -> str:
        name = checkup.try_starting(load_settings(self._home).memory)
        if (path := self._home.brain / server.FILE).exists():
            try:
                with opened(path) as database:
                    sound = database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            except HiroError:
                sound = False
            if not sound:
                raise _CautionError(f"It is damaged. Delete {path.parent}, and Hiro rebuilds it.")
        return f"it answers ({name})"

    def accounts(self) -> list[Finding]:
        """Check each account's gates. If Hiro is running, it runs them and records the results."""
        try:
            checked = self._check_accounts()
        except HiroError as error:
            return [Finding("accounts", "failed", error.message)]
        return [
            Finding(
                f"{it.account.name}: {gate.name}", "ok" if gate.passed else "failed", gate.evidence
            )
            for it in checked
            for gate in it.gates
        ]

    def _check_accounts(self) -> list[AccountStatus]:
        running = connection.find(self._home) if self._running else None
        if running is not None and running.status.state in ("running", "paused"):
            names = running.status.details.get("accounts") or ()
            return [running.call(CheckAccount(name)) for name in names]
        with suppress(HiroError):  # The databases check has already reported this.
            if not _has_accounts(self._home):
                return []
            from actors.model_agent.accounts.gates import examine_all

            return examine_all(self._home, self._settings)
        return []


def _require_runtime(role: catalog.Role) -> None:
    trial = process.run([sys.executable, "-I", "-c", "import xllamacpp"], Path(sys.prefix))
    if trial.code != 0:
        raise HiroError(Code.MODEL, llama_server.explain_import(trial.output, role.instead))


def _has_accounts(home: Home) -> bool:
    if not ASSISTANT.is_current(path := ASSISTANT.path(home.data)):
        return False
    with opened(path) as database:
        return database.execute("SELECT 1 FROM accounts").fetchone() is not None


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())
