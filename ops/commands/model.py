"""`hiro model`."""

import os
import sys
from pathlib import Path

from actors.model_agent.model import catalog
from actors.setup.model import running_model, save_model
from launcher import runtime
from launcher.home import Home
from launcher.paths import typed_path
from launcher.settings import ModelSettings
from launcher.settings_file import load_settings, model_url
from ops import connection, terminal
from ops.cli import Arguments, report
from ops.connection import Running
from ops.settings_mismatch import compare_settings
from protocol.chat import ModelStatus, PrepareModel
from protocol.control import GetStatus, Restart
from protocol.errors import Code, HiroError
from protocol.message import MODEL_AGENT


def use(arguments: Arguments) -> None:
    home = Home.find()
    if arguments.url.lower() == "embedded":
        chosen = _embedded(home, arguments.name)
        said = f"Hiro now uses the embedded model{f' {chosen.name}' if chosen.name else ''}."
        if catalog.on_disk(chosen.name, home.path) is None:
            said += " It is downloaded when it is first needed."
    else:
        chosen = _on_server(home, arguments.url, arguments.name)
        said = f"Hiro now uses {chosen.name} at {chosen.url}."
        if load_settings(home).model.embedding != "none" and not catalog.ENCODER.path.is_file():
            said += (
                " To tell requests apart by their meaning, it also needs an embedding model: "
                f"`hiro model prepare` downloads that ({catalog.ENCODER.gigabytes} GB)."
            )
    _apply(home, chosen)
    report(arguments, {"url": chosen.url, "name": chosen.name}, said)


def status(arguments: Arguments) -> int:
    now = _status(connection.connect())
    if now is None:
        raise HiroError(
            Code.UNAVAILABLE, "The model-agent is not up. See `hiro-supervisor status`."
        )
    report(arguments, now, _describe(now))
    return 1 if now.state == "failed" else 0


def prepare(arguments: Arguments) -> int:
    now = connection.connect().call(PrepareModel())
    report(arguments, now, _describe(now))
    lacking = now.embedding is not None and now.embedding.state not in ("ready", "off")
    return 1 if now.state == "failed" or lacking else 0


def offer_a_server(hiro: Running) -> None:
    """Before the first model download, offer at a terminal to use a model server instead."""
    home, now = Home.find(), _status(hiro)
    if not (sys.stdin.isatty() and sys.stderr.isatty() and now and now.state == "absent"):
        return None
    if now.name != catalog.DEFAULT.name or catalog.on_disk(None, home.path):
        return None
    terminal.note(
        f"Hiro needs a language model. Press Enter to download {catalog.DEFAULT.name} "
        f"({catalog.DEFAULT.gigabytes} GB), or type the URL of a server that you already run:\n"
        "  LM Studio   http://127.0.0.1:1234/v1      llama.cpp   http://127.0.0.1:8080/v1\n"
        "  Ollama      http://127.0.0.1:11434/v1     vLLM        http://127.0.0.1:8000/v1"
    )
    while True:
        print("URL, or Enter to download: ", end="", file=sys.stderr, flush=True)
        if not (typed := sys.stdin.readline()):
            raise HiroError(Code.CANCELLED, "\nNothing was downloaded.")
        if not typed.strip():
            return None
        try:
            return _apply(home, _on_server(home, typed, None))
        except HiroError as error:
            terminal.note(error.message)


def _embedded(home: Home, name: str | None) -> ModelSettings:
    if name and typed_path(name).is_file():
        name = str(typed_path(name).resolve())
        catalog.require_gguf(Path(name))
    catalog.choices(name, home.path)
    return ModelSettings(name=name)


def _on_server(home: Home, text: str, name: str | None) -> ModelSettings:
    # Slow to import, and `hiro ask` loads this module too.
    from actors.model_agent.model.server_check import check_server
    from launcher.model_keys import is_same_server

    url, was = model_url(text, repr(text.strip())), load_settings(home, {}).model
    entry = was.key_entry if is_same_server(url, was.url) else None
    given = load_settings(home, {**os.environ, "HIRO_MODEL_URL": url}).model.api_key
    wanted = ModelSettings(name=name, api_key=None if entry else given, key_entry=entry)
    served = check_server(url, wanted)
    if name is None and len(served.listed) > 1:
        terminal.note(
            f"The server has {', '.join(served.listed)}. To choose, name one after the URL."
        )
    return ModelSettings(url, served.name, key_entry=entry)


def _apply(home: Home, chosen: ModelSettings) -> None:
    save_model(home, chosen)
    settings = load_settings(home)
    if (settings.model.url, settings.model.name) != (chosen.url, chosen.name):
        terminal.note("HIRO_MODEL_URL or HIRO_MODEL is set, and overrides this until you unset it.")
    if running := connection.find(home):
        running.call(Restart((MODEL_AGENT,)), on_update=lambda _: None)
        compare_settings(runtime.published(home) or running.runtime, settings)


def _status(hiro: Running) -> ModelStatus | None:
    return running_model(hiro.status) or running_model(hiro.call(GetStatus()))


def _describe(now: ModelStatus) -> str:
    lines = [f"{now.name} ({now.url or 'embedded'}): {_in_words(now.state)}. {now.detail}"]
    if (it := now.embedding) and it.state != "off":
        detail = "`hiro model prepare` fetches it." if it.state == "absent" else it.detail
        lines.append(f"{it.name} (for embeddings): {_in_words(it.state)}. {detail}")
    return "\n".join(line.rstrip() for line in lines)


def _in_words(state: str) -> str:
    return {"absent": "not downloaded yet", "idle": "loads when it is needed"}.get(state, state)
