"""Ranks search candidates, mainly by keywords. Embeddings find records that share no word."""

import math
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from actors.assistant.search import grouping
from actors.assistant.search.lexical import Counts, Share, detail_names, shares
from actors.assistant.search.query_terms import Term, terms_of
from actors.text.terms import terms
from protocol.agenda import CalendarEvent, Mail
from protocol.lists import Task
from protocol.people import Contact
from protocol.search import Searched

#: Cosine thresholds: up to the first is noise; from the second, no shared word is needed.
_UNRELATED, _RELATED = 0.15, 0.3
_FOR_MEANING = 0.75
#: The share of query words that suffices alone, and that suffices with a weak semantic match.
_MOST_WORDS, _SOME_WORDS = 0.45, 0.2
_BESIDE_THE_BEST = 0.3
#: Discounts the brain's score, or a merely linked note would outrank a half-matching mail.
_ON_THE_BRAINS_WORD = 0.6
_WHEN_OVER = 0.85
_NEARLY = 0.9
_FOR_RECENCY, _RECENT_SECONDS = 0.03, 30 * 86400
#: How many contacts may outrank other records: if a detail of theirs is asked for, and if not.
_ASKED_FOR, _ONLY_NAMED = 4, 1
_JUST_BELOW, _JUST_ABOVE, _A_HAIR_BELOW = 0.99, 1.01, 0.999


class Candidate(Struct):
    record: Searched
    #: The cosine of its nearest passage, and that passage's index.
    meaning: float | None = None
    part: int = 0
    #: For a note that the brain found: its score there, relative to the best.
    standing: float | None = None
    #: For a mail: the id of its thread's latest, since those between may not be in the pool.
    last_word: int | None = None


class Ranked(Struct):
    candidate: Candidate
    share: Share
    score: float
    bears: bool


def rank(
    query: str, pool: Sequence[Candidate], counts: Counts, doubt: float, now: datetime
) -> list[Ranked]:
    """Return the relevant candidates, best first."""
    found = shares(asked := terms_of(query), [it.record for it in pool], counts)
    ranked = [_judged(*it, doubt) for it in zip(pool, found, strict=True)]
    _heed_the_brain(ranked)
    ranked = _one_of_each(ranked, now)
    for it in ranked:
        it.score *= _timeliness(it.candidate.record, now)
    _lift_last_words(ranked)
    _place_people(ranked, asked)
    kept = sorted((it for it in ranked if it.bears), key=lambda it: -it.score)
    return [it for it in kept if it.score >= _BESIDE_THE_BEST * kept[0].score]


def is_related(cosine: float, doubt: float) -> bool:
    return cosine - doubt >= _RELATED


def _judged(candidate: Candidate, share: Share, doubt: float) -> Ranked:
    meaning = candidate.meaning or 0
    # With no vector, or a query of names, the words alone must suffice.
    may_be_meant = candidate.meaning is None or candidate.meaning >= _UNRELATED or doubt > 0
    has_some = share.words >= _SOME_WORDS or share.rarest > _NEARLY
    bears = share.words >= _MOST_WORDS or is_related(meaning, doubt) or (has_some and may_be_meant)
    score = share.strength + _FOR_MEANING * max(meaning - doubt - _UNRELATED, 0)
    return Ranked(candidate, share, score, bears)


def _heed_the_brain(ranked: Sequence[Ranked]) -> None:
    """Reorder the notes among themselves as the brain ranks them,
    since it knows their links and dates."""
    notes = [it for it in ranked if it.candidate.standing is not None]
    best = max((it.score for it in notes if it.bears), default=0)
    scores = sorted((it.score for it in notes), reverse=True)
    notes.sort(key=lambda it: -(it.candidate.standing or 0))
    for it, score in zip(notes, scores, strict=True):
        from_brain = best * (it.candidate.standing or 0)
        it.score, it.bears = (
            max(score, _ON_THE_BRAINS_WORD * from_brain),
            it.bears or from_brain > best / 2,
        )


def _one_of_each(ranked: Sequence[Ranked], now: datetime) -> list[Ranked]:
    """Keep one result for each series, and for each mail that was delivered twice."""
    alike: dict[object, list[Ranked]] = {}
    for it in ranked:
        match record := it.candidate.record:
            case CalendarEvent():
                key = grouping.series_of(record)
            case Mail():
                key = (record.sender, record.subject, record.text, record.date)
            case _:
                key = (type(record), record.id)
        alike.setdefault(key, []).append(it)

    def chosen(group: list[Ranked]) -> Ranked:
        # An occurrence with its own text is found by that text.
        most = max(it.share.words for it in group)
        return min((it for it in group if it.share.words >= _NEARLY * most), key=nearness)

    def nearness(it: Ranked) -> tuple[bool, float]:
        record = it.candidate.record
        return grouping.nearness(record, now) if isinstance(record, CalendarEvent) else (False, 0)

    return list(map(chosen, alike.values()))


def _timeliness(record: Searched, now: datetime) -> float:
    def recency(moment: datetime) -> float:
        apart = abs(moment.timestamp() - now.timestamp())
        return 1 - _FOR_RECENCY * apart / (apart + _RECENT_SECONDS)

    match record:
        case CalendarEvent():
            return recency(record.start) * (_WHEN_OVER if grouping.nearness(record, now)[0] else 1)
        case Mail():
            return recency(record.date)
        case Task(status="done"):
            return _WHEN_OVER
    return 1


def _place_people(ranked: Sequence[Ranked], asked: Sequence[Term]) -> None:
    """Adjust contacts' scores. A query that only names someone is about records involving them."""
    bearing = sorted((it for it in ranked if it.bears), key=lambda it: -it.score)
    others = [it for it in bearing if not isinstance(it.candidate.record, Contact)]
    others = [it for it in others if it.score >= _BESIDE_THE_BEST * others[0].score]
    people = [(it, one) for it in bearing if isinstance(one := it.candidate.record, Contact)]
    people.sort(key=lambda it: (-it[0].share.words, bool(it[1].source), not it[1].is_known))
    ceiling = math.inf
    for at, (it, contact) in enumerate(people):
        lacks = [term for term in asked if term.word not in it.share.has and not term.is_doubtful]
        details = terms(detail_names(contact, asked))
        is_asked_for = all(term.is_light for term in lacks) and any(
            term.stem in details for term in asked
        )
        if not others:
            pass
        elif is_asked_for and at < _ASKED_FOR:
            it.score = max(it.score, others[0].score * _JUST_ABOVE)
        elif contact.source and lacks:
            it.bears = False
            continue
        elif at < _ONLY_NAMED:
            ahead = [one for one in others if any(term.word in one.share.has for term in lacks)]
            ahead += others[:1] * bool(contact.source)
            it.score = min([it.score, *(_JUST_BELOW * one.score for one in ahead)])
        else:
            it.score = min(it.score, _JUST_BELOW * others[-1].score)
        # A stranger whose whole name is "Jo" does not come before the owner's Jo.
        it.score = min(it.score, ceiling)
        ceiling = it.score * _A_HAIR_BELOW


def _lift_last_words(ranked: Sequence[Ranked]) -> None:
    mails = {record: it for it in ranked if isinstance(record := it.candidate.record, Mail)}
    for thread in grouping.threads({mail: it.candidate.last_word for mail, it in mails.items()}):
        if len(thread) > 1 and (scores := [mails[it].score for it in thread if mails[it].bears]):
            last = mails[grouping.last_word(thread)]
            # What was agreed is often in the mail before the owner's "Fine, see you there".
            if theirs := [it for it in thread if it.status == "received"]:
                before = mails[grouping.last_word(theirs)]
                before.score, before.bears = max(scores) * 1.0005, True
            last.score, last.bears = max(scores) * 1.001, True
