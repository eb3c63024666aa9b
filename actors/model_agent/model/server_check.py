"""Checks that a server can be used as Hiro's model."""

from msgspec.structs import replace

from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.discovery import discover, require_listed
from launcher import model_keys
from launcher.settings import ModelSettings
from protocol.setup import CheckedModel, CheckModel


def check_server(url: str, model: ModelSettings) -> CheckedModel:
    """`model` has the name that is wanted, and the key or its entry."""
    key = model_keys.key_of(replace(model, url=url))
    served = discover(ChatClient(url, key), model.name)
    require_listed(served, url)
    return CheckedModel(served.name, served.listed)


def check_asked(request: CheckModel, running: ModelSettings) -> CheckedModel:
    """Check a server, sending the environment's key only if that server already gets it."""
    shares = request.key_entry is None and model_keys.is_same_server(request.url, running.url)
    key = running.api_key if shares else None
    wanted = ModelSettings(name=request.name, api_key=key, key_entry=request.key_entry)
    return check_server(request.url, wanted)
