"""Requests on the configured model, with three MCP servers: python -m ops.benchmarks.mcp FILE.

It needs mcp-server-time, mcp-server-fetch and mcp-server-filesystem on the PATH. FILE has the
requests, and the files and pages that {folder} and {site} in them stand for. With
--regression, each shipped case in which a server's tool is shown is then played with and without
the servers. In any other case the prompts are the same either way.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from actors.assistant.aids import tool_ranking
from actors.assistant.turn.loop import hint_for, take_turn
from actors.assistant.turn.state import Outcome, Turn
from actors.assistant.world import Models, Result, World
from actors.harness.cases import play_case
from actors.harness.life import Life
from actors.harness.searching import Vectors
from launcher.git import OWN_ROOT
from ops.benchmarks.rig import Rig, rig
from ops.bus_model import BusModel
from ops.connection import connect
from ops.lives import load_lives
from protocol import message
from protocol.completion import DescribeModel
from protocol.mcp import ListServers, ReadTool, ToolResult
from protocol.message import R, Update

_READS = {
    "time": "get_current_time convert_time",
    "web": "fetch",
    "files": "read_text_file read_file list_directory search_files get_file_info directory_tree",
}


class Request(Struct, frozen=True):
    say: str
    #: One of these must be called, and nothing else. With none, no server's tool may be.
    tools: tuple[str, ...] = ()
    #: Words that its arguments must hold, and that the answer must. Bars part alternatives.
    arguments: tuple[str, ...] = ()
    has: tuple[str, ...] = ()


class Round(Struct, frozen=True):
    request: tuple[Request, ...]
    files: dict[str, str]
    pages: dict[str, str]


class _NoCalls:
    """The simulated world has no servers."""

    def __init__(self, world: World) -> None:
        self._world = world

    def call(self, request: message.Request[R], key: str) -> Result[R]:
        if isinstance(request, ReadTool):
            return Result(cast(R, ToolResult("failed", "It found nothing.")))
        return self._world.call(request, key)


def _holds(text: str, words: tuple[str, ...]) -> bool:
    return all(any(it.lower() in text.lower() for it in word.split("|")) for word in words)


def _is_right(hiro: Rig, request: Request, say: str) -> bool:
    command = [str(hiro.programs / "hiro"), "ask", say, "--json"]
    answer = json.loads(subprocess.run(command, env=hiro.environment, capture_output=True).stdout)
    made = [it for it in answer["trace"] if it["status"] in ("ok", "held")]
    names = {it["tool"] for it in made}
    is_called = bool(names) and names <= {*request.tools}
    if not request.tools:
        is_called = all(it.partition("_")[0] not in _READS for it in names)
    given = json.dumps([it["arguments"] for it in made], ensure_ascii=False)
    right = is_called and _holds(given, request.arguments) and _holds(answer["answer"], request.has)
    print(
        "right" if right else "WRONG", say, names, given, repr(answer["answer"][:300]), flush=True
    )
    return right


def _compare_cases(hiro: Rig) -> None:
    os.environ["HIRO_HOME"] = str(hiro.home.path)
    about = (running := connect()).call(DescribeModel())
    model = BusModel(running, about)
    tools = tuple(it for server in running.call(ListServers()) for it in server.tools)

    def with_servers(
        turn: Turn, models: Models, world: World, tell: Callable[[Update], None]
    ) -> Outcome:
        return take_turn(replace(turn, server_tools=tools), models, _NoCalls(world), tell)

    def shows_a_tool(life: Life, say: str) -> bool:
        turn = Turn("", say, life.now, about.style, server_tools=tools)
        return bool(tool_ranking.ranked(turn, hint_for(turn, model.embed), model.embed).few)

    cases = [(life, it) for life in load_lives(Path(OWN_ROOT) / "cases") for it in life.cases]
    pairs, vectors = [], Vectors()
    for life, case in cases:
        if any(shows_a_tool(life, it.say) for it in case.cues):
            play = partial(play_case, life, case, model, about.style, vectors=vectors)
            without, played = play(), play(assistant=with_servers)
            pairs.append((without.passed, played.passed))
            print(case.name, *pairs[-1], *played.failures, flush=True)
    print(
        f"A tool is shown in {len(pairs)} of {len(cases)} cases: {sum(it for it, _ in pairs)} are "
        f"right without the servers, and {pairs.count((True, False))} of those are lost with them."
    )


def main(file: Path, *, regression: bool) -> None:
    asked = msgspec.toml.decode(file.read_bytes(), type=Round)
    with tempfile.TemporaryDirectory() as scratch, rig(model=True) as hiro:
        folder, pages = Path(scratch, "files"), Path(scratch, "pages")
        for place, texts in ((folder, asked.files), (pages, asked.pages)):
            for name, text in texts.items():
                (place / name).parent.mkdir(parents=True, exist_ok=True)
                (place / name).write_text(text, encoding="utf-8")
        serving = partial(SimpleHTTPRequestHandler, directory=str(pages))
        site = ThreadingHTTPServer(("127.0.0.1", 0), serving)
        threading.Thread(target=site.serve_forever, daemon=True).start()
        commands = {
            "time": ["time"],
            "web": ["fetch", "--allow-private-ips"],
            "files": ["filesystem", str(folder)],
        }
        for name, (program, *rest) in commands.items():
            reads = (word for it in _READS[name].split() for word in ("--read", it))
            hiro.command(
                "hiro", "mcp", "add", name, "--yes", *reads, "--", f"mcp-server-{program}", *rest
            )
        hiro.command("hiro", "model", "prepare")
        right, seconds = 0, []
        for it in asked.request:
            say = it.say.format(folder=folder, site=f"http://127.0.0.1:{site.server_port}")
            started = time.monotonic()
            right += _is_right(hiro, it, say)
            seconds.append(time.monotonic() - started)
        print(f"{right} of {len(seconds)} right, in {statistics.median(seconds):.0f} s each.")
        if regression:
            _compare_cases(hiro)


if __name__ == "__main__":
    main(Path(sys.argv[1]), regression="--regression" in sys.argv)
