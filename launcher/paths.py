"""Turn a path typed by the user into a Path."""

import os
from pathlib import Path


def typed_path(text: str) -> Path:
    """Expand `~`. Like a shell, leave an unknown `~name` as it is, where `Path` would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
