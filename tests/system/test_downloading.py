"""Fetching a model, from a hub of the test's own."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from protocol.completion import DescribeModel, Embed
from tests.support.hub import CONTENT, serving
from tests.support.model_server import Gate
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def hub(hiro):
    with serving(hiro) as server:
        hiro.env |= {"HIRO_MODEL": "some/model/file.gguf"}
        yield server


def cached(hiro, pattern):
    return list(Path(hiro.env["HIRO_MODEL_CACHE"]).rglob(pattern))


def test_a_download_holds_up_neither_the_lists_nor_a_stop_and_resumes(hiro, hub):
    hub.gate = Gate()
    hiro.run("tasks", "add", "No download for this")
    assert hub.starts == []
    asking = hiro.spawn("hiro", "ask", "Hello")
    assert "(3 MB)" in next(line for line in asking.stderr if "Downloading some/model" in line)
    until(lambda: any(part.stat().st_size > 1_000_000 for part in cached(hiro, "*.part")))
    hiro.run("tasks", "add", "Meanwhile")
    hiro.supervisor("stop")
    assert "the download resumes" in asking.communicate()[1]
    assert hiro.processes() == []

    said = hiro.run("ask", "Hello", code=1).stderr
    assert "Resuming" in said
    assert hub.starts[1] > 1_000_000
    assert cached(hiro, "file.gguf")[0].read_bytes() == CONTENT
    assert "Cannot load" in said  # It is random bytes, after all.
    assert hiro.health()["status"] == "degraded"


def test_a_damaged_download_is_not_kept(hiro, hub):
    hub.content = CONTENT[:-1] + b"!"
    assert "arrived damaged" in hiro.run("ask", "Hello", code=1).stderr
    assert cached(hiro, "file.gguf*") == []


def test_the_disk_is_checked_first(hiro, hub):
    hub.size = 10**16
    assert "Free some space" in hiro.run("ask", "Hello", code=1).stderr
    assert hub.starts == []


def test_a_refusal_of_the_default_is_announced_with_its_fallback(hiro, hub):
    del hiro.env["HIRO_MODEL"]
    said = hiro.run("ask", "Hello", code=1).stderr
    assert "refused unsloth/Qwen3.5-4B-GGUF" in said
    assert "Using HuggingFaceTB/SmolLM3-3B instead" in said


def test_the_embedding_models_download_holds_up_no_stop_and_is_not_retried_unasked(hiro, hub):
    del hiro.env["HIRO_MODEL_EMBEDDING"]
    hub.gate, hub.content = Gate(), CONTENT[:-1] + b"!"
    hiro.supervisor("start")
    with ThreadPoolExecutor() as pool:
        embedding = pool.submit(hiro.call, Embed(("Hello",)))
        until(lambda: any(part.stat().st_size > 1_000_000 for part in cached(hiro, "*.part")))
        assert hiro.json("model", "status")["embedding"]["state"] == "fetching"
        hiro.supervisor("stop")
        assert embedding.result() is None
    assert hiro.processes() == []

    hiro.supervisor("start")
    assert hiro.call(Embed(("Hello",))) is hiro.call(Embed(("Again",))) is None
    assert len(hub.starts) == 2
    assert hub.starts[1] > 1_000_000
    assert "arrived damaged" in hiro.run("model", "status").stdout
    assert hiro.health()["status"] == "ok"


def test_beside_a_server_the_embedding_model_is_fetched_only_when_asked(hiro, hub, model_server):
    del hiro.env["HIRO_MODEL_EMBEDDING"], hiro.env["HIRO_MODEL"]
    hub.content = CONTENT[:-1] + b"!"
    assert "`hiro model prepare`" in hiro.run("model", "use", model_server.url).stdout
    hiro.supervisor("start")
    told = []
    hiro.call(DescribeModel(), on_update=told.append)
    assert "by their words alone" in told[0].text
    assert hiro.call(Embed(("Hello",))) is None
    assert "by their words alone" in hiro.supervisor("doctor").stdout
    assert hub.starts == []
    for _ in range(2):
        assert "arrived damaged" in hiro.run("model", "prepare", code=1).stdout
    assert hub.starts == [0, 0]
