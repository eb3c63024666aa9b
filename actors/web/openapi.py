"""Generates the OpenAPI description from the routes' request and response types."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from actors.web.operations import Operation

_WHERE = "#/components/schemas/{name}"


def describe(operations: Sequence[Operation]) -> dict[str, object]:
    kinds = [kind for it in operations for kind in (it.takes, it.gives)]
    references, schemas = msgspec.json.schema_components(kinds, ref_template=_WHERE)
    paths: dict[str, dict[str, object]] = {}
    for it, takes, gives in zip(operations, references[::2], references[1::2], strict=True):
        given = schemas[takes["$ref"].rpartition("/")[2]]
        paths.setdefault(it.path, {})[it.method.lower()] = _operation(it, given, gives)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hiro", "version": version("hiro-supervisor")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(it: Operation, given: dict[str, Any], gives: object) -> dict[str, object]:
    in_path, fields = re.findall(r"{(\w+)}", it.path), given["properties"]
    # A query cannot hold a list.
    in_query = [name for name in fields if name not in in_path and "items" not in fields[name]]
    places = dict.fromkeys(in_path, "path") | dict.fromkeys(
        in_query * (it.method == "GET"), "query"
    )
    described: dict[str, object] = {
        "summary": it.summary,
        "parameters": [
            {
                "name": name,
                "in": place,
                "required": name in given["required"],
                "schema": fields[name],
            }
            for name, place in places.items()
        ],
        "responses": {
            "200": {"description": "Done", **_as_json(gives)},
            "default": {"description": '`{"error": {"code", "message"}}`'},
        },
    }
    if it.method == "POST":
        body = {name: schema for name, schema in fields.items() if name not in in_path}
        required = [name for name in given["required"] if name in body]
        described["requestBody"] = _as_json(
            {"type": "object", "properties": body, "required": required}
        )
    return described


def _as_json(schema: object) -> dict[str, object]:
    return {"content": {"application/json": {"schema": schema}}}
