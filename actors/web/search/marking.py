"""A text with the words that a search found in it marked."""

import re
from collections.abc import Collection

from markupsafe import Markup, escape

from actors.text.terms import places

#: A snippet is cut from the middle of its note and put on one line, so no parser could read it.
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
