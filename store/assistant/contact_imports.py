"""Import vCards as one undoable batch, merging duplicates into existing contacts."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace
from sqlmodel import Field, Session, SQLModel

from protocol.approvals import Change
from protocol.people import MAX_OF_A_KIND, Contact, Details, ImportedContacts, digits, name_words
from store.assistant.contacts import StoredContacts
from store.columns import from_json, to_json

#: The history has one change of this kind for an import, however large that is.
CONTACT_IMPORT = "ContactImport"
_SINGLE = ("name", "preferred", "organisation", "title", "birthday", "address", "note", "uid")
# Phone numbers are compared by their last digits, so that the country code does not matter.
_LAST_DIGITS = 9
# The most contacts compared per address or number, since a whole office may share one.
_SHARING = 20


class CardRow(SQLModel, table=True):
    __tablename__ = "contact_cards"
    digest: str = Field(primary_key=True)
    contact: int
    batch: int
    before: str | None


class StoredCards:
    def __init__(self, session: Session, changes: list[Change]) -> None:
        self._session = session
        self._changes = changes
        self._contacts = StoredContacts(session)

    def add(self, cards: Sequence[Details], file: str) -> ImportedContacts:
        """Import cards, skipping any imported before so that the owner's edits are kept."""
        run = self._session.connection().exec_driver_sql
        met = set(run("SELECT digest FROM contact_cards").scalars())
        new = {digest: it for it in cards if (digest := _digest(it)) not in met}
        before = {it.id: it for it in self._contacts.own() if it.status == "kept"} if new else {}
        book, joins = _Book(before, self._contacts.next_id()), dict[str, int]()
        # Some programs give every card the same UID.
        uids = Counter(uid for uid, _ in {(it.uid, it.name) for it in cards})
        for digest, card in new.items():
            joins[digest] = book.take_in(card if uids[card.uid] == 1 else replace(card, uid=""))
        changed = [it for it in book.contacts.values() if it != before.get(it.id)]
        added = len(book.contacts) - len(before)
        if changed:
            self._contacts.put(changed)
            batch = (run("SELECT max(batch) FROM contact_cards").scalar() or 0) + 1
            was = {it: to_json(before[it]) for it in joins.values() if it in before}
            rows = [(digest, it, batch, was.get(it)) for digest, it in joins.items()]
            run("INSERT INTO contact_cards VALUES (?, ?, ?, ?)", rows)
            title = f"{len(changed):,} from {file or 'a file'}"
            self._changes.append(Change(CONTACT_IMPORT, None, {"id": batch, "title": title}))
        return ImportedContacts(added, len(changed) - added, len(cards) - len(changed))

    def take_back(self, batch: int) -> bool:
        """Undo an import. Later changes to contacts are always undone first, so none is lost."""
        query = "DELETE FROM contact_cards WHERE batch = ? RETURNING contact, before"
        rows = {it[0]: it[1] for it in self._session.connection().exec_driver_sql(query, (batch,))}
        self._contacts.put([from_json(it, Contact) for it in rows.values() if it])
        self._contacts.delete([number for number, it in rows.items() if not it])
        return bool(rows)


class _Book:
    """The owner's contacts, indexed by UID, address, phone and name for matching imported cards."""

    def __init__(self, contacts: dict[int, Contact], next_id: int) -> None:
        self.contacts: dict[int, Contact] = {}
        self._next_id = next_id
        self._by_key: dict[object, dict[int, None]] = {}
        for it in contacts.values():
            self._keep(it)

    def take_in(self, card: Details) -> int:
        for key in _keys(card):
            for it in map(self.contacts.__getitem__, self._by_key.get(key, ())):
                if key == card.uid or _are_named_alike(card, it):
                    return self._keep(_merged(it, card))
        self._next_id += 1
        return self._keep(Contact(**asdict(card), id=self._next_id - 1))

    def _keep(self, contact: Contact) -> int:
        self.contacts[contact.id] = contact
        for key in _keys(contact):
            if len(sharing := self._by_key.setdefault(key, {})) < _SHARING:
                sharing[contact.id] = None
        return contact.id


def _keys(card: Details) -> Iterator[object]:
    """Yield a card's match keys. The name is a last resort, since two people may share one."""
    if card.uid:
        yield card.uid
    yield from (("email", it.lower()) for it in card.emails)
    yield from (("phone", _number(it)) for it in card.phones)
    if not (card.emails or card.phones):
        yield card.name, card.organisation


def _are_named_alike(one: Details, other: Details) -> bool:
    """Whether the names are compatible, since a household may share an address or number."""
    return any(
        a.name in (*a.emails, *a.phones) or set(name_words(a.name)) <= set(b.names)
        for a, b in ((one, other), (other, one))
    )


def _merged(contact: Contact, card: Details) -> Contact:
    """Add a card's values to a contact. Only a card with the same UID overwrites existing ones."""
    is_newer = bool(card.uid) and card.uid == contact.uid
    first, second = (card, contact) if is_newer else (contact, card)
    single = {it: getattr(first, it) or getattr(second, it) for it in _SINGLE}
    if first.name in (*first.emails, *first.phones):
        single["name"] = second.name
    emails, numbers = dict[str, str](), dict[str, tuple[str, str]]()
    for email in (*first.emails, *second.emails):
        if email.lower() not in contact.former_emails:
            emails.setdefault(email.lower(), email)
    for number in (*first.numbers, *second.numbers):
        numbers.setdefault(_number(number[0]), number)
    kept = list(numbers.values())[:MAX_OF_A_KIND]
    emails = dict(list(emails.items())[:MAX_OF_A_KIND])
    return replace(
        contact,
        **single | {"preferred": emails.get(single["preferred"].lower(), "")},
        emails=tuple(emails.values()),
        phones=tuple(phone for phone, _ in kept),
        phone_labels=tuple(label for _, label in kept),
        nicknames=tuple(dict.fromkeys((*first.nicknames, *second.nicknames)))[:MAX_OF_A_KIND],
    )


def _number(phone: str) -> str:
    return digits(phone)[-_LAST_DIGITS:] or phone


def _digest(card: Details) -> str:
    return hashlib.sha256(to_json(card).encode()).hexdigest()[:32]
