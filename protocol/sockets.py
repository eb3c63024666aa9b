"""The bus's ZeroMQ sockets. The defaults drop or hang silently, so all options are set here."""

import errno
from typing import Any

import zmq

from protocol.codec import MAX_FRAME_BYTES, BadFrameError

# Above this, ZeroMQ silently disconnects. The margin lets the bus see and count oversized frames.
_TRANSPORT_LIMIT = 4 * MAX_FRAME_BYTES
_QUEUED_FRAMES = 4096
_LINGER_MS = 500
_SILENCE_MS = 8000

# Plain numbers: arithmetic on pyzmq's enums costs more than sending a message.
_IN, _NOW, _MORE_NOW = int(zmq.POLLIN), int(zmq.DONTWAIT), int(zmq.SNDMORE | zmq.DONTWAIT)


def _socket(kind: int) -> "zmq.Socket[bytes]":
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = _LINGER_MS
    socket.maxmsgsize = _TRANSPORT_LIMIT
    socket.sndhwm = socket.rcvhwm = _QUEUED_FRAMES
    return socket


def _readable(socket: "zmq.Socket[bytes]", other: Any, seconds: float) -> tuple[bool, bool]:
    ready = [item for item, _ in zmq.zmq_poll([(socket, _IN), (other, _IN)], int(seconds * 1000))]
    return socket in ready, other in ready


def flush() -> None:
    """Give the last frames of closed sockets time to leave, before the process ends."""
    zmq.Context.instance().destroy()


class Hub:
    """The supervisor's socket. Raises OSError if the port is in use; port 0 picks a free one."""

    def __init__(self, port: int) -> None:
        self._socket = _socket(zmq.ROUTER)
        self._socket.router_mandatory = True
        try:
            self._socket.bind(f"tcp://127.0.0.1:{port or '*'}")
        except zmq.ZMQError as error:
            self._socket.close()
            raise OSError(error.errno or errno.EADDRINUSE, error.strerror) from None
        self.port = int(self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])

    def wait(self, wakeup: int, seconds: float) -> tuple[bool, bool]:
        """Whether a frame has come, and whether the descriptor `wakeup` can be read."""
        return _readable(self._socket, wakeup, seconds)

    def receive(self) -> tuple[bytes, bytes]:
        """The sender and its frame."""
        peer, frame = self._socket.recv(), self._socket.recv(copy=False)
        if frame.more:
            while self._socket.recv(copy=False).more:
                pass
            raise BadFrameError("malformed")
        return peer, frame.bytes

    def send(self, peer: bytes, frame: bytes) -> bool:
        """False if the peer has gone or has stopped reading. Never blocks."""
        try:
            self._socket.send(peer, _MORE_NOW)
            self._socket.send(frame, _NOW)
        except zmq.ZMQError:
            return False
        return True

    def close(self) -> None:
        self._socket.close()


class Spoke:
    """An actor's or a client's socket. Use it from one thread only."""

    def __init__(self, port: int, *, watch: bool = False) -> None:
        self._socket = _socket(zmq.DEALER)
        self._losses = None
        if watch:
            # ZeroMQ's own heartbeat turns a frozen supervisor into a lost connection.
            self._socket.heartbeat_ivl = 2000
            self._socket.heartbeat_timeout = self._socket.handshake_ivl = _SILENCE_MS
            self._losses = self._socket.get_monitor_socket(
                zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED
            )
        self._socket.connect(f"tcp://127.0.0.1:{port}")

    def wait(self, seconds: float, wakeup: int | None = None) -> tuple[bool, bool]:
        """Whether a frame has come, and whether `wakeup` fired or a watched connection is lost."""
        return _readable(self._socket, self._losses or wakeup, seconds)

    def receive(self) -> bytes:
        return self._socket.recv()

    def send(self, frame: bytes) -> bool:
        """False if the supervisor has stopped reading. Never blocks."""
        try:
            self._socket.send(frame, _NOW)
        except zmq.Again:
            return False
        return True

    def close(self) -> None:
        if self._losses is not None:
            self._socket.disable_monitor()
            self._losses.close(0)
            self._socket.linger = 0
        self._socket.close()
