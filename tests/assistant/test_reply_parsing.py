"""toolcalls.jsonl holds invented messages, with model-labelled expectations."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.parsing.reply import read_reply
from actors.model_agent.model import wire
from protocol.codec import pack
from protocol.completion import Call, Reply

LINES = (Path(__file__).parents[1] / "data/toolcalls.jsonl").read_text(encoding="utf-8")
CASES = [json.loads(line) for line in LINES.splitlines()]
TOOLS = {
    "add_task": {"properties": {"priority": {"type": "integer"}}},
    "search_mail": {"properties": {"limit": {"type": "integer"}}},
    "draft_email": {"properties": {"to": {"type": "array"}}},
    "list_tasks": {},
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_every_family_is_read(case):
    choice = {"message": case["message"], "finish_reason": case["finish_reason"]}
    reply = wire.read_reply([json.dumps({"choices": [choice]}).encode()], "m", lambda _: None)
    heard = read_reply(reply, TOOLS)
    calls = [{"name": call.name, "arguments": call.arguments} for call in heard.calls]
    assert ({"error": True} if heard.error else {"calls": calls}) == case["expect"]


@pytest.mark.parametrize(
    "text",
    [
        '[TOOL_CALLS]add_task[CALL_ID]a1b2c3d4e[ARGS]{"title": "x"}</s>',
        '<function=add_task>{"title": "x"}</function>',
        '<|python_start|>[add_task(title="x")]<|python_end|><|eot|>',
        ' to=functions.add_task<|channel|>commentary json<|message|>{"title":"x"}<|call|>',
        '<|channel>thought\nHm.<channel|><|tool_call>call:add_task{title:<|"|>x<|"|>}<tool_call|>',
        '{"steps": [{"tool": "add_task", "title": "x"}]}',
    ],
)
def test_the_rarer_forms_are_read(text):
    heard = read_reply(Reply(text), TOOLS)
    assert (heard.calls, heard.text, heard.error) == ((Call("add_task", {"title": "x"}),), "", None)


@given(st.text(st.characters(codec="utf-8")))
def test_any_string_comes_through_a_call_whole(title):
    call = json.dumps({"name": "add_task", "arguments": {"title": f"</think>{title}<tool_call>"}})
    (read,) = read_reply(Reply(f"<tool_call>{call}</tool_call>"), TOOLS).calls
    assert read.arguments == {"title": f"</think>{title}<tool_call>"}


@given(st.sampled_from([it for it in CASES if len(it["expect"].get("calls", ())) == 1]), st.data())
def test_a_call_that_is_cut_off_never_runs_with_less_than_it_had(case, data):
    text = case["message"]["content"] or ""
    if not case["message"].get("tool_calls"):
        heard = read_reply(Reply(text[: data.draw(st.integers(0, len(text)))], cut_off=True), TOOLS)
        whole = [Call(**call) for call in case["expect"]["calls"]]
        assert heard.error or list(heard.calls) in ([], whole)


PIECES = [
    *("<tool_call>", "</tool_call>", "<think>", "</think>", "[TOOL_CALLS]", "[ARGS]", "add_task"),
    *("<function=add_task>", "<parameter=priority>", "</parameter>", "<|tool_call>call:a", '<|"|>'),
    *("<|channel|>", "<|message|>", '{"name":"add_task","arguments":', '"\\ud800"', "1e999", "a="),
    *'{}[](),:"\n',
    "9" * 30,
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_whatever_is_read_can_be_sent_on(text):
    assert pack(read_reply(Reply(text), TOOLS))


def test_deep_nesting_is_an_error():
    assert read_reply(Reply("<tool_call>" + "[" * 100_000), TOOLS).error
