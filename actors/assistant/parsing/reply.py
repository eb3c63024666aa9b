"""The one parser of a model's reply: which calls it makes, and what is left as prose.

It goes through the text once from the left, so a marker inside a call's string is only data.
Reasoning and mentions in prose are never calls, and a reply that was cut off runs nothing.
"""

import json
import re
from collections.abc import Mapping

from msgspec import Struct

from actors.assistant.parsing import notations as forms
from protocol.completion import Call, Echo, JsonSchema, Reply

_MAX_NESTING = 16
_NAME = r"[\w.-]+"
_MARKER = re.compile(
    rf"""(?<!`)(?:
      (?P<think><think>|\[THINK\]|<\|channel>thought)
    | (?P<unthink></think>|\[/THINK\]|<channel\|>)
    | (?P<harmony>(?:<\|start\|>assistant)?\ ?(?:to={_NAME}\ ?)?
        <\|channel\|>.{{0,200}}?<\|message\|>)
    | (?:<\|tool_call>|<start_function_call>)\s*call:(?P<gemma>{_NAME})
    | (?:<tool_call>\s*)?<function=(?P<xml>{_NAME})>
    | \[TOOL_CALLS\]\s*(?P<mistral>{_NAME})(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?
    | (?P<opening><tool_call>|<\|tool_call>|<start_function_call>|\[TOOL_CALLS\]|\[TOOL_REQUEST\]
        |<\|python_(?:tag|start)\|>|<\|tool_call_start\|>)
    | </tool_call>|</function>|<tool_call\|>|<end_function_call>|\[END_TOOL_REQUEST\]|</s>\s*\Z
    | <\|?(?:tool_response|start_function_response|end_of_turn)>|<turn\|>|<\|\w+\|>
    )""",
    re.VERBOSE,
)
_THOUGHT_END = re.compile(r"</think>|\[/THINK\]|<channel\|>|\Z")
_CHANNEL_END = re.compile(r"<\|(?:end|return|call)\|>|\Z")
_PYTHON = re.compile(rf"\s*(\[?\s*{_NAME}\(.*?\)\s*\]?)\s*(?=<\|\w+\|>|</tool_call>|\Z)", re.DOTALL)
_ATTEMPT = re.compile(rf"\s*(?:[{{\[<`]|call\b|{_NAME}\(|\Z)")
_FENCED = re.compile(r"```\w*\s*(.*?)\s*```", re.DOTALL)


class ParsedReply(Struct, frozen=True):
    calls: tuple[Call, ...] = ()
    text: str = ""
    #: Why nothing may run. `calls` then holds whatever could be made out, for the trace.
    error: str | None = None
    cut_off: bool = False
    echo: Echo | None = None


def read_reply(reply: Reply, tools: Mapping[str, JsonSchema]) -> ParsedReply:
    scan = _Scan(reply.content, tools)
    calls, error = scan.calls, scan.error
    if reply.calls:
        calls, error = [_structured(call) for call in reply.calls], None
    text = "".join(scan.prose).strip()
    if not (calls or error):
        try:
            if (unmarked := _unmarked(text, tools)) is not None:
                calls, text = unmarked, ""
        except (ValueError, RecursionError):
            error = "the call could not be read"
    if not all(isinstance(call.arguments, dict) and _plain(call.arguments) for call in calls):
        error = "the arguments were not a valid JSON object"
        calls = [call if _plain(call.arguments) else Call(call.name, None) for call in calls]
    if reply.cut_off and (error or scan.unclosed or not (calls or text)):
        error = "the reply was cut off"
    return ParsedReply(tuple(calls), "" if error else text, error, reply.cut_off, reply.echo)


def opens_with_reasoning(content: str) -> bool:
    marker = _MARKER.match(content.lstrip())
    return bool(marker and (marker["think"] or "analysis" in (marker["harmony"] or "")))


class _Scan:
    def __init__(self, text: str, tools: Mapping[str, JsonSchema]) -> None:
        self._text = text
        self._tools = tools
        self.calls: list[Call] = []
        self.prose: list[str] = []
        self.error: str | None = None
        #: The text ended inside reasoning, or where a call could have had more arguments.
        self.unclosed = False
        at = 0
        while marker := _MARKER.search(text, at):
            self.prose.append(text[at : marker.start()])
            try:
                at = self._take(marker)
            except (ValueError, RecursionError):
                self.error = "the call could not be read"
                at = self._find(_THOUGHT_END, marker.end()).start()
        self.prose.append(text[at:])

    def _take(self, marker: re.Match[str]) -> int:
        text, at = self._text, marker.end()
        calls: list[Call] = []
        if marker["think"]:
            at = self._skip_to(_THOUGHT_END, at)
        elif marker["unthink"]:
            # The template opened the reasoning, so all that came before was part of it.
            self.calls, self.prose, self.error = [], [], None
        elif header := marker["harmony"]:
            if recipient := re.search(rf"to=(?:functions\.)?({_NAME})", header):
                calls, at = forms.named_json_call(recipient[1], text, at)
            elif "analysis" in header:
                at = self._skip_to(_CHANNEL_END, at)
        elif marker["gemma"]:
            calls, at = forms.gemma_call(marker["gemma"], text, at)
        elif marker["xml"]:
            calls, at = forms.xml_call(marker["xml"], text, at, self._tools)
            self.unclosed = not text[at:].strip() and not text[:at].endswith(("</function>", "}"))
        elif marker["mistral"]:
            calls, at = forms.named_json_call(marker["mistral"], text, at)
        elif marker["opening"]:
            if not _ATTEMPT.match(text, at):
                self.prose.append(marker[0])
            elif python := _PYTHON.match(text, at):
                calls, at = forms.python_calls(python[1]), python.end()
            else:
                calls, at = forms.json_calls(text, at)
        self.calls += calls
        return at

    def _skip_to(self, end: re.Pattern[str], at: int) -> int:
        found = self._find(end, at)
        self.unclosed = not found[0]
        return found.end()

    def _find(self, end: re.Pattern[str], at: int) -> re.Match[str]:
        return next(end.finditer(self._text, at))


def _structured(call: Call) -> Call:
    name = call.name.partition("<|")[0].removeprefix("functions.").strip()
    try:
        return Call(name, forms.arguments_of(call.arguments), call.id)
    except (ValueError, RecursionError):
        return Call(name, call.arguments, call.id)


def _unmarked(text: str, tools: Mapping[str, JsonSchema]) -> list[Call] | None:
    """Without a marker, a call counts only as the whole message, and if it names a known tool."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if re.fullmatch(r'\{\s*"steps"\s*:\s*\[\s*\]\s*\}', text):
        return []
    try:
        if re.match(rf"\[\s*{_NAME}\(", text):
            calls, end = forms.python_calls(text), len(text)
        else:
            calls, end = forms.json_calls(text, 0)
    except (ValueError, RecursionError):
        begun = re.match(
            rf'(?:```\w*\s*)?[\[{{].{{0,60}}?"(?:name|tool)"\s*:\s*"({_NAME})"', text, re.S
        )
        if begun and begun[1] in tools:
            raise
        return None
    return calls if end == len(text) and any(call.name in tools for call in calls) else None


def _plain(value: object, depth: int = 0) -> bool:
    """Whether `value` can be stored and sent. A model can emit lone surrogates or huge numbers."""
    if isinstance(value, dict):
        value = [*value, *value.values()] if all(isinstance(it, str) for it in value) else ...
    if isinstance(value, list):
        return depth < _MAX_NESTING and all(_plain(item, depth + 1) for item in value)
    if isinstance(value, str):
        return not re.search("[\ud800-\udfff]", value)
    return value is None or (isinstance(value, int | float) and abs(value) < 2**63)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
