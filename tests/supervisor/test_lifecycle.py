"""The real ManagedActor and bus, driven at random. The process and the clock are stand-ins."""

from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from actors.supervisor import children, restarts
from actors.supervisor.bus import Bus
from actors.supervisor.lifecycle import TRANSITIONS, WITHOUT_PROCESS, Event, State, after
from launcher.home import Home
from launcher.runtime import Runtime
from launcher.settings import Settings, SupervisorSettings
from protocol.clock import AwakeClock
from protocol.codec import Envelope, Kind, seal, unpack, unseal
from protocol.control import Order, Report, Transaction
from protocol.message import Address

KEY, NAME = b"key", "scheduler"


def test_every_state_can_lead_back_to_up():
    for start in State:
        reached = {start}
        for _ in State:
            reached |= {to for (state, _), to in TRANSITIONS.items() if state in reached}
        assert reached == set(State)


def test_a_move_that_is_not_in_the_table_is_named():
    with pytest.raises(ValueError, match="failed cannot ready"):
        after(State.FAILED, Event.READY)


def test_restarts_back_off_until_the_budget_is_spent():
    delays = [restarts.delay_after(deaths, SupervisorSettings()) for deaths in range(1, 10)]
    assert delays == [0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 2.0, None]
    assert restarts.recent([0, 100, 200], 210, SupervisorSettings()) == [100, 200]


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.patches = [mock.patch.object(children, it) for it in ("process", "threading")]
        for patch in self.patches:
            patch.start()
        self.clock = AwakeClock()
        self.bus = Bus(KEY, self.deliver, self.clock, mock.Mock())
        shared = children.Shared(
            Home(Path("unused")),
            Runtime("unused", 0, Address(0, KEY), "mark", {}),
            Settings(supervisor=SupervisorSettings(restart_budget=3)),
            self.clock,
            mock.Mock(),
            self.bus,
            mock.Mock(),
            lambda peer, envelope: self.deliver(peer, seal(envelope, KEY)),
        )
        self.actor = children.ManagedActor(NAME, shared)
        self.sent, self.answers = 0, []
        self.forget_actor()

    def teardown(self):
        for patch in self.patches:
            patch.stop()

    def forget_actor(self):
        self.inbox, self.outbox, self.open, self.order = [], [], [], 0

    def deliver(self, peer, frame):
        (self.answers if peer == b"caller" else self.inbox).append(unseal(frame, KEY))
        return True

    def has_process(self):
        return self.actor.state not in WITHOUT_PROCESS

    def report(self):
        transactions = tuple(Transaction("Work", it, 0) for it in self.open)
        self.outbox.append(Report(self.actor.incarnation, self.order, transactions))

    @rule(timeout=st.sampled_from([5.0, 1000.0]))
    def request(self, timeout):
        self.sent += 1
        envelope = Envelope(Kind.REQUEST, str(self.sent), b"", "Work", NAME, timeout, True)
        self.bus.submit(b"caller", envelope, seal(envelope, KEY))

    @rule(seconds=st.sampled_from([0.0, 3.0]))
    def time_passes(self, seconds):
        self.clock.now += seconds
        self.actor.advance()
        self.bus.expire()

    @rule(draining=st.booleans())
    def drain_or_resume(self, draining):
        self.bus.draining = draining
        self.actor.instruct()

    @rule()
    def restart(self):
        self.actor.replace()

    @precondition(has_process)
    @rule()
    def actor_reads(self):
        for envelope in self.inbox:
            if envelope.kind is Kind.REQUEST:
                self.open.append(envelope.id)
            elif envelope.kind is Kind.ORDER:
                order = unpack(envelope.body, Order)
                assert order.action != "exit" or not self.open
                self.order = order.number
            self.report()
        self.inbox = []
        self.report()

    @precondition(lambda self: self.open)
    @rule()
    def actor_finishes(self):
        reply = Envelope(Kind.REPLY, self.open.pop(0))
        self.report()
        self.outbox.append(reply)

    @precondition(lambda self: self.outbox)
    @rule(count=st.sampled_from([1, 100]))
    def supervisor_reads(self, count):
        heard, self.outbox = self.outbox[:count], self.outbox[count:]
        for message in heard:
            if isinstance(message, Report):
                self.actor.hear(b"actor", message)
            else:
                self.bus.relay(b"actor", message, seal(message, KEY))

    @precondition(has_process)
    @rule(code=st.sampled_from([0, -9, -9, 78]))
    def actor_exits(self, code):
        self.forget_actor()
        self.actor._exited(code, "")

    @invariant()
    def safe_to_stop_means_that_nothing_is_open_or_on_its_way(self):
        if self.bus.draining and not self.actor.obstacles():
            assert not self.open
            assert not any(envelope.kind is Kind.REQUEST for envelope in self.inbox)

    @invariant()
    def each_request_is_pending_or_answered_once(self):
        answered = [envelope.id for envelope in self.answers]
        assert len(set(answered)) == len(answered) == self.sent - self.bus.backlog(NAME)

    @invariant()
    def nobody_waits_for_an_actor_that_will_not_come(self):
        assert self.actor.state is not State.FAILED or self.bus.backlog(NAME) == 0
        assert self.actor.state is not State.WAITING or self.actor.due_at is not None


Life.TestCase.settings = hypothesis_settings(stateful_step_count=60)
TestLife = Life.TestCase
