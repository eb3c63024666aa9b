"""Start a program in the sandbox, with a gateway to the given servers and no others."""

import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from launcher import confinement, gateway, process
from protocol.accounts import Endpoint
from protocol.connector import Order
from protocol.oauth import Exchange


@contextmanager
def started(
    module: str,
    order: Order | Exchange,
    endpoints: Collection[Endpoint] | None,
    files: Iterable[str] = (),
) -> Iterator[process.Child]:
    """Start a connector module and send its order. It prints an empty line once it has started."""
    command = process.python_module(f"actors.connector.{module}")
    trust = process.inherited(("SSL_CERT_FILE", "SSL_CERT_DIR"))
    with ExitStack() as stack:
        if order.confined:
            readable = [*trust.values(), *files]
            if endpoints is not None:
                folder = tempfile.mkdtemp(prefix="hiro-")
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
                gateway.serve(path := f"{folder}/gateway", endpoints, order.seconds)
                order = replace(order, gateway=path)
                readable.append(path)
            command = confinement.confined(command, readable)
        worker = stack.enter_context(process.Child(command, Path.cwd(), trust, keep_errors=False))
        worker.tell(msgspec.json.encode(order))
        if worker.output.readline() and order.gateway:
            # It has started, so the socket is mounted. Remove the path so a kill leaves nothing.
            shutil.rmtree(Path(order.gateway).parent, ignore_errors=True)
        yield worker
