"""Lists notes or reads one out, for the `recall` tool."""

from actors.assistant.answering.cards import card
from actors.assistant.search import whole_notes
from actors.assistant.tools.record_lookup import Candidate, find, is_a_pointer
from actors.assistant.tools.tool import Context, Found, listing
from actors.assistant.words import key_words
from actors.text.sanitise import TITLE_CHARACTERS, sanitised
from protocol.recall import MAX_QUERY_CHARACTERS
from protocol.search import Findings, Passage, Search, Source

NOT_ALLOWED = "I may not use your notes in answers. To let me, run `hiro memory allow`."
_KIND = "note"
_LISTED = 10
#: With this share of the words, a note is the one meant though its title has none of them.
_PLAINLY = 0.99


def listed(about: str, context: Context) -> Found:
    query = "" if is_a_pointer(about) else _subject(about)
    found = _search(context, query, limit=_LISTED + 1)
    if not (notes := _notes(found)):
        return _none(found, query)
    heading = "Your notes on that:" if query else "Your latest notes:"
    text = listing(heading, [_label(it) for it in notes[:_LISTED]], "hiro memory notes")
    command = "search" if query else "notes"
    more = f"\n`hiro memory {command}` shows more." * (len(notes) > _LISTED)
    return Found(text + more, notes[:_LISTED], _sources(notes[:_LISTED]), remarks=found.gaps)


def read_out(about: str, context: Context) -> Found:
    query = "" if is_a_pointer(about) else _subject(about)
    among = () if query else _pointed_to(about, context)
    found = _search(context, query, among, _LISTED if query else len(among) or 1)
    if not (notes := _notes(found)):
        return _none(found, query)
    titled = [it for it in notes if set(key_words(query)) <= set(key_words(it.title))]
    holding = [it.note for it in found.matches if it.note and it.words >= _PLAINLY]
    if not about:  # A small model may leave out the word by which the owner named it.
        typed = set(key_words(_subject(" ".join(context.typed[-1:]))))
        notes = [it for it in notes if typed.intersection(key_words(it.title))] or notes
    if len(likely := (titled or holding) if query else notes) == 1:
        note = likely[0]
    else:
        candidates = [Candidate(it, it.title, _label(it), _KIND) for it in likely or notes]
        said = query or (about if is_a_pointer(about) else "")
        note = find(said, candidates, _KIND, "about", context)
    text = card(note, context.now, size=whole_notes.CHARACTERS)
    rest = f" (`hiro memory show` has the rest of {_name(note)}.)" * note.text.endswith("…")
    return Found(text + rest, [note], _sources([note]))


def _pointed_to(about: str, context: Context) -> tuple[int, ...]:
    """Return the note id in a handle such as note#3, or else the ids of recently shown notes."""
    if (number := about.rpartition("#")[2]).isdecimal() and "#" in about:
        return (int(number[:18]),)
    shown = (it for group in context.recent[:3] for it in group if it.kind == Passage.__name__)
    return tuple(dict.fromkeys(it.id for it in shown))


def _subject(about: str) -> str:
    """Strip the word "note" from a query, since it matches every note."""
    words = [it for it in about.split() if key_words(it) != [_KIND]]
    return "" if is_a_pointer(subject := " ".join(words)) and "#" not in subject else subject


def _search(context: Context, query: str, among: tuple[int, ...] = (), limit: int = 1) -> Findings:
    request = Search(query[:MAX_QUERY_CHARACTERS], limit, ("note",), to_read=True, among=among)
    found: Findings = context.read(request)
    return found


def _notes(found: Findings) -> list[Passage]:
    return [it.note for it in found.matches if it.note]


def _none(found: Findings, query: str) -> Found:
    if found.notes_withheld or not ("note" in found.searched or found.gaps):
        return Found(NOT_ALLOWED, announce=True)
    if "note" not in found.searched:
        return Found(" ".join(found.gaps), announce=True)
    return Found(" ".join([f"I found no note{' about that' * bool(query)}.", *found.gaps]))


def _sources(notes: list[Passage]) -> list[Source]:
    return list(map(Source.of, notes))


def _label(note: Passage) -> str:
    return f'"{note.title}" ({_name(note)})'


def _name(note: Passage) -> str:
    """Sanitise the file name, which is as untrusted as the note's text."""
    return sanitised(note.name, TITLE_CHARACTERS)
