"""The paths of Hiro's home folder, the files inside it, and the model cache."""

import os
from pathlib import Path

from launcher.paths import typed_path
from protocol.errors import Code, HiroError


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings = path / "hiro.toml"
        self.data = path / "data"
        self.brain = path / "brain"
        self.worktrees = path / "worktrees"
        self.baselines = path / "baselines"
        self.reports = path / "reports"
        #: The variables and headers of each MCP server.
        self.mcp = path / "mcp"
        self.web_token = path / "web.token"
        # Exists once the web app's first-visit setup has been finished or skipped.
        self.welcomed = path / "welcomed"
        # Locked while a supervisor or a restore is using the home.
        self.lock = path / "supervisor.lock"
        self.log = path / "logs" / "hiro.log"
        # Disposable files. Those used by only one module are named in that module.
        self.run = path / "run"
        self.runtime = self.run / "runtime.json"

    @classmethod
    def find(cls) -> "Home":
        if chosen := os.environ.get("HIRO_HOME"):
            return cls(typed_path(chosen).resolve())
        return cls(default_home())

    def create(self) -> None:
        try:
            for folder in (self.path, self.data, self.log.parent, self.run):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise HiroError(
                Code.SETTINGS,
                f"Cannot make the folder {error.filename}: {error.strerror}. "
                "Set HIRO_HOME to a folder that you can write to.",
            ) from None


def default_home() -> Path:
    import platformdirs  # Slow to import, and not needed when HIRO_HOME is set.

    return platformdirs.user_data_path("hiro", appauthor=False).resolve()


def model_cache() -> Path:
    """Return the model download folder. It is outside the home, so that homes can share it."""
    if chosen := os.environ.get("HIRO_MODEL_CACHE"):
        return typed_path(chosen).resolve()
    import platformdirs

    return platformdirs.user_cache_path("hiro", appauthor=False) / "models"
