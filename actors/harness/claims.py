"""An in-memory store of claims (remembered facts) for the simulated world."""

from datetime import datetime

from msgspec.structs import replace

from protocol.memory import MAX_CLAIMS, Claim, WriteClaim


class SimulatedClaims:
    def __init__(self, versions: list[Claim], now: datetime) -> None:
        self._versions = versions
        self._now = now

    def current(self, offset: int = 0, limit: int = MAX_CLAIMS) -> list[Claim]:
        return [it for it in reversed(self._versions) if it.state == "current"][offset:][:limit]

    def count(self) -> int:
        return len(self.current())

    def get(self, key: str) -> Claim | None:
        return next((it for it in self.history(key, None) if it.state == "current"), None)

    def history(self, key: str, until: int | None) -> list[Claim]:
        named = (it for it in self._versions if Claim.folded(it.key) == Claim.folded(key))
        return [it for it in named if until is None or it.version <= until]

    def append(self, key: str, request: WriteClaim, turn: str, *, wins: bool) -> tuple[int, int]:
        past = self.history(key, None)
        if wins and (old := self.get(key)):
            self._versions[self._versions.index(old)] = replace(old, state="superseded")
        known = (past[0].id if past else self.next_id(), key, request.value, len(past) + 1)
        claim = Claim(*known, request.trust, request.source, "", self._now)
        self._versions.append(claim if wins else replace(claim, state="overruled"))
        return claim.id, claim.version

    def erase(self, claim_id: int) -> int | None:
        if not any(it.id == claim_id for it in self.current()):
            return None
        self._versions[:] = [
            replace(it, value=None, state="forgotten") if it.id == claim_id else it
            for it in self._versions
        ]
        return sum(it.id == claim_id for it in self._versions)

    def next_id(self) -> int:
        return max((it.id for it in self._versions), default=0) + 1
