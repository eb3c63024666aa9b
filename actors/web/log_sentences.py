"""Translates log entries into plain sentences for the owner."""

from collections import defaultdict

from actors.web.logs import Entry
from protocol.labels import words

#: By event. Each may name the line's fields, and `by`, the process that wrote it.
_SENTENCES = {
    "system.starting": "Hiro is starting.",
    "system.running": "Hiro is running.",
    "system.paused": "The improvement loop is paused.",
    "system.draining": "Hiro is draining.",
    "system.safe-to-stop": "It is safe to stop Hiro.",
    "system.signalled": "Hiro was told to stop.",
    "system.stopped": "Hiro has stopped.",
    "system.failed": "Hiro stopped because of a fault.",
    "actor.spawned": "The {actor} is starting.",
    "actor.ready": "The {actor} is up.",
    "actor.retired": "The {actor} has stopped, as it was asked to.",
    "actor.died": "The {actor} went down: {error}",
    "actor.failed": "The {by} cannot go on: {error}",
    "actor.given-up": "Hiro has given up on the {actor}.",
    "frame.refused": "Hiro refused a message that it could not trust.",
    "output": "The {by} printed something unexpected.",
    "handler.failed": "The {by} met a fault in a request.",
    "web.failed": "The web app met a fault.",
    "chore.failed": "Some background work of the {by} failed, and will be tried again.",
    "turn.ended": "A turn of a conversation ended: {ending}.",
    "step.put-off": "A step of the improvement loop was put off.",
    "improve.promotion": "A fix was promoted.",
    "improve.rollback": "A fix was rolled back.",
    "improve.warning": "The improvement loop has a warning: {reason}",
    "brain.lost": "The index of notes stopped answering.",
    "brain.rebuilding": "The index of notes is being rebuilt.",
    "projection.failed": "A note could not be indexed.",
    "model.absent": "The model is not downloaded.",
    "model.fetching": "The model is being downloaded.",
    "model.loading": "The model is loading.",
    "model.ready": "The model is ready.",
    "model.failed": "The model failed: {error}",
    "embedding.absent": "The model for search is not loaded.",
    "embedding.fetching": "The model for search is being downloaded.",
    "embedding.loading": "The model for search is loading.",
    "embedding.ready": "The model for search is ready.",
    "embedding.failed": "The model for search failed: {error}",
}
#: For the requests whose own names say too little.
_WORK = {
    "Ask": "Answer a message",
    "AskForWords": "Answer a client's own prompt",
    "AskToAnswer": "Ask to answer an invitation",
    "AskToBook": "Ask to book an event",
    "AskToCancel": "Ask to cancel an event",
    "AskToChange": "Ask to change an event",
    "AskToMove": "Ask to move an event",
    "AskToSend": "Ask to send a mail",
    "Authorize": "Decide whether answers use notes",
    "CarryOut": "Carry out what was approved",
    "Complete": "Ask the model",
    "Connect": "Connect an account",
    "Construct": "Write a fix",
    "Decide": "Decide on an approval",
    "Disconnect": "Disconnect an account",
    "Discover": "Look for faults",
    "Embed": "Index by meaning",
    "EvaluateRecall": "Test the search of notes",
    "Import": "Import a file",
    "Judge": "Test a fix",
    "KeepPiece": "Take in an attachment",
    "MarkSeen": "Dismiss notifications",
    "Perform": "Do what was approved",
    "Probe": "Check a fix in its canary",
    "Reproduce": "Reproduce a fault",
    "Stack": "Put a fix on the latest revision",
    "Survey": "Run a repository's tests",
    "Sync": "Sync an account",
    "SyncMemory": "Index notes",
    "SyncVectors": "Index by meaning",
    "WriteClaim": "Save a fact",
}
_OUTCOMES = {"ok": "done", "cancelled": "cancelled", "timeout": "took too long"}


def told(entry: Entry) -> str:
    fields = defaultdict(str, entry.fields, by=entry.actor)
    if entry.at is None:
        return "A line that was cut short."
    if entry.event == "work.accepted":
        return f"{work(fields['name'])}: begun."
    if entry.event == "work.ended":
        return f"{work(fields['name'])}: {_OUTCOMES.get(fields['outcome'], 'not done')}."
    if entry.event not in _SENTENCES:
        return f"The {entry.actor} reports: {entry.event.replace('.', ' ')}."
    fields["ending"] = fields["ending"].replace("-", " ")
    return _SENTENCES[entry.event].format_map(fields).rstrip(".: ") + "."


def work(request: str) -> str:
    """Return a readable label for a request's class name."""
    return _WORK.get(request) or words(request)
