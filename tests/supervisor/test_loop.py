"""The actor loop in a real process, with the test as its bus."""

import sys

import msgspec
import pytest

from launcher import process
from launcher.runtime import Boot
from launcher.settings import Settings
from protocol.codec import Envelope, Kind, pack, seal, unpack, unseal
from protocol.control import Order, Ping, Report
from protocol.message import Address
from protocol.sockets import Hub

KEY = b"key"
STUCK = """
import threading
from actors.runtime import loop
from protocol.control import Ping

loop._OVERDUE_SECONDS, loop._STUCK_SECONDS, loop._OWN_TRANSACTION_SECONDS = 0.1, 3, 1

def setup(actor):
    def chore():
        with actor.transactions.admitted("Tidy"):
            threading.Event().wait()

    actor.chore("tidy", chore, every=60)
    actor.handle(Ping, lambda *_: threading.Event().wait())

loop.serve(setup)
"""


@pytest.fixture
def stuck(tmp_path):
    hub = Hub(0)
    with process.Child([sys.executable, "-P", "-c", STUCK], tmp_path) as child:
        boot = Boot("one", str(tmp_path), Address(hub.port, KEY), "", Settings())
        child.tell(msgspec.json.encode(boot))
        peer, _ = hub.receive()
        yield child, hub, lambda envelope: hub.send(peer, seal(envelope, KEY))
    hub.close()


def test_a_handler_that_ignores_its_deadline_fails_health_and_then_ends_the_actor(stuck):
    child, hub, send = stuck
    send(Envelope(Kind.REQUEST, "r1", pack(Ping()), "Ping", timeout=0.1))
    reports = iter(lambda: unpack(unseal(hub.receive()[1], KEY).body, Report), None)
    assert "ignoring its deadline" in next(it for it in reports if it.problems).problems[0].reason
    assert (b"Ping ignored its deadline" in child.output.read(), child.wait()) == (True, 1)


def test_a_background_transaction_that_never_ends_ends_the_actor(stuck):
    child, _, send = stuck
    send(Envelope(Kind.ORDER, body=pack(Order(1, "run"))))
    assert (b"Tidy was stuck" in child.output.read(), child.wait()) == (True, 1)
