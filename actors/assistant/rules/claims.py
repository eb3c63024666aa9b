"""Rules for claims (saved facts): writing, precedence, forgetting and finding relevant ones."""

import textwrap
from collections import Counter
from functools import lru_cache
from typing import Protocol

from msgspec import UNSET

from actors.assistant.words import key_words
from protocol.errors import Code, HiroError
from protocol.memory import MAX_CLAIMS, Claim, FindClaims, ForgetClaim, Trust, WriteClaim, Written

_OWNERS_OWN = ("command", "web", "conversation")
_QUOTED_CHARACTERS = 200
_ASKING = frozenset(key_words("what when where which who why how know tell remember again"))


class Claims(Protocol):
    def current(self, offset: int = 0, limit: int = MAX_CLAIMS) -> list[Claim]:
        """Return current claims, newest first."""

    def count(self) -> int: ...

    def get(self, key: str) -> Claim | None: ...

    def history(self, key: str, until: int | None) -> list[Claim]: ...

    def append(self, key: str, request: WriteClaim, turn: str, *, wins: bool) -> tuple[int, int]:
        """Add a version, which is the current one if it `wins`. Gives the id and the version."""

    def erase(self, claim_id: int) -> int | None:
        """Leave a tombstone, and give its last version. None if there is no such claim."""

    def next_id(self) -> int: ...


def prevails(newer: Trust, older: Trust) -> bool:
    return newer != "inferred" or older == "inferred"


def write(claims: Claims, request: WriteClaim, key: str) -> Written:
    if request.trust != "inferred" and request.source not in _OWNERS_OWN:
        raise HiroError(Code.DENIED, f"What comes from {request.source} is not the user's word.")
    name = " ".join((request.key or _unused_key(claims)).split())
    if not name or not request.value.strip():
        raise HiroError(Code.INVALID, "A fact needs a key and a value that are not blank.")
    old = claims.get(name)
    if request.replaces is not UNSET and not (old and old.value == request.value):
        _require_version(old, request.replaces)
    if old is None and claims.count() >= MAX_CLAIMS:
        raise HiroError(
            Code.TOO_LARGE, f"Hiro holds {MAX_CLAIMS:,} facts, its limit. Import more as notes."
        )
    confirms = old is not None and not prevails(old.trust, request.trust)
    if old is not None and old.value == request.value and not confirms:
        return Written(old.id, old.version, "unchanged")
    wins = old is None or prevails(request.trust, old.trust)
    claim_id, version = claims.append(name, request, key.partition(".")[0], wins=wins)
    return Written(claim_id, version, "new" if not old else "superseded" if wins else "overruled")


def forget(claims: Claims, request: ForgetClaim) -> Written:
    if (version := claims.erase(request.id)) is None:
        raise HiroError(Code.NOT_FOUND, "There is no such fact. See `hiro memory list`.")
    return Written(request.id, version, "forgotten")


def find(claims: Claims, request: FindClaims) -> list[Claim]:
    if not request.about.strip():
        return claims.current(request.offset, request.limit)
    asked = set(key_words(request.about)) - _ASKING
    shared = {claim: words for claim in claims.current() if (words := asked & words_of(claim))}
    # A word that few claims have says more.
    holders = Counter(word for words in shared.values() for word in words)
    found = sorted(shared, key=lambda claim: -sum(1 / holders[word] for word in shared[claim]))
    return found[request.offset : request.offset + request.limit]


def words_of(claim: Claim) -> frozenset[str]:
    return _words(claim.statement)


@lru_cache(MAX_CLAIMS)
def _words(statement: str) -> frozenset[str]:
    return frozenset(key_words(statement))


def _require_version(current: Claim | None, version: int) -> None:
    if current is None and version:
        raise HiroError(Code.NOT_FOUND, "That fact has been forgotten, so nothing was saved.")
    if current is not None and current.version != version:
        kept = textwrap.shorten(current.value or "", _QUOTED_CHARACTERS, placeholder="…")
        how = "has just been changed to" if version else "is already kept as"
        raise HiroError(Code.CONFLICT, f'"{current.key}" {how} "{kept}".')


def _unused_key(claims: Claims) -> str:
    number = claims.next_id()
    while claims.get(key := Claim.own_key(number)):
        number += 1
    return key
