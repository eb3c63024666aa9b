"""Showing, adding, changing and removing contacts."""

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables
from protocol.errors import Code, HiroError
from protocol.people import (
    MAX_OF_A_KIND,
    AddContact,
    ChangeContact,
    Contact,
    Edit,
    RemoveContact,
    RemovedContact,
    digits,
    is_an_email,
    name_words,
    printable,
    read_birthday,
)


def show(tables: Tables, number: int) -> Contact:
    if (contact := tables.contacts.get(number)) is None:
        raise HiroError(Code.NOT_FOUND, f"There is no contact {number}. See `hiro contacts list`.")
    return contact


def add(tables: Tables, request: AddContact, key: str) -> Contact:
    contact = _edited(Contact(_name(request.name), id=0), request.edit)
    for it in tables.contacts.with_emails([it.lower() for it in contact.emails]):
        if it.source is None and name_words(it.name) == name_words(contact.name):
            message = f"{it.name} is contact {it.id} already. Use `hiro contacts change {it.id}`."
            raise HiroError(Code.CONFLICT, message)
    return tables.contacts.save(contact)


def change(tables: Tables, request: ChangeContact, key: str) -> Contact:
    contact = replace(show(tables, request.id), source=None, account=None, written_to=False)
    if request.replaces not in (None, contact.version):
        raise HiroError(Code.CONFLICT, "The contact has changed since you began to edit it.")
    if request.name is not None:
        contact = replace(contact, name=_name(request.name))
    for it in request.drop:
        contact = _without(contact, it.strip())
    edited = _rewritten if request.whole else _edited
    return tables.contacts.save(edited(contact, request.edit))


def remove(tables: Tables, request: RemoveContact, key: str) -> RemovedContact:
    tables.contacts.save(replace(show(tables, request.id), status="removed"))
    return RemovedContact(request.id)


def _edited(contact: Contact, edit: Edit) -> Contact:
    emails = {it.lower(): it for it in contact.emails}
    for it in map(_email, (*edit.emails, *filter(None, [edit.preferred]))):
        emails.setdefault(it.lower(), it)
    numbers = {digits(it[0]) or it[0]: it for it in contact.numbers}
    numbers |= {digits(it[0]): it for it in map(_number, edit.phones)}
    nicknames = dict.fromkeys(filter(None, map(printable, (*contact.nicknames, *edit.nicknames))))
    if max(len(emails), len(numbers), len(nicknames)) > MAX_OF_A_KIND:
        message = f"A contact can have {MAX_OF_A_KIND} addresses, phones and nicknames each."
        raise HiroError(Code.TOO_LARGE, f"{message} Take some off.")
    preferred = contact.preferred if edit.preferred is None else edit.preferred
    lines = {name: getattr(edit, name) for name in ("organisation", "title", "address")}
    return replace(
        contact,
        **{name: printable(it) for name, it in lines.items() if it is not None},
        emails=tuple(emails.values()),
        former_emails=tuple(it for it in contact.former_emails if it not in emails),
        preferred=emails.get(preferred.strip().lower(), ""),
        phones=tuple(phone for phone, _ in numbers.values()),
        phone_labels=tuple(label for _, label in numbers.values()),
        nicknames=tuple(nicknames),
        birthday=contact.birthday if edit.birthday is None else _birthday(edit.birthday),
        note=contact.note if edit.note is None else edit.note.strip(),
    )


def _rewritten(contact: Contact, edit: Edit) -> Contact:
    """Replace the contact's lists.
    An unchanged imported number is kept, even if it is invalid input."""
    given = {it.strip().lower() for it in edit.emails}
    gone = [it.lower() for it in contact.emails if it.lower() not in given]
    numbers = dict(zip(contact.typed_numbers, contact.numbers, strict=True))
    kept = [numbers[it] for it in edit.phones if it in numbers]
    bare = replace(
        contact,
        emails=tuple(it for it in contact.emails if it.lower() in given),
        former_emails=(*contact.former_emails, *gone),
        phones=tuple(phone for phone, _ in kept),
        phone_labels=tuple(label for _, label in kept),
        nicknames=(),
    )
    # A removed address must not stay preferred, which would add it back.
    preferred = "" if (edit.preferred or "").strip().lower() in gone else edit.preferred
    phones = tuple(it for it in edit.phones if it not in numbers)
    return _edited(bare, replace(edit, phones=phones, preferred=preferred))


def _without(contact: Contact, given: str) -> Contact:
    plain, is_a_number = given.casefold(), not any(map(str.isalpha, given))
    numbers = [
        it
        for it in contact.numbers
        if it[0] != given and not (is_a_number and digits(it[0]) == digits(given))
    ]
    gone = [it.lower() for it in contact.emails if it.casefold() == plain]
    left = replace(
        contact,
        emails=tuple(it for it in contact.emails if it.casefold() != plain),
        former_emails=(*contact.former_emails, *gone),
        nicknames=tuple(it for it in contact.nicknames if it.casefold() != plain),
    )
    if left == contact and numbers == contact.numbers:
        raise HiroError(
            Code.NOT_FOUND,
            f"Contact {contact.id} has no address, phone or nickname {given!r}. "
            f"See `hiro contacts show {contact.id}`.",
        )
    phones, labels = (tuple(it[at] for it in numbers) for at in (0, 1))
    return replace(left, phones=phones, phone_labels=labels)


def _name(given: str) -> str:
    if not (name := printable(given)):
        raise HiroError(Code.INVALID, "The name is blank. Give one.")
    return name


def _email(given: str) -> str:
    if not is_an_email(given.strip()):
        raise HiroError(Code.INVALID, f"{given!r} is not an address such as jo@example.com.")
    return given.strip()


def _number(given: str) -> tuple[str, str]:
    label, _, phone = printable(given).rpartition(":")
    if not digits(phone):
        raise HiroError(Code.INVALID, f"{given!r} is not a number such as 'work: 020 7946 0000'.")
    return phone.strip(), label.strip()


def _birthday(given: str) -> str:
    # On a command line, a value cannot begin with a hyphen.
    birthday = read_birthday(given) or read_birthday(f"--{given.strip()}")
    if given.strip() and birthday is None:
        message = f"{given!r} is no birthday. Write 1985-03-14, or 03-14 for 14 March of any year."
        raise HiroError(Code.INVALID, message)
    return birthday or ""
