"""Requests on the configured model, with three MCP servers: python -m ops.benchmarks.mcp FILE.

It needs mcp-server-time, mcp-server-fetch and mcp-server-filesystem on the PATH. FILE has the
requests, and the files and pages that {folder} and {site} in them stand for.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec
from msgspec import Struct

from ops.benchmarks.rig import Rig, rig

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


def main(file: Path) -> None:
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


if __name__ == "__main__":
    main(Path(sys.argv[1]))
