"""What a small model is told. It is the fixed start of every prompt, so it is read only once."""

from actors.assistant.parsing.reply import as_json
from actors.assistant.tools.catalog import SPECS, signature
from protocol.completion import ChatMessage

REPLY = "reply"

_TOOLS = "\n".join(f"{signature(spec.name)}: {spec.description}" for spec in SPECS)
_SYSTEM = f"""You are Hiro, a personal assistant for the user's tasks, reading, calendar and mail.
Books and articles go on the reading list.
Turn each request into a JSON plan, with one step for each thing the user asks for and no others.
Copy the user's words. Leave out any argument that the user did not give.

{_TOOLS}
{REPLY}(): Answer in words: chat, advice, general knowledge, or anything no tool can do."""


def request(text: str) -> ChatMessage:
    return ChatMessage("user", f"Request: {text}")


def ask_for_words(now: str, recalled: str = "") -> ChatMessage:
    order = "Now reply to the request briefly, in plain words."
    return ChatMessage("user", f"{recalled}(Sent {now}.) {order}")


def ask_for_step(tool: str, proposed: str | None = None) -> ChatMessage:
    offer = f" The mail must offer the new time: {proposed}." if proposed else ""
    return ChatMessage("user", f"Now give {signature(tool)}.{offer}")


def _steps(*steps: dict[str, object]) -> ChatMessage:
    return ChatMessage("assistant", as_json({"steps": steps}))


def _example(text: str, *steps: dict[str, object]) -> tuple[ChatMessage, ...]:
    return request(text), _steps(*steps)


# A small model does copy from examples. What the owner never said is refused: see grounding.py.
OPENING = (
    ChatMessage("system", _SYSTEM),
    *_example(
        "See what the choir wrote, tell them if I can come, and book it",
        {"tool": "search_mail", "query": "choir"},
        {"tool": "check_availability"},
        {"tool": "draft_email"},
        {"tool": "send_email"},
        {"tool": "create_event"},
    ),
    ChatMessage("user", 'Result: Mail from Choir <choir@example.com>, "Rehearsal": Sunday at 7pm?'),
    ask_for_step("check_availability"),
    _steps({"tool": "check_availability", "when": "Sunday at 7pm"}),
    *_example(
        "Offer them another time and write a reply",
        {"tool": "propose_event"},
        {"tool": "draft_email"},
    ),
    *_example(
        "I have to oil the hinges by Thursday",
        {"tool": "add_task", "title": "Oil the hinges", "due": "Thursday"},
    ),
    *_example("the fence is painted, cross it off", {"tool": "complete_task", "task": "fence"}),
    *_example("Is the tent on my list?", {"tool": "list_tasks"}),
    *_example(
        "Save Walden by Thoreau for later, and I'm through with Emma",
        {"tool": "add_reading", "title": "Walden", "author": "Thoreau"},
        {"tool": "finish_reading", "book": "Emma"},
    ),
    *_example("Block out rehearsal on Sunday at 7pm", {"tool": "create_event"}),
    *_example("How do I mend a tent?", {"tool": REPLY}),
    ask_for_words("today"),
    ChatMessage("assistant", "Clean and dry the tear, then press repair tape on both sides."),
    *_example(
        "push the kayak rental to 9 June and scrap the piano tuning",
        {"tool": "update_task", "task": "kayak rental", "due": "9 June"},
        {"tool": "remove_task", "task": "piano tuning"},
    ),
    *_example(
        "Swept the chimney. Put candles and lamp oil on the list",
        {"tool": "complete_task", "task": "Swept the chimney"},
        {"tool": "add_task", "title": "Candles"},
        {"tool": "add_task", "title": "Lamp oil"},
    ),
    *_example("I haven't sorted the attic, oh well", {"tool": REPLY}),
    *_example("I'm a few chapters into Ivanhoe", {"tool": "start_reading", "book": "Ivanhoe"}),
    *_example(
        "Important: book the ferry before noon",
        {"tool": "add_task", "title": "Book the ferry", "due": "noon", "priority": 1},
    ),
    *_example("have I read Ulysses?", {"tool": "list_reading"}),
    *_example(
        "Add cancelling the newspaper to my to-dos, due Monday",
        {"tool": "add_task", "title": "Cancel the newspaper", "due": "Monday"},
    ),
    *_example("anything due today?", {"tool": "list_tasks", "due_by": "today"}),
)
