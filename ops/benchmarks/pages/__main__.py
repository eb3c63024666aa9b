"""Each page's time with 100,000 of everything and with 1,000: `python -m ops.benchmarks.pages`.

Every section fills the same two homes, which then take turns. Arguments choose the sections.
"""

import os
import sys
import time
from contextlib import ExitStack
from statistics import median

import httpx2

from launcher import web_token
from ops.benchmarks.pages import calendar, history, inbox, notes, people, search, tasks
from ops.benchmarks.rig import rig
from protocol.control import GetStatus

_SIZES = (1000, 100_000)
_ROUNDS = 40
#: Each has its `PAGES`, and a `fill` that finds the home stopped and leaves it so.
_SECTIONS = {
    it.__name__.rpartition(".")[2]: it
    for it in (history, calendar, tasks, inbox, people, notes, search)
}


def _seconds(browser: httpx2.Client, page: str) -> float:
    started = time.perf_counter()
    browser.get(page).raise_for_status()
    return time.perf_counter() - started


def main() -> None:
    sections = [_SECTIONS[it] for it in sys.argv[1:] or _SECTIONS]
    with ExitStack() as stack:
        browsers = []
        for count in _SIZES:
            hiro = stack.enter_context(rig())
            for section in sections:
                section.fill(hiro, count)
            hiro.command("hiro-supervisor", "start")
            with hiro.client() as client:
                address = str(client.call(GetStatus()).web_url)
            headers = {"Authorization": f"Bearer {web_token.token(hiro.home)}"}
            browser = httpx2.Client(base_url=address, headers=headers, trust_env=False, timeout=120)
            browsers.append(stack.enter_context(browser))
        for page in (it for section in sections for it in section.PAGES):
            rounds = [[_seconds(it, page) for it in browsers] for _ in range(_ROUNDS)]
            few, many = (1000 * median(times) for times in zip(*rounds, strict=True))
            print(f"{page}: {few:.1f} ms and {many:.1f} ms, {many / few:.2f}x")
        print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
