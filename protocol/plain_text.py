"""Escape control characters in stored text before showing it in a terminal or a chat."""

import re

#: Control codes and direction overrides, by which stored text could drive or fool a screen.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
