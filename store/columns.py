"""Encode timestamps and JSON columns as plain text that any SQLite tool can read."""

from datetime import UTC, datetime
from typing import Any

import msgspec


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds")


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def from_json(text: str, expected: Any) -> Any:
    return msgspec.json.decode(text, type=expected)
