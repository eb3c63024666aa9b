"""The parent of the commands in forks.py. It imports their modules, and never runs one itself."""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import cache

import ops.commands
import ops.hiro
import ops.hiro_supervisor
from tests.support import fork_actors


def preload():
    commands = (it.name for it in pkgutil.iter_modules(ops.commands.__path__, "ops.commands."))
    for name in ("launcher.process", *commands):
        importlib.import_module(name)
    # The parser is the same for every command, and building it is most of what is left.
    ops.hiro.declared = cache(ops.hiro.declared)
    ops.hiro.declared()
    fork_actors.preload()
    assert len(os.listdir("/proc/self/task")) == 1, "an import started a thread"  # noqa: PTH208
    gc.freeze()


def next_order(control):
    """It returns only in a new process: its line to the caller, and its three streams."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So the kernel reaps them.
    control.send(b"!")
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            control.close()
            return descriptors
        for it in descriptors:
            os.close(it)
    os._exit(0)


def fork_under_watch(line, streams):
    """It returns in the child. The caller is told of its exit, and kills it by hanging up."""
    if (pid := os.fork()) == 0:
        line.close()
        return
    for it in streams:
        os.close(it)
    exited = os.pidfd_open(pid)
    if exited not in select.select([exited, line], [], [])[0]:
        os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):
        line.sendall(b"%d" % status)
    os._exit(0)


def become(command, folder, environment, forks_actors, streams):
    for number, it in enumerate(streams):
        os.dup2(it, number)
        os.close(it)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv = command
    if forks_actors:
        fork_actors.enable()
    runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    preload()
    caller, *streams = next_order(socket.socket(fileno=int(sys.argv[1])))
    line = socket.socket(fileno=caller)
    with line.makefile("rb") as reader:
        order = json.loads(reader.readline())
    fork_under_watch(line, streams)
    become(*order, streams)
