"""The improvement loop's promotions, rollbacks and warnings, as notifications."""

from contextlib import suppress

from actors.model_agent.accounts.connectors import Connectors
from protocol.client import Client
from protocol.errors import HiroError
from protocol.improve import ListNotices
from protocol.message import Address

_TITLES = {
    "promotion": "Promoted",
    "branch": "Ready to merge",
    "rollback": "Rolled back",
    "warning": "Warning",
}
_SECONDS = 5.0


def relay_notices(connectors: Connectors, address: Address) -> None:
    """Copy the scheduler's new notices. It keeps them, so a failed fetch is made up next time."""
    with connectors.reading() as tables:
        after = tables.notifications.mark("notices")
    notices = []
    with suppress(HiroError), Client(address) as client:
        notices = client.call(ListNotices(after), timeout=_SECONDS)
    if notices:
        with connectors.writing() as tables:
            for it in notices:
                key, title = f"notice:{it.id}:{it.at.timestamp()}", _TITLES[it.kind]
                tables.notifications.add(key, it.kind, title, it.text, it.item)
            tables.notifications.set_mark("notices", notices[-1].id)
