"""A harness run that loses its model is abandoned, and counts as no score."""

import pytest

from protocol.evaluation import ListMastered
from tests.support.model_server import raw
from tests.system.test_approving import reference

pytestmark = pytest.mark.slow

BROKEN = raw(500, {"error": "It broke"})


def test_an_outage_is_no_run_and_one_bad_reply_is_no_outage(running, model_server):
    def fails_once(request):
        return BROKEN if len(model_server.requests) == 3 else reference(request)

    model_server.reply_to = fails_once
    assert running.json("harness", "run", "--trials", 2)["passed"] == 6
    assert (mastered := running.call(ListMastered("scripted")))

    model_server.requests.clear()
    model_server.reply_to = lambda it: BROKEN if len(model_server.requests) > 3 else reference(it)
    complaint = running.run("harness", "run", code=1).stderr
    assert "It broke" in complaint and "Nothing of this run is kept" in complaint
    assert running.call(ListMastered("scripted")) == mastered

    # A server also answers 500 when it cannot read what its model wrote for one prompt.
    model_server.requests.clear()
    model_server.reply_to = lambda it: (
        BROKEN if it["messages"] == model_server.requests[0]["messages"] else reference(it)
    )
    running.run("harness", "run", code=1)
    assert [it["passed"] for it in running.json("harness", "history")] == [6, 5]
