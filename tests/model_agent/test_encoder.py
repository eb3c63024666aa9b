"""The embedding model's absence, and the vectors that are kept."""

import subprocess
import sys

import pytest

from actors.assistant.aids.examples import bank
from actors.assistant.tools.registry import BUILT_IN
from actors.model_agent.model.catalog import ENCODER
from actors.model_agent.model.encoder import Encoder
from actors.model_agent.model.vector_cache import MAX_KEPT, VectorCache
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.codec import checked
from protocol.completion import embed_in_parts
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HIRO_MODEL_CACHE", str(tmp_path / "models"))


def notices_of_two_turns(encoder):
    told = []
    for _ in range(2):
        assert encoder.embed_quietly(["Hello"], Cancel(), told.append) is None
        assert encoder.embed(["Hello"], Cancel(), told.append) is None
    return [it.text for it in told if it.kind == "notice"]


def test_its_absence_is_told_once(tmp_path):
    encoder = Encoder(ModelSettings(), tmp_path, lambda: None, lambda: False)
    (notice,) = notices_of_two_turns(encoder)
    assert "by their words alone" in notice
    assert "`hiro model prepare`" in notice
    assert encoder.status.state == "absent"


def test_turned_off_it_fetches_and_says_nothing(tmp_path):
    encoder = Encoder(ModelSettings(embedding="none"), tmp_path, pytest.fail, lambda: False)
    encoder.prepare(Cancel(), pytest.fail)
    assert notices_of_two_turns(encoder) == []
    assert encoder.status.state == "off"


def test_a_damaged_file_is_named_and_not_loaded_at_every_turn(tmp_path):
    ENCODER.path.parent.mkdir(parents=True)
    ENCODER.path.write_bytes(b"GGUF and then rubbish")
    states = []
    encoder = Encoder(
        ModelSettings(), tmp_path, lambda: states.append(encoder.status.state), lambda: False
    )
    (notice,) = notices_of_two_turns(encoder)
    assert f"Cannot load {ENCODER.path}" in notice
    until(lambda: states[-1] == "failed")
    assert states.count("failed") == 1


def test_kept_vectors_are_for_one_model_and_the_least_used_give_way(tmp_path):
    (path := tmp_path / "vectors.bin").write_bytes(b"rubbish")
    kept = VectorCache(path, "one")
    assert kept.find(["used"]) == {}
    kept.add({"used": b"1", "unused": b"2"})
    kept.find(["used"])
    kept.add({str(number): b"3" for number in range(MAX_KEPT - 1)})
    assert VectorCache(path, "one").find(["used", "unused"]) == {"used": b"1"}
    assert VectorCache(path, "another").find(["used"]) == {}


def test_the_cache_holds_the_bank_of_examples_and_a_candidates_too():
    assert 2 * len(bank(BUILT_IN)) < MAX_KEPT


def test_any_texts_can_be_embedded_within_the_limits():
    texts = ["long " * 10_000, "half a pair \ud83d", *map(str, range(1500))]
    echoed = embed_in_parts(texts, False, lambda it: [text.encode() for text in checked(it).texts])
    assert echoed[2:] == [text.encode() for text in texts[2:]]


def test_the_model_agent_starts_without_the_heavy_libraries():
    code = "import sys, actors.model_agent.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "huggingface_hub", "xllamacpp"} & set(loaded)
