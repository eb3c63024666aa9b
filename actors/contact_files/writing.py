"""Writes contacts as vCard 3.0, which every phone and mail program reads."""

from collections.abc import Iterable

import vobject
from vobject.vcard import Address, Name

from protocol.people import Contact

_TYPES = {"mobile": "CELL", "home": "HOME", "work": "WORK", "fax": "FAX"}


def written(contacts: Iterable[Contact]) -> str:
    return "".join(map(_card, contacts))


def _card(contact: Contact) -> str:
    card = vobject.vCard()

    def add(name: str, value: object, kinds: Iterable[str] = (), group: str | None = None) -> None:
        if value:
            line = card.add(name, group)
            line.value = value
            if kinds := list(kinds):
                line.params["TYPE"] = kinds

    # Apple's Contacts shows N, and not FN.
    first, _, last = contact.name.rpartition(" ")
    add("n", Name(last, first) if first else Name(given=last))
    add("fn", contact.name)
    add("nickname", ",".join(contact.nicknames))
    for it in contact.emails:
        add("email", it, ["INTERNET", *["PREF"] * (it == contact.preferred)])
    for number, (phone, label) in enumerate(contact.numbers, 1):
        if all(it in _TYPES for it in label.split()):
            add("tel", phone, (_TYPES[it] for it in label.split()))
        else:
            add("tel", phone, group=f"item{number}")
            add("x-ablabel", label, group=f"item{number}")
    add("org", [contact.organisation] * bool(contact.organisation))
    add("title", contact.title)
    add("bday", contact.birthday)
    for it in filter(None, contact.address.split("; ")):
        add("adr", Address(it))
    add("note", contact.note)
    add("uid", contact.uid)
    return str(card.serialize())
