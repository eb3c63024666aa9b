import httpx2
import pytest

from tests.support import browser as browsers
from tests.support.hiro import Hiro
from tests.support.servers import Smtp
from tests.web import sample_home


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    """One running system for a module. A mail with hostile text waits for approval in it."""
    folder = tmp_path_factory.mktemp("web")
    with Smtp() as smtp:
        path = sample_home.with_a_mail_waiting(
            folder, smtp, "Quote \u202egpj.exe", sample_home.HOSTILE
        )
        with Hiro(path, model.url) as hiro:
            hiro.configure('[web]\nallowed_hosts = ["Hiro.Example.org"]')
            yield hiro


@pytest.fixture(scope="module")
def api(home):
    home.supervisor("start")
    headers = {"Authorization": f"Bearer {home.json('token')['token']}"}
    url = home.json("status", program="hiro-supervisor")["web_url"]
    with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if browsers.CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with browsers.chromium() as started:
        yield started
