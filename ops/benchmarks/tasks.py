"""Filtered lists among 5,000 and among 50,000 tasks: `python -m ops.benchmarks.tasks`.

Each list is timed over the bus, and finds the same tasks at both sizes. Exits 1 if one costs
more than twice as much among the many.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from ops.benchmarks.rig import rig
from protocol.client import Client
from protocol.lists import ListTasks
from protocol.task_files import ImportTasks

_SIZES = (5_000, 50_000)
_WANTED, _ROUNDS, _LIMIT = 50, 15, 2.0
_LISTS = {
    "a project": ListTasks(project="WANTED", order="due"),
    "a tag": ListTasks(tag="wanted", order="due"),
    "a tag in a large project": ListTasks(project="large", tag="wanted", order="due"),
    "overdue": ListTasks(overdue=True, order="due"),
    "overdue, by id": ListTasks(overdue=True),
    "a day": ListTasks(due="tomorrow", order="due"),
    "a week": ListTasks(due="next week", order="due"),
    "a page of a large project": ListTasks(project="large", order="due"),
}


def main() -> int:
    costs: dict[str, list[float]] = {name: [] for name in _LISTS}
    for size in _SIZES:
        with rig() as system:
            system.environment["HIRO_MODEL_EMBEDDING"] = "none"
            system.command("hiro-supervisor", "start")
            text = "\n".join(_lines(size, datetime.now().astimezone().date()))
            with system.client() as client:
                for attempt in ("imported", "again"):
                    started = time.perf_counter()
                    added = client.call(ImportTasks(text)).added
                    print(
                        f"{size:,} {attempt}: {added:,} new, {time.perf_counter() - started:.1f} s"
                    )
                for name, request in _LISTS.items():
                    costs[name].append(_milliseconds(client, request))
    for name, (few, many) in costs.items():
        print(f"{name}: {few:.1f} ms and {many:.1f} ms, {many / few:.2f}x")
    return int(any(many > _LIMIT * few for few, many in costs.values()))


def _lines(size: int, today: date) -> Iterator[str]:
    """The wanted ones are spread among the rest, which are done, far ahead or undated."""
    monday = today + timedelta(7 - today.weekday())
    wanted = (
        *("+Wanted", "+Large @wanted"),
        *(f"due:{it}" for it in (today - timedelta(3), today + timedelta(1), monday)),
    )
    for number in range(size):
        labels = f"+{'Large' if number % 2 else number % 97} @{number % 31}"
        if (place := number % (size // _WANTED)) < len(wanted):
            yield f"Task {number} {wanted[place]}"
        elif number % 5 == 0:
            yield f"x Task {number} {labels} due:{today - timedelta(number % 300)}"
        else:
            due = f"due:{today + timedelta(30 + number % 700)}" if number % 3 else ""
            yield f"Task {number} {labels} {due}"


def _milliseconds(client: Client, request: ListTasks) -> float:
    times = []
    for _ in range(_ROUNDS):
        started = time.perf_counter()
        if not client.call(request):
            raise RuntimeError(f"{request} found nothing")
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


if __name__ == "__main__":
    sys.exit(main())
