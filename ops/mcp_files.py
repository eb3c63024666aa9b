"""Read MCP server lists from other apps' `mcpServers` JSON files."""

from pathlib import Path

import msgspec
from msgspec import Struct

from launcher.files import read_text
from protocol.errors import Code, HiroError

_MAX_BYTES = 16 * 1024 * 1024


class Entry(Struct, frozen=True):
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str | int | float | bool] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    disabled: bool = False


class _File(Struct, rename="camel"):
    mcp_servers: dict[str, Entry] = {}
    # Visual Studio Code's key for the same list.
    servers: dict[str, Entry] = {}


def entries_in(path: Path) -> dict[str, Entry]:
    try:
        found = msgspec.json.decode(read_text(path, _MAX_BYTES), type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise HiroError(
            Code.INVALID, f"{path} is not a list of servers in JSON: {error}."
        ) from None
    entries = {
        name: it for name, it in (found.servers | found.mcp_servers).items() if not it.disabled
    }
    if not entries:
        raise HiroError(Code.INVALID, f'{path} has no server under "mcpServers".')
    return entries
