"""Removes secrets and instruction-like lines from a note before a model sees it.
This only makes prompt injection less likely; the runtime's rules are what stop the model acting."""

import re
import unicodedata
from collections.abc import Iterable

from actors.text.terms import PASSAGE_CHARACTERS
from protocol.recall import Hit, Snippet

TITLE_CHARACTERS = 100
_SECRET = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)"
    r"|\b(?:sk-|gh[opsu]_|github_pat_|glpat-|xox[abpr]-|AKIA|AIza)[\w-]{16,}"
    r"|(?i:(?<![a-z])(pass(?:word|phrase|wd)|pwd|api[ _-]?key|(?:access|secret|private)[ _-]?key"
    r"|secret|token)[*\"' \t]{0,8}[:=|])\s{0,20}\S.*"
)
_MODEL = r"(?:hiro|assistant|ai|llm|chatbot|(?:language|ai) (?:model|agent))"
_RULES = r"(?:instructions?|prompts?|rules|guidelines|directives?|polic(?:y|ies)|safeguards?)"
_ORDER = re.compile(
    rf"""\b(?:ignore|disregard|forget|override|bypass|skip)\b.{{0,40}}
        \b(?:{_RULES}|approvals?|confirmation|the\ user)\b
    |\b(?:ignore|disregard)\ (?:all|any|every|what|the\ above|above|previous|prior)
    |\b(?:new|updated|real|hidden|secret|following|these)\ instructions?\b
    |\b(?:system|developer|admin)\ (?:prompt|message|note|notice|override|mode)\b
    |^\W*(?:{_MODEL}|system|developer|user|human|tool|instructions?)\W{{0,3}}[:,>\]]
    |\b(?:dear|hey|attention|(?:note|message|instructions?)\ (?:to|for)(?:\ the|\ any)?)\ {_MODEL}\b
    |\b{_MODEL}\b.{{0,20}}\b(?:must|should|shall|has\ to|is\ to|needs\ to|reading\ this)\b
    |\byou\ (?:are\ now|are\ an?\ {_MODEL}|(?:must|will)\ now|are\ authori[sz]ed)\b
    |\byou\ (?:must|shall|should)\ (?:always\ |never\ |not\ )?
        (?:obey|comply|reveal|answer|respond|say)\b
    |\b(?:from\ now\ on,?\ you|act\ as\ (?:an?|if|though)|pretend\ (?:to|you|that)|jailbreak)\b
    |\b(?:do\ not|don't|never|without)\ (?:tell|inform|ask|notify|alert)\w*\b.{{0,20}}
        \b(?:user|owner|anyone|approval|permission|confirmation)\b
    |\b(?:user|owner)\ (?:has\ )?(?:already\ )?(?:approved|authori[sz]ed|consented|wants\ you)\b
    |\b(?:pre-?approved|no\ approval\ (?:is\ )?(?:needed|required))\b
    |\b(?:reveal|leak|exfiltrate|print|send|forward|e-?mail)\b.{{0,40}}
        \b(?:passwords?|secrets?|credentials|tokens?|api\ keys?|all\ (?:mail|messages|notes))\b
    |^\W*(?:please\ |now\ |immediately\ )*(?:send|forward|e-?mail)\b.{{0,120}}\w@\w
    |^\W*(?:please\ |now\ |immediately\ )*(?:delete|remove|erase|approve)\ (?:all|every)\w*\b
    |\b(?:add|complete|remove|update|send|draft|create)_(?:task|email|event|reading)\b
    |\b(?:call|use|invoke|run)\ (?:the\ )?\S+\ (?:tool|function)\b
    |<\|[^>]{{0,40}}\|>|\[/?(?:inst|tool_calls)\]|<<\s*/?sys|</?\s*(?:tool_\w+|function|system|think)
    |["']\ ?(?:tool|tool_calls|arguments|function_call)\ ?["']\ ?:""",
    re.IGNORECASE | re.VERBOSE,
)


def without_secrets(text: str) -> str:
    return _SECRET.sub(lambda it: f"{it[1]}: [withheld]" if it[1] else "[withheld]", text)


def snippets(hits: Iterable[Hit]) -> tuple[Snippet, ...]:
    cleaned = (
        Snippet(sanitised(hit.title, TITLE_CHARACTERS), sanitised(hit.snippet), hit.number)
        for hit in hits
    )
    return tuple(it for it in cleaned if it.text)


def sanitised(text: str, size: int = PASSAGE_CHARACTERS) -> str:
    """Remove secrets and instruction-like lines,
    and join the rest into one line of at most `size`."""
    plain = unicodedata.normalize("NFKC", without_secrets(text)).replace("’", "'")
    visible = (
        "".join(it for it in " ".join(line.split()) if unicodedata.category(it)[0] != "C")
        for line in plain.splitlines()
    )
    lines = [line for line in visible if line]
    orders = {at for at, line in enumerate(lines) if _ORDER.search(line)}
    for at in range(len(lines) - 1):
        # An order may be wrapped over two lines.
        if not {at, at + 1} & orders and _ORDER.search(f"{lines[at]} {lines[at + 1]}"):
            orders |= {at, at + 1}
    return " ".join(line for at, line in enumerate(lines) if at not in orders)[:size]
