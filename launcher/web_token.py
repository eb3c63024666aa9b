"""The web app's access token, and the expiring codes used in its place in links and cookies."""

import hmac
import secrets
from typing import Literal

from launcher import runtime
from launcher.files import write_private
from launcher.home import Home

Use = Literal["link", "cookie"]
SECONDS: dict[Use, int] = {"link": 300, "cookie": 30 * 24 * 3600}


def token(home: Home) -> str:
    """Return the token, creating it on first use."""
    if not (kept := _read(home)):
        home.create()
        with runtime.holding(home.run / "token.lock", 10):
            kept = _read(home) or replace_token(home)
    return kept


def replace_token(home: Home) -> str:
    home.create()
    write_private(home.web_token, (new := f"hiro-{secrets.token_urlsafe(32)}").encode())
    return new


def derived(secret: str, purpose: str) -> str:
    return hmac.digest(secret.encode(), purpose.encode(), "sha256").hex()


def new_code(secret: str, use: Use, now: float) -> str:
    """Make a signed, expiring code. It is used instead of the token because URLs stay in browser
    history and cookies go to every port."""
    stem = f"{int(now)}-{secrets.token_hex(8)}"
    return f"{stem}-{derived(secret, f'{use} {stem}')}"


def is_valid_code(secret: str, use: Use, code: str, now: float, made_since: float = 0) -> bool:
    stem, _, signature = code.rpartition("-")
    if not (code.isascii() and same(signature, derived(secret, f"{use} {stem}"))):
        return False
    made = int(stem.partition("-")[0])
    return made >= int(made_since) and now < made + SECONDS[use]


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _read(home: Home) -> str:
    try:
        return home.web_token.read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return ""
