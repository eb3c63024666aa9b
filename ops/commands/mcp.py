"""`hiro mcp add`, `agree`, `list` and `remove`."""

import json
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from launcher.paths import typed_path
from ops import terminal
from ops.cli import Arguments, report
from ops.connection import Running, connect
from ops.mcp_files import Entry, entries_in
from protocol import mcp
from protocol.errors import Code, HiroError

_ONE_OF = "Give a name and a command after --, a name and --url, or --file."


def add(arguments: Arguments) -> None:
    requests = [_request(name, it) for name, it in _entries(arguments).items()]
    if arguments.read and len(requests) > 1:
        raise HiroError(Code.INVALID, "--read is for one server. Give its name too.")
    hiro, added = connect(), []
    known = {it.name for it in hiro.call(mcp.ListServers())}
    for request in requests:
        server = hiro.call(request)
        try:
            added.append(_agreed(hiro, server, arguments))
        except (HiroError, KeyboardInterrupt):
            if server.name not in known:
                hiro.call(mcp.RemoveServer(server.name))
            raise
    report(arguments, added if arguments.file else added[0], "\n".join(map(_summary, added)))


def agree(arguments: Arguments) -> None:
    server = _agreed(hiro := connect(), hiro.call(mcp.CheckServer(arguments.name)), arguments)
    report(arguments, server, _summary(server))


def remove(arguments: Arguments) -> None:
    connect().call(mcp.RemoveServer(arguments.name))
    report(arguments, {"name": arguments.name}, f"Removed the server {arguments.name}.")


def list_servers(arguments: Arguments) -> None:
    servers, parts = connect().call(mcp.ListServers()), []
    for server in servers:
        rows = [(it.alias, _standing(it), it.description[:60]) for it in server.tools]
        table = terminal.table([("TOOL", "NEEDS", "DESCRIPTION"), *rows])
        address = server.url or shlex.join(server.command)
        parts.append(f"{server.name}: {address}\n{textwrap.indent(table, '  ')}")
    report(arguments, servers, "\n".join(parts) or "There are no servers. See `hiro mcp add -h`.")


def _agreed(hiro: Running, server: mcp.Server, arguments: Arguments) -> mcp.Server:
    """Show new or changed tools and record consent, which is implied without a terminal."""
    unseen = [it for it in server.tools if it.state != "on"]
    for tool in unseen:
        told = f"{tool.description}\n{json.dumps(tool.schema, ensure_ascii=False)}"
        terminal.note(f"{tool.name} ({tool.state})\n{textwrap.indent(told, '    ')}")
    if unseen and sys.stdin.isatty() and not arguments.yes:
        terminal.note("The model will read all of that. Do you agree to it? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise HiroError(Code.CANCELLED, "You did not agree, so those tools are not used.")
    versions, reads = tuple(it.version for it in unseen), arguments.read and tuple(arguments.read)
    return hiro.call(mcp.AgreeToTools(server.name, versions, reads))


def _entries(arguments: Arguments) -> dict[str, Entry]:
    name, command = arguments.name, arguments.command
    if sum(map(bool, (command, arguments.url, arguments.file))) != 1 or not (
        name or arguments.file
    ):
        raise HiroError(Code.INVALID, _ONE_OF)
    if (arguments.env and not command) or (arguments.header and not arguments.url):
        raise HiroError(Code.INVALID, "--env goes with a command, and --header with --url.")
    if unset := [it for it in arguments.env if "=" not in it and it not in os.environ]:
        raise HiroError(Code.INVALID, f"{unset[0]} is not set. Give it as {unset[0]}=VALUE.")
    if not arguments.file:
        env = {it: os.environ[it] for it in arguments.env if "=" not in it}
        env |= _pairs([it for it in arguments.env if "=" in it], "=")
        program, *rest = command or [""]
        headers = _pairs(arguments.header, ":")
        return {name: Entry(program, tuple(rest), {**env}, "", arguments.url or "", headers)}
    entries = entries_in(typed_path(arguments.file))
    if name and name not in entries:
        raise HiroError(Code.INVALID, f"That file has no {name}. It has: {', '.join(entries)}.")
    chosen = {name: entries[name]} if name else entries
    return {re.sub(r"[^\w-]+", "-", name, flags=re.ASCII): it for name, it in chosen.items()}


def _pairs(given: Sequence[str], sign: str) -> dict[str, str]:
    if not all(it.partition(sign)[0] and sign in it for it in given):
        raise HiroError(Code.INVALID, f"Give each as NAME{sign}VALUE.")
    return {name.strip(): value.strip() for name, _, value in (it.partition(sign) for it in given)}


def _request(name: str, entry: Entry) -> mcp.AddServer:
    if not re.fullmatch(mcp.NAME, name):
        raise HiroError(
            Code.INVALID,
            f"{name!r} cannot be a server's name. It must begin with a letter, and have up to "
            "32 letters, digits, - and _.",
        )
    env = {key: it if isinstance(it, str) else json.dumps(it) for key, it in entry.env.items()}
    secrets = mcp.Secrets(env, entry.headers)
    if not entry.command:
        if entry.type == "sse" or not entry.url.startswith(("http://", "https://")):
            raise HiroError(
                Code.INVALID, f"{name} needs a command, or the http(s) URL of streamable HTTP."
            )
        return mcp.AddServer(name, mcp.Transport(url=entry.url), secrets)
    # Hiro may have been started with another PATH, and in another folder.
    path = env.get("PATH", os.environ.get("PATH", os.defpath))
    if (program := shutil.which(entry.command, path=path)) is None:
        raise HiroError(Code.INVALID, f"There is no program {entry.command}. Give its full path.")
    command, folder = (str(Path(program).absolute()), *entry.args), typed_path(entry.cwd or ".")
    return mcp.AddServer(name, mcp.Transport(command, str(folder.absolute()), path), secrets)


def _summary(server: mcp.Server) -> str:
    reads = ", ".join(it.name for it in server.tools if it.is_read)
    free = f" These need none: {reads}." if reads else " See --read."
    return f"{server.name}: {len(server.tools)} tools. Each call needs your approval.{free}"


def _standing(tool: mcp.ServerTool) -> str:
    if tool.state != "on":
        return f"`hiro mcp agree {tool.server}` ({tool.state})"
    return "nothing" if tool.is_read else "approval"
