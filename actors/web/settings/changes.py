"""Saves settings changed in the web app, and restarts actors to apply them."""

import threading
from contextlib import suppress

from msgspec import UNSET
from msgspec.structs import asdict

from actors.setup.model import save_model
from actors.setup.recall import allow_notes, apply_mode, save_mode
from actors.web.bus import Bus
from actors.web.markup import Markup
from actors.web.settings import state
from actors.web.settings.allowed import Notes, Profile, Server
from actors.web.settings.form_messages import Done
from actors.web.settings.state import State
from launcher import model_keys
from launcher.home import Home
from launcher.settings import ModelSettings
from launcher.settings_file import check_setting, load_settings, save_settings
from launcher.zone import owner_zone
from protocol import recall
from protocol.chat import PrepareModel
from protocol.control import GetStatus, Restart
from protocol.errors import Code, HiroError
from protocol.message import BRIDGE, MODEL_AGENT
from protocol.setup import CheckModel

WHAT_A_MODEL_SEES = (
    "each message, the conversation before it, and the tasks, events, mail, notes, contacts and "
    "facts that Hiro reads to answer it, as well as any code that Hiro is asked to improve"
)
_LABELS = {"owner_name": "The name", "timezone": "The time zone", "working_hours": "Working hours"}
#: A restart waits for the current turn to end, but a page waits only this long.
_RESTART_SECONDS = 20.0


class Changes:
    def __init__(self, bus: Bus, home: Home, markup: Markup) -> None:
        self._bus = bus
        self._home = home
        self._markup = markup
        self._saving = threading.Lock()

    def state(self) -> State:
        return state.read(self._home, self._bus.call(GetStatus()))

    def set_profile(self, it: Profile) -> Done:
        given = {key: value for key, value in asdict(it).items() if value is not UNSET}
        values = {key: _checked("assistant", key, given[key], _LABELS[key]) for key in given}
        with self._saving:
            was = load_settings(self._home, {}).assistant
            if all(getattr(was, key) == value for key, value in values.items()):
                return Done("Saved.")
            save_settings(self._home, "assistant", values)
        return self._in_force("Saved.")

    def use_server(self, it: Server) -> Done:
        url = _checked("model", "url", it.url, "The address")
        key = _checked("model", "api_key", it.key, "The key")
        if url is None:
            raise HiroError(Code.INVALID, "The address cannot be blank.")
        with self._saving:
            origin = model_keys.origin(url)
            is_new = origin != self._unfixed().server
            if is_new and it.consent != origin:
                raise HiroError(
                    Code.CONFLICT,
                    f"The server at {origin} would be sent {WHAT_A_MODEL_SEES}. Nothing is sent "
                    "to it without your consent.",
                )
            was = load_settings(self._home, {}).model
            # A server that is saved but not in use yet is asked about again, and keeps its key.
            has_its_entry = was.key_entry and model_keys.is_same_server(url, was.url)
            kept = was.key_entry if has_its_entry or not is_new else model_keys.NO_KEY
            entry = model_keys.keep(url, key) if key else kept
            try:
                found = self._bus.call(CheckModel(url, it.name.strip() or None, entry))
                save_model(self._home, ModelSettings(url, found.name, key_entry=entry))
            except HiroError:
                if key:
                    model_keys.erase(ModelSettings(key_entry=entry))
                raise
        return self._in_force(f"Hiro now uses {found.name} at {origin}.")

    def use_embedded(self) -> Done:
        with self._saving:
            if self._unfixed().model_url:  # Or a model file the owner chose would be lost.
                save_model(self._home, ModelSettings())
        return self._in_force("Hiro now uses the built-in model.")

    def download(self) -> Done:
        def prepare() -> None:
            with suppress(HiroError):  # The model's status reports the error.
                self._bus.call(PrepareModel(), seconds=PrepareModel.timeout)

        threading.Thread(target=prepare, daemon=True).start()
        return Done("It has begun, and goes on if you leave this page.")

    def allow_notes(self, it: Notes) -> Done:
        if not it.allowed:
            self._bus.call(recall.Authorize(False))
            return Done("Answers no longer use your notes.")
        mode = self._bus.call(recall.GetMemoryStatus()).mode
        if mode != "active-read" and "MEMORY_RECALL_MODE" in self.state().overrides:
            raise _overridden("MEMORY_RECALL_MODE")
        with self._saving:
            allow_notes(self._bus.call, self._home)
        return Done("Answers can now use your notes.")

    def search_notes(self) -> Done:
        """Enable notes for the owner's own searches, without letting answers use them."""
        if self._bus.call(recall.GetMemoryStatus()).mode == "off":
            if "MEMORY_RECALL_MODE" in self.state().overrides:
                raise _overridden("MEMORY_RECALL_MODE")
            with self._saving:
                save_mode(self._home, "shadow")
                apply_mode(self._bus.call, "shadow")
        return Done("Your notes can be searched.")

    def restart(self) -> Done:
        """Restart only if saved settings need it, so a repeated request interrupts nothing."""
        said = "The saved settings are in force."
        return self._in_force(said, BRIDGE) if self.state().needs_restart else Done(said)

    def _unfixed(self) -> State:
        if (now := self.state()).model_overrides:
            raise _overridden(" and ".join(now.model_overrides))
        return now

    def _in_force(self, said: str, *others: str) -> Done:
        self._markup.zone = owner_zone(load_settings(self._home, {}).assistant)
        try:
            self._bus.call(Restart((*others, MODEL_AGENT)), seconds=_RESTART_SECONDS)
        except HiroError as error:
            if error.code is not Code.TIMEOUT:
                raise HiroError(
                    error.code, f"It is saved, but not in force. {error.message}"
                ) from None
            return Done("Saved. It takes effect once Hiro has finished what it is doing.")
        return Done(said)


def _checked(section: str, key: str, value: str | None, label: str) -> str | None:
    """Validate a value by hiro.toml's rules, so no page can save a file Hiro would reject."""
    try:
        text = (value or "").strip()
        return str(check_setting(section, key, text, label)) if text else None
    except HiroError as error:
        raise HiroError(Code.INVALID, error.message) from None


def _overridden(variables: str) -> HiroError:
    return HiroError(
        Code.CONFLICT,
        f"Hiro was started with {variables} in its environment, which overrides this. Start it "
        "without that to choose here.",
    )
