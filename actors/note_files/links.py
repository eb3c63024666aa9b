"""The links in a note, and the names by which a link may call one."""

import html
import re
import unicodedata
from urllib.parse import unquote

_MAX_LINKS = 1000
#: A file's name may have spaces and unpaired brackets, which CommonMark refuses and apps write.
#: It ends before the next link, or a name later in the line would swallow that.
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
    """Wiki links; and Markdown's, inline or by reference, and HTML's, that lead to a note."""
    targets = (
        re.split(r"\\?[|#^]", wiki)[0] if wiki else _unescaped(file or page)
        for wiki, file, page in _LINK.findall(text)
        if "://" not in file
    )
    return tuple(filter(None, dict.fromkeys(map(link_name, targets))))[:_MAX_LINKS]


def link_name(target: str) -> str:
    """As in Obsidian, in any case, and with as many of its folders as are given."""
    # macOS may store a name with its accents apart.
    plain = unicodedata.normalize("NFC", target.strip().casefold())
    parts = [it for it in plain.split("/") if it not in ("", ".", "..")]
    return re.sub(r"\.(?:md|markdown|txt)$", "", "/".join(parts))


def names_of(path: str) -> list[str]:
    """Logseq spells a name's slashes as "___" in its file's, and other marks as in a URL."""
    spellings = dict.fromkeys((path, unquote(path).replace("___", "/")))
    each = (link_name(it).split("/") for it in spellings)
    return ["/".join(parts[at:]) for parts in each for at in range(len(parts))]


def _unescaped(target: str) -> str:
    """A backslash that escapes nothing parts folders, as on Windows."""
    bare = re.sub(r"\\([ !-/:-@\[-`{-~])", r"\1", target).replace("\\", "/")
    return unquote(re.sub(r"&#?\w+;", lambda it: html.unescape(it[0]), bare))
