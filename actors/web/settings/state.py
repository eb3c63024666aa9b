"""The settings as shown in the web app: without secrets, and with any environment overrides."""

from msgspec import Struct

from actors.setup.model import running_model
from launcher import model_keys, runtime
from launcher.home import Home
from launcher.settings import ENVIRONMENT
from launcher.settings_file import load_settings
from launcher.zone import owner_zone
from protocol.chat import ModelStatus
from protocol.control import Status

_SHOWN = {
    "assistant": ("owner_name", "timezone", "working_hours"),
    "model": ("url", "name", "key_entry"),
    "memory": ("recall_mode",),
}


class State(Struct):
    owner_name: str | None
    timezone: str | None
    #: The configured time zone, or else the system's.
    zone: str
    working_hours: str
    model_url: str | None
    model_name: str | None
    #: Whether the keyring has a key for that server.
    has_key: bool
    #: Whether it is sent HIRO_MODEL_API_KEY instead.
    has_key_from_environment: bool
    #: The model that is running.
    model: ModelStatus | None
    #: The variables that Hiro was started with, and that win over what is saved.
    overrides: tuple[str, ...]
    #: Something is saved that is not in force yet.
    needs_restart: bool

    @property
    def model_overrides(self) -> list[str]:
        return [it for it in ("HIRO_MODEL_URL", "HIRO_MODEL") if it in self.overrides]

    @property
    def server(self) -> str:
        """The origin that needs no new consent, if there is one."""
        url, running = self.model_url, self.model.url if self.model else None
        return model_keys.origin(url) if url and model_keys.is_same_server(url, running) else ""


def read(home: Home, status: Status) -> State:
    saved, run = load_settings(home, {}), runtime.published(home)
    overrides = run.overrides if run else ()
    fixed = {ENVIRONMENT[it] for it in overrides}
    if "HIRO_MODEL_URL" in overrides:
        fixed.add(("model", "name"))
    free = (f"[{part}] {it}" for part in _SHOWN for it in _SHOWN[part] if (part, it) not in fixed)
    digests = runtime.digests(saved, run.address.key) if run else {}
    about = saved.assistant
    return State(
        *(about.owner_name, about.timezone, str(owner_zone(about)), about.working_hours),
        *(saved.model.url, saved.model.name),
        has_key=saved.model.key_entry not in (None, model_keys.NO_KEY),
        has_key_from_environment="HIRO_MODEL_API_KEY" in overrides
        and bool(saved.model.url and not saved.model.key_entry),
        model=running_model(status),
        overrides=overrides,
        needs_restart=run is not None and any(run.settings[it] != digests[it] for it in free),
    )
