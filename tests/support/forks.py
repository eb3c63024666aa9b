"""Run a command in a fork of a process that has its modules loaded.

Importing is most of what a command costs. A fork is still a process of its own, which runs the
installed script with the given arguments, folder and environment, on three pipes.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

_starting = threading.Lock()
_server = None
_FIRST_ENVIRONMENT = dict(os.environ)
#: Forked actors write their own arguments and variables over the server's.
_ROOM = "." * 16_384


def _read_at_start(environment):
    return {k: v for k, v in environment.items() if k.startswith(("PYTHON", "LANG", "LC_", "LD_"))}


def can_run(environment):
    """A fork cannot change what Python read as it started. Only Linux has pidfds."""
    is_alike = _read_at_start(environment) == _read_at_start(_FIRST_ENVIRONMENT)
    return is_alike and hasattr(os, "pidfd_open")


def run(command, folder, environment, typed, seconds, *, forks_actors):
    """The exit status, the output and the errors."""
    control = _control()
    its_input, our_input = os.pipe()
    our_output, its_output = os.pipe()
    our_errors, its_errors = os.pipe()
    line, its_line = socket.socketpair()
    # Closing the line kills a command that is still running.
    with line:
        theirs = [its_line.detach(), its_input, its_output, its_errors]
        socket.send_fds(control, [b"!"], theirs)
        for it in theirs:
            os.close(it)
        line.settimeout(seconds)
        order = json.dumps([command, folder, environment, forks_actors], default=os.fspath)
        line.sendall(order.encode() + b"\n")
        pool = ThreadPoolExecutor(3)
        pool.submit(_write, our_input, typed.encode())
        out, err = (pool.submit(_read, it) for it in (our_output, our_errors))
        pool.shutdown(wait=False)
        status = int(line.recv(16))
    return status, out.result(seconds), err.result(seconds)


def _control():
    """The server ends when this socket closes, as it does when we exit."""
    global _server
    with _starting:
        if _server is None:
            ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
            script = Path(__file__).with_name("fork_server.py")
            with its:
                process = subprocess.Popen(
                    [sys.executable, "-P", script, str(its.fileno()), _ROOM[:64]],
                    cwd="/",
                    env={**_FIRST_ENVIRONMENT, "ROOM": _ROOM},
                    pass_fds=[its.fileno()],
                    # Python sets up its streams by their kind, and each command's will be pipes.
                    **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
                )
            assert ours.recv(1), process.communicate()[1].decode()
            _server = process, ours
    return _server[1]


def _write(descriptor, data):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _read(descriptor):
    with os.fdopen(descriptor, encoding="utf-8") as pipe:
        return pipe.read()
