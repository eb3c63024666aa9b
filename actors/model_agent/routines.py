"""Running each routine once when it is due, and making a notification of its answer."""

from datetime import datetime, time, timedelta

from msgspec.structs import asdict, replace

from actors.assistant.rules import routines
from actors.assistant.time import dates, recurrence
from actors.model_agent.accounts.handlers import wake_at
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.caller import BackgroundCaller, PutOffError
from actors.model_agent.conversations import NOBODY_THERE, Conversations, behind_turns
from actors.model_agent.model.chat_model import ChatModel
from actors.model_agent.reminders import brief
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Chore, Lane
from launcher.log import fault, log
from protocol.cancel import Cancel
from protocol.chat import Answer
from protocol.client import Client
from protocol.errors import HiroError
from protocol.routines import BRIEF, MAX_ROUTINES, Routine, RoutineRun, RunDueRoutine, RunRoutine
from store.assistant.tables import StoredTables

_LATE = timedelta(minutes=5)
#: After a sleep, the model's server may be out of reach for a while.
_RETRIED = timedelta(minutes=2)
#: Later than this, it is no longer a morning's brief.
_BRIEF_HOURS = timedelta(hours=4)
_TITLE_CHARACTERS = 80


class Routines:
    def __init__(
        self, actor: Actor, world: ConnectedWorld, model: ChatModel, turns: Conversations
    ) -> None:
        self._actor, self._world, self._model, self._turns = actor, world, model, turns
        self._connectors = world.connectors
        self._first_tried: dict[str, datetime] = {}

    def serve(self) -> Chore:
        """Returns the chore that is to be woken when a routine may have changed."""
        lane = Lane(threads=1, capacity=MAX_ROUTINES, waiting=behind_turns)
        self._actor.handle(RunRoutine, self._run_now, lane=lane)
        self._actor.handle(RunDueRoutine, self._run_due, lane=lane)
        self._chore = self._actor.chore("routines", self._send_due, every=60)
        return self._chore

    def _send_due(self) -> None:
        with self._connectors.reading() as tables:
            active = sorted(tables.page(Routine, ("active",)), key=lambda it: it.due_at)
        wake_at(self._chore, active[0].due_at if active else None, tables.now)
        for it in (it for it in active if it.due_at.timestamp() <= tables.now.timestamp()):
            with Client(self._actor.address) as client:
                if client.call(RunDueRoutine(it.id), request_id=run_id(it)):
                    self._chore.wake()

    def _run_now(self, request: RunRoutine, call: Call) -> RoutineRun:
        if request.id == BRIEF:
            text = brief.gather(self._world, call.cancel, fresh=True).text
            with self._connectors.writing() as tables:
                tables.notifications.add(f"brief:{call.id}", "brief", "Today", text)
            answer = Answer(text, (), receipts=(text,), origin=NOBODY_THERE)
        else:
            with self._connectors.reading() as tables:
                routine = routines.find(tables, request.id)
            answer = self._answer(routine, call)
            with self._connectors.writing() as tables:
                tables.notifications.add_answer(call.id, _title(routine), "", routine.id)
        self._connectors.wake_chores()
        return RoutineRun(**asdict(answer), id=request.id)

    def _run_due(self, request: RunDueRoutine, call: Call) -> bool:
        with self._connectors.reading() as tables:
            routine = routines.find(tables, request.id)
        if routine.status != "active" or run_id(routine) != call.id:
            return True  # It has run, or has been moved or cancelled.
        remark, trouble = _lateness(routine, tables.now), None
        may_put_off = tables.now - self._first_tried.setdefault(call.id, tables.now) < _RETRIED
        try:
            self._answer(routine, call, may_put_off=may_put_off)
        except Exception as error:  # Whatever it is, it must not hold up the other routines.
            if not isinstance(error, HiroError | PutOffError):
                log("ERROR", "routine.failed", request=call.id, error=fault(error))
            if may_put_off:
                return False
            trouble = f"It could not run. {getattr(error, 'message', 'Hiro has a fault.')}"
        del self._first_tried[call.id]
        with self._connectors.writing() as tables:
            told = _title(routine), trouble or remark, routine.id
            if trouble:
                tables.notifications.add(call.id, "routine", *told, late=bool(remark))
            else:
                tables.notifications.add_answer(call.id, *told, late=bool(remark))
            _advance(tables, routine)
        self._connectors.wake_chores()
        return True

    def _answer(self, routine: Routine, call: Call, *, may_put_off: bool = False) -> Answer:
        caller = BackgroundCaller(call, self._model, self._actor, may_put_off=may_put_off)
        return self._turns.in_background(routine.request, f"routine-{routine.id}", caller)


def run_id(routine: Routine) -> str:
    """Return the request id for the routine's due time, so that resending it runs it only once."""
    return f"routine-{routine.id}-{routine.due_at.timestamp():.0f}"


def runs_to_come(world: ConnectedWorld) -> set[str]:
    """Return the ids of the next runs. They will be resent, so their turns are not abandoned."""
    with world.connectors.reading() as tables:
        return set(map(run_id, tables.page(Routine, ("active",))))


def give_brief(world: ConnectedWorld) -> None:
    """Send the morning brief once a day, if it has anything to report."""
    connectors = world.connectors
    now, at = connectors.now(), connectors.settings.reminders.brief_at
    if at == "off":
        return
    due = datetime.combine(now.date(), time.fromisoformat(at.zfill(5)), now.tzinfo)
    with connectors.reading() as tables:
        if tables.notifications.mark("brief") == now.toordinal():
            return
    if timedelta() <= now - due < _BRIEF_HOURS:
        today = brief.gather(world, Cancel(), fresh=True)
        with connectors.writing() as tables:
            tables.notifications.set_mark("brief", now.toordinal())
            if brief.has_news(today):
                tables.notifications.add(f"brief:{today.day}", "brief", "Today", today.text)


def _advance(tables: StoredTables, ran: Routine) -> None:
    """Schedule the next run after now, skipping missed ones,
    which would all get the same answer."""
    if routines.find(tables, ran.id) == ran:
        then = ran.repeat and recurrence.following(ran.repeat, max(tables.now, ran.due_at))
        tables.save(replace(ran, due_at=then) if then else replace(ran, status="finished"))


def _lateness(routine: Routine, now: datetime) -> str:
    first = routine.due_at.astimezone(now.tzinfo)
    if now.timestamp() - first.timestamp() < _LATE.total_seconds():
        return ""
    then = routine.repeat and recurrence.following(routine.repeat, first)
    since = ", and stands for the times since" * bool(then and then.timestamp() <= now.timestamp())
    return f"This run was due {dates.describe(first.date(), first)}{since}."


def _title(routine: Routine) -> str:
    cut = "..." * (len(routine.request) > _TITLE_CHARACTERS)
    return f"Routine: {routine.request[:_TITLE_CHARACTERS]}{cut}"
