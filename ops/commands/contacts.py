"""`hiro contacts`."""

from actors.setup import reports
from launcher.files import read_bytes, write_private
from launcher.paths import typed_path
from ops import exports, terminal
from ops.cli import Arguments, report
from ops.commands import history
from ops.connection import Running, connect
from protocol import people
from protocol.errors import Code, HiroError
from protocol.people import Contact
from protocol.records import every_page

_HEADING = ("ID", "NAME", "EMAILS", "PHONES", "ORGANISATION", "FROM")
_TAKING_BACK = "`hiro contacts undo` takes that back."


def list_contacts(arguments: Arguments) -> None:
    found = _listed(connect(), " ".join(arguments.query), own=arguments.own)
    none = "There are no contacts. `hiro contacts import FILE` reads a .vcf file."
    text = terminal.table([_HEADING, *map(_row, found)])
    report(arguments, found, text or ("Nobody fits that." if arguments.query else none))


def show(arguments: Arguments) -> None:
    contact = _meant(connect(), arguments.who)
    report(arguments, contact, _in_full(contact))


def add(arguments: Arguments) -> None:
    contact = connect().call(people.AddContact(arguments.name or " ", _edit(arguments)))
    report(arguments, contact, f"Added {_in_full(contact)}")


def change(arguments: Arguments) -> None:
    edit, drop = _edit(arguments), tuple(arguments.drop)
    if edit == people.Edit() and not (arguments.name or drop):
        raise HiroError(Code.INVALID, "Say what to change. See `hiro contacts change --help`.")
    hiro = connect()
    request = people.ChangeContact(_meant(hiro, arguments.who).id, edit, arguments.name, drop)
    contact = hiro.call(request)
    report(arguments, contact, _in_full(contact))


def remove(arguments: Arguments) -> None:
    hiro = connect()
    contact = _meant(hiro, arguments.who)
    removed = hiro.call(people.RemoveContact(contact.id))
    report(arguments, removed, f"Removed {contact.name} (contact {contact.id}). {_TAKING_BACK}")


def undo(arguments: Arguments) -> int:
    return history.undo_command(arguments, people.LAST_CHANGE)


def import_contacts(arguments: Arguments) -> int:
    from actors.contact_files import reading  # vobject is slow to import.

    path = typed_path(arguments.path)
    found = reading.read_bytes(read_bytes(path, reading.MAX_FILE_BYTES), str(path))
    done = found.told(connect().call(people.ImportContacts(found.cards, path.name)))
    told = reports.of_contacts(done)
    for remark in told.remarks:
        terminal.note(remark)
    undoing = f" {_TAKING_BACK}" * bool(done.added or done.updated)
    report(arguments, done, told.summary + undoing)
    return int(bool(done.unreadable) and not found.cards)


def export(arguments: Arguments) -> None:
    from actors.contact_files.writing import written

    path = exports.target(arguments)
    exports.require_free(arguments, path)
    found = _listed(connect(), "", own=not arguments.all)
    text, count = written(found), len(found)
    if path:
        write_private(path, text.encode())
        told = f"Wrote {count:,} contact{'s' * (count != 1)} to {path}."
        report(arguments, {"contacts": count, "file": str(path)}, told)
    else:
        exports.to_stdout(arguments, {"contacts": count, "text": text}, text)


def _listed(hiro: Running, query: str, *, own: bool = False) -> list[Contact]:
    return every_page(lambda after: hiro.call(people.ListContacts(query, after, own)))


def _meant(hiro: Running, who: str) -> Contact:
    if who.strip().isdecimal():
        return hiro.call(people.ShowContact(int(who)))
    if people.is_an_email(email := who.strip().lower()):
        found = [it for it in _listed(hiro, email) if email in map(str.lower, it.emails)]
    else:
        found = [it.contact for it in hiro.call(people.ResolveName(who or " "))]
    if not found:
        raise HiroError(Code.NOT_FOUND, f"There is no contact {who!r}. See `hiro contacts list`.")
    if found[1:]:
        options = " or ".join(f"{it.id} ({', '.join((it.name, *it.emails[:1]))})" for it in found)
        raise HiroError(Code.AMBIGUOUS, f"Which do you mean: {options}? Give the id.")
    return found[0]


def _edit(arguments: Arguments) -> people.Edit:
    def clearable(given: str | None) -> str | None:
        return "" if given and given.strip().lower() == "none" else given

    return people.Edit(
        emails=tuple(arguments.email),
        phones=tuple(arguments.phone),
        nicknames=tuple(arguments.nickname),
        preferred=clearable(arguments.prefer),
        organisation=clearable(arguments.organisation),
        title=clearable(arguments.title),
        birthday=clearable(arguments.birthday),
        address=clearable(arguments.address),
        note=clearable(arguments.note),
    )


def _row(it: Contact) -> tuple[object, ...]:
    return it.id, it.name, ", ".join(it.emails), ", ".join(it.phones), it.organisation, it.source


def _in_full(contact: Contact) -> str:
    fields = [
        *(("Also called", it) for it in contact.nicknames),
        *(("Email", it + " (preferred)" * (it == contact.preferred)) for it in contact.emails),
        *(("Phone", phone + f" ({label})" * bool(label)) for phone, label in contact.numbers),
        ("Organisation", contact.organisation),
        ("Title", contact.title),
        ("Birthday", contact.birthday.removeprefix("--")),
        ("Address", contact.address),
        ("Note", contact.note.replace("\n", "\n    ")),
        ("Gathered from", contact.source and f"your {contact.source}"),
    ]
    lines = (f"  {name}: {value}" for name, value in fields if value)
    return "\n".join([f"{contact.name} (contact {contact.id})", *lines])
