"""Highlights the matched words in a search result."""

import re
from collections.abc import Collection

from markupsafe import Markup, escape

from actors.text.terms import places

#: Markdown syntax to strip. A snippet is a one-line fragment, so a parser could not read it.
_SYNTAX = re.compile(
    r"(?<!\S)(?:#{1,6} |\|[-:| ]*(?!\S)|- \[[ xX]\] )|\*\*|`+|!?\[\[(?:[^\[\]|]*\|)?|\]\]"
    r"|!?\[([^\[\]]*)\]\([^()]*\)"
)


def marked(text: str, words: Collection[str]) -> Markup:
    shown, done = [], 0
    for start, end in places(text, words):
        shown += [escape(text[done:start]), Markup("<mark>{}</mark>").format(text[start:end])]
        done = end
    return Markup().join([*shown, text[done:]])


def without_markdown(snippet: str) -> str:
    return " ".join(_SYNTAX.sub(r"\1", snippet).split())
