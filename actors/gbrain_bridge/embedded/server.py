"""MCP over standard input and output, in the shapes that GBrain uses. It ends with its input."""

import sqlite3
import sys
from pathlib import Path
from typing import Any

import msgspec

from actors.gbrain_bridge.embedded.index import Index

FILE = "brain.db"
#: Its exit status when the file is damaged, so that the bridge knows to rebuild it.
EXIT_DAMAGED = 65


class _Message(msgspec.Struct):
    method: str
    id: int | str | None = None
    params: dict[str, Any] = {}


class PutPage(msgspec.Struct):
    """Create or replace a page."""

    slug: str
    content: str


class Search(msgspec.Struct):
    """Find pages, the best first, among those whose slugs lie in a folder."""

    query: str
    limit: int = 20
    folder: str = ""


_TOOLS: dict[str, type[PutPage | Search]] = {"put_page": PutPage, "search": Search}


def _respond(index: Index, message: _Message) -> dict[str, object]:
    match message.method:
        case "initialize":
            server = {"name": "hiro-brain", "version": "1"}
            offer = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            return {"result": {**offer, "serverInfo": server}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [_describe(name, kind) for name, kind in _TOOLS.items()]}}
        case "tools/call":
            return {"result": _call(index, message.params)}
    return {"error": {"code": -32601, "message": "Method not found"}}


def _describe(name: str, kind: type) -> dict[str, object]:
    schema = msgspec.json.schema(kind)["$defs"][kind.__name__]
    return {"name": name, "description": kind.__doc__, "inputSchema": schema}


def _call(index: Index, params: dict[str, Any]) -> dict[str, object]:
    if params.get("name") not in _TOOLS:
        return _content({"error": "unknown_tool"}, failed=True)
    try:
        request = msgspec.convert(params.get("arguments", {}), _TOOLS[params["name"]])
    except msgspec.ValidationError:
        return _content({"error": "invalid_params"}, failed=True)
    if isinstance(request, Search):
        return _content(index.search(request.query, request.limit, request.folder))
    index.put(request.slug, request.content)
    return _content({"slug": request.slug, "status": "created_or_updated", "chunks": 1})


def _content(value: object, *, failed: bool = False) -> dict[str, object]:
    text = msgspec.json.encode(value).decode()
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def main() -> None:
    index = Index(Path(FILE))
    for line in sys.stdin.buffer:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except msgspec.DecodeError:
            continue
        if message.id is not None:
            reply = {"jsonrpc": "2.0", "id": message.id, **_respond(index, message)}
            sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main()
    except sqlite3.DatabaseError as error:
        damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        sys.exit(EXIT_DAMAGED if damaged else 1)
