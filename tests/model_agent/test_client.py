"""Against a scripted server, in the shapes that each real one is documented to send."""

import threading

import pytest

from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.discovery import discover
from actors.model_agent.model.wire import Dialect
from protocol.cancel import Cancel
from protocol.completion import Call, ChatMessage, Prompt
from protocol.errors import Code, HiroError
from tests.support.model_server import Gate, event, raw, says

PROMPT = Prompt((ChatMessage("user", "Hello"),), 100)


def complete(server, *replies, cancel=None):
    server.will(*replies)
    client = ChatClient(server.url, "the-key")
    return client.complete(PROMPT, Dialect("m"), lambda _: None, cancel or Cancel(), lambda _: None)


def pieces(*calls):
    return 200, [*(event({"tool_calls": [call]}) for call in calls), event({}, "stop")]


def test_it_sends_only_what_every_server_takes(model_server):
    assert complete(model_server, says("a\u2028", "b")).content == "a\u2028b"
    assert set(model_server.requests[0]) == {
        "model",
        "messages",
        "temperature",
        "max_tokens",
        "stream",
    }
    assert model_server.headers[0]["Authorization"] == "Bearer the-key"


def test_a_call_sent_in_pieces_is_joined(model_server):
    reply = pieces(
        {"index": 0, "id": "a", "function": {"name": "add_", "arguments": ""}},
        {"index": 0, "function": {"name": "task"}},
        {"index": 1, "id": "b", "function": {"name": "list_tasks"}},
        {"index": 0, "function": {"arguments": '{"title":'}},
        {"index": 0, "id": "a", "function": {"name": "add_task", "arguments": '"x"}'}},
    )
    expected = (Call("add_task", '{"title":"x"}', "a"), Call("list_tasks", None, "b"))
    assert complete(model_server, reply).calls == expected


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_whole_calls_with_no_index_of_their_own_stay_apart(model_server, index):
    whole = [
        {**index, "function": {"name": "add_task", "arguments": it}} for it in ("{}", '{"a":1}')
    ]
    assert [it.arguments for it in complete(model_server, pieces(*whole)).calls] == [
        "{}",
        '{"a":1}',
    ]


def test_a_loading_server_is_waited_for(model_server):
    loading = raw(503, {"error": {"code": 503, "message": "Loading model"}})
    assert complete(model_server, loading, says("Hello.")).content == "Hello."


@pytest.mark.parametrize(
    ("reply", "code", "cause"),
    [
        (raw(200, {"error": "No model is loaded"}), Code.MODEL, "No model is loaded"),
        (
            raw(200, b'data: {"error": {"message": "GPU fell over"}}\n\n'),
            Code.MODEL,
            "GPU fell over",
        ),
        (raw(200, b'error: {"code": 500, "message": "Slot lost"}\n\n'), Code.MODEL, "Slot lost"),
        (raw(200, b""), Code.MODEL, "empty"),
        (says(""), Code.MODEL, "empty"),
        (raw(200, b"<html>Welcome</html>"), Code.MODEL, "not a chat completion"),
        ((200, [event({"content": "Hal"})]), Code.MODEL, "broke off"),
        (raw(401, {"error": "no"}), Code.MODEL, "HIRO_MODEL_API_KEY"),
        (raw(404, {"error": {"message": "model not found"}}), Code.MODEL, "hiro model use"),
        (raw(400, {"error": {"message": "m does not support tools"}}), Code.MODEL, '"planned"'),
        (
            raw(400, {"error": {"message": "exceeds the available context size"}}),
            Code.CONTEXT,
            "context",
        ),
        (
            raw(400, {"object": "error", "message": "maximum context length is 8"}),
            Code.CONTEXT,
            "is 8",
        ),
        (raw(200, {"error": "Context length exceeded"}), Code.CONTEXT, "ran out of context"),
    ],
)
def test_a_failure_names_its_cause(model_server, reply, code, cause):
    with pytest.raises(HiroError, match=cause) as failed:
        complete(model_server, reply)
    assert failed.value.code is code


def test_a_cancel_breaks_a_silent_wait(model_server):
    gate, cancel = Gate(), Cancel()

    def interrupt():
        gate.await_arrival()
        cancel.set(HiroError(Code.CANCELLED, "Cancelled."))

    threading.Thread(target=interrupt).start()
    with pytest.raises(HiroError, match="Cancelled"):
        complete(model_server, says("Hal", gate), cancel=cancel)


LISTED = {"/v1/models": {"data": [{"id": "text-embedder"}, {"id": "idle"}, {"id": "m"}]}}
STUDIO = {"key": "m", "loaded_instances": [{"config": {"context_length": 9000}}]}


@pytest.mark.parametrize(
    "routes",
    [
        {"/v1/models": {"data": [{"id": "m", "meta": {"n_ctx": 9000}}]}},
        {"/v1/models": {"data": [{"id": "m", "max_model_len": 9000}]}},
        {**LISTED, "/api/ps": {"models": [{"name": "m", "context_length": 9000}]}},
        {**LISTED, "/api/v1/models": {"models": [{"key": "idle"}, STUDIO]}},
    ],
    ids=["llama.cpp", "vLLM", "Ollama", "LM Studio"],
)
def test_the_loaded_model_and_its_context_are_found(model_server, routes):
    model_server.routes = routes
    served = discover(ChatClient(model_server.url, None), None)
    assert (served.name, served.context_tokens, model_server.requests) == ("m", 9000, [])


def test_a_template_that_would_drop_the_tools_is_noticed(model_server):
    model_server.routes = {
        "/v1/models": {"data": [{"id": "m", "meta": {"n_ctx": 9000}}]},
        "/props": {"chat_template_caps": {"supports_tools": False}},
    }
    assert not discover(ChatClient(model_server.url, None), None).takes_tools
