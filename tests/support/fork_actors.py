"""Have a forked command start the supervisor and the actors as forks too, with no imports to do.

Each is still the real child of its starter, with its own streams, signals and environment.
"""

import ctypes
import gc
import importlib
import os
import runpy
import signal
import subprocess
import sys
import time
import traceback
import warnings
from pathlib import Path

import psutil

ACTORS = ("model_agent", "gbrain_bridge", "scheduler", "candidate_builder", "web", "messenger")
MODULES = tuple(f"actors.{it}.main" for it in ("supervisor", *ACTORS))
_Popen = subprocess.Popen


def preload():
    """Also do what the first turn in every process does, such as training the selector."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # A process with threads must not be forked.
    for name in MODULES:
        importlib.import_module(name)
        del sys.modules[name]  # It is to run as __main__.

    from datetime import UTC, datetime

    from sqlalchemy.orm import configure_mappers

    from actors.assistant.aids import selector
    from actors.assistant.time import dates
    from actors.assistant.turn.loop import train_selector

    configure_mappers()
    train_selector(lambda *_, **__: None)
    selector.claims_action("Hello.")
    selector.is_personal("Hello.")
    dates.mentions("morgen um acht", datetime.now(UTC))


def enable():
    subprocess.Popen = _Forking


class _Forking(_Popen):
    def __init__(self, command, **options):
        if list(command[:3]) == [sys.executable, "-P", "-m"] and command[-1] in MODULES:
            # It never returns, so Popen forks and does not exec.
            options["preexec_fn"] = lambda: _become(command, options["env"])
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            super().__init__(command, **options)


def _become(command, environment):
    status = 1
    try:
        _shed_the_parent()
        _show_in_proc(command, environment)
        os.environ.update(environment)
        time.tzset()
        if command[-1] != MODULES[0]:
            subprocess.Popen = _Popen  # An actor's open databases must not reach a fork.
        sys.argv = command[-1:]
        runpy.run_module(command[-1], run_name="__main__")
        status = 0
    except SystemExit as ending:
        print(ending.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _shed_the_parent():
    gc.freeze()  # Or its garbage would close descriptors whose numbers have been used again.
    gc.enable()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    os.environ.clear()
    psutil.process_iter.cache_clear()
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout, sys.stderr = (
        os.fdopen(it, "w", buffering=1, encoding="utf-8", closefd=False) for it in (1, 2)
    )


def _show_in_proc(command, environment):
    """Hiro finds its processes by their environment, which /proc reads from where exec put it."""
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    words_at, words_end, variables_at, variables_end = map(int, fields[45:49])
    words = b"".join(os.fsencode(it) + b"\0" for it in command)
    variables = b"".join(os.fsencode(f"{k}={v}") + b"\0" for k, v in environment.items())
    # More slashes before a path change nothing.
    _overwrite(words_at, words_end, words.rjust(words_end - words_at, b"/"))
    _overwrite(variables_at, variables_end, variables.ljust(variables_end - variables_at, b"\0"))


def _overwrite(start, end, data):
    assert len(data) == end - start, "the fork server was started with too little room"
    ctypes.memmove(start, data, len(data))
