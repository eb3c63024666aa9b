"""Manages password accounts and feeds from Settings, with the same checks as `hiro connect`."""

from datetime import datetime

from msgspec import UNSET, Struct
from msgspec.structs import replace

from actors.setup import accounts, reports
from actors.setup.account_spec import ADDRESS, Wanted, described
from actors.setup.providers import provider_of
from actors.web.bus import Bus
from actors.web.settings.allowed import Named, NewAccount, Rights
from actors.web.settings.form_messages import Done, plainly
from protocol.accounts import (
    AccountKind,
    AccountStatus,
    CheckAccount,
    Disconnect,
    Gate,
    ListAccounts,
    Sync,
)
from protocol.control import GetStatus
from protocol.errors import Code, HiroError


class Listed(Struct):
    """An account, less where its secret is and any address that may hold one."""

    name: str
    kind: AccountKind
    is_feed: bool
    user: str
    servers: list[str]
    on: bool
    read: bool
    write: bool
    can_write: bool
    shared_with: str | None
    synced_at: datetime | None
    trouble: str | None
    gates: list[Gate]
    is_copied: bool
    is_chat: bool
    paired_with: str | None

    @classmethod
    def of(cls, status: AccountStatus) -> "Listed":
        it = status.account
        return cls(
            *(it.name, it.kind, bool(it.feed), it.user, [*map(str, it.endpoints)]),
            *(status.on, it.read, it.write),
            can_write=not it.feed and (it.kind != "mail" or bool(it.smtp_url)),
            shared_with=it.shared_with,
            synced_at=status.synced_at,
            trouble=status.trouble and plainly(status.trouble),
            gates=[replace(gate, evidence=plainly(gate.evidence)) for gate in status.gates],
            is_copied=it.is_copied,
            is_chat=it.is_chat,
            paired_with=status.paired_with,
        )


def listed(bus: Bus) -> list[Listed]:
    return [*map(Listed.of, bus.call(ListAccounts()))]


def connect(bus: Bus, it: NewAccount) -> Done:
    account, secret = described(_wanted(it), lambda _: None, _no_address)
    if not (secret := secret or it.password):
        raise HiroError(Code.INVALID, "The password cannot be blank.")
    account = replace(account, read=it.read, write=it.write, shared_with=_host(bus, it.share_with))
    if not (status := accounts.submit(bus.call, account, secret)).on:
        raise _refused("It was not connected.", status)
    return Done(f"Connected {account.name}.{' It is being synced.' * account.read}")


def allow(bus: Bus, it: Rights) -> Done:
    was = accounts.named(bus.call, it.name).account
    wanted = replace(
        was,
        read=was.read if it.read is UNSET else it.read,
        write=was.write if it.write is UNSET else it.write,
        shared_with=was.shared_with if it.share_with is UNSET else _host(bus, it.share_with),
    )
    status, is_changed = accounts.change_rights(bus.call, wanted)
    if not is_changed:
        raise _refused("Nothing was changed.", status)
    return Done(f"Saved. Hiro may {accounts.rights_of(wanted)}.")


def check(bus: Bus, it: Named) -> Done:
    if not (status := bus.call(CheckAccount(it.name))).gates[-1].passed:
        raise _refused("A check failed.", status)
    return Done("All its checks passed.")


def sync(bus: Bus, it: Named) -> Done:
    kind = accounts.named(bus.call, it.name).account.kind
    told = reports.of_a_sync(bus.call(Sync(it.name)), kind)
    return Done(plainly(" ".join((told.summary, *told.remarks))))


def disconnect(bus: Bus, it: Named) -> Done:
    erased = bus.call(Disconnect(it.name))
    return Done(f"{accounts.erasure_of(erased)} {erased.left or ''}".strip())


def _wanted(it: NewAccount) -> Wanted:
    name, address, url = it.name.strip() or it.kind, it.address.strip(), it.url.strip()
    if it.kind == "feed":
        if ADDRESS.fullmatch(url) or "://" not in url:
            _no_address()
        return Wanted("calendar", name, url, address=address, write=it.write)
    user, smtp = it.user.strip(), it.smtp.strip() if it.kind == "mail" else ""
    if url and not ADDRESS.fullmatch(url):
        if not (user := user or address):
            raise HiroError(Code.INVALID, "Give your mail address or your user name.")
    else:
        _require_a_password_will_do(it.kind, url := url or address)
    return Wanted(it.kind, name, url, smtp, user, address, write=it.write)


def _require_a_password_will_do(kind: str, address: str) -> None:
    if not ADDRESS.fullmatch(address):
        raise HiroError(Code.INVALID, "Give your mail address, or the server and your user name.")
    domain = address.rpartition("@")[2]
    if (provider := provider_of(address)) is None:
        raise HiroError(Code.INVALID, f"Hiro does not know the servers of {domain}. Fill them in.")
    service = provider.mail if kind == "mail" else provider.calendar
    if not (service.url and service.takes_password):
        terminal = " Signing in through its own page (OAuth) needs a terminal." * bool(service.url)
        feed = " You can connect it here as a calendar link." * (kind == "calendar")
        raise HiroError(Code.INVALID, f"{domain} takes no password for this.{terminal}{feed}")


def _no_address(_: str = "") -> str:
    raise HiroError(Code.INVALID, "Give the calendar's link, which starts https:// or webcal://.")


def _host(bus: Bus, consented: str) -> str | None:
    """Return the consented host, checking that the model has not moved since it was shown."""
    if consented and consented != accounts.model_host(bus.call(GetStatus())):
        raise HiroError(Code.CONFLICT, f"The model is not at {consented}. Reload the page.")
    return consented or None


def _refused(outcome: str, status: AccountStatus) -> HiroError:
    return HiroError(Code.DENIED, f"{outcome} {status.gates[-1].evidence}")
