"""Checks JSON against the few keywords that the report's schema uses.

The jsonschema package takes minutes over the spans of a large report, and its messages quote
whole values. The tests hold the two to the same answers.
"""

import json
import re
from typing import Any

from termverify.report.excerpt import shortened

Schema = dict[str, Any]
_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


class MismatchError(Exception):
    """A value is not as the schema says. The path to it grows as the error rises."""

    def __init__(self, complaint: str, path: str = "") -> None:
        super().__init__(complaint)
        self.complaint, self.path = complaint, path

    def __str__(self) -> str:
        return f"{self.path.lstrip('.') or 'the document'} {self.complaint}"


def check(value: Any, schema: Schema, definitions: Schema) -> None:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    kind = _TYPES[type(value)]
    allowed = schema.get("type", kind)
    if kind != allowed and (isinstance(allowed, str) or kind not in allowed):
        wanted = allowed if isinstance(allowed, str) else " or ".join(allowed)
        raise MismatchError(f"should be of type {wanted}, not {kind}")
    if "enum" in schema and value not in schema["enum"]:
        found = kind if kind in ("object", "array") else shortened(json.dumps(value), 60)
        raise MismatchError(
            f"should be {' or '.join(map(json.dumps, schema['enum']))}, not {found}"
        )
    if kind == "object":
        _check_members(value, schema, definitions)
    elif kind == "array":
        _check_items(value, schema, definitions)
    elif kind == "integer" and "minimum" in schema:
        if not schema["minimum"] <= value <= schema["maximum"]:
            raise MismatchError(f"should be from {schema['minimum']:,} to {schema['maximum']:,}")
    elif kind == "string" and "pattern" in schema and not re.fullmatch(schema["pattern"], value):
        raise MismatchError(f"should match {schema['pattern']}")


def _check_members(value: dict[str, Any], schema: Schema, definitions: Schema) -> None:
    properties = schema.get("properties", {})
    for name, member in value.items():
        if name in properties:
            try:
                check(member, properties[name], definitions)
            except MismatchError as error:
                raise MismatchError(error.complaint, f".{name}{error.path}") from None
    for name in schema.get("required", ()):
        if name not in value:
            raise MismatchError(f'has no "{name}"')


def _check_items(value: list[Any], schema: Schema, definitions: Schema) -> None:
    fixed = schema.get("prefixItems")
    if fixed and len(value) != len(fixed):
        raise MismatchError(f"should have {len(fixed)} items, not {len(value)}")
    for index, item in enumerate(value if fixed or "items" in schema else ()):
        try:
            check(item, fixed[index] if fixed else schema["items"], definitions)
        except MismatchError as error:
            raise MismatchError(error.complaint, f"[{index}]{error.path}") from None
