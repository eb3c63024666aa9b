"""The embedded model's life, with a scripted server as its child process."""

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

from actors.model_agent.model.catalog import ENCODER
from actors.model_agent.model.embedded import EmbeddedModel
from actors.model_agent.model.encoder import Encoder
from launcher import process
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.completion import ChatMessage, Prompt
from protocol.errors import Code, HiroError

SERVER = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.support.model_server import Gate, ModelServer, raw, says

class Server(ModelServer):
    def reply_to(self, request):
        if "messages" not in request:
            return raw(404, {{}})
        return says("Hm", Gate()) if request["messages"][-1]["content"] == "Hang" else says("Hi.")

with Server() as server:
    print("listening at", server.url.removesuffix("/v1"), flush=True)
    sys.stdin.read()
"""
NEVER_LISTENS = "import sys; sys.stdin.read()"
NEVER_READS_ITS_INSTRUCTIONS = SERVER.replace("raw(404, {})", "says(Gate())")
SAVES_PROMPTS = f"""
import json, pathlib, sys, zlib
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.support.model_server import ModelServer, raw, says

class Server(ModelServer):
    def reply_to(self, request):
        if "filename" in request:
            file = pathlib.Path(sys.argv[1], request["filename"])
            if file.suffix == ".part":
                file.write_text("new")
            return raw(200, dict(id_slot=0)) if file.exists() else raw(400, dict())
        if "content" in request:
            return raw(200, dict(tokens=[zlib.crc32(request["content"].encode())]))
        if "messages" in request and request["messages"][-1]["content"] != "Hello":
            return raw(200, dict(prompt=json.dumps(request["messages"][:-1])))
        return says("Hi.")

with Server() as server:
    print("listening at", server.url.removesuffix("/v1"), flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("HIRO_MODEL_CACHE", str(tmp_path))
    monkeypatch.setattr(process, "python_module", lambda _: [sys.executable, "-c", SERVER])
    (tmp_path / "m.gguf").write_bytes(b"GGUF")
    made = EmbeddedModel(ModelSettings(name="m.gguf"), tmp_path, lambda: None, lambda: False)
    yield made
    made.close()


def ask(model, text, cancel, on_text=lambda _: None):
    return model.complete(Prompt((ChatMessage("user", text),), 9), on_text, cancel, lambda _: None)


def test_a_model_that_times_out_is_failed_for_that_reason_and_the_next_turn_reloads_it(model):
    cancel, late = Cancel(), HiroError(Code.TIMEOUT, "Too late.")
    with pytest.raises(HiroError, match="Too late"):
        ask(model, "Hang", cancel, lambda _: cancel.set(late))
    assert (model.status.state, "time limit" in model.status.detail) == ("failed", True)
    assert (ask(model, "Hello", Cancel()).content, model.status.state) == ("Hi.", "ready")

    with pytest.raises(HiroError, match="Too late"):
        ask(model, "Its time was spent on something else", cancel)
    assert model.status.state == "ready"


@pytest.mark.parametrize("program", [NEVER_LISTENS, NEVER_READS_ITS_INSTRUCTIONS], ids=len)
def test_a_model_that_hangs_while_loading_is_ended(model, tmp_path, monkeypatch, program):
    monkeypatch.setattr(process, "python_module", lambda _: [sys.executable, "-c", program])
    settings = ModelSettings(name="m.gguf", load_seconds=2)
    hasty = EmbeddedModel(settings, tmp_path, lambda: None, lambda: False)
    with pytest.raises(HiroError, match=r"did not load within 2 s.*load_seconds"):
        ask(hasty, "Hello", Cancel())
    assert (hasty.status.state, hasty._child.alive()) == ("failed", False)


def test_an_embedding_model_that_hangs_while_loading_is_done_without(model, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "python_module", lambda _: [sys.executable, "-c", NEVER_LISTENS])
    ENCODER.path.parent.mkdir(parents=True)
    ENCODER.path.write_bytes(b"GGUF")
    told = []
    encoder = Encoder(ModelSettings(load_seconds=1), tmp_path, lambda: None, lambda: False)
    assert encoder.embed(["Hello"], Cancel(), told.append) is None
    assert "did not load within 1 s" in told[-1].text


def test_a_new_prefix_in_a_full_cache_evicts_none_that_the_model_still_needs(
    model, tmp_path, monkeypatch
):
    def saved_by_a_load():
        with closing(
            EmbeddedModel(ModelSettings(name="m.gguf"), tmp_path, lambda: None, lambda: False)
        ) as loaded:
            ask(loaded, "Hello", Cancel())
        return {it for it in folder.iterdir() if it.read_text() == "new"}

    folder = tmp_path / "prompts"
    command = [sys.executable, "-c", SAVES_PROMPTS, str(folder)]
    monkeypatch.setattr(process, "python_module", lambda _: command)
    first, *others = sorted(saved_by_a_load(), key=lambda it: it.stat().st_mtime_ns)
    assert others
    first.unlink()
    for age, file in enumerate(others):
        file.write_text("old")
        os.utime(file, (age, age))
    for number in range(10 - len(others)):
        (folder / f"another-model-{number}.bin").write_text("old")

    assert saved_by_a_load() == {first}
    assert set(others) < set(folder.iterdir())
    assert len(list(folder.iterdir())) == 10
