"""Reads and writes todo.txt: a task on each line, with the usual `due:`, `rec:` and `pri:`."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from urllib.parse import quote, unquote

from actors.model_agent.task_files import periods
from actors.model_agent.task_files.foreign import ForeignTask, due_of
from protocol.lists import Task

_DAY = r"\d{4}-\d\d-\d\d"
_OPENING = re.compile(
    rf"(?:(?P<done>x) (?:{_DAY} )?)?(?:\((?P<priority>[A-Z])\) )?(?:(?P<made>{_DAY}) )?"
)
#: The last three are Hiro's own. Any other word with a colon is part of the title.
_KEY = re.compile(r"(?i)(due|rec|pri|duetime|repeat|note):(\S+)")
#: After a sign, this is a phone number, an amount or a time. A label like it gets an underscore.
_NUMBER = r"[\d().,:;/%+$£€!?-]+"
_UNITS = {"d": "day", "w": "week", "m": "month", "y": "year", "b": periods.WEEKDAYS}
_PRIORITIES = "ABCDE"


def read(text: str, name: str, now: datetime) -> list[ForeignTask]:
    lines = enumerate((" ".join(it.split()) for it in text.split("\n")), 1)
    return [_task(f"Line {number}", line, now) for number, line in lines if line]


def write(tasks: Sequence[Task], now: datetime) -> str:
    return "".join(f"{' '.join(_words(it, now))}\n" for it in tasks)


def _task(place: str, line: str, now: datetime) -> ForeignTask:
    opening = _OPENING.match(line)
    assert opening
    task = ForeignTask(place, "", "done" if opening["done"] else "open", made=opening["made"] or "")
    words, keys = [], dict[str, str]()
    for word in line[opening.end() :].split():
        if (key := _KEY.fullmatch(word)) and key[1].lower() not in keys:
            keys[key[1].lower()] = key[2]
        elif not (word[0] in "+@" and word[1:]) or re.fullmatch(_NUMBER, word[1:]):
            words.append(word)
        elif word[0] == "+" and not task.project:
            task.project = _label(word)
        else:
            task.tags.append(_label(word))
    task.title = " ".join(words) or line
    task.notes.append(unquote(keys.get("note", "")))
    if re.fullmatch("[A-Z]", letter := opening["priority"] or keys.get("pri", "")):
        task.priority = _PRIORITIES.index(min(letter, _PRIORITIES[-1])) + 1
    if "due" in keys:
        try:
            day = date.fromisoformat(keys["due"])
            clock = time.fromisoformat(keys.get("duetime", "0000"))
            task.due = due_of(datetime.combine(day, clock), now.tzinfo)
        except ValueError:
            task.keep_as_text("date", keys["due"])
    if period := re.fullmatch(r"\+?(\d{0,4})([dwmyb])", keys.get("rec", "").lower()):
        task.repeat = periods.in_words(int(period[1] or 1), _UNITS[period[2]])
    elif "rec" in keys:
        task.keep_as_text("repeat", keys["rec"])
    task.repeat = unquote(keys.get("repeat", "")) or task.repeat
    return task


def _label(word: str) -> str:
    return word[2:] if re.fullmatch(f"_{_NUMBER}", word[1:]) else word[1:]


def _signed(sign: str, label: str) -> str:
    return sign + "_" * bool(re.fullmatch(_NUMBER, label)) + label.replace(" ", "_")


def _words(task: Task, now: datetime) -> Iterator[str]:
    letter = _PRIORITIES[task.priority - 1] if task.priority else ""
    title, is_done = " ".join(task.title.split()), task.status == "done"
    yield from ["x"] if is_done else [f"({letter})"] * bool(letter)
    if (opening := _OPENING.match(f"{title} ")) and opening[0]:
        # After its dates, a title such as "x marks the spot" is only a title.
        yield from [now.date().isoformat()] * (1 + is_done)
    yield title
    yield from [_signed("+", task.project)] if task.project else []
    yield from (_signed("@", it) for it in task.tags)
    yield from [f"due:{task.due}"] * bool(task.due)
    yield from [f"duetime:{task.due_at.astimezone(now.tzinfo):%H%M}"] if task.due_at else []
    yield from [f"pri:{letter}"] * bool(is_done and letter)
    if task.rule and not is_done:
        if (period := periods.period_of(task)) and not task.rule.until:
            yield f"rec:+{period[0]}{next(k for k, it in _UNITS.items() if it == period[1])}"
        else:
            yield f"repeat:{quote(task.repeat or '')}"
    yield from [f"note:{quote(task.note)}"] if task.note else []
