"""The real commands and processes, in a disposable home."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

from launcher import runtime
from launcher.home import Home
from protocol.client import Client
from protocol.control import GetStatus
from tests.support import forks
from tests.support.waiting import until

PROGRAMS = Path(sys.executable).parent
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_SECONDS = 170


class Hiro:
    #: pytest turns this on. The long proofs start their actors as a user does.
    forks_actors = False

    def __init__(self, path, model_url=None):
        path.mkdir(parents=True, exist_ok=True)
        self.home = Home(path.resolve())
        self.programs = PROGRAMS
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("HIRO_", "MEMORY_"))}
        for desktop in ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"):
            self.env.pop(desktop, None)
        self.env |= {"HIRO_HOME": str(path), "TZ": "Europe/Lisbon"}
        self.env |= {"HIRO_MODEL_CACHE": str(path.parent / "models")}
        self.env |= {"HIRO_MODEL_EMBEDDING": "none"}
        self.env |= {"XDG_CONFIG_HOME": str(path.parent / "config")}
        self.env |= {"HIRO_MODEL_URL": model_url} if model_url else {}
        #: For a test of how a command starts, such as what it imports.
        self.starts_afresh = False
        self._spawned = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._spawned:
            process.kill()
            process.communicate()
        # A process may start another, or write to the home, before its kill lands.
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()

    def configure(self, text):
        self.home.settings.write_text(text, encoding="utf-8")

    def spawn(self, program, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.programs / program, *map(str, arguments)]
        options = {"cwd": self.home.path.parent, "encoding": "utf-8", **pipes, **options}
        self._spawned.append(subprocess.Popen(command, env=self.env, **options))
        return self._spawned[-1]

    def run(self, *arguments, code=0, program="hiro", typed="", **options):
        is_usual = self.programs == PROGRAMS and not options and not self.starts_afresh
        if is_usual and forks.can_run(self.env):
            command = [PROGRAMS / program, *map(str, arguments)]
            folder = self.home.path.parent
            status, out, err = forks.run(
                command, folder, self.env, typed, _SECONDS, forks_actors=self.forks_actors
            )
        else:
            process = self.spawn(program, *arguments, **options)
            out, err = process.communicate(typed, timeout=_SECONDS)
            status = process.returncode
        assert "Traceback" not in err, err
        assert code is None or status == code, (status, out, err)
        return subprocess.CompletedProcess(arguments, status, out, err)

    def supervisor(self, *arguments, code=0):
        return self.run(*arguments, code=code, program="hiro-supervisor")

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def client(self):
        return Client(runtime.published(self.home).address)

    def call(self, request, **options):
        with self.client() as client:
            return client.call(request, **options)

    def status(self):
        return self.call(GetStatus())

    def process_of(self, actor):
        status = self.status()
        return psutil.Process(status.pid if actor == "supervisor" else status.actors[actor].pid)

    def await_replacement(self, actor, old):
        until(lambda: (it := self.status().actors[actor]).state == "up" and it.pid != old.pid)

    def processes(self):
        """Found by their working folder, so not by the means that Hiro itself uses."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.home.path):
                    found.append(process)
        return found

    def get(self, route, host=None):
        return self.fetch(self.status().health_url.removesuffix("/health") + route, host)

    def fetch(self, url, host=None):
        request = urllib.request.Request(url, headers={"Host": host} if host else {})
        try:
            with LOOPBACK.open(request) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as reply:
            with reply:
                return reply.code, reply.read().decode()

    def health(self):
        code, body = self.get("/health")
        return {"code": code, **json.loads(body)}

    def titles(self):
        return [task["title"] for task in self.json("tasks", "list")]

    def log(self):
        return self.home.log.read_text(encoding="utf-8")
