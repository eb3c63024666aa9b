import os
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_today_waits_for_a_frozen_actor_whose_replacement_is_slow(api, home):
    (frozen := home.process_of("model-agent")).suspend()
    with ThreadPoolExecutor() as pool:
        page = pool.submit(api.get, "/")
        until(lambda: home.status().actors["model-agent"].pid not in (None, frozen.pid))
        psutil.Process(home.status().actors["model-agent"].pid).suspend()  # It too is replaced.
        assert page.result().status_code == 200


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_planned_restart_is_not_shown_as_a_fault(unforked_actors, hiro):
    hiro.supervisor("start")
    old, link = hiro.process_of("model-agent"), hiro.status().web_url
    headers = {"Authorization": f"Bearer {hiro.json('token')['token']}"}
    hiro.home.welcomed.touch()
    with (
        httpx2.Client(base_url=link, headers=headers, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(hiro.supervisor, "restart", "model-agent")
        until(lambda: hiro.status().actors["model-agent"].pid not in (None, old.pid))
        assert hiro.status().actors["model-agent"].restarting
        page = client.get("/tasks")
    assert page.status_code == 200
    assert "to apply a change" in page.text and "is down" not in page.text
    assert not hiro.status().actors["model-agent"].restarting
    (crashed := hiro.process_of("model-agent")).kill()
    until(lambda: hiro.status().actors["model-agent"].pid != crashed.pid)
    assert not hiro.status().actors["model-agent"].restarting
