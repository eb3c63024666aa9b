"""Records to search for, and a stand-in for the embedding model."""

import struct
from datetime import timedelta

from protocol.agenda import CalendarEvent, Mail
from tests.support.turns import NOW


def mail(subject, text, days_ago=1, sender="Jo <jo@example.com>", **more):
    return Mail(0, sender, ("me@example.com",), subject, text, NOW - timedelta(days_ago), **more)


def event(title, days, **more):
    start = NOW + timedelta(days)
    return CalendarEvent(0, title, start, start + timedelta(hours=1), **more)


class Topics:
    """An embedding model with a dimension for each topic, and a last one for all else."""

    TOPICS = (("medicine", "penicillin", "medikament"), ("hotel", "staying"), ("milk",))

    def __init__(self):
        self.asked = []

    def embed(self, texts, *, keep=False):
        self.asked += texts
        rows = [[any(w in it.lower() for w in topic) for topic in self.TOPICS] for it in texts]
        return [struct.pack("<4f", *row, not any(row)) for row in rows]
