"""The reference MCP servers, which `.ci/run` installs, and the SDK's own over HTTP.

The model is scripted.
"""

import shutil
import socket
import threading

import pytest
import uvicorn
from mcp.server import MCPServer

from tests.support.model_server import calls
from tests.support.waiting import until
from tests.system.test_mcp import approve, ask, home  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def use(home, model):  # noqa: F811
    """Adds a server, and gives what one of its tools says."""

    def result(name, adding, tool, *, is_read=True, **arguments):
        if adding[0] == "--" and not shutil.which(adding[1]):
            pytest.skip(f"{adding[1]} is not installed")
        home.run("mcp", "add", name, *["--read", tool] * is_read, *adding)
        answer = ask(home, model, calls(f"{name}_{tool}", **arguments))
        said = answer.trace[0].result["text"] if is_read else approve(home, model, answer)[0].answer
        home.run("mcp", "remove", name)
        return said

    return result


def test_time(use):
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    assert "T19:00" in use("time", ["--", "mcp-server-time"], "convert_time", time="10:00", **zones)


def test_fetch(use, model):
    model.routes["/v1/page"] = {"opening hours": "9 to 5"}
    command = ["--", "mcp-server-fetch", "--ignore-robots-txt", "--allow-private-ips"]
    assert "9 to 5" in use("web", command, "fetch", url=f"{model.url}/page", raw=True)


def test_everything(use):
    assert "is 5" in use("all", ["--", "mcp-server-everything"], "get-sum", a=2, b=3)


def test_filesystem(use, tmp_path):
    command, file = ["--", "mcp-server-filesystem", tmp_path], tmp_path / "a.txt"
    use("files", command, "write_file", is_read=False, path=str(file), content="Héllo")
    assert file.read_text(encoding="utf-8") == "Héllo"


def test_streamable_http(use):
    served, keys = MCPServer("doubler"), set()

    @served.tool()
    def double(number: int) -> int:
        return 2 * number

    inner = served.streamable_http_app()

    async def app(scope, receive, send):
        keys.update(value for name, value in scope.get("headers", ()) if name == b"authorization")
        await inner(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        (thread := threading.Thread(target=server.run, args=([listening],), daemon=True)).start()
        until(lambda: server.started)
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        adding = ["--url", url, "--header", "Authorization: Bearer k"]
        assert (use("http", adding, "double", number=21), keys) == ("42", {b"Bearer k"})
        server.should_exit = True
        thread.join()
