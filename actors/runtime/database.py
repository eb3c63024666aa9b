"""Opens an actor's database.
It is separate from the loop, which the builder uses without sqlmodel."""

from actors.runtime.loop import Actor
from store.database import Database
from store.schema import Schema


def open_database(actor: Actor, schema: Schema) -> Database:
    """Open and migrate it, report its trouble in health, and close it on exit."""
    database = actor.resources.enter_context(Database(schema, actor.home.data))
    actor.problems.append(database.problems)
    actor.chore("database", database.recheck, every=5)
    return database
