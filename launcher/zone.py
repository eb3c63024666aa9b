"""Determine the user's time zone, from the settings or the system."""

import warnings
from datetime import datetime, tzinfo
from typing import cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal

from launcher.settings import AssistantSettings


def owner_zone(settings: AssistantSettings) -> tzinfo:
    if settings.timezone:
        return ZoneInfo(settings.timezone)
    try:
        with warnings.catch_warnings(action="ignore"):
            return tzlocal.get_localzone()
    except (ZoneInfoNotFoundError, ValueError):
        # TZ may hold a rule, such as EST5, and not a name. Today's offset is all that we know.
        return cast(tzinfo, datetime.now().astimezone().tzinfo)
