"""The folder that `init` writes."""

import os
import sys
from collections.abc import Iterator

from termverify.errors import UsageError
from termverify.resources import resource_folder, schema_text
from termverify.storage import write_atomically

SCHEMA_FILE = "scenario.schema.json"


def schema_line(path: str = SCHEMA_FILE) -> str:
    """Return the comment by which editors find the schema."""
    return f"# yaml-language-server: $schema={path}\n"


def write_starter(folder: str) -> Iterator[tuple[str, bool]]:
    """Yield each file's path, and whether it was written. One that exists is left alone."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder")
    # The system's shell is the one program that every machine has.
    name = "windows.yaml" if sys.platform == "win32" else "posix.yaml"
    with open(
        os.path.join(resource_folder("templates"), "starter", name), encoding="utf-8"
    ) as file:
        files = {"hello.yaml": schema_line() + file.read(), SCHEMA_FILE: schema_text("scenario")}
    for leaf, text in files.items():
        path = os.path.join(folder, leaf)
        is_new = not os.path.lexists(path)
        if is_new:
            write_atomically(path, text)
        yield path, is_new
