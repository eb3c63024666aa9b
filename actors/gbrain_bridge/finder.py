"""Turns the brain's matches into hits, using the store for existence, ownership and links."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from actors.gbrain_bridge.brain import Brain
from actors.gbrain_bridge.pages import Slug
from actors.text.sanitise import without_secrets
from actors.text.terms import PASSAGE_CHARACTERS
from protocol.cancel import Cancel
from protocol.recall import Hit, NearNote
from store.assistant import outbox
from store.assistant.outbox import Name
from store.database import Database

#: So that a small limit ranks as a larger one does.
_LEAST_ASKED = 10
_HOPS = 2
#: The share of a note's score that a link passes on: forward (True) or backward (False).
_PASSED_ON = {True: 0.8, False: 0.6}
_FOLLOWED = 2
_FOLLOWED_FURTHER = 6
#: Of two dated notes that match nearly as well as each other, the newer comes first.
_NEARLY = 0.8
#: With embeddings: how many matches to fetch, and the cosine's weight (the best match scores 1).
_FUSED, _FOR_MEANING = 30, 1.5
#: The assumed word score of a note beyond that cutoff, relative to the last match.
_BEYOND = 0.7


class _Candidate(Struct):
    score: float
    text: str = ""
    via: int | None = None
    by_meaning: bool = False


def find(
    brain: Brain,
    source: Database,
    owner: str,
    namespace: str,
    query: str,
    limit: int,
    cancel: Cancel,
    near: Sequence[NearNote] = (),
) -> list[tuple[Slug, Hit]]:
    asked = max(limit, _FUSED if near else _LEAST_ASKED)
    matches = brain.search(namespace, query, asked, cancel)
    numbers = {it.slug.record_id for it in matches} | {it.number for it in near}
    names = outbox.names(source, owner, numbers) if numbers else {}
    found: dict[int, _Candidate] = {}
    for slug, text, score in sorted(matches, key=lambda it: -it.score):
        if slug.record_id in names and names[slug.record_id].version == slug.version:
            found.setdefault(slug.record_id, _Candidate(score, text))
    _add_meaning(found, [it for it in near if it.number in names], is_cut=len(found) >= asked)
    _prefer_newer(found, names)
    _follow_links(found, source)
    if linked := found.keys() - names.keys():
        names |= outbox.names(source, owner, linked)
    hits = []
    for number in [it for it in _best_first(found) if it in names][:limit]:
        it, name = found[number], names[number]
        via = names[it.via].title if it.via in names else None
        text = it.text or without_secrets(outbox.opening(source, number, PASSAGE_CHARACTERS))
        score = round(it.score, 4)
        hit = Hit(name.external_id, name.title, text.strip(), score, via, number, it.by_meaning)
        hits.append((Slug(namespace, number, name.version, 0), hit))
    return hits


def _add_meaning(found: dict[int, _Candidate], near: Sequence[NearNote], *, is_cut: bool) -> None:
    """Blend in embedding similarity. Word scores dominate, since equal weights do worse."""
    scores = [it.score for it in found.values()] or [1]
    floor = min((it.cosine for it in near), default=0) if len(near) >= _FUSED else 0
    for it in near:
        if it.is_enough and it.number not in found:
            found[it.number] = _Candidate(_BEYOND * min(scores) * is_cut, by_meaning=True)
        if it.number in found:
            found[it.number].score += max(scores) * _FOR_MEANING * max(it.cosine - floor, 0)


def _prefer_newer(found: dict[int, _Candidate], names: Mapping[int, Name]) -> None:
    dated = [number for number in _best_first(found) if names[number].dated]
    rivals = [it for it in dated if found[it].score >= _NEARLY * found[dated[0]].score]
    scores = [found[it].score for it in rivals]
    newest_first = sorted(rivals, key=lambda it: str(names[it].dated), reverse=True)
    for place, (number, score) in enumerate(zip(newest_first, scores, strict=True)):
        found[number].score = score * (1 - 1e-6 * place)


def _follow_links(found: dict[int, _Candidate], source: Database) -> None:
    """Boost linked notes toward the score of the note that led to them, but never above it."""
    origins = {it: found[it].score for it in _best_first(found)[:_FOLLOWED]}
    seen = set(origins)
    for _ in range(_HOPS):
        reached: dict[int, float] = {}
        for origin, score in origins.items():
            links = outbox.linked(source, origin)
            for other in links.keys() - seen:
                # An index that links to everything says little about any of it.
                passed = score * _PASSED_ON[links[other]] / max(math.sqrt(len(links) / 3), 1)
                it = found.setdefault(other, _Candidate(0, via=origin))
                it.score = max(
                    it.score, passed + (score - passed) * min(it.score / (score or 1), 0.99)
                )
                reached[other] = max(it.score, reached.get(other, 0))
        seen |= reached.keys()
        origins = dict(sorted(reached.items(), key=lambda it: -it[1])[:_FOLLOWED_FURTHER])


def _best_first(found: Mapping[int, _Candidate]) -> list[int]:
    return sorted(found, key=lambda it: -found[it].score)
