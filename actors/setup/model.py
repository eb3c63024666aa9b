"""Reads the running model's status, and saves the owner's choice of model."""

from contextlib import suppress

import msgspec

from launcher.home import Home
from launcher.settings import ModelSettings
from launcher.settings_file import load_settings, save_settings
from protocol.chat import ModelStatus
from protocol.control import Status
from protocol.errors import HiroError


def running_model(status: Status) -> ModelStatus | None:
    found: ModelStatus | None = msgspec.convert(status.details.get("model"), ModelStatus | None)
    return found


def save_model(home: Home, chosen: ModelSettings) -> None:
    """Save the model settings, erasing the previous model's key if it is no longer used."""
    was = load_settings(home, {}).model  # A file with a mistake in it is reported, not rewritten.
    values = {"url": chosen.url, "name": chosen.name, "key_entry": chosen.key_entry}
    save_settings(home, "model", values)
    if was.key_entry != chosen.key_entry:
        from launcher import model_keys  # Slow to import, and `ask` needs this module.

        with suppress(HiroError):  # A locked keyring must not keep the owner on the old model.
            model_keys.erase(was)
