"""Times and schedules as the commands show them to the owner."""

from datetime import datetime

from launcher.home import Home
from launcher.settings_file import load_settings
from launcher.zone import owner_zone
from protocol.reminders import Reminder
from protocol.routines import Routine


def owner_now() -> datetime:
    return datetime.now(owner_zone(load_settings(Home.find()).assistant))


def repeat_rule(record: Reminder | Routine) -> str:
    """Return how the record repeats, without its start, or "" if it does not."""
    return record.when.rpartition(", from ")[0] if record.repeat else ""
