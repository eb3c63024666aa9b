"""Against a scripted server, in the shapes that each real one is documented to send."""

import threading
import time
from email.utils import formatdate

import pytest

from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.dialect import Dialect
from actors.model_agent.model.discovery import discover, require_listed
from protocol.cancel import Cancel
from protocol.completion import Call, ChatMessage, Prompt
from protocol.errors import Code, HiroError
from tests.support.model_server import Gate, event, raw, says

PROMPT = Prompt((ChatMessage("user", "Hello"),), 100)
TOO_MANY = {"error": {"message": "Too many tokens, please wait before trying again."}}


def complete(server, *replies, cancel=None, on_wait=lambda _: None):
    server.will(*replies)
    client = ChatClient(server.url, "the-key")
    return client.complete(PROMPT, Dialect("m"), lambda _: None, cancel or Cancel(), on_wait)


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


@pytest.mark.parametrize("status", [200, 400, 500])
def test_a_key_that_the_server_quotes_is_left_out_of_the_error(model_server, status):
    model_server.will(raw(status, {"error": "Not for sk-very-secret"}))
    client = ChatClient(model_server.url, "sk-very-secret")
    with pytest.raises(HiroError, match=r"Not for \[key\]"):
        client.complete(PROMPT, Dialect("m"), lambda _: None, Cancel(), lambda _: None)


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
        (raw(400, {"message": "too many tokens: 9 of 8"}), Code.CONTEXT, "ran out of context"),
        (
            raw(400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}]),
            Code.CONTEXT,
            r"context \(The input",
        ),
        (raw(504, b"It took too long"), Code.MODEL, "status 504"),
        (raw(429, {"error": {"code": "insufficient_quota"}}), Code.MODEL, "no credit"),
        (raw(429, TOO_MANY, {"Retry-After": "3600"}), Code.MODEL, "rate limit.*again in 3,600 s"),
        (
            (200, [event({"content": "Hal"}), b'data: {"error": {"code": 429}}\n\n']),
            Code.MODEL,
            "rate limit",
        ),
    ],
)
def test_a_failure_names_its_cause(model_server, reply, code, cause):
    with pytest.raises(HiroError, match=cause) as failed:
        complete(model_server, reply)
    assert (failed.value.code, len(model_server.requests)) == (code, 1)


@pytest.mark.parametrize(
    ("limited", "least"),
    [
        (lambda: raw(429, TOO_MANY), 0.25),
        (lambda: raw(200, {"error": {"code": 429, "message": "Too many tokens"}}), 0.25),
        (lambda: raw(429, TOO_MANY, {"Retry-After": "soon"}), 0.25),
        (lambda: raw(429, TOO_MANY, {"Retry-After": "1"}), 1),
        (lambda: raw(503, TOO_MANY, {"Retry-After": formatdate(time.time() + 2, usegmt=True)}), 1),
        (lambda: raw(429, TOO_MANY, {"Retry-After-Ms": "800", "Retry-After": "900"}), 0.8),
        (lambda: raw(429, [{"error": {"details": [{"retryDelay": "0.8s"}]}}]), 0.8),
    ],
)
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(model_server, limited, least):
    started, told = time.monotonic(), []
    assert complete(model_server, limited(), says("Hi."), on_wait=told.append).content == "Hi."
    assert time.monotonic() - started >= least
    assert ["Waiting" in it for it in told] == [True]


@pytest.mark.parametrize(
    ("code", "said"), [(Code.CANCELLED, "^Ended.$"), (Code.TIMEOUT, "rate limit.*Ended.$")]
)
def test_a_cancel_or_the_time_limit_ends_that_wait(model_server, code, said):
    cancel, started = Cancel(), time.monotonic()
    ending = threading.Timer(0.05, cancel.set, [HiroError(code, "Ended.")])
    limited = raw(429, TOO_MANY, {"Retry-After": "100"})
    with pytest.raises(HiroError, match=said) as failed:
        complete(model_server, limited, cancel=cancel, on_wait=lambda _: ending.start())
    assert (failed.value.code, len(model_server.requests)) == (code, 1)
    assert time.monotonic() - started < 50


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
        {"/v1/models": {"data": [{"id": "m", "context_length": 9000}, {"id": "n"}]}},
        {"/v1/models": [{"id": "m", "context_length": 9000}, {"id": "n", "context_length": "?"}]},
        {"/v1/models": {"data": [{"id": "m", "context_window": 9000}]}},
        {"/v1/models": {"data": [{"id": "m", "max_context_length": 9000}]}},
        {
            "/v1/models": {"data": [{"id": "m", "max_context_length": 131072}]},
            "/api/v1/models": {"models": [STUDIO]},
        },
    ],
    ids=[
        "llama.cpp",
        "vLLM",
        "Ollama",
        "LM Studio",
        "OpenRouter",
        "Together",
        "Groq",
        "Mistral",
        "loaded with less",
    ],
)
def test_the_loaded_model_and_its_context_are_found(model_server, routes):
    model_server.routes = routes
    served = discover(ChatClient(model_server.url, None), None)
    assert (served.name, served.context_tokens, model_server.requests) == ("m", 9000, [])


def test_a_name_is_found_without_the_folder_that_gemini_lists(model_server):
    listed = [{"id": "models/a"}, {"id": "models/m", "context_length": 9000}]
    model_server.routes = {"/v1/models": {"data": listed}}
    served = discover(ChatClient(model_server.url, None), "m")
    require_listed(served, model_server.url)
    assert (served.name, served.context_tokens) == ("m", 9000)


def test_a_hosted_service_that_gives_no_size_is_taken_to_be_large(model_server, monkeypatch):
    client = ChatClient(model_server.url, None)
    assert discover(client, None).context_tokens is None
    monkeypatch.setattr("actors.model_agent.model.discovery._LARGE_HOSTS", ["127.0.0.1"])
    assert discover(client, None).context_tokens == 32_768


def test_a_template_that_would_drop_the_tools_is_noticed(model_server):
    model_server.routes = {
        "/v1/models": {"data": [{"id": "m", "meta": {"n_ctx": 9000}}]},
        "/props": {"chat_template_caps": {"supports_tools": False}},
    }
    assert not discover(ChatClient(model_server.url, None), None).takes_tools
