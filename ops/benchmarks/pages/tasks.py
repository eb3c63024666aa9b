"""Tasks, a third of them finished or removed, in one large project and very many small ones."""

from ops.benchmarks.pages.copying import repeat
from ops.benchmarks.rig import Rig
from protocol.lists import AddTask
from store.schema import ASSISTANT, opened

PAGES = (
    *("/", "/tasks", "/tasks?after=500", "/tasks/task?id=500"),
    *(f"/tasks?due={it}" for it in ("overdue", "today", "week", "never")),
    *("/tasks?project=large", "/tasks?project=project+7", "/tasks?tag=often", "/tasks?tag=seldom"),
    *("/tasks?priority=1", "/tasks?priority=5", "/tasks?q=errand", "/tasks?q=quin"),
    *("/tasks?project=large&tag=seldom", "/tasks?project=large&tag=often&priority=1"),
    *("/tasks?project=large&due=overdue&after=500", "/tasks?project=large&q=errand"),
    *("/tasks?status=done", "/tasks?status=done&after=600", "/tasks?status=removed"),
    *("/tasks?status=done&project=large", "/tasks?status=done&q=quince"),
    "/tasks?q=meeting",
    *("/tasks/labels", "/tasks/labels?kind=tag", "/tasks/labels?after=project+2"),
)


def fill(hiro: Rig, count: int) -> None:
    hiro.command("hiro-supervisor", "start")
    with hiro.client() as client:
        client.call(AddTask("The first"))
    hiro.command("hiro-supervisor", "stop")
    # As many at any size, and spread among the rest.
    is_rare = f"n % {count // 20 + 1} = 0"
    with opened(ASSISTANT.path(hiro.home.data), writes=True) as database:
        database.execute("BEGIN")
        repeat(
            database,
            "tasks",
            count,
            title=f"iif({is_rare}, 'Quince ', 'Errand ') || n",
            status="iif(n % 3, 'open', iif(n % 4, 'done', 'removed'))",
            due="iif(n % 7, date('now', (n % 61 - 20) || ' days'), NULL)",
            priority=f"iif({is_rare}, 5, nullif(n % 5 % 3, 0))",
            project="iif(n % 2, 'large', 'project ' || (n / 10))",
            tags=f"json_array('tag ' || (n / 10), iif({is_rare}, 'seldom', 'often'))",
        )
        database.execute(
            "INSERT INTO task_labels SELECT id, '+' || project, status, urgency FROM tasks "
            "WHERE project IS NOT NULL UNION ALL "
            "SELECT tasks.id, '@' || value, status, urgency FROM tasks, json_each(tags)"
        )
        database.execute("COMMIT")
