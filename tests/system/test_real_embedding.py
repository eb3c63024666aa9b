"""The real embedding model. Its download is shared between runs."""

import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from actors.model_agent.model import encoder as encoding
from actors.model_agent.model.catalog import ENCODER
from launcher.home import model_cache
from launcher.settings import ModelSettings
from ops import connection
from ops.bus_model import BusModel
from protocol.cancel import Cancel
from protocol.completion import DescribeModel
from protocol.errors import Code, HiroError
from store.schema import ASSISTANT, opened
from tests.support.waiting import until

pytestmark = pytest.mark.slow

DENTIST = "Remind me to call the dentist tomorrow at 9"


def cosine(one, other):
    pairs = zip(struct.unpack("<384f", one), struct.unpack("<384f", other), strict=True)
    return sum(a * b for a, b in pairs)


def servers(hiro):
    return [it for it in hiro.processes() if it.cmdline()[-1].endswith("llama_server")]


@pytest.fixture
def own_copy(hiro):
    """The model in the test's own cache, so that what the test keeps is not shared."""
    del hiro.env["HIRO_MODEL_EMBEDDING"]
    own, hiro.env["HIRO_MODEL_CACHE"] = hiro.env["HIRO_MODEL_CACHE"], str(model_cache())
    prepared = hiro.run("model", "prepare", code=None)
    if "Cannot download" in prepared.stdout or "The hub refused" in prepared.stdout:
        pytest.skip(f"no model hub: {prepared.stdout.strip().splitlines()[-1]}")
    assert prepared.returncode == 0, prepared.stdout
    hiro.supervisor("stop")
    hiro.env |= {"HIRO_MODEL_CACHE": own, "HF_HUB_OFFLINE": "1"}
    copy = Path(own) / ENCODER.path.relative_to(model_cache())
    copy.parent.mkdir(parents=True)
    yield shutil.copy(ENCODER.path, copy)
    copy.unlink()


@pytest.mark.timeout(500)
def test_it_loads_on_demand_is_shared_and_outlives_its_child(hiro, own_copy):
    def bus_model():
        hiro.supervisor("start")
        return BusModel(connection.require(hiro.home), hiro.call(DescribeModel()))

    model = bus_model()
    assert hiro.json("model", "status")["embedding"]["state"] == "idle"
    texts = [DENTIST, "Lembra-me de ligar ao dentista amanhã", "¿Cuánto es 15 % de 80 €?"]
    vectors = model.embed([*texts, "", "🎉 </s> \0", "明天" * 9000, "ﷺ" * 300])
    assert [cosine(it, it) for it in vectors] == pytest.approx([1] * 7, abs=1e-4)
    # What sentence-transformers gives.
    assert [cosine(vectors[0], it) for it in vectors[1:3]] == pytest.approx(
        [0.941, 0.039], abs=0.01
    )
    assert list(own_copy.parent.iterdir()) == [own_copy]

    (server,) = servers(hiro)
    (port,) = (it.laddr for it in server.net_connections() if it.status == "LISTEN")
    assert port.ip == "127.0.0.1"
    assert hiro.fetch(f"http://127.0.0.1:{port.port}/slots")[0] == 401
    server.kill()
    kept = model.embed(texts, keep=True)
    assert cosine(kept[0], vectors[0]) > 0.999
    assert hiro.health()["status"] == "ok"
    hiro.supervisor("stop")
    assert hiro.processes() == []

    assert bus_model().embed(texts[::-1], keep=True) == kept[::-1]
    assert servers(hiro) == []


@pytest.mark.timeout(500)
def test_threads_share_one_child_which_is_replaced_if_hung_and_ends_when_idle(
    hiro, own_copy, monkeypatch
):
    monkeypatch.setenv("HIRO_MODEL_CACHE", hiro.env["HIRO_MODEL_CACHE"])
    encoder = encoding.Encoder(ModelSettings(), hiro.home.path, lambda: None, lambda: False)

    def embed(text, cancel=None):
        return encoder.embed([text], cancel or Cancel(), lambda _: None)[0]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(embed, [DENTIST] * 8)
        assert all(cosine(first, it) > 0.999 for it in others)
        (server,) = servers(hiro)
        server.suspend()
        waiting = pool.submit(embed, DENTIST, cancel := Cancel())
        until(waiting.running)
        cancel.set(HiroError(Code.CANCELLED, "Cancelled."))
        assert waiting.exception(10).code is Code.CANCELLED
    monkeypatch.setattr(encoding, "_SILENT_SECONDS", 3)
    assert cosine(first, embed(DENTIST)) > 0.999
    monkeypatch.setattr(encoding, "_IDLE_SECONDS", -1)
    encoder.tend()
    assert (encoder.status.state, servers(hiro)) == ("idle", [])


@pytest.mark.timeout(500)
def test_search_goes_by_meaning_and_its_vectors_are_made_again(hiro, own_copy, tmp_path):
    def found(query):
        return [it["id"] for it in hiro.json("search", query)]

    (notes := tmp_path / "notes").mkdir()
    (notes / "health.md").write_text("# Health\nAllergic to penicillin. GP is Dr Shah.")
    (notes / "okrs.md").write_text("# Q1 OKRs\nChurn under 3%.")
    hiro.run("memory", "import", notes)
    hiro.run("memory", "set", "shoe size", "43")
    assert hiro.json("memory", "sync")["without_vectors"] == 0
    assert found("Which medicines must I avoid") == found("Welche Medikamente?") == ["health.md"]
    (hit,) = hiro.json("memory", "search", "Which medicines must I avoid")
    assert "penicillin" in hit["snippet"]
    assert found("qwertyuiop123") == found("xqzzy blorf") == []

    hiro.supervisor("stop")
    with opened(ASSISTANT.path(hiro.home.data), writes=True) as database:
        database.execute("DELETE FROM vectors")
    until(lambda: found("how big are my feet") == ["shoe size"])
