"""Ask a server which model to use, and how large its context really is."""

from difflib import get_close_matches

from msgspec import Struct

from actors.model_agent.model.client import ChatClient
from protocol.errors import Code, HiroError

ASSUMED_CONTEXT_TOKENS = 4096


class Served(Struct, frozen=True):
    name: str
    #: Every model that the server lists. Empty if it lists none.
    listed: tuple[str, ...] = ()
    context_tokens: int | None = None
    #: False where llama.cpp says that the model's template would drop the tools unseen.
    takes_tools: bool = True
    template: str = ""


class _Capabilities(Struct):
    supports_tools: bool = True
    supports_tool_calls: bool = True


class _LlamaProps(Struct):
    chat_template: str = ""
    chat_template_caps: _Capabilities | None = None


class _Loaded(Struct):
    context_length: int | None = None


class _Instance(Struct):
    config: _Loaded


class _Running(Struct):
    """An entry of Ollama's /api/ps, or of LM Studio's /api/v1/models."""

    name: str = ""
    key: str = ""
    context_length: int | None = None
    loaded_instances: list[_Instance] = []


class _AllRunning(Struct):
    models: list[_Running] = []


def discover(client: ChatClient, wanted: str | None) -> Served:
    """Only GET requests: nothing here makes the model work."""
    models = client.models()
    names = tuple(model.id for model in models)
    if entry := next((it for it in models if it.meta and len(models) == 1), None):
        props = client.get("/props", _LlamaProps) or _LlamaProps()
        can = props.chat_template_caps or _Capabilities()
        size = entry.meta.n_ctx if entry.meta else None
        tools = can.supports_tools and can.supports_tool_calls
        return Served(wanted or entry.id, names, size, tools, props.chat_template)
    sizes = {model.id: model.max_model_len for model in models if model.max_model_len}
    if names and not sizes:
        sizes = _loaded_sizes(client)
    talkers = [name for name in (*sizes, *names) if "embed" not in name.lower()]
    name = wanted or next(iter(talkers), "default")
    return Served(name, names, sizes.get(name) or sizes.get(f"{name}:latest"))


def require_listed(served: Served, url: str) -> None:
    if not served.listed:
        raise HiroError(
            Code.MODEL,
            f"The server at {url} lists no model. Load one, and check that the URL ends in /v1.",
        )
    if not {served.name, f"{served.name}:latest"} & set(served.listed):
        choices = get_close_matches(served.name, served.listed, 8, 0)
        raise HiroError(
            Code.MODEL,
            f"The server at {url} has no model {served.name!r}. It has: {', '.join(choices)}.",
        )


def _loaded_sizes(client: ChatClient) -> dict[str, int]:
    sizes = {}
    for path in ("/api/ps", "/api/v1/models"):
        for model in (client.get(path, _AllRunning) or _AllRunning()).models:
            instances = (it.config.context_length for it in model.loaded_instances)
            if size := model.context_length or next(instances, None):
                sizes[model.key or model.name] = size
    return sizes
