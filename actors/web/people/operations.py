"""The JSON routes for contacts."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from actors.web.bus import Bus
from actors.web.operations import Nothing, Operation
from protocol import people
from protocol.approvals import Undo, Undone
from protocol.message import Name, RowId
from protocol.people import Contact, Edit
from protocol.records import every_page


class NewContact(Edit, frozen=True, kw_only=True):
    name: Name


class ContactChange(Edit, frozen=True, kw_only=True):
    id: RowId
    name: Name | None = None
    #: Addresses, phones and nicknames to take off.
    drop: people.Typed = ()


class ContactForm(Struct):
    """All of a contact: what is left out is cleared. A list has one entry on each line."""

    name: Name
    #: None adds one.
    id: RowId | None = None
    emails: str = ""
    phones: str = ""
    nicknames: str = ""
    preferred: people.Postal = ""
    organisation: people.Line = ""
    title: people.Line = ""
    birthday: people.Line = ""
    address: people.Postal = ""
    note: people.Remark = ""
    #: Unless `anyway` is set, the save is refused if the contact is no longer at this version.
    replaces: Name | None = None
    anyway: bool = False


class NameQuery(Struct):
    name: Name


class CardFile(Struct):
    text: str
    name: Annotated[str, Meta(max_length=255)] = ""


class Exporting(Struct):
    #: Include people gathered from mail and events.
    all: bool = False


class ExportedContacts(Struct):
    contacts: int
    text: str


def _edit(given: Edit) -> Edit:
    return Edit(**{it.name: getattr(given, it.name) for it in structs.fields(Edit)})


def _save(bus: Bus, it: ContactForm, key: str) -> Contact:
    def entries(text: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, text.splitlines())))

    edit = Edit(
        emails=entries(it.emails),
        phones=entries(it.phones),
        nicknames=entries(it.nicknames),
        preferred=it.preferred,
        organisation=it.organisation,
        title=it.title,
        birthday=it.birthday,
        address=it.address,
        note=it.note,
    )
    if it.id is None:
        return bus.call(people.AddContact(it.name, edit), key)
    replaces = None if it.anyway else it.replaces
    return bus.call(people.ChangeContact(it.id, edit, it.name, whole=True, replaces=replaces), key)


def _import(bus: Bus, it: CardFile, key: str) -> people.ImportedContacts:
    from actors.contact_files import reading  # vobject is slow to import.

    found = reading.read(it.text, it.name or "The text")
    return found.told(bus.call(people.ImportContacts(found.cards, it.name), key))


def _export(bus: Bus, it: Exporting, _: str) -> ExportedContacts:
    from actors.contact_files.writing import written

    found = every_page(lambda after: bus.call(people.ListContacts("", after, not it.all)))
    return ExportedContacts(len(found), written(found))


#: Fixed paths come before `{id}` routes, which would otherwise match them.
PEOPLE_OPERATIONS = (
    Operation(
        "GET",
        "/api/contacts",
        "Contacts and gathered people, by name, 1,000 at a time",
        people.ListContacts,
        list[Contact],
        Bus.call,
    ),
    Operation(
        "POST",
        "/api/contacts",
        "Add a contact",
        NewContact,
        Contact,
        lambda bus, it, key: bus.call(people.AddContact(it.name, _edit(it)), key),
    ),
    Operation(
        "POST",
        "/api/contacts/form",
        "Add a contact, or replace all that is known of one",
        ContactForm,
        Contact,
        _save,
    ),
    Operation(
        "GET",
        "/api/contacts/resolve",
        "Who a name may mean, each with the address to write to",
        NameQuery,
        list[people.Addressee],
        lambda bus, it, _: bus.call(people.ResolveName(it.name)),
    ),
    Operation(
        "POST",
        "/api/contacts/undo",
        "Take back the last change to contacts",
        Nothing,
        Undone,
        lambda bus, _, key: bus.call(Undo(people.LAST_CHANGE), key),
    ),
    Operation(
        "POST",
        "/api/contacts/import",
        "Import the text of a vCard file",
        CardFile,
        people.ImportedContacts,
        _import,
    ),
    Operation(
        "GET",
        "/api/contacts/export",
        "The contacts, as the text of a vCard file",
        Exporting,
        ExportedContacts,
        _export,
    ),
    Operation("GET", "/api/contacts/{id}", "One contact", people.ShowContact, Contact, Bus.call),
    Operation(
        "POST",
        "/api/contacts/{id}",
        "Change a contact",
        ContactChange,
        Contact,
        lambda bus, it, key: bus.call(
            people.ChangeContact(it.id, _edit(it), it.name, it.drop), key
        ),
    ),
    Operation(
        "POST",
        "/api/contacts/{id}/remove",
        "Remove a contact",
        people.RemoveContact,
        people.RemovedContact,
        Bus.call,
    ),
)
