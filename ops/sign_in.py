"""Interactive sign-in to accounts: by OAuth in a browser or with a device code, or by password."""

import msgspec
from msgspec.structs import replace
from oauthlib.common import generate_token
from oauthlib.oauth2 import OAuth2Error, WebApplicationClient

from actors.connector import grants, sandboxed, servers
from launcher import connector
from launcher.home import Home
from launcher.settings_file import load_settings
from ops import browser, terminal
from protocol.accounts import Account, OAuthClient
from protocol.connector import Ended, Order
from protocol.errors import Code, HiroError
from protocol.oauth import AwaitDevice, DeviceCode, Exchange, Redeem, Tokens
from protocol.phone_chat import SignedIn, SignIn


def sign_in(account: Account, client_secret: str, *, opens_browser: bool) -> str:
    """Run the OAuth flow, and return the secret to store in the keyring."""
    client, order = account.credential.oauth, _order(account)
    assert client is not None

    def show(device: DeviceCode) -> None:
        terminal.note(f"To sign in as {account.user}, open {device.url} and enter {device.code}")

    step = AwaitDevice() if client.by_device else _in_browser(client, account.user, opens_browser)
    exchange = Exchange(step, account, Tokens(client_secret), order.confined, order.seconds)
    return grants.as_secret(grants.obtain(exchange, show))


def sign_in_at_matrix(account: Account, password: str) -> str:
    """Exchange a password for an access token. The password is never stored."""
    order = replace(_order(account), secret=password)
    with sandboxed.started("worker", order, account.endpoints) as worker:
        match msgspec.json.decode(
            worker.output.readline() or b"null", type=SignedIn | Ended | None
        ):
            case SignedIn(token):
                return token
            case Ended(Code() as code, message):
                raise HiroError(code, message)
    raise HiroError(Code.UNAVAILABLE, "The sign-in was cut off. Try again.")


def _order(account: Account) -> Order:
    return connector.order_for(SignIn(), account, load_settings(Home.find()).accounts)


def _in_browser(client: OAuthClient, user: str, opens_browser: bool) -> Redeem:
    flow, state = WebApplicationClient(client.id), generate_token()
    verifier = flow.create_code_verifier(64)
    with browser.Redirect(state) as listener:
        redirect = f"http://{client.redirect_host}:{listener.port}"
        challenge = flow.create_code_challenge(verifier, "S256")
        link = flow.prepare_request_uri(
            client.sign_in_url, redirect, client.scope, state, challenge, "S256", login_hint=user
        )
        terminal.note(f"To sign in as {user}, open this in a browser on this machine:\n{link}")
        if opens_browser:
            browser.show(link)
        query = listener.wait()
    try:
        # The library takes only https, and reads only the query.
        answer = flow.parse_request_uri_response(f"https://localhost/?{query}", state)
    except OAuth2Error as error:
        if error.error == "access_denied":
            raise HiroError(Code.DENIED, "The sign-in was declined.") from None
        why = servers.brief(f"{error.error} {error.description}")
        message = f"The sign-in was refused ({why}). Check the client's id and scopes."
        raise HiroError(Code.DENIED, message) from None
    return Redeem(answer["code"], verifier, redirect)
