"""Resolves a name for several tasks: a project, a tag, a day or "those"."""

from msgspec.structs import replace

from actors.assistant.time import spans
from actors.assistant.tools.tool import Context, QuestionError, Reference
from actors.assistant.words import is_only_stop_words, key_words
from protocol.lists import ListTasks, Task
from protocol.records import every_page

MOST_AT_ONCE = 50
#: They say what kind of thing is named, and not which.
_NOUNS = frozenset(key_words("tasks project tag"))
_OPEN = ListTasks()


def listed(context: Context, request: ListTasks = _OPEN) -> list[Task]:
    return every_page(lambda after: context.read(replace(request, after=after)))


def under(name: str, request: ListTasks, context: Context) -> ListTasks | None:
    """The request, narrowed to the project of that name or else the tag, if there is one."""
    bare = " ".join(it for it in name.split() if not _NOUNS.issuperset(key_words(it)))
    for spelling in dict.fromkeys(filter(None, (name, bare))):
        for narrowed in (replace(request, project=spelling), replace(request, tag=spelling)):
            if any(context.read(replace(narrowed, statuses=(it,))) for it in ("open", "done")):
                return narrowed
    return None


def points_to_one(name: str) -> bool:
    """Whether `name` refers back to a project, as "that project" does. "IT" may be a real name."""
    rest = " ".join(it for it in name.split() if it.lower() not in ("project", "same"))
    return name.islower() and is_only_stop_words(rest)


def project_in_view(context: Context) -> str | None:
    """Return the project that the tasks shown last have in common, if any."""
    shown = context.recent[0] if context.recent else ()
    projects = {it.project for it in listed(context) if Reference.to(it) in shown}
    return projects.pop() if len(projects) == 1 else None


def named(said: str, context: Context, day: str | None = None) -> list[Task]:
    """Return the open tasks that `said` names. A project or tag takes precedence over titles."""
    days = spans.days_of(day, context.now) if day else [None]
    tasks = listed(context, ListTasks(due_from=days[0], due_to=days[-1], order="due"))
    words = set(key_words(said)) - _NOUNS
    if is_only_stop_words(said):
        shown = context.recent[0] if context.recent else ()
        tasks = tasks if day else [it for it in tasks if Reference.to(it) in shown]
    elif words:
        filed = [it for it in tasks if holds(said, it, context)]
        tasks = filed or [it for it in tasks if words <= set(key_words(it.title))]
    if len(tasks) > MOST_AT_ONCE:
        raise QuestionError(
            f"That is {len(tasks):,} tasks, and I change up to {MOST_AT_ONCE} at a time. "
            "Which do you mean? `hiro tasks edit` takes more."
        )
    return tasks


def holds(said: str, record: object, context: Context) -> bool:
    """Whether it is a task of the group that those words name."""
    if not isinstance(record, Task):
        return False
    groups = (record.project, *record.tags, "overdue" * record.is_overdue(context.now))
    words = set(key_words(said)) - _NOUNS
    whole = [own for it in filter(None, groups) if (own := set(key_words(it)) - _NOUNS) <= words]
    # "Home" is not the project "Home office".
    return bool(words) and words == set().union(*whole)
