"""Extracts a note's links, and the names by which other notes can link to it."""

import html
import re
import unicodedata
from urllib.parse import unquote

_MAX_LINKS = 1000
#: Allows spaces and unpaired brackets, which apps write although CommonMark forbids them. It stops
#: at the next link, so a file name later in the line cannot swallow that link.
_FILE = r"(?:(?!\]\(|\[\[)[^\n]){1,400}?\.(?:md|markdown|txt)"
#: A dot that begins no extension.
_DOT = r"\.(?![a-z]\w{0,5}[\#)])"
_LINK = re.compile(
    rf"""\[\[(?P<wiki>(?:[^\[\]\n]|\[[^\[\]\n]{{0,100}}\]){{1,600}})\]\]
    | (?:\]\(|^[ ]{{0,3}}\[[^\]\n]{{1,200}}\]:|\bhref=["'])[ \t]*<?
      (?P<file>{_FILE})(?=[>\#?)"']|[ \t]+["'()]|[ \t]*$)
    | \]\((?P<page>(?:[^\s().:\#\[\]]|{_DOT}|\([^\s()]{{0,100}}\)){{1,400}})[\#)]""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


def links(text: str) -> tuple[str, ...]:
    """Return the notes targeted by wiki, Markdown (inline or reference) and HTML links."""
    targets = (
        re.split(r"\\?[|#^]", wiki)[0] if wiki else _unescaped(file or page)
        for wiki, file, page in _LINK.findall(text)
        if "://" not in file
    )
    return tuple(filter(None, dict.fromkeys(map(link_name, targets))))[:_MAX_LINKS]


def link_name(target: str) -> str:
    """Normalize a link target as Obsidian does: any case, no extension, folders kept as given."""
    # macOS may store names with decomposed accents.
    plain = unicodedata.normalize("NFC", target.strip().casefold())
    parts = [it for it in plain.split("/") if it not in ("", ".", "..")]
    return re.sub(r"\.(?:md|markdown|txt)$", "", "/".join(parts))


def names_of(path: str) -> list[str]:
    """List the link names that match `path`, decoding Logseq's "___" for "/" and URL escapes."""
    spellings = dict.fromkeys((path, unquote(path).replace("___", "/")))
    each = (link_name(it).split("/") for it in spellings)
    return ["/".join(parts[at:]) for parts in each for at in range(len(parts))]


def _unescaped(target: str) -> str:
    """Unescape a link target. Any other backslash is a Windows path separator."""
    bare = re.sub(r"\\([ !-/:-@\[-`{-~])", r"\1", target).replace("\\", "/")
    return unquote(re.sub(r"&#?\w+;", lambda it: html.unescape(it[0]), bare))
