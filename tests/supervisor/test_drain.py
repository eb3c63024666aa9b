"""What may begin during a drain, and what stands in the way of a safe stop."""

import threading

import pytest

from actors.runtime.transactions import Transactions
from actors.supervisor.drain import obstacles
from actors.supervisor.lifecycle import State
from protocol.clock import AwakeClock
from protocol.control import Report, Transaction


@pytest.mark.parametrize(
    ("report", "admitted", "expected"),
    [
        (Report("a", 2), [], []),
        (Report("a", 1), [], ["its word that it is draining"]),
        (Report("a", 2, (Transaction("SendMail", "", 1),)), [], ["SendMail"]),
        (Report("a", 2), ["Ask"], ["Ask"]),
    ],
)
def test_an_actor_is_safe_to_stop_only_on_its_fresh_word_and_with_no_work(
    report, admitted, expected
):
    assert obstacles(State.UP, report, 2, admitted) == expected


def test_an_actors_own_work_waits_for_the_drain_to_end():
    transactions, seen = Transactions(AwakeClock(), lambda: None), []

    def work():
        with transactions.admitted("Tidy"):
            seen.append(transactions.draining)

    (thread := threading.Thread(target=work)).start()
    thread.join(0.2)
    transactions.set_draining(False)
    thread.join()
    assert seen == [False]
