"""A Unix-socket proxy through which a sandboxed job reaches its allowed servers and no others.

It relays bytes and never passes a connected socket, which the job could reconnect elsewhere.
"""

import ipaddress
import re
import socket
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec

from protocol.accounts import Endpoint

_LINE_BYTES = 1024


def remote_host(url: str | None) -> str | None:
    """Return the URL's host, or None if it has none or is loopback."""
    host = urlsplit(url or "").hostname
    return None if host is None or is_loopback(host) else host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def serve(path: str, allowed: Collection[Endpoint], seconds: float) -> None:
    """Start the proxy on the socket `path`, in daemon threads that run until the process exits."""

    def answer(inside: socket.socket) -> None:
        with inside, suppress(OSError, msgspec.DecodeError):
            wanted = msgspec.json.decode(_read_line(inside), type=Endpoint)
            try:
                _require(wanted, allowed)
                outside = socket.create_connection((wanted.host, wanted.port), seconds)
            except (OSError, UnicodeError) as error:
                inside.sendall(f"{getattr(error, 'strerror', None) or error}\n".encode())
                return
            inside.sendall(b"\n")
            _relay(inside, outside)

    def accept() -> None:
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()

    listener = _unix_socket()
    listener.bind(path)
    listener.listen()
    threading.Thread(target=accept, daemon=True).start()


def dial(path: str, wanted: Endpoint) -> socket.socket:
    way_out = _unix_socket()
    way_out.connect(path)
    way_out.sendall(msgspec.json.encode(wanted) + b"\n")
    if refusal := _read_line(way_out):
        way_out.close()
        raise OSError(refusal.decode())
    return way_out


def route(path: str, allowed: Collection[Endpoint]) -> None:
    """Replace `socket.getaddrinfo` in a job, so that every library connects through the gateway.

    An empty `path` means no sandbox: `allowed` then restricts only code that resolves names.
    """
    resolve = socket.getaddrinfo

    def look_up(host: Any, port: Any, *more: Any, **named: Any) -> list[Any]:
        wanted = Endpoint(str(host).lower(), int(port or 0))
        if not path:
            _require(wanted, allowed)
            return resolve(host, port, *more, **named)
        way_out, listener = dial(path, wanted), socket.create_server(("127.0.0.1", 0))

        def carry() -> None:
            with listener:
                _relay(listener.accept()[0], way_out)

        address = listener.getsockname()
        threading.Thread(target=carry, daemon=True).start()
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", address)]

    socket.getaddrinfo = look_up


def permits(allowed: Collection[Endpoint], wanted: Endpoint) -> bool:
    hosts = (re.escape(it.host) for it in allowed if it.port == wanted.port)
    return any(re.fullmatch(it.replace(r"\*", "[0-9]{1,4}"), wanted.host) for it in hosts)


def _require(wanted: Endpoint, allowed: Collection[Endpoint]) -> None:
    if not permits(allowed, wanted):
        raise OSError(
            f"{wanted} is not one of this account's servers. If it should be, connect again with "
            f"--allow-host {wanted}"
        )


def _unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise OSError("Windows has no sandbox")
    return socket.socket(socket.AF_UNIX)


def _read_line(source: socket.socket) -> bytes:
    """Read one line a byte at a time, so as not to consume the relayed data that follows it."""
    line = b""
    while len(line) < _LINE_BYTES and (byte := source.recv(1)) not in (b"", b"\n"):
        line += byte
    return line


def _relay(one: socket.socket, other: socket.socket) -> None:
    def pump(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    with one, other:
        for end in (one, other):
            end.settimeout(None)
            if end.family in (socket.AF_INET, socket.AF_INET6):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = threading.Thread(target=pump, args=(other, one), daemon=True)
        back.start()
        pump(one, other)
        back.join()
