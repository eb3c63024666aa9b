"""Runs pytest on a worktree, and acts as the plugin that reports each test's result.

It must work on Python 3.8 and pytest 6. HIRO_PLAN names the plan file. The report has one JSON line
per event, so an interrupted run still shows how far it got.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PLAN = json.loads(Path(os.environ["HIRO_PLAN"]).read_text(encoding="utf-8"))
TREE = PLAN["tree"] + os.sep
_REPORT = os.open(PLAN["report"], os.O_WRONLY | os.O_APPEND)
_EXPLAINED = 25
_HANGS = 3

# Append for now: with the worktree first on the path, a pytest.py in it could shadow pytest.
sys.path.extend([*PLAN["roots"], *(TREE + it for it in PLAN["more_path"])])
import pytest  # noqa: E402

if __name__ == "__main__":
    os.write(_REPORT, b'{"kind": "ready"}\n')
    sys.path[1:1] = PLAN["roots"]
    os.environ["PYTHONPATH"] = os.pathsep.join([sys.path[0], *PLAN["roots"]])
    for _name, _module in list(sys.modules.items()):
        if _name.startswith("__editable__"):  # setuptools' finder names the owner's own checkout.
            getattr(_module, "MAPPING", {}).update(PLAN["mapping"])
    sys.exit(pytest.main(["-p", "hiro_pytest", *sys.argv[1:]]))


class Hung(BaseException):
    """Raised on a test timeout. Not an Exception, which the code under test might swallow."""


class _State:
    current: dict[str, Any] | None = None
    explained = 0
    hung: list[str] = []
    calls: set[tuple[str, int]] = set()


def _tell(kind: str, **fields: object) -> None:
    line = json.dumps({"kind": kind, **fields}).encode()
    os.write(_REPORT, line + b"\n")


def _id(node: Any) -> str:
    return str(node.nodeid).replace(PLAN["tree"], "<root>")


def _within(test: str, chosen: str) -> bool:
    return test == chosen or test.startswith((f"{chosen}::", f"{chosen}[", f"{chosen}/"))


def _local(path: object) -> str | None:
    text = os.path.normpath(str(path))
    inside = text.startswith(TREE) and "site-packages" not in text
    return text[len(TREE) :].replace(os.sep, "/") if inside else None


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        __tracebackhide__ = True
        raise Hung(f"it was still running after {seconds:g} s")

    if sys.platform == "win32" or not seconds:
        yield
    else:
        try:
            before = signal.signal(signal.SIGALRM, ring)
        except ValueError:  # Not the main thread. The builder's watchdog is enough.
            yield
            return
        signal.setitimer(signal.ITIMER_REAL, seconds, 2)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    config.option.maxfail = 1 if PLAN["first_failure"] else 0
    config.option.continue_on_collection_errors = True
    config.option.tbstyle, config.option.showlocals = "short", False
    if PLAN["select"]:
        config.args[:] = sorted({TREE + it.partition("::")[0] for it in PLAN["select"]})
    config.option.ignore = [*(config.option.ignore or ()), *(TREE + it for it in PLAN["ignore"])]


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Any:
    is_module = isinstance(collector, pytest.Module)
    seconds = max(PLAN["seconds"], 30) if is_module else 0
    _tell("collecting", seconds=max(seconds, 60))
    with _alarm(seconds):
        report = (yield).get_result()
    if report.failed:
        text = str(report.longrepr).replace(TREE, "")
        last = [it[1:].strip() for it in text.splitlines() if it.startswith("E ")][-1:]
        reason = (last or ["it cannot be collected"])[0][:300]
        _tell("case", id=_id(report), outcome="uncollected", reason=reason, text=text[-3000:])
    elif report.skipped:
        _tell("case", id=_id(report), outcome="skipped")


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> Any:
    yield
    skipped, exact = set(PLAN["skip"]), set(PLAN["select"])
    wide = [it for it in exact if not it.endswith("]")]
    items[:] = [
        item
        for item in items
        if _id(item) not in skipped
        if not exact or _id(item) in exact or any(_within(_id(item), it) for it in wide)
    ]
    functions = [item for item in items if isinstance(item, pytest.Function)]
    plugins = (getattr(it, "__file__", None) for it in config.pluginmanager.get_plugins())
    judges = [*(item.fspath for item in functions), *filter(None, plugins)]
    _tell("collected", paths=sorted({it for it in map(_local, set(judges)) if it}))
    if functions and (module := functions[-1].getparent(pytest.Module)):

        def must_fail() -> None:
            raise AssertionError

        items.append(pytest.Function.from_parent(module, name=PLAN["sentinel"], callobj=must_fail))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Any:
    test, theirs = _id(item), _own_timeout(item)
    seconds = PLAN["limits"].get(test, PLAN["seconds"])
    if test.partition("[")[0] in _State.hung:
        seconds = min(seconds, PLAN["brief_seconds"])
    _tell("start", id=test, seconds=theirs or seconds)
    case = _State.current = {"id": test, "outcome": "unfinished", "seconds": 0.0, "frames": []}
    with _alarm(0 if theirs else seconds):
        yield
    _State.current = None
    if case["outcome"] == "hung":
        _State.hung.append(test.partition("[")[0])
        if PLAN["few_hangs"] and len(_State.hung) >= _HANGS:
            item.session.shouldstop = "too many tests hang"
    _tell("case", **case)


def _own_timeout(item: Any) -> float:
    """Return the test's pytest-timeout limit, or 0. If set, that plugin enforces the limit."""
    if not item.config.pluginmanager.hasplugin("timeout"):
        return 0
    marker = item.get_closest_marker("timeout")
    marked = marker and (marker.args[0] if marker.args else marker.kwargs.get("timeout"))
    return float(marked or item.config.getoption("timeout") or item.config.getini("timeout") or 0)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Any:
    case, watched = _State.current, PLAN["watch"]
    if case is None or not (PLAN["trace"] or case["id"] in PLAN["watched_tests"]):
        yield
        return
    seen: set[Any] = set()

    def on_call(frame: Any, event: str, _: object) -> None:
        if event == "call" and frame.f_code not in seen:
            seen.add(code := frame.f_code)
            if (path := _local(code.co_filename)) is None:
                return
            if PLAN["trace"]:
                _State.calls.add((path, code.co_firstlineno))
            elif path in watched and (not watched[path] or code.co_name in watched[path]):
                case["touched"] = True
                sys.setprofile(None)

    sys.setprofile(on_call)
    try:
        yield
    finally:
        sys.setprofile(None)
        case["calls"], _State.calls = sorted(_State.calls)[:2000], set()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Any:
    yield
    if (case := _State.current) is not None and call.excinfo is not None:
        case["reason"] = call.excinfo.exconly().strip().partition("\n")[0][:300]
        case["hung"] = call.excinfo.errisinstance(Hung) or "Timeout >" in case["reason"]
        frames = ((_local(it.path), it.lineno + 1) for it in call.excinfo.traceback[-60:])
        case["frames"] = list(dict.fromkeys(it for it in frames if it[0]))[::-1]


def pytest_runtest_logreport(report: Any) -> None:
    """Record the worst outcome of all phases, subtests and reruns. Under xdist, workers report."""
    if (case := _State.current) is None:
        return
    case["seconds"] += getattr(report, "duration", 0.0)
    if case["outcome"] in ("failed", "hung"):
        return
    if report.outcome not in ("passed", "skipped"):
        case["outcome"] = "hung" if case.get("hung") else "failed"
        if _State.explained < _EXPLAINED:
            _State.explained += 1
            case["text"] = str(report.longrepr).replace(TREE, "")[-3000:]
    elif hasattr(report, "context"):
        pass  # A subtest that passed or was skipped says nothing of the whole.
    elif report.skipped:
        case["outcome"] = "skipped"
    elif report.when == "call":
        case["outcome"] = "passed"


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    checkout = PLAN["checkout"] + os.sep
    files = (vars(it).get("__file__") for it in list(sys.modules.values()) if type(it) is type(os))
    strays = [
        it
        for it in files
        if isinstance(it, str) and it.startswith(checkout) and not it.startswith(TREE)
        if not it.startswith(sys.prefix + os.sep) and Path(TREE + it[len(checkout) :]).exists()
    ]
    if not hasattr(session.config, "workerinput"):
        _tell("end", status=int(exitstatus), paths=strays[:5])
