"""Finds schemas/ and templates/, which lie inside an installed package and beside a checkout's."""

import json
import os
from functools import cache
from typing import Any

SCHEMA_FILE = "scenario.schema.json"


def schema_line(path: str = SCHEMA_FILE) -> str:
    """Return the comment by which editors find the schema."""
    return f"# yaml-language-server: $schema={path}\n"


def resource_folder(name: str) -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    inside = os.path.join(package, name)
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(package), name)


def schema_text(name: str) -> str:
    path = os.path.join(resource_folder("schemas"), f"{name}.schema.json")
    with open(path, encoding="utf-8") as file:
        return file.read()


@cache
def schema(name: str) -> dict[str, Any]:
    parsed: dict[str, Any] = json.loads(schema_text(name))
    return parsed
