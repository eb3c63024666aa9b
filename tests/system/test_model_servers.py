"""A hosted model's demands, through whole turns on the real processes."""

import pytest

from tests.support.model_server import Gate, event, raw, says

pytestmark = pytest.mark.slow


def test_a_signature_outlasts_a_crash_and_a_restart(running, model_server):
    # It is longer than the whole context would be, as text.
    signed = {"google": {"thought_signature": "c2ln" * 8000}}
    function = {"name": "add_task", "arguments": '{"title": "Once"}'}
    call = {"id": "a", "function": function, "extra_content": signed}
    model_server.will((200, [event({"tool_calls": [call]}, "stop")]), says(gate := Gate()))
    model_server.will(says("Fine."), says("Bye."))
    asking = running.spawn("hiro", "ask", "Add it", "--conversation", "c")
    gate.await_arrival()
    running.process_of("model-agent").kill()
    assert asking.communicate()[0] == 'Added the task "Once".\nFine.\n'
    running.supervisor("stop")
    running.run("ask", "Thanks", "--conversation", "c")
    sent = [it["messages"][2]["tool_calls"][0]["extra_content"] for it in model_server.requests[1:]]
    assert sent == [signed] * 3


def test_a_rate_limit_does_not_outlast_the_turn(hiro, model_server):
    hiro.configure("[assistant]\nturn_seconds = 15")
    model_server.will(raw(429, {"error": "Too many tokens"}, {"Retry-After": "110"}))
    answer = hiro.json("ask", "Hello", code=1)
    assert (answer["ending"], len(model_server.requests)) == ("out-of-time", 1)
    assert "rate limit" in answer["error"]
