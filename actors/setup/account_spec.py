"""Builds and validates an Account from `hiro connect` flags or the Settings form."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import get_args
from urllib.parse import quote, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from actors.setup.providers import PROVIDERS, OAuth, provider_of
from launcher import credentials
from launcher.files import read_text
from launcher.gateway import is_loopback
from launcher.paths import typed_path
from protocol.accounts import CHAT_SERVICES, Account, AccountKind, Credential, Endpoint, OAuthClient
from protocol.agenda import EmailAddress
from protocol.errors import Code, HiroError

ADDRESS = re.compile(get_args(EmailAddress)[1].pattern)
_PORTS = {"https": 443, "http": 80, "imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
_TO_COME = Credential("keyring", "to come")
_OF_OAUTH = ("client_secret", "device_code", "oauth_url", "oauth_token_url", "oauth_scope")


class Wanted(Struct):
    """The requested account. Each field is the `hiro connect` flag of the same name."""

    kind: AccountKind
    name: str
    url: str = ""
    smtp: str = ""
    user: str = ""
    address: str = ""
    provider: str = ""
    calendar: str = ""
    write: bool = False
    allow_host: Sequence[str] = ()
    ca_file: str = ""
    password_command: str = ""
    token_command: str = ""
    url_command: str = ""
    client_id: str = ""
    client_secret: bool = False
    device_code: bool = False
    oauth_url: str = ""
    oauth_token_url: str = ""
    oauth_scope: str = ""
    owner: str = ""


def described(
    wanted: Wanted, tell: Callable[[str], object], ask_secret: Callable[[str], str]
) -> tuple[Account, str]:
    """Return the account, and its secret if known. `tell` receives a provider's requirements."""
    if not wanted.client_id and any(getattr(wanted, it) for it in _OF_OAUTH):
        raise HiroError(Code.INVALID, "To sign in by OAuth, add --client-id.")
    if wanted.kind in CHAT_SERVICES:
        return _chat(wanted), ""
    if ADDRESS.fullmatch(wanted.url):
        return _at_provider(wanted, tell), ""
    if wanted.provider:
        raise HiroError(Code.INVALID, "With --provider, give your mail address in place of a URL.")
    if wanted.kind == "calendar" and not wanted.user:
        return _feed(wanted, ask_secret)
    if wanted.kind == "mail" and not wanted.user:
        raise HiroError(Code.INVALID, "Add --user, or give your mail address in place of the URL.")
    return _at_server(wanted, OAuth()), ""


def server(text: str, schemes: tuple[str, str]) -> tuple[str, Endpoint]:
    """Return a server's full URL and its endpoint. The first scheme is the default."""
    try:
        url = urlsplit(text.strip() if "://" in text else f"{schemes[0]}://{text.strip()}")
        host = (url.hostname or "").encode("idna").decode()
        scheme = url.scheme
        if "://" not in text and url.port == _PORTS[schemes[1]]:
            scheme = schemes[1]
        if scheme not in schemes or not re.fullmatch(r"[\w.:-]+", host) or url.port == 0:
            raise ValueError(text)
    except ValueError:
        raise HiroError(
            Code.INVALID, f"Give a URL that starts {schemes[0]}:// and a host."
        ) from None
    if url.username is not None or url.query:
        raise HiroError(Code.INVALID, "The URL must hold no name, password or query. Use --user.")
    if scheme == "http" and not is_loopback(host):
        raise HiroError(Code.INVALID, f"{host} is not this machine, so it needs TLS. Use https://.")
    endpoint = Endpoint(host, url.port or _PORTS[scheme])
    return f"{scheme}://{endpoint}{(url.path or '/') * scheme.startswith('http')}", endpoint


def _at_provider(wanted: Wanted, tell: Callable[[str], object]) -> Account:
    """Build the account for a known provider, filling in the omitted fields of `wanted`."""
    address, is_mail = wanted.url, wanted.kind == "mail"
    if (provider := PROVIDERS.get(wanted.provider) or provider_of(address)) is None:
        raise HiroError(
            Code.INVALID,
            f"Hiro does not know the servers of {address}. Give the server's URL and --user, or "
            f"--provider with one of {', '.join(PROVIDERS)}.",
        )
    service = provider.mail if is_mail else provider.calendar
    by_token = wanted.client_id or wanted.token_command
    no_oauth = wanted.client_id and not (provider.oauth.token_url or wanted.oauth_token_url)
    if not service.url or no_oauth or not (by_token or service.takes_password):
        raise HiroError(Code.INVALID, service.needs)
    tell(service.needs)
    is_short = is_mail and provider.short_user and provider is provider_of(address)
    wanted.url = service.url.format(address=quote(address))
    wanted.user = wanted.user or (address.partition("@")[0] if is_short else address)
    wanted.address = wanted.address or address
    wanted.smtp = wanted.smtp or (provider.smtp if is_mail else "")
    wanted.oauth_scope = wanted.oauth_scope or service.scope
    wanted.client_secret |= provider.oauth.needs_secret
    account = _at_server(wanted, provider.oauth)
    if is_mail:
        return replace(account, smtp_user=address if provider.short_user else "")
    onward = (Endpoint(it, _PORTS["https"]) for it in provider.calendar_hosts)
    return replace(account, endpoints=(*account.endpoints, *onward))


def _at_server(wanted: Wanted, known: OAuth) -> Account:
    if wanted.kind == "calendar" and (wanted.url_command or _is_webcal(wanted.url)):
        raise HiroError(Code.INVALID, "A feed has no user. Leave out --user.")
    schemes = ("https", "http") if wanted.kind == "calendar" else ("imaps", "imap")
    url, main = server(wanted.url, schemes) if wanted.kind != "phone" else ("", None)
    account = _account(wanted, _TO_COME, url, main)
    if wanted.kind == "mail" and wanted.write and not account.smtp_url:
        raise HiroError(Code.INVALID, "To send mail, Hiro needs the SMTP server. Add --smtp URL.")
    if command := wanted.password_command:
        return replace(account, credential=Credential("password-command", command))
    if command := wanted.token_command:
        return replace(account, credential=Credential("token-command", command))
    if wanted.client_id:
        credential = replace(_TO_COME, oauth=_client(wanted, known))
        credentials.require_keyring("--token-command")
        return replace(account, credential=credential)
    credentials.require_keyring(
        "--url-command" if account.kind == "phone" else "--password-command"
    )
    return account


def _chat(wanted: Wanted) -> Account:
    if wanted.kind == "matrix" and not re.fullmatch(r"@[^\s:]+:\S+", wanted.owner):
        raise HiroError(Code.INVALID, "Give your own Matrix id with --owner, as @ann:example.org.")
    account = replace(
        _account(wanted, _TO_COME, *server(wanted.url, ("https", "http"))), owner=wanted.owner
    )
    if wanted.token_command:
        return replace(account, credential=Credential("token-command", wanted.token_command))
    credentials.require_keyring("--token-command")
    return account


def _client(wanted: Wanted, known: OAuth) -> OAuthClient:
    by_device = wanted.device_code
    sign_in_url = wanted.oauth_url or (known.device_url if by_device else known.browser_url)
    token_url = wanted.oauth_token_url or known.token_url
    if known.token_url and not sign_in_url:
        raise HiroError(
            Code.INVALID, "This provider gives no device code for that. Leave out --device-code."
        )
    if not all(it.startswith("https://") for it in (sign_in_url, token_url)):
        raise HiroError(
            Code.INVALID,
            "Give --oauth-url and --oauth-token-url, each starting https://. For a known provider, "
            "give your mail address in place of the server's URL.",
        )
    for_tokens, for_sign_in = (
        server(it.partition("?")[0], ("https", "http"))[1] for it in (token_url, sign_in_url)
    )
    return OAuthClient(
        *(wanted.client_id, sign_in_url, token_url, wanted.oauth_scope),
        endpoints=tuple(dict.fromkeys([for_tokens, *[for_sign_in] * by_device])),
        by_device=by_device,
        redirect_host=known.redirect_host,
    )


def _feed(wanted: Wanted, ask_secret: Callable[[str], str]) -> tuple[Account, str]:
    """Return a feed's account and URL. If the URL is secret, the account names only the server."""
    signs_in = wanted.password_command or wanted.token_command or wanted.client_id
    if signs_in or wanted.calendar:
        raise HiroError(Code.INVALID, "A CalDAV account needs --user. A feed needs only its URL.")
    if wanted.write:
        raise HiroError(
            Code.INVALID, "A feed can only be read. Leave out --write, or for CalDAV add --user."
        )
    if wanted.url and wanted.url_command:
        raise HiroError(Code.INVALID, "Give the feed's URL or --url-command, and not both.")
    credential, address = _TO_COME, wanted.url
    if wanted.url_command:
        credential = Credential("password-command", wanted.url_command)
        address = credentials.fetch(credential)
    address = (address or ask_secret("The feed's address")).strip()
    scheme, _, rest = address.partition("://")
    if not rest:
        raise HiroError(
            Code.INVALID, "A feed's address starts https:// or webcal://. For CalDAV add --user."
        )
    login, _, host = re.split("[/?#]", rest)[0].rpartition("@")
    url, main = server(f"{'https' if _is_webcal(address) else scheme}://{host}", ("https", "http"))
    if credential is _TO_COME and is_loopback(main.host) and not login:
        credential, url = Credential("none", "It is on this machine."), address
    elif credential is _TO_COME:
        credentials.require_keyring("--url-command")
    digest = hashlib.sha256(rest.encode(errors="replace")).hexdigest()[:12]
    return replace(_account(wanted, credential, url, main), feed=digest), address


def _is_webcal(address: str) -> bool:
    return address.strip().lower().startswith(("webcal://", "webcals://"))


def _account(wanted: Wanted, credential: Credential, url: str, main: Endpoint | None) -> Account:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", wanted.name):
        raise HiroError(Code.INVALID, "A name is up to 40 letters, digits, dots and dashes.")
    smtp_url, smtp = server(wanted.smtp, ("smtps", "smtp")) if wanted.smtp else ("", None)
    others = (server(f"https://{it}", ("https", "http"))[1] for it in wanted.allow_host)
    address = wanted.address or (wanted.user if ADDRESS.fullmatch(wanted.user) else None)
    if (address or smtp_url) and not ADDRESS.fullmatch(address or ""):
        raise HiroError(Code.INVALID, "Give your mail address with --address.")
    return Account(
        *(wanted.name, wanted.kind, credential, url, smtp_url, wanted.user, address),
        tuple(dict.fromkeys(it for it in (main, smtp, *others) if it is not None)),
        read_text(typed_path(wanted.ca_file), 1_000_000) if wanted.ca_file else "",
        calendar=wanted.calendar,
    )
