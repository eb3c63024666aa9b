"""Resolve a note's links to the notes that they refer to."""

from pathlib import PurePath

from protocol.memory import FindLinked, Linked
from store.columns import to_json
from store.database import Database

# The most notes considered for any one name.
_NAMESAKES = 20
_CANDIDATES = f"""
SELECT asked.value, r.id, r.external_id, r.identity, start.identity
FROM records start, json_each(?2) asked CROSS JOIN records r ON r.id IN (
    SELECT id FROM records
    WHERE owner = start.owner AND identity IN (asked.value, asked.value || '.md')
    UNION SELECT * FROM (
        SELECT id FROM records WHERE owner = start.owner
        AND external_id IN (asked.value, asked.value || '.md') LIMIT {_NAMESAKES}
    )
    UNION SELECT * FROM (
        SELECT record_id FROM mentions
        WHERE owner = start.owner AND is_link = 0 AND name = asked.value LIMIT {_NAMESAKES}
    )
)
WHERE start.id = ?1 AND r.external_id <> ''
"""


def linked(database: Database, request: FindLinked) -> dict[str, Linked]:
    rows = database.rows(_CANDIDATES, request.start, to_json(request.names))
    best: dict[str, tuple[tuple[int, int], Linked]] = {}
    for name, number, note_id, path, start in rows:
        shared = set(PurePath(path).parents).intersection(PurePath(start).parents)
        nearness = (len(shared), -len(note_id))
        if name not in best or nearness > best[name][0]:
            best[name] = (nearness, Linked(number, note_id))
    return {name: note for name, (_, note) in best.items()}
