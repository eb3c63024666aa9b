"""A rig that has the embedding model, and never loads the chat model."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from ops.benchmarks.rig import Rig, rig


@contextmanager
def vector_rig() -> Iterator[Rig]:
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))  # It never listens, and nothing else can.
        url = f"http://127.0.0.1:{nobody.getsockname()[1]}/v1"
        with rig(f'[model]\nurl = "{url}"\nname = "none"\n', model=True) as made:
            yield made
