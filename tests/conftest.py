import gc
import os

import pytest
from hypothesis import settings

from actors.model_agent.world import LiveWorld
from store.schema import ASSISTANT
from tests.support.databases import new_database
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer
from tests.support.turns import NOW

pytest_plugins = ["tests.support.account_fixtures"]

#: The fixtures that start a browser or another project's server, and so make a test slow.
SLOW_FIXTURES = {"browser", "radicale", "dovecot", "authority", "guarded_dovecot"}

Hiro.forks_actors = True

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=20_000, deadline=None, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(items):
    """One worker sets up what a module shares. The slow tests go first, so all end together."""
    for item in items:
        fixtures = (it[-1] for it in item._fixtureinfo.name2fixturedefs.values())
        shares = any(it.scope == "module" for it in fixtures)
        if shares and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda it: it.path.parent.name not in ("system", "web"))


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would go through every module and test again.


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def model():
    """For a module whose tests share one running Hiro."""
    with ModelServer() as server:
        yield server


@pytest.fixture
def hiro(tmp_path, model_server):
    """A stopped Hiro in a home of its own, set to use the scripted model server."""
    with Hiro(tmp_path / "hôme folder", model_server.url) as made:
        yield made


@pytest.fixture
def unforked_actors(monkeypatch):
    """For a test of what an actor loads, weighs or does while it starts."""
    monkeypatch.setattr(Hiro, "forks_actors", False)


@pytest.fixture
def running(hiro):
    hiro.supervisor("start")
    return hiro


@pytest.fixture
def database(tmp_path):
    (tmp_path / "data").mkdir()
    with new_database(ASSISTANT, tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def live(database):
    return LiveWorld(database, NOW.tzinfo)
