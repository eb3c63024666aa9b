"""Which of the servers' tools a model is shown, and a plan that uses one. The model is scripted."""

import json
from typing import get_args

import pytest
from msgspec.structs import replace

from actors.assistant.aids import tool_ranking
from actors.assistant.turn.loop import take_turn
from actors.assistant.turn.state import Exchange, Hint, Turn
from actors.assistant.world import Result
from actors.harness.world import SimulationWorld
from protocol.completion import Reply
from protocol.mcp import ReadTool, ServerTool, ToolResult
from protocol.memory import SourceKind, WriteClaim
from tests.support.turns import NOW, Talk, call, plan

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "pattern": "(a+)+"},
        "odd": {"$ref": "#/x"},
        "any": True,
        "days": {"type": "integer", "default": 3},
    },
    "required": ["name"],
}
TOOLS = (
    *(ServerTool("big", f"job{it}", "Does a job. " * 9, {}, f"v{it}", "on") for it in range(99)),
    ServerTool("sky", "forecast", "The weather forecast for a city.", SCHEMA, "v", "on", True),
)


class WithServers(SimulationWorld):
    def call(self, request, key):
        if isinstance(request, ReadTool):
            return Result(ToolResult("done", f"{request.call.arguments['name']}: rain, 11 degrees"))
        return super().call(request, key)


def take(text, style, *replies):
    talk = Talk(world := WithServers(NOW, ()), style)
    talk.replies = list(replies)
    turn = Turn("t", text, NOW, style, server_tools=TOOLS)
    return take_turn(turn, talk, world, lambda _: None).answer, talk.prompts


def test_a_plan_is_offered_what_fits_and_its_answer_shows_the_result():
    step = plan(("sky_forecast", {"arguments": {"name": "Oslo"}}))
    answer, (planning, _) = take("Weather forecast for Oslo?", "planned", step, "Rain, 11 degrees.")
    asked = planning.messages[-1].content + json.dumps(planning.schema)
    assert [it in asked for it in ("sky_forecast(name, odd?, any?, days?)", "job", "$ref")] == [
        True,
        False,
        False,
    ]
    assert "days" not in json.dumps(planning.schema)
    assert answer.answer == "Rain, 11 degrees.\nFrom sky_forecast: Oslo: rain, 11 degrees"


def test_a_request_that_the_model_wants_none_for_is_planned_as_with_no_servers():
    text, step = "Add: print the weather forecast", plan(("add_task", {"title": "Print it"}))
    answer, (declined, planning, *_) = take(text, "planned", plan(("reply", {})), step, step)
    (talk := Talk(SimulationWorld(NOW, ()), "planned")).say(text, step, step)
    assert "sky_forecast" in declined.messages[-1].content
    assert (planning, answer.trace[-1].tool) == (talk.prompts[0], "add_task")


def test_a_request_that_none_fits_has_the_prompt_that_it_had():
    _, (planning, *_) = take("Add milk", "planned", plan(("add_task", {"title": "Milk"})))
    assert "More tools" not in planning.messages[-1].content


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Sum up https://example.org/job/forecast.html", ["web_get"]),
        ("Sum up ~/forecast/job.txt", ["disk_open"]),
        (r"Sum up C:\Users\ann\job.txt", ["disk_open"]),
        ("Sum up 3/4 and/or 1/2", []),
    ],
)
def test_a_link_or_a_path_brings_the_tools_that_take_one_whatever_its_letters(text, shown):
    web = ServerTool("web", "get", "Gets one.", {"required": ["url"]}, "w", "on")
    disk = ServerTool("disk", "open", "Opens one.", {"required": ["path"]}, "d", "on")
    turn = Turn("t", text, NOW, "planned", server_tools=(*TOOLS, web, disk))
    assert list(tool_ranking.ranked(turn, Hint(), lambda *_, **__: None).few) == shown


def test_a_native_model_is_shown_the_fittest_and_may_call_any():
    answer, (first, _) = take("The weather forecast?", "native", call("big_job98"), "Asked.")
    shown = [it.name for it in first.tools if it.name.startswith(("big", "sky"))]
    assert (shown[0], len(shown) < 10, answer.pending_approvals) == ("sky_forecast", True, (1,))


def test_a_call_in_xml_takes_any_schema():
    written = "<function=sky_forecast><parameter=name>1</parameter><parameter=any>2</parameter>"
    answer, _ = take("The weather forecast?", "native", f"{written}</function>", "Rain.")
    assert (answer.trace[0].status, answer.trace[0].arguments) == ("ok", {"name": "1", "any": "2"})


@pytest.mark.parametrize("source", get_args(SourceKind))
def test_a_fact_from_any_source_can_be_recalled(source):
    (world := WithServers(NOW, ())).call(WriteClaim("gate", "4471", "inferred", source), "set")
    assert "4471" in Talk(world, "planned").say("gate?", plan(("recall", {})), "4471.").answer


def test_a_plan_that_runs_on_is_asked_for_again_with_one_step():
    step = plan(("sky_forecast", {"arguments": {"name": "Oslo"}}))
    endless = Reply(f"{step.content[:-1]}, {step.content[1:20]}", cut_off=True)
    answer, _ = take("Weather forecast for Oslo?", "planned", endless, step, "Rain, 11 degrees.")
    assert [it.tool for it in answer.trace] == ["sky_forecast"]
    assert "only its first step" in answer.answer


def test_a_follow_up_comes_straight_after_the_turn_that_it_follows():
    talk = Talk(world := WithServers(NOW, ()), "planned")
    talk.replies = [plan(("sky_forecast", {"arguments": {"name": "Oslo"}})), "Rain."] * 2
    turn = Turn("t", "Weather forecast for Oslo?", NOW, "planned", server_tools=TOOLS)
    first = take_turn(turn, talk, world, lambda _: None)
    history = (Exchange(1, turn.text, first.answer, first.carryover),)
    take_turn(replace(turn, text="And Rome?", history=history), talk, world, lambda _: None)
    *_, before, asked = talk.prompts[2].messages
    assert ("Oslo" in before.content, asked.content.endswith("And Rome?")) == (True, True)


@pytest.mark.parametrize(
    ("text", "called"),
    [("The clock in Lima?", "clock_now"), ("The clock in Lima at noon?", "clock_convert")],
)
def test_a_tool_is_withdrawn_if_the_model_invents_a_time_for_it(text, called):
    tools = tuple(
        ServerTool("clock", it, "A clock in Lima.", SCHEMA, it, "on", True)
        for it in ("now", "convert")
    )
    talk = Talk(world := WithServers(NOW, ()), "planned")
    steps = (("clock_convert", "12:00"), ("clock_now", "Lima"))
    talk.replies = [*(plan((tool, {"arguments": {"name": it}})) for tool, it in steps), "Rain."]
    turn = Turn("t", text, NOW, "planned", server_tools=tools)
    answer = take_turn(turn, talk, world, lambda _: None).answer
    assert [it.tool for it in answer.trace] == [called]
    assert "clock_convert" not in json.dumps(talk.prompts[1].schema)
