"""The embedded brain: a GBrain-compatible MCP server on stdio. It exits when its input closes."""

import sqlite3
import sys
from pathlib import Path
from typing import Any

import msgspec

from actors.gbrain_bridge.embedded.index import Index

FILE = "brain.db"
MCP_VERSION = "2025-06-18"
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


class GetPage(msgspec.Struct):
    """Read back a page that lies outside the owners' folders."""

    slug: str


class DeletePage(msgspec.Struct):
    """Take a page out of every search."""

    slug: str


class PurgeDeletedPages(msgspec.Struct):
    """Leave nothing of deleted pages in any file."""


_TOOLS: dict[str, type[msgspec.Struct]] = {
    "put_page": PutPage,
    "search": Search,
    "get_page": GetPage,
    "delete_page": DeletePage,
    "purge_deleted_pages": PurgeDeletedPages,
}


def _respond(index: Index, message: _Message) -> dict[str, object]:
    match message.method:
        case "initialize":
            server = {"name": "hiro-brain", "version": "1"}
            offer = {"protocolVersion": MCP_VERSION, "capabilities": {"tools": {}}}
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
    match request:
        case Search(query, limit, folder):
            return _content(index.search(query, limit, folder))
        case PutPage(slug, content):
            try:
                chunks = index.put(slug, content)
            except sqlite3.IntegrityError:  # Affects only this page, so keep running.
                return _content({"error": "internal_error"}, failed=True)
            return _content({"slug": slug, "status": "created_or_updated", "chunks": chunks})
        case GetPage(slug) if (kept := index.get(slug)) is not None:
            return _content({"slug": slug, "compiled_truth": kept})
        case DeletePage(slug) if index.delete(slug):
            return _content({"slug": slug, "status": "soft_deleted"})
        case PurgeDeletedPages():
            index.purge()
            return _content({"status": "purged"})
    return _content({"error": "page_not_found"}, failed=True)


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
