"""Handlers to import and browse contacts, and the chore that collects them from mail and events."""

from actors.assistant.rules.tables import once
from actors.model_agent.accounts.connectors import Connectors
from actors.runtime.loop import Actor
from actors.runtime.workers import Lane
from protocol.people import BrowseContacts, Browsed, ImportContacts, ImportedContacts

#: Batch sizes: at start-up, and later, when the owner's own writes wait for each batch.
_AT_THE_START, _BETWEEN_WRITES = 5000, 1000


def serve_people(actor: Actor, connectors: Connectors) -> None:
    def gather() -> None:
        while not actor.transactions.draining and gather_some(connectors, _BETWEEN_WRITES):
            pass

    def browse(request: BrowseContacts, _: object) -> Browsed:
        with connectors.reading() as tables:
            return tables.contacts.browse(request)

    gather_some(connectors, _AT_THE_START)
    actor.handle(BrowseContacts, browse)
    actor.chore("people", gather, every=60)
    actor.handle(
        ImportContacts,
        lambda it, call: import_contacts(connectors, it, call.id),
        lane=Lane(threads=1, capacity=8),
    )


def gather_some(connectors: Connectors, most: int) -> bool:
    """Collect contacts from one batch of unprocessed mail and events.
    Return whether there were any."""
    with connectors.reading() as tables:
        has_work = tables.gathering.has_a_backlog()
    if has_work:
        with connectors.writing() as tables:
            tables.gathering.reduce_backlog(most)
    return has_work


def import_contacts(connectors: Connectors, request: ImportContacts, key: str) -> ImportedContacts:
    with connectors.writing() as tables:
        return once(
            tables, key, request, lambda: tables.cards.add(request.cards, request.name)
        ).value
