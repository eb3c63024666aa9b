"""Decodes mail and calendar bytes to text, treating charsets as a browser does."""

import webencodings


def decode(data: bytes, declared: str | None = None) -> str:
    encoding = webencodings.lookup(declared or "") or webencodings.UTF8
    return str(webencodings.decode(data, encoding)[0]).replace("\0", "")
