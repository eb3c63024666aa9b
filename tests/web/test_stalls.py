import os
from concurrent.futures import ThreadPoolExecutor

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
