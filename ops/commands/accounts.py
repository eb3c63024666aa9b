"""`hiro connect`, `hiro disconnect` and `hiro accounts`."""

import sys
import textwrap

from msgspec import to_builtins
from msgspec.structs import replace

from actors.setup import reports
from actors.setup.accounts import (
    RIGHTS,
    change_rights,
    erasure_of,
    model_host,
    named,
    rights_of,
    submit,
)
from ops import terminal
from ops.account_flags import ask_secret, described
from ops.cli import Arguments, report
from ops.connection import Running, connect
from protocol import accounts
from protocol.accounts import Account, AccountStatus
from protocol.errors import Code, HiroError
from protocol.lists import PAGE_ROWS
from protocol.phone_chat import READERS, Pair, Pairing


def connect_account(arguments: Arguments) -> int:
    account, secret = described(arguments)
    hiro = connect()
    account = _authorized(account, arguments, model_host(hiro.status))
    if account.credential.oauth is not None:
        from ops.sign_in import sign_in  # Slow to import.

        if not (account.read or account.write):  # The gate would only reject it after sign-in.
            raise HiroError(Code.DENIED, "You have not allowed it. Add --read, --write or both.")
        client_secret = ask_secret("The client's secret") if arguments.client_secret else ""
        secret = sign_in(account, client_secret, opens_browser=not arguments.no_browser)
    elif account.credential.source == "keyring" and not secret:
        what = "Apprise URL" if account.kind == "phone" else f"Password for {account.user}"
        secret = ask_secret(what)
    return _submit(hiro, account, secret, arguments)


def connect_chat(arguments: Arguments) -> int:
    account, secret = described(arguments)
    hiro = connect()
    terminal.note(READERS[account.kind])
    account = _authorized(account, arguments, None)
    if account.user:
        from ops.sign_in import sign_in_at_matrix  # Slow to import.

        if not (account.read and account.write):  # The gate would only reject it after sign-in.
            raise HiroError(Code.DENIED, "A chat goes both ways. Add --read and --write.")
        secret = sign_in_at_matrix(account, ask_secret(f"Password for {account.user}"))
    elif account.credential.source == "keyring":
        secret = ask_secret("The bot's token").strip()
    if not (status := submit(hiro.call, account, secret)).on:
        report(arguments, status, f"{gate_lines(status)}\nIt was not connected.")
        return 1
    paired = named(hiro.call, account.name).paired_with
    pairing = None if paired else hiro.call(Pair(account.name))
    ending = _to_pair(pairing) if pairing else f"It is still paired with {paired}."
    reported = {**to_builtins(status), "paired_with": paired, "pairing": pairing}
    report(arguments, reported, f"{gate_lines(status)}\nConnected {account.name}. {ending}")
    return 0


def pair(arguments: Arguments) -> None:
    pairing = connect().call(Pair(arguments.name))
    report(arguments, pairing, f"Nobody is paired now. {_to_pair(pairing)}")


def _to_pair(pairing: Pairing) -> str:
    return f"This code works once, until {pairing.expires_at:%H:%M}.\n{pairing.instructions}"


def sign_in_again(arguments: Arguments) -> int:
    from actors.connector import grants  # Both are slow to import.
    from ops.sign_in import sign_in

    hiro = connect()
    (account,) = (it.account for it in _chosen(hiro, arguments.name))
    if account.credential.oauth is None:
        raise HiroError(Code.INVALID, "It does not use OAuth. For a new password, connect again.")
    client_secret = grants.stored(account.credential).client_secret
    secret = sign_in(account, client_secret, opens_browser=not arguments.no_browser)
    # Its rights may have been changed while the browser was open.
    (now,) = (it.account for it in _chosen(hiro, arguments.name))
    if now.credential != account.credential:
        raise HiroError(Code.CONFLICT, "It was connected again meanwhile, and is left as it is.")
    return _submit(hiro, now, secret, arguments)


def _submit(hiro: Running, account: Account, secret: str, arguments: Arguments) -> int:
    status = submit(hiro.call, account, secret)
    syncs = " It is being synced: `hiro accounts list` shows when that is done." * account.read
    ending = f"Connected {account.name}.{syncs}" if status.on else "It was not connected."
    report(arguments, status, f"{gate_lines(status)}\n{ending}")
    return 0 if status.on else 1


def allow(arguments: Arguments) -> int:
    hiro = connect()
    (account,) = (it.account for it in _chosen(hiro, arguments.name))
    given = {it: getattr(arguments, it) for it in ("read", "write")}
    changes = {name: value for name, value in given.items() if value is not None}
    if arguments.remote_model is not None:
        changes["shared_with"] = model_host(hiro.status) if arguments.remote_model else None
    if not changes:
        raise HiroError(Code.INVALID, "Say what to change, such as --write or --no-write.")
    wanted = replace(account, **changes)
    status, changed = change_rights(hiro.call, wanted)
    ending = f"Hiro may now {rights_of(wanted)}." if changed else "Nothing was changed."
    report(arguments, status, ending if changed else f"{gate_lines(status)}\n{ending}")
    return 0 if changed else 1


def disconnect(arguments: Arguments) -> int:
    erased = connect().call(accounts.Disconnect(arguments.name))
    report(arguments, erased, erasure_of(erased))
    if erased.left:
        terminal.note(erased.left)
    return 1 if erased.left else 0


def list_accounts(arguments: Arguments) -> None:
    found = connect().call(accounts.ListAccounts())
    rows = [
        (
            *(it.account.name, it.account.kind, "on" if it.on else "off", rights_of(it.account)),
            ", ".join(map(str, it.account.endpoints)),
            f"{it.synced_at:%Y-%m-%d %H:%M}" if it.synced_at else "not yet" * it.account.syncs,
            it.paired_with or "nobody" * it.account.is_chat,
            it.trouble,
        )
        for it in found
    ]
    heading = ("NAME", "KIND", "STATE", "MAY", "SERVERS", "SYNCED", "PAIRED WITH", "TROUBLE")
    text = terminal.table([heading, *rows])
    report(arguments, found, text or "No account is connected. See `hiro connect --help`.")


def check(arguments: Arguments) -> int:
    hiro = connect()
    found = [
        hiro.call(accounts.CheckAccount(it.account.name)) for it in _chosen(hiro, arguments.name)
    ]
    shown = (f"{it.account.name} is {'on' if it.on else 'off'}\n{gate_lines(it)}" for it in found)
    report(arguments, found, "\n".join(shown) or "No account is connected.")
    return 0 if all(gate.passed for it in found for gate in it.gates) else 1


def sync(arguments: Arguments) -> int:
    hiro, results, lines = connect(), {}, []
    readable = [
        it.account for it in _chosen(hiro, arguments.name) if arguments.name or it.account.syncs
    ]
    for account in readable:
        try:
            results[account.name] = tally = hiro.call(accounts.Sync(account.name))
        except HiroError as error:
            terminal.note(f"{account.name}: {error.message}")
            continue
        told = reports.of_a_sync(tally, account.kind)
        for remark in told.remarks:
            terminal.note(remark)
        lines.append(f"{account.name}: {told.summary}")
    report(arguments, results, "\n".join(lines) or "Nothing was synced.")
    return 0 if len(results) == len(readable) else 1


def audit(arguments: Arguments) -> None:
    hiro = connect()
    found = page = hiro.call(accounts.ListAudit())
    while len(page) == PAGE_ROWS:
        found = found + (page := hiro.call(accounts.ListAudit(page[-1].id)))
    rows = [
        (f"{it.at:%Y-%m-%d %H:%M:%S}", it.account, it.action, it.outcome, it.approval, it.detail)
        for it in found
    ]
    text = terminal.table([("WHEN", "ACCOUNT", "ACTION", "OUTCOME", "APPROVAL", "DETAIL"), *rows])
    report(arguments, found, text or "Nothing has been done with an account.")


def gate_lines(status: AccountStatus) -> str:
    lines = (f"{'ok' if it.passed else 'failed':8}{it.name:15}{it.evidence}" for it in status.gates)
    return textwrap.indent("\n".join(lines), "  ")


def _authorized(account: Account, arguments: Arguments, host: str | None) -> Account:
    """Set the account's rights from the flags or, with none at a terminal, by asking about each."""
    read, write, shares = arguments.read, arguments.write, arguments.remote_model
    asks = sys.stdin.isatty()
    if asks and not (read or write):
        to_read, to_write = RIGHTS[account.kind]
        read = to_read is not None and _agrees(f"May Hiro {to_read}?")
        can_write = (account.kind != "mail" or account.smtp_url) and not account.feed
        write = bool(can_write) and _agrees(f"May Hiro {to_write}?")
    if host is not None and account.is_copied:
        terminal.note(
            f"WARNING: the model is at {host}, not on this machine. Whatever Hiro reads in "
            "this account to answer you is sent there."
        )
        shares = _agrees("Do you consent to that?") if asks and shares is None else shares
    shared_with = host if shares else None
    return replace(account, read=bool(read), write=bool(write), shared_with=shared_with)


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _chosen(hiro: Running, name: str | None) -> list[AccountStatus]:
    return hiro.call(accounts.ListAccounts()) if name is None else [named(hiro.call, name)]
