"""In-memory contacts for the simulated world, including those inferred from mail and events."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property

from protocol.agenda import CalendarEvent, Mail
from protocol.gathering import Sighting, gathered, in_a_mail, in_an_event
from protocol.lists import PAGE_ROWS
from protocol.people import Contact, ListContacts, name_words
from protocol.records import Record

#: Ids of inferred contacts start here, above those of a life's own contacts.
_FIRST_GATHERED = 100_001


class SimulatedContacts:
    def __init__(
        self, records: Mapping[str, Mapping[int, Record]], save: Callable[[Contact], Contact]
    ) -> None:
        self._records = records
        self.save = save

    @cached_property
    def listed(self) -> list[Contact]:
        stored = [it for it in self._records[Contact.__name__].values() if isinstance(it, Contact)]
        taken = {email.lower() for it in stored for email in (*it.emails, *it.former_emails)}
        seen: dict[str, list[Sighting]] = {}
        for _, it in self._sightings():
            seen.setdefault(it.email, []).append(it)
        numbered = enumerate(seen.items(), _FIRST_GATHERED)
        others = (gathered(at, own) for at, (email, own) in numbered if email not in taken)
        return [it for it in (*stored, *filter(None, others)) if it.status == "kept"]

    def get(self, number: int) -> Contact | None:
        return next((it for it in self.listed if it.id == number), None)

    def page(self, request: ListContacts) -> list[Contact]:
        def fits(it: Contact) -> bool:
            own = (*it.names, *it.descriptions, *it.other_words)
            has_all = all(any(word.startswith(start) for word in own) for start in starts)
            return has_all and not (request.own and it.source)

        starts = name_words(request.query) or request.query.split()
        exact = self.with_emails([request.query.strip().lower()])
        found = sorted(filter(fits, exact or self.listed), key=lambda it: name_words(it.name))
        ids = [0, *(it.id for it in found)]
        return found[ids.index(request.after) :][:PAGE_ROWS] if request.after in ids else []

    def called(self, words: Sequence[str], most: int, *, or_described: bool) -> list[Contact]:
        found = (
            it for it in self.listed if set(words) <= {*it.names, *it.descriptions * or_described}
        )
        return sorted(found, key=lambda it: (it.source is not None, not it.is_known))[:most]

    def with_emails(self, emails: Collection[str]) -> list[Contact]:
        return [it for it in self.listed if any(email.lower() in emails for email in it.emails)]

    def last_written_to(self, emails: Collection[str]) -> str | None:
        written = (
            (record.date, record.id, it.email)
            for record, it in self._sightings()
            if isinstance(record, Mail) and it.role == "recipient" and it.email in emails
        )
        return last[2] if (last := max(written, default=None)) else None

    def _sightings(self) -> Iterator[tuple[Record, Sighting]]:
        for it in (*self._records["Mail"].values(), *self._records["CalendarEvent"].values()):
            if isinstance(it, Mail) and not it.automated:
                found = in_a_mail(
                    it.status, it.sender, it.to + it.bcc, it.text, it.account, it.to_names
                )
                yield from ((it, one) for one in found)
            elif isinstance(it, CalendarEvent) and it.status == "confirmed":
                found = in_an_event(it.attendees, it.attendee_names, it.account)
                yield from ((it, one) for one in found)
