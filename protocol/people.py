"""Contact records and requests, for saved contacts and people gathered from mail and events."""

import re
import unicodedata
from datetime import date
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.agenda import EmailAddress
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, version_of
from protocol.spellings import UNSPACED

MAX_CARDS, MAX_OF_A_KIND = 100_000, 50
MAX_BROWSED_MATCHES = 1000
MAX_LINE, MAX_POSTAL, MAX_NOTE = 200, 1000, 4000
# Pass as the turn to `Undo` the latest command that changed contacts.
LAST_CHANGE = "contacts"

Line = Annotated[str, Meta(max_length=MAX_LINE)]
Lines = Annotated[tuple[Line, ...], Meta(max_length=MAX_OF_A_KIND)]
Postal = Annotated[str, Meta(max_length=MAX_POSTAL)]
Remark = Annotated[str, Meta(max_length=MAX_NOTE)]
Emails = Annotated[tuple[EmailAddress, ...], Meta(max_length=MAX_OF_A_KIND)]
Typed = Annotated[tuple[Postal, ...], Meta(max_length=MAX_OF_A_KIND)]

_EMAIL = re.compile(r"[\w.+'%-]+@[\w-]+(?:\.[\w-]+)+")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})
#: Compiled at its first use, which most processes never reach.
_WORD = f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_BIRTHDAY = re.compile(r"(\d{4}|-)-?(\d\d)-?(\d\d)(?:T.*)?")
#: Persian names and some emoji are spelt with these.
_JOINERS = "\u200c\u200d"
# Used to validate a birthday with no year, since it has a 29 February.
_LEAP_YEAR = 2000


class Details(Message, frozen=True, omit_defaults=True):
    """A person's vCard fields."""

    # The email address, if no name is known.
    name: Annotated[str, Meta(min_length=1, max_length=254)]
    emails: Emails = ()
    phones: Lines = ()
    #: One for each of `phones`, such as "mobile"; blank where none is known.
    phone_labels: Lines = ()
    #: One of `emails`, or blank.
    preferred: str = ""
    nicknames: Lines = ()
    organisation: Line = ""
    title: Line = ""
    #: 1985-03-14, or --03-14 with no year.
    birthday: Annotated[str, Meta(pattern=r"^((\d{4}|-)-\d\d-\d\d)?\Z")] = ""
    # The postal address.
    address: Postal = ""
    note: Remark = ""
    uid: Postal = ""

    @property
    def numbers(self) -> list[tuple[str, str]]:
        """Each phone, with its label."""
        return list(zip(self.phones, (*self.phone_labels, *[""] * len(self.phones)), strict=False))

    @property
    def typed_numbers(self) -> list[str]:
        """The phone numbers as "label: number", the form that an Edit takes."""
        return [f"{label}: {phone}" if label else phone for phone, label in self.numbers]

    @property
    def version(self) -> str:
        return version_of(*(getattr(self, it) for it in Details.__struct_fields__))

    @property
    def names(self) -> list[str]:
        """The normalised words of the name and nicknames."""
        own = self.name.partition("@")[0] if self.name in self.emails else self.name
        return name_words(" ".join((own, *self.nicknames)))

    @property
    def descriptions(self) -> list[str]:
        """Words that distinguish people with the same name: "Irene in payroll", "Jo at Acme"."""
        addresses = (it.rpartition(".")[0] for it in self.emails)
        return name_words(" ".join((self.organisation, self.title, *addresses)))

    @property
    def other_words(self) -> list[str]:
        """The remaining searchable words: top-level domains, phones, postal address and note."""
        endings = (it.rpartition(".")[2] for it in self.emails)
        numbers = (*self.phones, *map(digits, self.phones))
        return name_words(" ".join((*endings, *numbers, self.address, self.note)))


class Contact(Details, frozen=True, kw_only=True, omit_defaults=False):
    id: int
    status: Literal["kept", "removed"] = "kept"
    # Set if it was gathered rather than entered by the owner. It then has exactly one address.
    source: Literal["mail", "calendar"] | None = None
    # For a gathered contact: the source account, and whether the owner has written to them.
    account: str | None = None
    written_to: bool = False
    #: Addresses that the owner took off. They are not gathered again.
    former_emails: tuple[str, ...] = ()

    @property
    def is_known(self) -> bool:
        """Whether the owner saved or wrote to them. Others are strangers, with self-chosen
        names."""
        return self.source is None or self.written_to


def name_words(text: str) -> list[str]:
    """Split into words without case or accents. They are stored, so changes need a migration."""
    if not text.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare.translate(_LETTERS))
    return re.findall(_WORD, text.lower())


def digits(phone: str) -> str:
    return re.sub(r"\D", "", phone)


def is_an_email(text: str) -> bool:
    return len(text) <= 254 and bool(_EMAIL.fullmatch(text))


def printable(text: str) -> str:
    """Return the text on one line, with no control characters."""
    if not text.isprintable():
        text = "".join(it if it.isprintable() or it in _JOINERS else " " for it in text)
    return " ".join(text.split())


def read_birthday(text: str) -> str | None:
    """Convert an ISO 8601 date to the format of `Details.birthday`, or None if it is invalid."""
    if not (found := _BIRTHDAY.fullmatch(text.strip())):
        return None
    year, month, day = found.groups()
    try:
        date(_LEAP_YEAR if year == "-" else int(year), int(month), int(day))
    except ValueError:
        return None
    return f"{year}-{month}-{day}"


class ListContacts(Request[list[Contact]], frozen=True):
    """List contacts by name, paged like ListTasks. Each word of `query` must match a word's
    start."""

    to: ClassVar[str] = MODEL_AGENT
    query: Postal = ""
    after: RowId = 0
    # Leave out gathered contacts.
    own: bool = False


class Browsed(Message, frozen=True):
    contacts: tuple[Contact, ...]
    # More than MAX_BROWSED_MATCHES contacts match, and the excess is not on any page.
    is_partial: bool


class BrowseContacts(Request[Browsed], frozen=True):
    """ListContacts for the web app, with the matches capped so that sorting them stays fast."""

    to: ClassVar[str] = MODEL_AGENT
    query: Postal = ""
    after: RowId = 0
    own: bool = False
    limit: Annotated[int, Meta(ge=1, le=100)] = 25


class ShowContact(Request[Contact], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    id: RowId


class Edit(Message, frozen=True, kw_only=True):
    """Changes to a contact. None leaves a field unchanged, and an empty string clears it."""

    #: These three are added. A phone may have a label before it: "work: 020 7946 0000".
    emails: Typed = ()
    phones: Lines = ()
    nicknames: Lines = ()
    preferred: Postal | None = None
    organisation: Line | None = None
    title: Line | None = None
    birthday: Line | None = None
    address: Postal | None = None
    note: Remark | None = None


class AddContact(Request[Contact], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    name: Name
    edit: Edit = Edit()


class ChangeContact(Request[Contact], frozen=True):
    """Change a contact. A gathered contact becomes one of the owner's own."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId
    edit: Edit = Edit()
    name: Name | None = None
    #: Addresses, phones and nicknames to take off.
    drop: Typed = ()
    # Replace all addresses, phones and nicknames with the edit's, instead of adding to them.
    whole: bool = False
    # The contact's expected version. A mismatch is refused.
    replaces: Name | None = None


class RemovedContact(Message, frozen=True):
    """The result of removing a contact. It is stored permanently, so it omits gathered details."""

    id: int


class RemoveContact(Request[RemovedContact], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    id: RowId


class ImportedContacts(Message, frozen=True):
    added: int
    updated: int
    unchanged: int
    # Set by the file's reader: the number of cards skipped, and warnings about lost data.
    unreadable: int = 0
    warnings: tuple[str, ...] = ()


class ImportContacts(Request[ImportedContacts], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 600.0
    cards: Annotated[tuple[Details, ...], Meta(max_length=MAX_CARDS)]
    #: The file's name, for the history.
    name: Annotated[str, Meta(max_length=255)] = ""


class Addressee(Message, frozen=True):
    contact: Contact
    # The address to write to. Blank if they have none.
    email: str

    @property
    def choice(self) -> str:
        """A string that identifies this person unambiguously."""
        return self.email or f"contact#{self.contact.id}"


class ResolveName(Request[list[Addressee]], frozen=True):
    """List the people a name may mean, saved contacts first. If several, the owner must choose."""

    to: ClassVar[str] = MODEL_AGENT
    name: Name
    # Groups of (kind, id) that the conversation has shown, the latest first.
    shown: tuple[tuple[tuple[str, RowId], ...], ...] = ()
