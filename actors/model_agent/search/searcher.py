"""Gathers a search's candidates: by their words, by their meaning, and from the brain."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import islice
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from actors.assistant.search import matches, whole_notes
from actors.assistant.search.lexical import Counts
from actors.assistant.search.passages import parts
from actors.assistant.search.query_terms import Term, terms_of, typo_corrections
from actors.assistant.search.ranking import Candidate, is_related, rank
from actors.assistant.search.semantic import QueryEmbedding, sense_of
from actors.model_agent.search.embedding import MAKER
from actors.model_agent.search.nearest import Near, Nearest, by_item
from protocol.cancel import Cancel
from protocol.errors import HiroError
from protocol.memory import DEFAULT_OWNER, BrowseNotes, FindNotes
from protocol.people import Contact
from protocol.recall import Consulted, ConsultNotes, Found, Hit, NearNote
from protocol.search import KINDS, Findings, Passage, RecordKind, Search, SearchNotes
from store.assistant.contacts import StoredContacts
from store.assistant.mail import MailIndex
from store.assistant.notes import StoredNotes
from store.assistant.searching import Index, Item
from store.assistant.vectors import StoredVectors
from store.database import Database

#: Candidates from each source, unless more are asked for.
_CANDIDATES = 20
_NEAR_NOTES = 100
#: The most typos to correct, as each costs hundreds of look-ups.
_MOST_TYPOS = 3


class Outside(Protocol):
    """The searcher's access to the embedding model and the bridge."""

    def embed(
        self, texts: Sequence[str], cancel: Cancel, *, keep: bool
    ) -> Sequence[bytes] | None: ...

    def lack(self) -> str | None:
        """Say why vectors cannot be made: "" if the owner turned them off, None if they can be."""

    def consult(self, request: ConsultNotes, cancel: Cancel, *, waits: bool) -> Consulted: ...


class Pool(Struct, frozen=True):
    request: Search
    kinds: tuple[RecordKind, ...]
    candidates: list[Candidate]
    counts: Counts
    doubt: float
    now: datetime
    #: Whether the bridge says that notes may reach a model. False if it did not answer.
    notes_allowed: bool
    gaps: tuple[str, ...]
    #: If they are to be read: the notes that may be meant, each from its beginning.
    to_read: tuple[Passage, ...] = ()

    def findings(self, *, for_prompt: bool) -> Findings:
        ranked = rank(self.request.query, self.candidates, self.counts, self.doubt, self.now)
        best = matches.best(ranked, self.request.limit, for_prompt=for_prompt)
        if self.request.to_read:
            best = whole_notes.opened(self.request, best, self.to_read)
        return Findings(best, self.kinds, gaps=self.gaps)

    def without_notes(self) -> "Pool":
        others = [it for it in self.candidates if not isinstance(it.record, Passage)]
        kinds = tuple(it for it in self.kinds if it != "note")
        return replace(self, candidates=others, kinds=kinds, to_read=())


class Searcher:
    def __init__(
        self, database: Database, now: Callable[[], datetime], outside: Outside, *, has_recall: bool
    ) -> None:
        self._database = database
        self._now = now
        self._outside = outside
        self._has_recall = has_recall
        self._vectors = StoredVectors(database, MAKER)
        self._nearest = Nearest(self._vectors)

    def gather(
        self,
        request: Search,
        cancel: Cancel,
        asker: Literal["owner", "turn"],
        hidden: Collection[str] = (),
    ) -> Pool:
        """`hidden` names the accounts that are left out."""
        kinds = tuple(it for it in KINDS if it in (request.kinds or KINDS))
        kinds = tuple(it for it in kinds if it != "note" or self._has_recall)
        terms, now, most = terms_of(request.query), self._now(), max(request.limit, _CANDIDATES)
        sense = self._sense(request.query, cancel) if terms else None
        gaps = [] if request.to_read else self._lack_of_vectors()
        consulted, notes = Consulted((), 0, False), list[Candidate]()
        try:
            if "note" in kinds and (terms or request.to_read):
                asking = ConsultNotes(request.query, DEFAULT_OWNER, most, asker)
                consulted, notes = self._notes(asking, sense, cancel)
        except HiroError as error:
            cancel.check()
            kinds = tuple(it for it in kinds if it != "note")
            gaps.append(f"Notes were not searched. {error.message}")
        if "mail" in kinds:
            gaps += MailIndex(self._database.rows).gaps()
        if consulted.pending and (consulted.allowed or not request.to_read):
            gaps.append("Some notes are not indexed yet. `hiro memory sync` waits for them.")

        def is_wanted(kind: str, holder: str) -> bool:
            return kind != "note" and kind in kinds and holder not in hidden

        near = list(islice(self._nearest.to(sense, is_wanted), most)) if sense else []
        with self._database.read() as session:
            index = Index(session, now, kinds, hidden)
            counts = Counts(
                index.size(), {it: index.holders(it.word) for it in terms if not it.is_key}
            )
            items = dict.fromkeys([*_with_words(index, terms, counts, most), *near])
            lasts = index.latest_in_threads([it.record for it in items if it.kind == "mail"])
            records = index.records(index.without_copies(items | dict.fromkeys(lasts.values())))
            people = _people(
                StoredContacts(session), terms if "contact" in kinds else (), counts, most
            )
        meanings = by_item(sense, self._vectors.of(records)) if sense else {}
        found = [Candidate(record, *meanings.get(it, ())) for it, record in records.items()]
        for item, it in zip(records, found, strict=True):
            if item.kind == "mail":
                it.last_word = lasts.get(item.record, item).record
        found += (Candidate(it) for it in people if it.account not in hidden)
        doubt, allowed = sense.doubt if sense else 0, consulted.allowed
        pool = Pool(request, kinds, found + notes, counts, doubt, now, allowed, tuple(gaps))
        if request.to_read and "note" in kinds:
            return replace(
                pool, to_read=self._to_read(request, [it.number for it in consulted.hits])
            )
        return pool

    def search_notes(self, request: SearchNotes, cancel: Cancel) -> Found:
        is_asked = self._has_recall and terms_of(request.query)
        sense = self._sense(request.query, cancel) if is_asked else None
        asking = ConsultNotes(request.query, request.owner, request.limit, "owner")
        consulted, _ = self._consult(asking, sense, cancel, waits=True)
        return Found(consulted.hits, consulted.pending)

    def _to_read(self, request: Search, hits: list[int]) -> tuple[Passage, ...]:
        with self._database.read() as session:
            index, notes = Index(session, self._now()), StoredNotes(session)
            if request.query:
                named = notes.find(FindNotes(DEFAULT_OWNER, request.query))
                numbers = [*hits, *(it.number for it in named)]
            else:
                latest = notes.browse(BrowseNotes(DEFAULT_OWNER, request.limit))
                numbers = list(request.among) or [it.number for it in latest]
            read = index.records(index.notes(numbers, DEFAULT_OWNER), whole_notes.SCANNED + 1)
        return tuple(it for it in read.values() if isinstance(it, Passage))

    def _sense(self, query: str, cancel: Cancel) -> QueryEmbedding | None:
        def embed(texts: Sequence[str], *, keep: bool = False) -> Sequence[bytes] | None:
            return self._outside.embed(texts, cancel, keep=keep)

        return sense_of(query, embed) if self._vectors.are_usable() else None

    def _lack_of_vectors(self) -> list[str]:
        if (lack := self._outside.lack()) is not None:
            return [lack] if lack else []
        missing = self._vectors.count_missing()
        wait = "so only their words were searched. `hiro memory sync` waits for them."
        return [f"{missing:,} of the records have no vector yet, {wait}"] if missing else []

    def _notes(
        self, asking: ConsultNotes, sense: QueryEmbedding | None, cancel: Cancel
    ) -> tuple[Consulted, list[Candidate]]:
        with self._database.read() as session:
            if not Index(session, self._now()).has_notes(asking.owner):
                return Consulted((), 0, True), []
        consulted, near = self._consult(asking, sense, cancel, waits=False)
        with self._database.read() as session:
            index = Index(session, self._now())
            items = index.notes([it.number for it in consulted.hits], asking.owner)
            read = index.records(items, matches.SHORT_NOTE_CHARACTERS + 1)
        openings = {it.record: record for it, record in read.items() if isinstance(record, Passage)}

        def candidate(hit: Hit) -> Candidate:
            note, (cosine, part) = openings[hit.number], near.get(hit.number, (None, 0))
            if len(note.text) > matches.SHORT_NOTE_CHARACTERS:
                note, part = replace(note, text=hit.snippet), 0
            return Candidate(note, cosine, part, hit.score / (consulted.hits[0].score or 1))

        return consulted, [candidate(it) for it in consulted.hits if it.number in openings]

    def _consult(
        self, asking: ConsultNotes, sense: QueryEmbedding | None, cancel: Cancel, *, waits: bool
    ) -> tuple[Consulted, dict[int, Near]]:
        """Search notes through the bridge.
        It alone ranks them, so it is told which are semantically near."""
        if sense is None:
            return self._outside.consult(asking, cancel, waits=waits), {}
        nearest = self._nearest.to(sense, lambda *it: it == ("note", asking.owner))
        near = {it.record: found for it, found in islice(nearest.items(), _NEAR_NOTES)}
        told = tuple(
            NearNote(number, it.cosine, is_related(it.cosine, sense.doubt))
            for number, it in near.items()
        )
        consulted = self._outside.consult(replace(asking, near=told), cancel, waits=waits)
        # Of a note that has none of the words, the bridge can only give the opening.
        by_meaning = [it.number for it in consulted.hits if it.by_meaning]
        with self._database.read() as session:
            index = Index(session, self._now())
            items = index.notes(by_meaning, asking.owner)
            read = {it.record: note for it, note in index.records(items).items()}
        hits = (
            replace(it, snippet=" ".join(parts(read[it.number])[near[it.number].part :][:2]))
            if it.number in read
            else it
            for it in consulted.hits
        )
        return replace(consulted, hits=tuple(hits)), near


def _people(
    contacts: StoredContacts, terms: Sequence[Term], counts: Counts, most: int
) -> list[Contact]:
    """Find matching contacts. They have their own index of unstemmed names, and no vectors."""
    unknown = [it for it in terms if not contacts.called([it.word], 1, or_described=True)]
    misspelt = (it.word for it in unknown if it.may_be_a_slip and not counts.holders[it])
    words = {form for it in terms for form in (it.word, it.stem, f"{it.word}s")}
    words.update(*map(typo_corrections, islice(misspelt, _MOST_TYPOS)))
    return contacts.with_any(words, (it.stem for it in unknown if len(it.stem) > 3), most)


def _with_words(index: Index, terms: Sequence[Term], counts: Counts, most: int) -> list[Item]:
    words = {it.word for it in terms if not it.is_key}
    unknown = (it for it in terms if it.may_be_a_slip and not counts.holders[it])
    found = index.with_any(words, most)
    for it in sorted(unknown, key=lambda it: -len(it.word))[:_MOST_TYPOS]:
        found += index.with_any(typo_corrections(it.word), most // 2)
    for it in (it for it in terms if it.is_key):
        found += index.with_the_name(it.word, most // 2, in_a_heading=it.is_doubtful)
    return found
