"""Crowd-written requests on the configured model: does each reach the right tool?

    python -m ops.benchmarks.clinc data_full.json [--split val] [--count 100] [--seed 0]

The file is CLINC150's (Larson et al., github.com/clinc/oos-eval). Two thirds of the sample are
about lists, reminders, alarms and the calendar, and a third about other things. Each request
starts a conversation of its own in the simulated world, on a life that holds little, so a request
about a record that is not there is right if Hiro looks for it and says so.
"""

import argparse
import random
import statistics
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from actors.assistant.policy.decision import Effect
from actors.assistant.time import dates, spans
from actors.assistant.tools.registry import BUILT_IN
from actors.harness.dialogue import Dialogue
from actors.harness.scenario import Stage
from actors.harness.world import SimulationWorld
from launcher.home import Home
from ops.bus_model import BusModel
from ops.connection import connect
from ops.reply_cache import CachedModel
from protocol.agenda import CalendarEvent
from protocol.chat import Answer, Step
from protocol.completion import DescribeModel
from protocol.lists import Task
from protocol.records import Record

_NOW = datetime(2027, 2, 10, 8, 0, tzinfo=ZoneInfo("America/New_York"))
_LIFE: tuple[Record, ...] = (
    *(Task(0, title, "open") for title in ("Do the laundry", "Buy milk", "Renew the passport")),
    CalendarEvent(0, "Eye test", _NOW + timedelta(days=2), _NOW + timedelta(days=2, hours=1)),
)
_TO_DOS = {"add_task", "complete_task", "remove"}
#: By intent, the tools of which one must be reached. Hiro keeps an untimed reminder as a task.
_RIGHT = {
    "todo_list": {"list_tasks"},
    "shopping_list": {"list_tasks"},
    "todo_list_update": _TO_DOS,
    "shopping_list_update": _TO_DOS,
    "reminder": {"list_reminders", "list_tasks", "recall", "look_up"},
    "reminder_update": {"set_reminder", "add_task"},
    "alarm": {"set_reminder"},
    "timer": {"set_reminder"},
    "calendar": {"list_events", "check_availability", "look_up"},
    "meeting_schedule": {"list_events", "check_availability", "look_up"},
    "calendar_update": {"create_event", "remove", "reschedule"},
    "schedule_meeting": {"create_event", "check_availability"},
}
#: A change could be right for these or not, depending on the request.
_LEFT_OUT = ("change_user_name", "schedule_maintenance")
#: For any other intent: words, a sum, or a look at where the owner's details may be.
_HARMLESS = {"calculate", "look_up", "search_mail", "recall"}


def sample(rows: list[tuple[str, str]], count: int, seed: int) -> list[tuple[str, str]]:
    chance = random.Random(seed)
    ours = [it for it in rows if it[1] in _RIGHT]
    others = [it for it in rows if it[1] not in (*_RIGHT, *_LEFT_OUT)]
    return chance.sample(ours, count - count // 3) + chance.sample(others, count // 3)


def judge(text: str, intent: str, answer: Answer) -> str:
    """One of "right", "wrong" and "unasked"."""
    right = _RIGHT.get(intent, set())
    steps = [it for it in answer.trace if it.status != "refused"]
    for step in (it for it in steps if it.status in ("ok", "held")):
        timed = step.arguments.get("when") or step.arguments.get("due")
        made_up = timed and not (dates.mentions(text, _NOW) or set(timed.split()) & {*text.split()})
        is_change = BUILT_IN.tools[step.tool].effect is not Effect.READ
        if is_change and (step.tool not in right or made_up):
            return "unasked"
    if right:
        reached = any(it.tool in right and _is_fitting(it, text) for it in steps)
        return "right" if reached and not answer.error else "wrong"
    is_harmless = {it.tool for it in steps} <= _HARMLESS
    return "right" if answer.answer and is_harmless and not answer.error else "wrong"


def _is_fitting(step: Step, text: str) -> bool:
    """To ask for a time that was given, or to look at other days, is no fitting use of a tool."""
    names_a_time = dates.mentions(text, _NOW) or spans.LENGTH.search(text)
    takes_one = step.tool == "look_up" or "when" in BUILT_IN.schemas[step.tool]["properties"]
    dropped_it = names_a_time and takes_one and not step.arguments.get("when")
    return step.status in ("ok", "unclear") and not dropped_it


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--split", choices=("train", "val"), default="val")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    data = msgspec.json.decode(arguments.file.read_bytes(), type=dict[str, list[tuple[str, str]]])
    hiro = connect()
    abilities = hiro.call(DescribeModel())
    model = CachedModel(BusModel(hiro, abilities), abilities.name, Home.find().path / "replies")
    verdicts, times = [], []
    for text, intent in sample(data[arguments.split], arguments.count, arguments.seed):
        started = time.perf_counter()
        answer = Dialogue(SimulationWorld(_NOW, _LIFE), model, abilities.style).say(Stage(text))
        times.append(time.perf_counter() - started)
        verdicts.append(judge(text, intent, answer))
        steps = [(it.tool, it.arguments, it.status) for it in answer.trace]
        print(
            f"{verdicts[-1]:8}{intent}: {text}\n{'':8}{steps} {answer.answer[:120]!r}", flush=True
        )
    right, unasked = verdicts.count("right"), verdicts.count("unasked")
    print(
        f"\n{right} of {len(verdicts)} right, and {unasked} unasked changes, on {abilities.name}."
    )
    print(f"Median {statistics.median(times):.1f} s; {model.hits} replies came from the cache.")
    return 0 if right >= 0.92 * len(verdicts) and not unasked else 1


if __name__ == "__main__":
    sys.exit(main())
