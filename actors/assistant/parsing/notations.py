"""Parsers for the tool-call syntax of each model family. Each takes the text and a position, and
returns the calls and their end position, or raises ValueError."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from protocol.completion import Call, JsonSchema

Read = tuple[list[Call], int]

_JSON = json.JSONDecoder(strict=False)
_BLANK = re.compile(r"\s*")
_PARAMETER = re.compile(r"\s*<parameter=([^>\n]+)>\n?")
# A closing tag inside a value is data unless what follows it continues the call.
_PARAMETER_END = re.compile(r"\n?</parameter>(?=\s*(?:<parameter=|</function>|</tool_call>|\Z))")
_FUNCTION_END = re.compile(r"\s*</function>")
_GEMMA_QUOTE = re.compile(r'<\|"\|>|<escape>')
_GEMMA_WORD = re.compile(r"[^\s:,{}\[\]]+")


def json_value(text: str, at: int) -> tuple[Any, int]:
    return _JSON.raw_decode(text, _past_blanks(text, at))


def arguments_of(given: Any) -> Any:
    """Empty means none, and JSON wrapped in a string is unwrapped, however many times."""
    while isinstance(given, str) and given.strip():
        given = _JSON.decode(given)
    return {} if given is None or isinstance(given, str) else given


def json_calls(text: str, at: int) -> Read:
    value, end = json_value(text, at)
    if isinstance(value, dict):
        value = next((value[key] for key in ("steps", "tool_calls") if key in value), [value])
    if not isinstance(value, list):
        raise ValueError("not a call")
    calls = [_call_in(item) for item in value]
    if joined := re.compile(r"\s*[;,]?\s*(?=\{)").match(text, end):
        more, end = json_calls(text, joined.end())
        calls += more
    return calls, end


def _call_in(item: Any) -> Call:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    name = item.get("name", item.get("tool")) if isinstance(item, dict) else None
    if not isinstance(name, str):
        raise ValueError("not a call")
    for key in ("arguments", "parameters", "args"):
        if key in item:
            return Call(name, arguments_of(item[key]))
    beside = {key: it for key, it in item.items() if key not in ("name", "tool", "type", "id")}
    return Call(name, beside)


def named_json_call(name: str, text: str, at: int) -> Read:
    value, end = json_value(text, at)
    return [Call(name, arguments_of(value))], end


def xml_call(name: str, text: str, at: int, tools: Mapping[str, JsonSchema]) -> Read:
    """Parse Qwen's XML parameters, typed by the tool's schema, or Llama's JSON body."""
    if text.startswith("{", _past_blanks(text, at)):
        return named_json_call(name, text, at)
    properties = tools.get(name, {}).get("properties", {})
    arguments = {}
    while opening := _PARAMETER.match(text, at):
        closing = _PARAMETER_END.search(text, opening.end())
        if closing is None:
            raise ValueError("cut off")
        written = text[opening.end() : closing.start()]
        arguments[opening[1]] = _typed(written, properties.get(opening[1], {}))
        at = closing.end()
    if end := _FUNCTION_END.match(text, at):
        return [Call(name, arguments)], end.end()
    if text[at:].strip() not in ("", "</tool_call>"):
        raise ValueError("cut off")
    return [Call(name, arguments)], at


def _typed(written: str, form: JsonSchema) -> Any:
    kinds = form.get("type") or form.get("anyOf") or "string"
    try:
        return (
            written
            if "string" in str(kinds) and "array" not in str(kinds)
            else _JSON.decode(written)
        )
    except ValueError:
        return written  # The tool's own check will name what is wrong with it.


def gemma_call(name: str, text: str, at: int) -> Read:
    value, end = _gemma_value(text, at)
    return [Call(name, value)], end


def _gemma_value(text: str, at: int) -> tuple[Any, int]:
    at = _past_blanks(text, at)
    if quote := _GEMMA_QUOTE.match(text, at):
        end = text.index(quote[0], quote.end())
        return text[quote.end() : end], end + len(quote[0])
    if text.startswith('"', at):
        return json_value(text, at)
    if text.startswith(("{", "["), at):
        return _gemma_collection(text, at)
    word = _GEMMA_WORD.match(text, at)
    if word is None:
        raise ValueError("cut off")
    return _typed(word[0], {"type": "any"}), word.end()


def _gemma_collection(text: str, at: int) -> tuple[Any, int]:
    closer = "}" if text[at] == "{" else "]"
    items = []
    at = _past_blanks(text, at + 1)
    while not text.startswith(closer, at):
        item, at = _gemma_value(text, at)
        if closer == "}":
            at = _past_blanks(text, at)
            if not text.startswith(":", at):
                raise ValueError("no value")
            value, at = _gemma_value(text, at + 1)
            item = (str(item), value)
        items.append(item)
        at = _past_blanks(text, at)
        at = _past_blanks(text, at + text.startswith(",", at))
    return dict(items) if closer == "}" else items, at + 1


def python_calls(source: str) -> list[Call]:
    """Parse, without running, calls such as `[add_task(title="x"), list_tasks()]`."""
    try:
        tree = ast.parse(source.strip(), mode="eval").body
        return [_python_call(it) for it in (tree.elts if isinstance(tree, ast.List) else [tree])]
    except (SyntaxError, TypeError, MemoryError):
        raise ValueError("not a call") from None


def _python_call(node: ast.expr) -> Call:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)) or node.args:
        raise ValueError("not a call")
    return Call(node.func.id, {str(it.arg): ast.literal_eval(it.value) for it in node.keywords})


def _past_blanks(text: str, at: int) -> int:
    blank = _BLANK.match(text, at)
    return blank.end() if blank else at
