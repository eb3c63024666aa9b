"""HiroError and its codes: the only exception that crosses processes and reaches the user."""

from enum import StrEnum


class Code(StrEnum):
    INVALID = "invalid"
    AMBIGUOUS = "ambiguous"
    NOT_FOUND = "not-found"
    CONFLICT = "conflict"
    TOO_LARGE = "too-large"
    SETTINGS = "settings"
    NOT_RUNNING = "not-running"
    UNAVAILABLE = "unavailable"
    DRAINING = "draining"
    BUSY = "busy"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    NO_REPLY = "no-reply"
    DENIED = "denied"
    STORAGE = "storage"
    MODEL = "model"
    CONTEXT = "context"
    INTERNAL = "internal"


class HiroError(Exception):
    """An expected failure. Its message names the cause and, if there is one, the remedy."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
