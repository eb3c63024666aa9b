"""Request types listing everything that the web app may set. Any other field is refused.

A browser session must not be able to run a program or weaken a guard. So nothing here names a
command, a path, the sandbox, a promotion rule, an allowed host or an MCP server.
"""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from protocol.accounts import AccountName

Line = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]*\Z", max_length=200)]
Url = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]*\Z", max_length=2000)]
Secret = Annotated[str, Meta(max_length=8000)]
FileKind = Literal["calendar", "mail", "tasks", "notes", "contacts"]


class Allowed(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Profile(Allowed, frozen=True):
    """What is left out stays as it is, and null restores the default."""

    owner_name: Line | UnsetType | None = UNSET
    timezone: Line | UnsetType | None = UNSET
    working_hours: Line | UnsetType | None = UNSET


class Server(Allowed, frozen=True):
    """The embedded model takes no name here, since its name can be a path."""

    url: Url
    name: Line = ""
    key: Secret = ""
    #: For a server that is not the present one: its origin, such as https://api.example.com.
    consent: Url = ""


class Notes(Allowed, frozen=True):
    allowed: bool


class Upload(Allowed, frozen=True):
    kind: FileKind
    #: The file's name, with no folder.
    name: Line


class NewAccount(Allowed, frozen=True):
    kind: Literal["mail", "calendar", "feed"]
    name: Line = ""
    #: The owner's mail address. At a known provider it stands for the servers.
    address: Line = ""
    #: Of the IMAP or CalDAV server, or of the feed.
    url: Url = ""
    smtp: Url = ""
    user: Line = ""
    password: Secret = ""
    read: bool = False
    write: bool = False
    #: A remote model's host, given as consent for it to see this account's data.
    share_with: Line = ""


class Named(Allowed, frozen=True):
    name: AccountName


class Rights(Named, frozen=True):
    read: bool | UnsetType = UNSET
    write: bool | UnsetType = UNSET
    #: Blank takes the consent back.
    share_with: Line | UnsetType = UNSET
