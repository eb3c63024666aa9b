"""Connecting an account, and changing what Hiro may do with it."""

from msgspec.structs import replace

from actors.setup.call_type import Call
from actors.setup.model import running_model
from launcher import credentials
from launcher.gateway import remote_host
from protocol.accounts import CHAT_SERVICES, Account, AccountStatus, Connect, Erased, ListAccounts
from protocol.control import Status
from protocol.errors import Code, HiroError

#: By kind, the read and write permissions, worded to complete "May Hiro ...?"
RIGHTS: dict[str, tuple[str | None, str]] = {
    "calendar": ("read this calendar and keep a copy", "book, move and cancel what you approve"),
    "mail": ("read this mailbox and keep a copy", "send the mail that you approve"),
    "phone": (None, "send your reminders and notifications to this service"),
    **dict.fromkeys(
        CHAT_SERVICES,
        ("take your requests in this chat", "send answers, reminders and approvals there"),
    ),
}


def submit(call: Call, account: Account, secret: str) -> AccountStatus:
    """Connect the account. Its secret stays in the keyring only if the checks pass."""
    if in_keyring := account.credential.source == "keyring":
        entry = credentials.keep(account.name, secret).where
        account = replace(account, credential=replace(account.credential, where=entry))
    try:
        status = call(Connect(account))
    except HiroError as error:
        if in_keyring and error.code is not Code.NOT_RUNNING:
            credentials.erase(account.credential)
        raise
    if in_keyring and not status.on:
        credentials.erase(account.credential)
    return status


def change_rights(call: Call, wanted: Account) -> tuple[AccountStatus, bool]:
    """Return the checks' results, and whether the account now has the wanted rights."""
    if wanted.write and wanted.kind == "mail" and not wanted.smtp_url:
        raise HiroError(Code.INVALID, "It has no SMTP server. Connect it again, with --smtp.")
    status = call(Connect(wanted))
    done, now = status.account, named(call, wanted.name).account
    rights = ("read", "write", "shared_with")
    return status, all(getattr(done, it) == getattr(now, it) for it in rights)


def named(call: Call, name: str) -> AccountStatus:
    for status in call(ListAccounts()):
        if status.account.name == name:
            return status
    raise HiroError(Code.NOT_FOUND, f"There is no account {name}. See `hiro accounts list`.")


def model_host(status: Status) -> str | None:
    """Return the running model's host, or None if it is on this machine."""
    model = running_model(status)
    return remote_host(model.url) if model else None


def rights_of(account: Account) -> str:
    return " and ".join(it for it in ("read", "write") if getattr(account, it)) or "do nothing"


def erasure_of(erased: Erased) -> str:
    copy = f"{erased.events:,} events, {erased.mails:,} messages"
    said = f"Disconnected {erased.name}, and erased Hiro's copy: {copy}."
    return f"{said} Nothing on the server was changed."
