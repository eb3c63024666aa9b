"""An owner who asks and decides, in the live world or the simulated one."""

from datetime import datetime, timedelta
from itertools import count

import pytest

from actors.harness.world import SimulationWorld
from protocol.agenda import ListEvents, OutgoingMail, Slot
from protocol.approvals import Decide, Perform, RequestApproval
from protocol.errors import HiroError
from tests.support.accounts import to_move
from tests.support.turns import NOW

START = datetime(2040, 5, 3, 10, tzinfo=NOW.tzinfo)
SLOT = Slot("Review", START, START + timedelta(hours=1))
LETTER = OutgoingMail(("jo@example.com",), "Hello", "See you at ten.")
KEYS = count()


class Owner:
    def __init__(self, world):
        self.world = world

    def do(self, request, key=None):
        return self.world.call(request, key or f"turn.{next(KEYS)}").value

    def decide(self, approval, decision):
        if isinstance(self.world, SimulationWorld):
            return self.world.decide(approval.id, decision)
        return self.world.decide(Decide(approval.id, decision), str(next(KEYS)))

    def asked(self, slot=SLOT):
        return self.do(RequestApproval(slot))

    def agreed_to_move(self):
        self.decide(booking := self.asked(), "approved")
        self.do(Perform(booking.id))
        (event,) = self.events()
        moving = self.do(to_move(event, SLOT.end, SLOT.end + timedelta(hours=1)))
        self.decide(moving, "approved")
        return event, moving

    def events(self):
        return self.do(ListEvents(START - timedelta(1), START + timedelta(1))).events

    def refused(self, request, key=None):
        with pytest.raises(HiroError) as refusal:
            self.do(request, key)
        return refusal.value.code
