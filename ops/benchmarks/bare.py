"""The floors that Hiro is measured against: its actors with no supervisor, and raw ZeroMQ."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgpack
import msgspec
import zmq

from launcher import process
from launcher.home import Home
from launcher.runtime import Boot
from launcher.settings import Settings
from protocol.message import ACTORS, Address

COMMANDS = {it: process.python_module(f"actors.{it.replace('-', '_')}.main") for it in ACTORS}


def _socket(kind: int) -> "zmq.Socket[bytes]":
    return zmq.Context.instance().socket(kind)


class Listener:
    """Stands in for the bus, only to hear each actor say that it is ready."""

    def __init__(self, home: Home) -> None:
        self._socket = _socket(zmq.ROUTER)
        self._socket.linger, self._socket.rcvtimeo = 0, 60_000
        address = Address(self._socket.bind_to_random_port("tcp://127.0.0.1"), os.urandom(32))
        boot = Boot("bare", str(home.path), address, process.new_mark(), Settings())
        self.boot_line = msgspec.json.encode(boot) + b"\n"

    def await_all(self) -> None:
        heard: set[bytes] = set()
        while len(heard) < len(ACTORS):
            heard.add(self._socket.recv_multipart()[0])
        self._socket.close()


def spawn_actors(home: Home) -> float:
    listener, started = Listener(home), time.perf_counter()
    children = [process.Child(command, home.path) for command in COMMANDS.values()]
    for child in children:
        child.tell(listener.boot_line.strip())
    listener.await_all()
    seconds = time.perf_counter() - started
    for child in children:
        child.end()
    return seconds


class RawClient:
    def __init__(self, port: int) -> None:
        self._socket = _socket(zmq.DEALER)
        self._socket.linger = 0
        self._socket.connect(f"tcp://127.0.0.1:{port}")

    def call(self, text: str) -> object:
        self._socket.send(msgpack.packb({"text": text}))
        return msgpack.unpackb(self._socket.recv())


@contextmanager
def raw_broker(folder: Path) -> Iterator[RawClient]:
    """Client, broker and worker in three processes, with no signing, typing or deadlines."""
    command = process.python_module(__name__)
    with process.Child([*command, "broker"], folder) as broker:
        front, back = broker.output.readline().decode().split()
        with process.Child([*command, "worker", back], folder):
            yield RawClient(int(front))


def _broker() -> None:
    front, back = _socket(zmq.ROUTER), _socket(zmq.DEALER)
    print(*(it.bind_to_random_port("tcp://127.0.0.1") for it in (front, back)), flush=True)
    poller = zmq.Poller()
    poller.register(front, zmq.POLLIN)
    poller.register(back, zmq.POLLIN)
    while True:
        for ready, _ in poller.poll():
            (back if ready is front else front).send_multipart(ready.recv_multipart())


def _worker(port: str) -> None:
    socket = _socket(zmq.DEALER)
    socket.connect(f"tcp://127.0.0.1:{port}")
    while True:
        caller, body = socket.recv_multipart()
        socket.send_multipart([caller, msgpack.packb(msgpack.unpackb(body))])


if __name__ == "__main__":
    process.exit_with_owner()
    _broker() if sys.argv[1] == "broker" else _worker(sys.argv[2])
