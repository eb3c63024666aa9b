"""The real runtime, on a model too small to be right: this tests the plumbing, not the answers."""

import pytest

from actors.candidate_builder.prompts import _other_than
from actors.model_agent.model.catalog import TINY
from launcher.home import model_cache
from protocol.completion import ChatMessage, Complete, Prompt
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.timeout(500)
def test_a_turn_goes_through_the_embedded_runtime_and_again_offline(hiro):
    del hiro.env["HIRO_MODEL_URL"]
    hiro.env |= {"HIRO_MODEL": TINY.name, "HIRO_MODEL_CACHE": str(model_cache())}
    prepared = hiro.run("model", "prepare", code=None)
    if "Cannot download" in prepared.stderr or "The hub refused" in prepared.stderr:
        pytest.skip(f"no model hub: {prepared.stderr.strip().splitlines()[-1]}")
    assert prepared.returncode == 0, prepared.stderr

    answer = hiro.json("ask", "I need to buy stamps")
    assert answer["answer"]
    assert answer["trace"]
    assert answer["usage"]["model_seconds"] > 0
    added = [it for it in answer["trace"] if (it["tool"], it["status"]) == ("add_task", "ok")]
    assert set(hiro.titles()) == {step["result"]["title"] for step in added}

    # The runtime refuses a grammar that repeats or nests too much.
    for line in ("a " * 30, "[(" * 30):
        schema = {"type": "object", "properties": {"line": _other_than(line)}, "required": ["line"]}
        reply = hiro.call(Complete(Prompt((ChatMessage("user", "Hi"),), 20, schema=schema)))
        assert '"line"' in reply.content

    (server,) = (it for it in hiro.processes() if it.cmdline()[-1].endswith("llama_server"))
    (port,) = (it.laddr for it in server.net_connections() if it.status == "LISTEN")
    assert port.ip == "127.0.0.1"
    assert hiro.fetch(f"http://127.0.0.1:{port.port}/slots")[0] == 401
    server.kill()
    until(lambda: hiro.health()["status"] == "degraded")

    hiro.supervisor("stop")
    assert hiro.processes() == []
    hiro.env["HF_HUB_OFFLINE"] = "1"
    assert "only this once" not in hiro.run("ask", "Add buying stamps to my tasks").stderr
