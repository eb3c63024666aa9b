"""Reading and changing hiro.toml, with errors that name the key and the fix.

Every command loads its settings, so what only a file or a mistake needs is imported late.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from launcher.files import read_text, write_private
from launcher.home import Home
from launcher.settings import ENVIRONMENT, Settings, hours_of
from protocol.errors import Code, HiroError

_MAX_BYTES = 1024 * 1024
_KEYS = {name: getattr(Settings(), name).__struct_fields__ for name in Settings.__struct_fields__}


def load_settings(home: Home, environment: Mapping[str, str] = os.environ) -> Settings:
    given = dict(_read(home.settings)) if home.settings.exists() else {}
    origins = {setting: f"{home.settings}: {_label(*setting)}" for setting in given}
    for variable, setting in ENVIRONMENT.items():
        if setting in given and setting[1].endswith("api_key"):
            raise _wrong(origins[setting], f"does not belong in a file. Set {variable}")
    if environment.get("HIRO_MODEL_URL") and not given.get(("model", "url")):
        given.pop(("model", "name"), None)  # That names a GGUF file, not the server's model.
    withheld = _withheld(given, environment)
    for variable, setting in ENVIRONMENT.items():
        if environment.get(variable) and variable not in withheld:
            given[setting], origins[setting] = environment[variable], variable
    sections: dict[str, dict[str, Any]] = {}
    for (section, key), value in given.items():
        checked = check_setting(section, key, value, origins[section, key])
        sections.setdefault(section, {})[key] = checked
    return msgspec.convert(sections, Settings) if sections else Settings()


def save_settings(home: Home, section: str, values: Mapping[str, str | None]) -> None:
    """Set keys in `section`, or remove those given as None, preserving the rest of the file."""
    import tomlkit
    from tomlkit.items import Table

    text = read_text(home.settings, _MAX_BYTES) if home.settings.exists() else ""
    document = tomlkit.parse(text)
    spelling = next((name for name in document if name.lower() == section), section)
    table = document.setdefault(spelling, tomlkit.table())
    for key, value in values.items():
        written = next((it for it in table if it.lower() == key), key)
        if value:
            table[written] = value
        elif written in table:
            comment = getattr(getattr(table[written], "trivia", None), "comment", "")
            del table[written]
            if comment and isinstance(table, Table):
                table.add(tomlkit.comment(comment.lstrip("# ")))
    home.create()
    try:
        write_private(home.settings.resolve(), tomlkit.dumps(document).encode())
    except OSError as error:
        message = f"Cannot write {home.settings}: {error.strerror}. Nothing was changed."
        raise HiroError(Code.STORAGE, message) from None


def flatten(settings: Settings) -> dict[str, object]:
    return {
        _label(section, key): getattr(getattr(settings, section), key)
        for section, keys in _KEYS.items()
        for key in keys
    }


def model_url(text: str, origin: str) -> str:
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise _wrong(origin, "must be a URL such as http://127.0.0.1:1234/v1")
    if url.username or url.query:
        raise _wrong(origin, "must hold no password or query. Put a key in HIRO_MODEL_API_KEY")
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/') or '/v1'}"


def _withheld(given: Mapping[tuple[str, str], object], environment: Mapping[str, str]) -> set[str]:
    """Return the API key variables to ignore, so that a server chosen in the web app is not sent a
    key meant for another."""
    if environment.get("HIRO_MODEL_URL") or not given.get(("model", "key_entry")):
        return set()
    has_its_own_server = given.get(("improve", "model_url"))
    return {"HIRO_MODEL_API_KEY", *(() if has_its_own_server else ("HIRO_IMPROVE_API_KEY",))}


def _read(path: Path) -> Iterable[tuple[tuple[str, str], object]]:
    import tomllib

    try:
        document = tomllib.loads(read_text(path, _MAX_BYTES))
    except HiroError as error:
        raise HiroError(Code.SETTINGS, error.message) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise _wrong(
            str(path),
            f"is not valid TOML: {error}. Text needs straight quotes, and a Windows path needs "
            "'single' ones",
        ) from None
    for name, table in document.items():
        if not isinstance(table, dict):
            raise _unknown(path, "", name)
        if name.lower() not in _KEYS:
            nearest = _nearest(name, _KEYS)
            raise _wrong(f"{path}: [{name}]", f"is not a section. Did you mean [{nearest}]?")
        for key, value in table.items():
            if key.lower() not in _KEYS[name.lower()]:
                raise _unknown(path, name.lower(), key)
            yield (name.lower(), key.lower()), value


def check_setting(section: str, key: str, value: object, origin: str) -> object:
    from typing import Literal, get_args, get_origin

    kind = type(getattr(Settings(), section)).__annotations__[key]
    literal = next((k for k in (kind, *get_args(kind)) if get_origin(k) is Literal), None)
    if literal is not None:
        choices, chosen = get_args(literal), str(value).strip().lower()
        if chosen not in choices:
            raise _wrong(
                origin,
                f"cannot be {value!r}: it takes {', '.join(choices)}. "
                f"Did you mean {_nearest(chosen, choices)!r}?",
            )
        return chosen
    try:
        checked = msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _wrong(origin, f"cannot be {value!r}. {error}") from None
    if (section, key) == ("assistant", "working_hours"):
        try:
            hours_of(checked)
        except ValueError:
            complaint = f'cannot be {value!r}. Give hours within one day, such as "08:30-17:00"'
            raise _wrong(origin, complaint) from None
    if checked == "":
        return None
    if (section, key) in (("model", "url"), ("improve", "model_url")):
        return model_url(checked, origin)
    if key.endswith("api_key") and not (checked.isascii() and checked.isprintable()):
        raise _wrong(origin, "holds a line break or a character that no key has. Copy it again")
    if (section, key) == ("assistant", "timezone"):
        return _zone(checked, origin)
    return checked


def _zone(name: str, origin: str) -> str:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        nearest = _nearest(name, zoneinfo.available_timezones())
        if nearest.lower() == name.lower():
            return nearest
        raise _wrong(origin, f"cannot be {name!r}. Did you mean {nearest!r}?") from None


def _unknown(path: Path, section: str, key: str) -> HiroError:
    homes = [(other, key.lower()) for other, keys in _KEYS.items() if key.lower() in keys]
    known = {name: (part, name) for part, keys in _KEYS.items() for name in keys}
    if homes:
        nearest = homes[0]
    elif section:
        nearest = (section, _nearest(key, _KEYS[section]))
    else:
        nearest = known[_nearest(key, known)]
    return _wrong(
        f"{path}: {_label(section, key)}", f"is not a setting. Did you mean {_label(*nearest)}?"
    )


def _nearest(word: str, choices: Iterable[str]) -> str:
    from difflib import SequenceMatcher

    return max(choices, key=lambda it: SequenceMatcher(None, word.lower(), it.lower()).ratio())


def _label(section: str, key: str) -> str:
    return f"[{section}] {key}" if section else key


def _wrong(origin: str, complaint: str) -> HiroError:
    return HiroError(Code.SETTINGS, f"{origin} {complaint}{'' if complaint[-1] == '?' else '.'}")
