"""The settings of accounts and reminders. docs/accounts.md describes each."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from protocol.message import Seconds

# Variables that locate the user's secret stores. Unlike the rest of DESKTOP, they outlast a login.
SECRET_STORES = (
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "GNUPGHOME", "PASSWORD_STORE_DIR"),
    "PYTHON_KEYRING_BACKEND",
)
# Login-session variables needed by the keyring, password commands and desktop notifications.
DESKTOP = (
    *("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"),
    *("XAUTHORITY", "XDG_CURRENT_DESKTOP", "USER", "LOGNAME", "PYTHON_KEYRING_*"),
    *SECRET_STORES,
)


class AccountSettings(Struct, frozen=True):
    sandbox: Literal["required", "none"] = "required"
    sync_seconds: Seconds = 300.0
    fresh_seconds: Annotated[float, Meta(ge=0, le=3600)] = 10.0
    timeout_seconds: Annotated[float, Meta(gt=0, le=30)] = 15.0
    send_delay_seconds: Annotated[float, Meta(ge=0, le=3600)] = 30.0
    writes_per_hour: Annotated[int, Meta(ge=1, le=1000)] = 30
    chat_messages_per_hour: Annotated[int, Meta(ge=1, le=3600)] = 300
    attachment_megabytes: Annotated[int, Meta(ge=0, le=1_000_000)] = 1000


class ReminderSettings(Struct, frozen=True):
    desktop: bool = True
    brief_at: Annotated[str, Meta(pattern=r"^(([01]?\d|2[0-3]):[0-5]\d|off)\Z")] = "08:00"
