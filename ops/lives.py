"""Load the harness's lives (sample user data with test cases), parsing their files in-process."""

from collections.abc import Iterator
from pathlib import Path

from actors.connector import ics_files, mail_files
from actors.harness.life import Life
from actors.life_files.reading import folders_in, read_life
from protocol.calendar_jobs import ReadCalendars
from protocol.connector import Order, Report
from protocol.mail_jobs import ReadMail


def load_lives(folder: Path) -> list[Life]:
    return [read_life(it, _read) for it in folders_in(folder)]


def _read(order: Order) -> Iterator[Report]:
    if isinstance(order.job, ReadCalendars):
        return ics_files.read(order, order.job)
    assert isinstance(order.job, ReadMail)
    return mail_files.read(order, order.job)
