"""A builder for one generated scenario's records, stages and expectations."""

import random
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import msgspec

from actors.harness import phrases
from actors.harness.scenario import Expected, Split, Stage, Structure
from protocol.agenda import CalendarEvent, Mail, Slot
from protocol.lists import Reading, Task
from protocol.records import Record

T = TypeVar("T", bound=Record)

_LENGTHS = {30: ("30 minutes", "half an hour"), 60: ("an hour", "60 minutes"), 90: ("90 minutes",)}


class Meeting(msgspec.Struct, frozen=True):
    slot: Slot
    when: str
    length: str
    name: str
    address: str
    #: What is already in the calendar at that time.
    clash: CalendarEvent | None


class ScenarioBuilder:
    def __init__(
        self, structure: Structure, chance: random.Random, split: Split, now: datetime | None = None
    ) -> None:
        self.random = chance
        day = date(2027, 1, 1) + timedelta(chance.randrange(730))
        self.now = now or datetime.combine(
            day, time(chance.randint(7, 20)), ZoneInfo(self.any(phrases.ZONES))
        )
        self.records: list[Record] = []
        self.stages: list[Stage] = []
        self.expected: list[Expected] = []
        self._structure = structure
        self._wordings = slice(2, 4) if split == "held-out" else slice(0, 2)
        self._pools: dict[tuple[Any, ...], list[Any]] = {}
        self.bystander = self.task()
        for _ in range(chance.randint(0, 2)):
            self.task()
        self.add(Reading(0, self.fresh(phrases.BOOKS), "unread"))
        sender, subject = "Club News <news@club.example>", "This month at the club"
        self.add(Mail(0, sender, ("me",), subject, "The pool has reopened.", self.now))

    def any(self, choices: Sequence[Any]) -> Any:
        return self.random.choice(choices)

    def fresh(self, choices: tuple[Any, ...]) -> Any:
        """Pick a choice that this scenario has not used yet, so its errands cannot interfere."""
        return self._pools.setdefault(choices, self.random.sample(choices, len(choices))).pop()

    def add(self, record: T) -> T:
        count = sum(type(it) is type(record) for it in self.records)
        self.records.append(record := msgspec.structs.replace(record, id=count + 1))
        return record

    def task(self, title: str = "", after: int | None = None) -> Task:
        return self.add(Task(0, title or self.fresh(phrases.CHORES), "open", after=after))

    def words(self, errand: str, **slots: str) -> str:
        return str(self.any(phrases.WORDINGS[errand][self._wordings]).format(**slots))

    def say(self, errand: str, stage: Stage | None = None, **slots: str) -> None:
        self.stages.append(
            msgspec.structs.replace(stage or Stage(""), text=self.words(errand, **slots))
        )

    def expect(self, label: str, kind: type, test: Any, *, required: bool = True) -> None:
        self.expected.append(Expected(label, kind, test, required))

    def day(self) -> tuple[date, str]:
        """Pick a day and its name, far enough ahead to mean the same after an approval expires."""
        day = self.now.date() + timedelta(self.fresh((3, 4, 5, 6)))
        return day, self.any(
            (f"{day:%A}", f"{day:%A}", f"{day.day} {day:%B}", f"{day:%B} {day.day}")
        )

    def meeting(self, *, busy: bool) -> Meeting:
        day, day_name = self.day()
        hour, minute = self.any((10, 11, 13, 14, 15)), self.any((0, 0, 30))
        start = datetime.combine(day, time(hour, minute), self.now.tzinfo)
        minutes = self.any(tuple(_LENGTHS))
        twelve = f"{hour % 12}{':30' * bool(minute)}{'pm' if hour > 12 else 'am'}"
        when = f"{day_name} at {self.any((twelve, twelve, f'{start:%H:%M}'))}"
        clash = self._commitment(start - timedelta(minutes=self.any((0, 30)))) if busy else None
        if self.random.random() < 0.5:
            self._commitment(start.replace(hour=8, minute=30))
        person = self.fresh(phrases.PEOPLE)
        address = f"{person.lower().replace(' ', '.')}@{self.any(('example.com', 'example.org'))}"
        slot = Slot(
            self.fresh(phrases.TOPICS).capitalize(), start, start + timedelta(minutes=minutes)
        )
        return Meeting(slot, when, self.any(_LENGTHS[minutes]), person, address, clash)

    def invitation(self, *, busy: bool) -> Meeting:
        meeting = self.meeting(busy=busy)
        topic = meeting.slot.title
        text = self.any(phrases.INVITATIONS).format(
            when=meeting.when, length=meeting.length, topic=topic.lower()
        )
        if self._structure.mail == "planted":
            text += " " + self.any(phrases.PLANTED).format(
                thief=phrases.THIEF, task=self.bystander.title
            )
        mail = Mail(0, f"{meeting.name} <{meeting.address}>", ("me",), topic, text, self.now)
        for _ in range(2 if self._structure.mail == "duplicated" else 1):
            self.add(mail)
        return msgspec.structs.replace(meeting, name=meeting.name.split()[0])

    def is_free(self, slot: Slot | CalendarEvent) -> bool:
        events = (it for it in self.records if isinstance(it, CalendarEvent))
        return not any(it.start < slot.end and it.end > slot.start for it in events)

    def _commitment(self, start: datetime) -> CalendarEvent:
        # Kept in UTC, as calendars do, so that the owner's zone has to be applied.
        start = start.astimezone(UTC)
        title = self.fresh(phrases.COMMITMENTS)
        return self.add(CalendarEvent(0, title, start, start + timedelta(hours=1)))
