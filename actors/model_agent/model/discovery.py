"""Ask a server which model to use, how large its context really is, and what kind it is."""

from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.dialect import NO_THINKING, THINKING_TOKENS, Dialect
from protocol.errors import Code, HiroError

ASSUMED_CONTEXT_TOKENS = 4096
#: Hosts that list no context size. Their models are large and think, and never truncate a prompt.
_LARGE_HOSTS = ("api.openai.com", "generativelanguage.googleapis.com", "api.deepseek.com")
_LARGE_CONTEXT_TOKENS = 32_768


class Served(Struct, frozen=True):
    dialect: Dialect
    #: Every model that the server lists. Empty if it lists none.
    listed: tuple[str, ...] = ()
    context_tokens: int | None = None
    #: False where llama.cpp says that the model's template would drop the tools unseen.
    takes_tools: bool = True
    template: str = ""

    @property
    def name(self) -> str:
        return self.dialect.model


class _Meta(Struct):
    n_ctx: int | None = None


class _Listed(Struct):
    id: str
    owned_by: Any = None
    #: llama.cpp's.
    meta: _Meta | None = None
    #: vLLM's and SGLang's; OpenRouter's and Together's; Groq's; and Mistral's.
    max_model_len: Any = None
    context_length: Any = None
    context_window: Any = None
    max_context_length: Any = None

    @property
    def size(self) -> int | None:
        given = (
            self.meta and self.meta.n_ctx,
            self.max_model_len,
            self.context_length,
            self.context_window,
            self.max_context_length,
        )
        return next((it for it in given if type(it) is int and it > 0), None)

    @property
    def renders_template(self) -> bool:
        return bool(self.meta or self.max_model_len or self.owned_by in ("llamacpp", "vllm"))


class _Listing(Struct):
    data: list[_Listed] | None = None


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
    #: Required, since LM Studio answers any route with status 200.
    models: list[_Running]


def discover(client: ChatClient, wanted: str | None) -> Served:
    """Describe the server's model, using only GET requests that do not make it work."""
    listing = client.models(_Listing | list[_Listed])
    models: list[_Listed] = (listing.data if isinstance(listing, _Listing) else listing) or []
    names = tuple(model.id for model in models)
    if len(models) == 1 and models[0].meta:
        props = client.get("/props", _LlamaProps) or _LlamaProps()
        can = props.chat_template_caps or _Capabilities()
        tools = can.supports_tools and can.supports_tool_calls
        dialect = Dialect(wanted or names[0], extra=NO_THINKING)
        return Served(dialect, names, models[0].size, tools, props.chat_template)
    is_large = urlsplit(client.url).hostname in _LARGE_HOSTS
    ollama = studio = None
    if models and not (is_large or any(it.renders_template for it in models)):
        ollama, studio = (client.get(it, _AllRunning) for it in ("/api/ps", "/api/v1/models"))
    loaded = _loaded_sizes(ollama) | _loaded_sizes(studio)
    talkers = [name for name in (*loaded, *names) if "embed" not in name.lower()]
    name = wanted or next(iter(talkers), "default")
    entry = next((it for it in models if it.id in _spellings(name)), _Listed(name))
    # A list may give the most that a model can take, and it may be loaded with less.
    size = next((loaded[it] for it in _spellings(name) if it in loaded), entry.size)
    if is_large:
        dialect = Dialect(name, thinking_tokens=THINKING_TOKENS)
        return Served(dialect, names, size or _LARGE_CONTEXT_TOKENS)
    extra: dict[str, Any] = NO_THINKING if entry.renders_template else {}
    if ollama or entry.owned_by == "library":
        extra = {"reasoning_effort": "none"}
    return Served(Dialect(name, extra=extra), names, size)


def require_listed(served: Served, url: str) -> None:
    if not served.listed:
        raise HiroError(
            Code.MODEL,
            f"The server at {url} lists no model. Load one, and check that the URL ends in /v1.",
        )
    if not set(_spellings(served.name)) & set(served.listed):
        choices = get_close_matches(served.name, served.listed, 8, 0)
        raise HiroError(
            Code.MODEL,
            f"The server at {url} has no model {served.name!r}. It has: {', '.join(choices)}.",
        )


def _spellings(name: str) -> tuple[str, ...]:
    """Return a name's listed forms: Ollama adds a tag, and Gemini a prefix. Both accept it bare."""
    return name, f"{name}:latest", f"models/{name}"


def _loaded_sizes(running: _AllRunning | None) -> dict[str, int]:
    sizes = {}
    for model in running.models if running else ():
        instances = (it.config.context_length for it in model.loaded_instances)
        if size := model.context_length or next(instances, None):
            sizes[model.key or model.name] = size
    return sizes
