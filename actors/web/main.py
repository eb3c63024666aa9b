"""Entry point of the web process. The server runs on its own thread, watched by the actor loop."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress

import uvicorn

from actors.runtime.loop import Actor, serve
from actors.web.app import application
from actors.web.auth import Guard
from actors.web.bus import Bus
from actors.web.markup import Markup
from launcher.files import write_private
from launcher.settings import DEFAULT_PORTS
from launcher.zone import owner_zone
from protocol.errors import Code, HiroError

_CONNECTIONS = 256
_STUCK_SECONDS = 20.0


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.loop: Future[asyncio.AbstractEventLoop] = Future()

    async def main_loop(self) -> None:
        """Sleep forever. Uvicorn's version polls ten times a second for a signal unused here."""
        self.loop.set_result(asyncio.get_running_loop())
        await asyncio.Event().wait()


def setup(actor: Actor) -> None:
    listener = _listen(actor)
    markup = Markup(owner_zone(actor.settings.assistant))
    routes = application(Bus(actor.address), actor.home, markup)
    guarded = Guard(routes, actor.home, actor.settings.web.allowed_hosts, markup)
    # No access log: a URL can hold a search or a sign-in code.
    config = uvicorn.Config(
        guarded,
        http="h11",
        ws="none",
        loop="asyncio",
        lifespan="off",
        log_config=None,
        log_level="critical",
        proxy_headers=False,
        server_header=False,
        date_header=False,
        limit_concurrency=_CONNECTIONS,
    )
    server = _Server(config)
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    loop = server.loop.result(60)

    def prove_alive() -> None:
        """If the event loop is stuck, hold a transaction open so the process gets replaced."""
        beat = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop)
        try:
            beat.result(_STUCK_SECONDS)
        except TimeoutError:
            with actor.transactions.admitted("Serving"):
                beat.result()

    actor.chore("alive", prove_alive, every=10)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    actor.details["web_url"] = lambda: url


def _listen(actor: Actor) -> socket.socket:
    """Bind the web port. After a restart, reuse the previous one so open pages reconnect."""
    ports, kept = actor.settings.ports, actor.home.run / "web.port"
    wanted = [DEFAULT_PORTS["web"], 0]
    if not actor.is_first:
        with suppress(OSError, ValueError):
            wanted.insert(0, int(kept.read_text()))
    for port in [ports.web] if ports.web else wanted:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            cause = error.strerror
            continue
        # asyncio sets this only on sockets of its own making. Without it a reply can wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        write_private(kept, str(listener.getsockname()[1]).encode())
        return listener
    raise HiroError(
        Code.UNAVAILABLE,
        f"Cannot use port {ports.web}, which [ports] web sets: {cause}. "
        "End the program that has it, or change or remove that setting.",
    )


if __name__ == "__main__":
    serve(setup)
