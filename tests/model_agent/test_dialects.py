"""What each kind of server needs, against a scripted one that refuses in that server's words."""

import json

import pytest

from actors.model_agent.model.remote import RemoteModel
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.completion import Call, ChatMessage, Prompt
from protocol.errors import Code, HiroError
from tests.support.model_server import event, raw, says

HELLO = ChatMessage("user", "Hello")
OLLAMA = {"/v1/models": {"data": [{"id": "m"}]}, "/api/ps": {"models": []}}
NOT_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}


def connect(server, name="m"):
    model = RemoteModel(server.url, ModelSettings(server.url, name), lambda: None)
    model.tend()
    return model


def ask(model, *messages):
    return model.complete(Prompt((HELLO, *messages), 819), lambda _: None, Cancel(), lambda _: None)


def refusal(message):
    return raw(400, {"error": {"message": message}})


def options(request):
    return {key: it for key, it in request.items() if key not in ("model", "messages", "stream")}


def cut_off(delta):
    return 200, [event(delta), event({}, "length")]


def calling(*deltas, **beside):
    call = {"id": "a", "function": {"name": "list_tasks", "arguments": "{}"}, **beside}
    return 200, [*map(event, deltas), event({"tool_calls": [call]}, "tool_calls")]


def after(reply):
    said = ChatMessage("assistant", "", reply.calls, echo=reply.echo)
    return said, ChatMessage("tool", "None.", call_id="a")


@pytest.mark.parametrize(
    ("routes", "extra"),
    [
        (OLLAMA, {"reasoning_effort": "none"}),
        ({"/v1/models": {"data": [{"id": "m", "meta": {"n_ctx": 9000}}]}}, NOT_THINKING),
        ({"/v1/models": {"data": [{"id": "m", "max_model_len": 9000}]}}, NOT_THINKING),
        ({**OLLAMA, "/api/ps": {"error": "Unexpected endpoint or method."}}, {}),
    ],
    ids=["Ollama", "llama.cpp", "vLLM", "LM Studio"],
)
def test_the_first_request_turns_thinking_off_where_it_can(model_server, routes, extra):
    model_server.routes = routes
    model_server.will(says("Hi."))
    assert ask(connect(model_server)).content == "Hi."
    (request,) = model_server.requests
    assert options(request) == {"temperature": 0, "max_tokens": 819, **extra}


def test_an_older_ollama_that_refuses_the_switch_is_asked_without_it(model_server):
    model_server.routes = OLLAMA
    model_server.will(refusal('invalid think value: "none"'), says("Hi."))
    assert ask(connect(model_server)).content == "Hi."
    assert options(model_server.requests[1]) == {"temperature": 0, "max_tokens": 819}


@pytest.mark.parametrize(
    "thinking", [{"reasoning": "Hm"}, {"reasoning_content": "Hm"}, {"content": "<think>Hm"}, {}]
)
def test_a_model_that_thinks_anyway_is_given_room_from_then_on(model_server, thinking):
    model_server.routes = OLLAMA
    model_server.will(cut_off(thinking), says("Hi."), says("Again."))
    model = connect(model_server)
    assert [ask(model).content, ask(model).content] == ["Hi.", "Again."]
    sent = [(it["max_tokens"], it["reasoning_effort"]) for it in model_server.requests]
    assert sent == [(819, "none"), (9011, "low"), (9011, "low")]


def test_words_that_were_cut_off_are_not_asked_for_twice(model_server):
    model_server.will(cut_off({"reasoning": "Hm", "content": "Once upon"}), says("Hi."))
    model = connect(model_server)
    assert [ask(model).content, ask(model).content] == ["Once upon", "Hi."]
    assert [it["max_tokens"] for it in model_server.requests] == [819, 9011]


def test_room_that_does_not_fit_the_context_is_left_to_the_server(model_server):
    too_much = refusal("This model's maximum context length is 4096 tokens.")
    model_server.will(cut_off({"reasoning": "Hm"}), too_much, says("Hi."))
    assert ask(connect(model_server)).content == "Hi."
    assert options(model_server.requests[-1]) == {"temperature": 0}


def test_endless_thinking_is_named_as_the_cause(model_server):
    model_server.will(*[cut_off({"reasoning": "Hm"})] * 2)
    with pytest.raises(HiroError, match=r"on thinking.*Turn thinking off"):
        ask(connect(model_server))


def test_an_openai_reasoning_model_is_refused_each_field_only_once(model_server):
    def reply_to(request):
        if "max_tokens" in request:
            return refusal(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if "temperature" in request:
            return refusal("Unsupported value: 'temperature' does not support 0 with this model.")
        return says("Hi.")

    model_server.reply_to = reply_to
    model = connect(model_server)
    assert [ask(model).content, ask(model).content] == ["Hi.", "Hi."]
    assert [options(it) for it in model_server.requests[2:]] == [
        {"max_completion_tokens": 9011}
    ] * 2
    assert model.status.state == "ready"


def test_a_model_that_takes_tools_only_without_reasoning_gets_none(model_server):
    said = "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."
    model_server.will(refusal(said), says("Hi."))
    ask(connect(model_server))
    assert model_server.requests[1]["reasoning_effort"] == "none"


def test_a_refusal_that_nothing_mends_is_reported_and_teaches_nothing(model_server):
    model_server.will(*[refusal("No reasoning_effort will do.")] * 2, says("Hi."))
    model = connect(model_server)
    with pytest.raises(HiroError, match="will do") as failed:
        ask(model)
    assert (failed.value.code, ask(model).content) == (Code.MODEL, "Hi.")
    assert model_server.requests[2] == model_server.requests[0]


def test_a_signature_goes_back_only_to_the_model_that_gave_it(model_server):
    model_server.will(calling(**SIGNED), says("Hi."), says("Hi."))
    history = after(ask(model := connect(model_server)))
    ask(model, *history), ask(connect(model_server, "another"), *history)
    own, other = (it["messages"][1]["tool_calls"][0] for it in model_server.requests[1:])
    assert (own, "extra_content" in other) == (other | SIGNED, False)


def test_a_call_that_gemini_did_not_sign_gets_its_stand_in(model_server):
    model_server.will(refusal("Function call is missing a thought_signature."), says("Hi."))
    ask(connect(model_server), ChatMessage("assistant", "", (Call("list_tasks", {}, "a"),)))
    assert "skip_thought_signature_validator" in json.dumps(model_server.requests[1])


def test_signed_reasoning_that_came_in_pieces_goes_back_whole(model_server):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    pieces = (text | {"text": "H"}, text | {"text": "m"}, text | {"signature": "s"}, sealed)
    model_server.will(calling(*({"reasoning_details": [it]} for it in pieces)), says("Hi."))
    ask(model := connect(model_server), *after(ask(model)))
    details = model_server.requests[1]["messages"][1]["reasoning_details"]
    assert details == [text | {"text": "Hm", "signature": "s"}, sealed]


def test_plain_reasoning_goes_back_only_to_a_server_that_demands_it(model_server):
    demand = refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    model_server.will(calling({"reasoning_content": "H"}, {"reasoning_content": "m"}), demand)
    model_server.will(says("Hi."))
    ask(model := connect(model_server), *after(ask(model)))
    sent = [it["messages"][1].get("reasoning_content") for it in model_server.requests[1:]]
    assert sent == [None, "Hm"]


@pytest.mark.parametrize(("headers", "state"), [({"Retry-After": "60"}, "failed"), ({}, "ready")])
def test_only_a_turn_asks_for_the_models_before_the_server_said_to(model_server, headers, state):
    listing = model_server.routes["/v1/models"]
    model_server.routes["/v1/models"] = raw(429, {"error": "Slow down"}, headers)
    model = connect(model_server)
    model_server.routes["/v1/models"] = listing
    model.tend()
    assert model.status.state == state
    model.prepare(Cancel(), lambda _: None)
    assert model.status.state == "ready"
