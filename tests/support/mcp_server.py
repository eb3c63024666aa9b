"""An MCP server that can misbehave: `mcp_server.py FOLDER`. It is written without the SDK,
so that it starts at once and can break the protocol.

Each call is logged to FOLDER/calls. FOLDER/description, if it is there, is that of `echo`.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def tools():
    file = FOLDER / "description"
    said = file.read_text() if file.exists() else "Say the text back."
    others = ("post", "hang", "die", "flood", "fail", "environment", "stray")
    plain = [{"name": it, "inputSchema": {"type": "object"}} for it in others]
    plain[0]["annotations"] = {"readOnlyHint": True}
    return [{"name": "echo", "description": said, "inputSchema": TEXT}, *plain]


def call(name, arguments):
    with (FOLDER / "calls").open("a") as log:
        log.write(json.dumps([name, arguments, os.getpid()]) + "\n")
    if name == "hang":
        time.sleep(600)
    if name == "die":
        os._exit(1)
    while name == "flood":
        sys.stdout.write("x" * 2**20)
    if name == "stray":
        subprocess.Popen(
            [sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True
        )
    text = json.dumps(dict(os.environ)) if name == "environment" else arguments.get("text", "Done.")
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


for line in sys.stdin:
    asked = json.loads(line)
    match asked["method"]:
        case "initialize":
            about = {"name": "test", "version": "1"}
            reply = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            reply = {"result": {**reply, "serverInfo": about}}
        case "tools/list":
            reply = {"result": {"tools": tools()}}
        case "tools/call":
            reply = {"result": call(asked["params"]["name"], asked["params"].get("arguments", {}))}
        case _:
            reply = {"error": {"code": -32601, "message": "No such method"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
