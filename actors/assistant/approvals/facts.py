"""Holds the text of a fact or note while its write awaits approval.
Approvals and events are never erased, so the text is stored separately, and only while needed."""

from actors.assistant.approvals import states
from actors.assistant.rules import claims
from actors.assistant.rules.tables import Tables
from protocol.approvals import Approval, HeldFact, LocalWrite
from protocol.memory import Claim, ForgetClaim, Written
from protocol.records import every_page


def hold(tables: Tables, key: str | None, value: str, scope: LocalWrite) -> int:
    """Store the text and return its id, reusing that of an identical open approval."""
    for approval, fact in _waiting(tables):
        same_text = (fact.key, fact.value) == (key, value)
        if same_text and approval.scope == scope.holding(fact.id):
            return fact.id
    return tables.save(HeldFact(0, "held", key, value)).id


def held(tables: Tables, scope: LocalWrite) -> HeldFact | None:
    fact = tables.get(HeldFact, scope.held) if scope.held else None
    return fact if fact and fact.status == "held" else None


def release(tables: Tables, fact: HeldFact, *, is_written: bool = False) -> None:
    tables.save(HeldFact(fact.id, "written" if is_written else "dropped"))


def lapsed(tables: Tables) -> list[HeldFact]:
    """Return held facts whose approvals have expired. Expiry itself writes nothing."""
    facts = every_page(lambda after: tables.page(HeldFact, ("held",), after))
    needed = {fact.id for _, fact in _waiting(tables)} if facts else set()
    return [it for it in facts if it.id not in needed]


def drop_lapsed(tables: Tables) -> None:
    for fact in lapsed(tables):
        release(tables, fact)


def forget(tables: Tables, request: ForgetClaim, key: str) -> Written:
    """Forget a claim, and revoke open approvals to write the same fact,
    as they hold its text too."""
    if (claim := current(tables, request.id)) is not None:
        for approval, fact in _waiting(tables):
            if Claim.folded(fact.key or "") == Claim.folded(claim.key) or fact.value == claim.value:
                states.end(tables, approval, "revoked")
    drop_lapsed(tables)
    return claims.forget(tables.claims, request)


def revoke_writes_of(tables: Tables, text: str) -> None:
    """Revoke open approvals to write `text`. Used when a note is forgotten."""
    for approval, fact in _waiting(tables):
        if fact.value == text:
            states.end(tables, approval, "revoked")
    drop_lapsed(tables)


def current(tables: Tables, claim_id: int) -> Claim | None:
    return next((it for it in tables.claims.current() if it.id == claim_id), None)


def _waiting(tables: Tables) -> list[tuple[Approval, HeldFact]]:
    return [
        (it, fact)
        for it in states.still_open(tables)
        if isinstance(it.scope, LocalWrite) and (fact := held(tables, it.scope))
    ]
