"""Keep digests of forgotten text, never the text itself, to recognise it if it comes back."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, delete, insert, select

from protocol.chat import Earlier
from store.assistant.actions import digester
from store.assistant.redaction import ERASED, without_lines
from store.assistant.rows import MarkRow
from store.assistant.text_similarity import Phrase, runs, words

_FORGOTTEN = "forgotten"
# A digest row's value is the phrase's word count, or this for a whole line.
_A_LINE = 0


class Digests:
    """Keyed digests of forgotten phrases, and of the lines that were erased with them."""

    def __init__(self, session: Session) -> None:
        self._digest = digester(session)
        marks = session.exec(select(MarkRow.name, MarkRow.value).where(_under(_FORGOTTEN))).all()
        self._names = {name for name, _ in marks}
        self._lengths = {length for _, length in marks} - {_A_LINE}

    def taken_from(self, said: Earlier) -> Earlier:
        return Earlier(self.erased(said.text), self.erased(said.answer))

    def erased(self, text: str) -> str:
        return without_lines(text, self._know) if self._names else text

    def _know(self, line: str) -> bool:
        # A transcript puts the speaker before a line.
        lines = (_spelled(words(it), _A_LINE) for it in (line, line.partition(": ")[2]))
        phrases = (_spelled(it, len(it)) for it in runs(words(line), self._lengths))
        return any(f"{_FORGOTTEN}:{self._digest(it)}" in self._names for it in (*lines, *phrases))


def keep_digests(session: Session, lines: Iterable[str], phrases: Iterable[Phrase] = ()) -> None:
    digest = digester(session)
    texts = [(said, _A_LINE) for it in lines if it != ERASED and (said := tuple(words(it)))]
    texts += ((it, len(it)) for it in phrases)
    marks = [{"name": f"{_FORGOTTEN}:{digest(_spelled(*it))}", "value": it[1]} for it in texts]
    if marks:
        session.exec(insert(MarkRow).prefix_with("OR IGNORE"), params=marks)


def tell_running(session: Session, turn_id: int, record: str, *, has_it: bool) -> None:
    """Tell a running turn that a record was forgotten. Even if not `has_it`, the turn may have read
    the record and be about to journal it."""
    session.merge(MarkRow(name=f"running:{turn_id}:{record}", value=has_it))


def while_running(session: Session, turn_id: int) -> dict[str, bool]:
    """Map each record forgotten during a turn to whether the turn is known to have seen it."""
    marks = session.exec(select(MarkRow).where(_under(f"running:{turn_id}")))
    return {it.name.split(":", 2)[2]: bool(it.value) for it in marks}


def clear_running(session: Session, turn_id: int) -> None:
    session.exec(delete(MarkRow).where(_under(f"running:{turn_id}")))


def _spelled(said: Iterable[str], length: int) -> str:
    return f"{_FORGOTTEN}:{length}:{' '.join(said)}"


def _under(prefix: str) -> ColumnElement[bool]:
    return col(MarkRow.name).between(f"{prefix}:", f"{prefix};")  # Unlike LIKE, it uses the index.
