"""The settings' types, defaults and environment overrides. docs/settings.md describes each."""

from datetime import time
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from launcher.account_settings import AccountSettings, ReminderSettings
from launcher.loop_settings import CanarySettings, ImproveSettings, SchedulerSettings
from protocol.message import BRIDGE, BUILDER, MESSENGER, MODEL_AGENT, SCHEDULER, WEB, Seconds

Port = Annotated[int, Meta(ge=1, le=65535)]


DEFAULT_PORTS = {"health": 8765, "web": 8000, "bus": 8001}


class Ports(Struct, frozen=True):
    health: Port | None = None
    web: Port | None = None
    bus: Port | None = None


class ModelSettings(Struct, frozen=True):
    url: str | None = None
    name: str | None = None
    api_key: str | None = None
    turns: Literal["auto", "planned", "native"] = "auto"
    context_tokens: Annotated[int, Meta(ge=2048, le=10_000_000)] | None = None
    threads: Annotated[int, Meta(ge=1, le=512)] | None = None
    embedding: Literal["auto", "none"] = "auto"
    load_seconds: Seconds = 900.0
    #: See launcher.model_keys.
    key_entry: Annotated[str, Meta(max_length=100)] | None = None


class AssistantSettings(Struct, frozen=True):
    timezone: str | None = None
    owner_name: Annotated[str, Meta(max_length=200)] | None = None
    max_steps: Annotated[int, Meta(ge=1, le=200)] = 24
    turn_seconds: Seconds = 600.0
    working_hours: str = "09:00-18:00"


def hours_of(text: str) -> tuple[time, time]:
    """Parse a range within one day, such as "8:30-17:00", or raise ValueError."""
    opens, closes = (
        time.fromisoformat(it.strip().zfill(2 + 3 * (":" in it))) for it in text.split("-")
    )
    if opens.tzinfo or closes.tzinfo or opens >= closes:
        raise ValueError(text)
    return opens, closes


class MemorySettings(Struct, frozen=True):
    recall_mode: Literal["off", "shadow", "active-read"] = "shadow"
    gbrain_path: str | None = None
    bun_path: str | None = None
    start_seconds: Annotated[float, Meta(gt=0, le=600)] = 120.0
    search_seconds: Annotated[float, Meta(gt=0, le=10)] = 3.0
    max_results: Annotated[int, Meta(ge=1, le=20)] = 5


class McpSettings(Struct, frozen=True):
    call_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30.0


class WebSettings(Struct, frozen=True):
    allowed_hosts: tuple[str, ...] = ()


class SupervisorSettings(Struct, frozen=True):
    restart_budget: Annotated[int, Meta(ge=0)] = 8
    restart_window_seconds: Seconds = 120.0
    memory_ceiling_mib: Annotated[int, Meta(ge=1)] = 1024
    log_mib: Annotated[float, Meta(gt=0, le=10_000)] = 10.0


class Settings(Struct, frozen=True):
    ports: Ports = Ports()
    model: ModelSettings = ModelSettings()
    assistant: AssistantSettings = AssistantSettings()
    memory: MemorySettings = MemorySettings()
    accounts: AccountSettings = AccountSettings()
    reminders: ReminderSettings = ReminderSettings()
    mcp: McpSettings = McpSettings()
    improve: ImproveSettings = ImproveSettings()
    scheduler: SchedulerSettings = SchedulerSettings()
    canary: CanarySettings = CanarySettings()
    web: WebSettings = WebSettings()
    supervisor: SupervisorSettings = SupervisorSettings()


_READ_BY = {
    MODEL_AGENT: ("model", "assistant", "memory", "improve", "accounts", "reminders", "mcp"),
    BRIDGE: ("memory",),
    SCHEDULER: ("scheduler", "canary", "improve"),
    WEB: ("web",),
    MESSENGER: (),
    BUILDER: ("improve",),
}


def renewed(running: Settings, fresh: Settings, restarted: tuple[str, ...]) -> Settings:
    """The settings in force once those actors have restarted. Ports stay, since they are bound."""
    sections = ["supervisor", *(section for actor in restarted for section in _READ_BY[actor])]
    return structs.replace(running, **{section: getattr(fresh, section) for section in sections})


#: Each variable overrides a setting: its section and key.
ENVIRONMENT = {
    "HIRO_MODEL_URL": ("model", "url"),
    "HIRO_MODEL": ("model", "name"),
    "HIRO_MODEL_API_KEY": ("model", "api_key"),
    "HIRO_MODEL_EMBEDDING": ("model", "embedding"),
    "HIRO_IMPROVE_API_KEY": ("improve", "model_api_key"),
    "MEMORY_RECALL_MODE": ("memory", "recall_mode"),
    "HIRO_GBRAIN_PATH": ("memory", "gbrain_path"),
    "HIRO_BUN_PATH": ("memory", "bun_path"),
}
