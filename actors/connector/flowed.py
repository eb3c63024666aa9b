"""Unwraps format=flowed plain text (RFC 3676) back into paragraphs."""


def unwrapped(text: str, *, delete_space: bool) -> str:
    """Join soft-wrapped lines. `delete_space` (DelSp=yes) drops the space added at each wrap."""
    lines: list[list[str]] = []
    open_at = None  # The quote depth of the previous line, if it continues.
    for written in text.split("\n"):
        depth = len(written) - len(written.lstrip(">"))
        line = written[depth:].removeprefix(" ")
        is_signature = line == "-- "
        if depth != open_at or is_signature:
            lines.append([">" * depth + " " * bool(depth and line)])
        goes_on = line.endswith(" ") and not is_signature
        lines[-1].append(line[:-1] if goes_on and delete_space else line)
        open_at = depth if goes_on else None
    return "\n".join(map("".join, lines))
