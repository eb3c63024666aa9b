"""Sends push notifications through Apprise. The account's secret is the service URL."""

import os
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apprise
from msgspec.structs import replace

from actors.connector import servers
from actors.connector.channel import await_go
from launcher.gateway import is_loopback
from protocol.accounts import Endpoint
from protocol.connector import Discover, Discovered, Order, Push, Report
from protocol.errors import Code, HiroError


def discover(order: Order, job: Discover) -> Iterator[Report]:
    """Find the URL's servers, known only to Apprise, by recording a dry run's blocked lookups."""
    account, service = servers.account_of(order), _service(order)
    asked: dict[Endpoint, None] = {}

    def note(host: Any, port: Any, *_: object, **__: object) -> Any:
        asked[Endpoint(str(host).lower(), int(port or 0))] = None
        raise OSError("only looking")

    route, socket.getaddrinfo = socket.getaddrinfo, note
    _notify(service, Push("Hiro", "Hiro"))
    socket.getaddrinfo = route
    if not asked:
        raise HiroError(Code.DENIED, "That URL leads to no server. Give a push service's URL.")
    for endpoint in asked:
        if not (endpoint.port == 443 or service.secure):
            servers.require_loopback(endpoint.host)
        if not (service.verify_certificate or is_loopback(endpoint.host)):
            raise HiroError(
                Code.DENIED, "Certificates must be checked. Take verify=no off the URL."
            )
    where, endpoints = ", ".join(map(str, asked)), tuple(asked)
    if account.endpoints and not set(endpoints) <= set(account.endpoints):
        raise HiroError(Code.DENIED, f"The URL now leads to {where}. To allow that, connect again.")
    yield Discovered(
        replace(account, endpoints=account.endpoints or endpoints),
        f"The URL is for {service.service_name}, at {where}.",
    )


def push(order: Order, job: Push) -> Iterator[Report]:
    account, service = servers.account_of(order), _service(order)
    if account.authority:
        with tempfile.NamedTemporaryFile(suffix=".pem", delete=False) as file:
            file.write(account.authority.encode())
        os.environ["REQUESTS_CA_BUNDLE"] = file.name
    route, reached = socket.getaddrinfo, list[bool]()

    def connect(*arguments: Any, **named: Any) -> Any:
        found = route(*arguments, **named)  # It raises if the server is out of reach.
        if not reached:
            await_go()
            reached.append(True)
        return found

    socket.getaddrinfo = connect
    taken = _notify(service, job)
    if account.authority:
        Path(file.name).unlink()
    if not taken and reached:
        raise HiroError(Code.NO_REPLY, f"{service.service_name} did not take the notification.")
    if not taken:
        raise HiroError(Code.UNAVAILABLE, f"Cannot reach {service.service_name}.")
    yield from ()


def _service(order: Order) -> Any:
    service = apprise.Apprise.instantiate(order.secret)
    if service is None:
        raise HiroError(
            Code.DENIED, "Apprise does not know that URL. One such is ntfys://ntfy.sh/your-topic."
        )
    service.socket_connect_timeout = service.socket_read_timeout = order.seconds
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE  # Or the service may refuse it all.
    return service


def _notify(service: Any, job: Push) -> bool:
    sender = apprise.Apprise()
    sender.add(service)
    return bool(sender.notify(job.text, job.title, body_format=apprise.NotifyFormat.TEXT))
