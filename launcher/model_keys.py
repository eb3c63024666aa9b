"""Store a model server's API key in the keyring, bound to that server's origin."""

from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from launcher import credentials
from launcher.settings import ModelSettings
from protocol.accounts import Credential
from protocol.errors import HiroError

# The `key_entry` value for a server that has no key and must not get the environment's.
NO_KEY = "none"
_NAME = "model-key"
_USUAL_PORTS = {"http": 80, "https": 443}


class _Kept(msgspec.Struct):
    origin: str
    key: str


def origin(url: str) -> str:
    """The scheme, host and port, as a browser spells them."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    port = "" if parts.port in (None, _USUAL_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def is_same_server(url: str, other: str | None) -> bool:
    return other is not None and origin(url) == origin(other)


def keep(url: str, key: str) -> str:
    """Store the key, and return the name of its keyring entry."""
    return credentials.keep(_NAME, msgspec.json.encode(_Kept(origin(url), key)).decode()).where


def key_of(model: ModelSettings) -> str | None:
    if model.api_key or not model.url or (entry := _entry(model)) is None:
        return model.api_key
    try:
        kept = msgspec.json.decode(credentials.fetch(entry), type=_Kept)
    except HiroError as error:
        raise HiroError(
            error.code,
            "The model's key cannot be read from the system's keyring. Unlock that, or give the "
            "key again in Settings.",
        ) from None
    except msgspec.DecodeError:
        return None
    return kept.key if kept.origin == origin(model.url) else None


def erase(model: ModelSettings) -> None:
    if entry := _entry(model):
        credentials.erase(entry)


def _entry(model: ModelSettings) -> Credential | None:
    name = model.key_entry or NO_KEY
    return Credential("keyring", name) if name.startswith(_NAME) else None
