"""Which addresses in imported mail are the owner's. A file does not say whose it is."""

from collections import Counter
from collections.abc import Collection, Iterable

from actors.assistant.rules.inbox import address_in, name_in
from store.assistant.mail import Exchange


def own_senders(exchanges: Collection[Exchange], known: Iterable[str], name: str) -> set[str]:
    """Return every From value that is the owner's."""
    own = own_addresses(exchanges, known, name)
    return {it.sender for it in exchanges if address_in(it.sender) in own}


def own_addresses(exchanges: Collection[Exchange], known: Iterable[str], name: str) -> set[str]:
    """Guess the owner's addresses. `known` has those of the connected accounts."""
    words = sorted(name_in(f"{name} <>"))
    written = [it for it in exchanges if it.filed != "delivered"]
    named = {
        address_in(it.sender) for it in written if words and sorted(name_in(it.sender)) == words
    }
    own = {address_in(it.sender) for it in written if it.filed == "sent"}
    own |= {*named, *map(str.lower, known)}
    total = sum(it.mails for it in exchanges)
    if not named and 2 * sum(it.mails for it in exchanges if own & _parties(it)) <= total:
        own |= _dominant_recipient(exchanges, total)
    return own


def _dominant_recipient(exchanges: Collection[Exchange], total: int) -> set[str]:
    """Return the one recipient who is party to most of the mail, and to more than anyone else."""
    receivers = {address.lower() for it in exchanges for address in it.to}
    counts = Counter[str]()
    for it in exchanges:
        # Mail that a server delivered is evidence only for its recipients.
        parties = set(map(str.lower, it.to)) if it.filed == "delivered" else _parties(it)
        counts.update(dict.fromkeys(parties & receivers, it.mails))
    (first, most), (_, next_most), *_ = [*counts.most_common(2), ("", 0), ("", 0)]
    return {first} if most > next_most and 2 * most > total else set()


def _parties(exchange: Exchange) -> set[str]:
    return {address_in(exchange.sender), *map(str.lower, exchange.to)}
