"""The text files in a run's root, so that what the program wrote can be expected."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice

from termverify.storage import decode_text

_MOST_FILES = 1000
_MOST_EXPECTED = 3
_LARGEST = 64 * 1024


def text_files(root: str) -> dict[str, str]:
    """Return the text of the small files, by their paths within the root."""
    found = {}
    for path in islice(_visible_files(root), _MOST_FILES):
        with contextlib.suppress(OSError, UnicodeDecodeError):
            if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST:
                with open(path, "rb") as file:
                    found[os.path.relpath(path, root)] = decode_text(file.read())
    return {path: text for path, text in found.items() if path.isprintable() and "\0" not in text}


def added_lines(before: dict[str, str], after: dict[str, str]) -> tuple[tuple[str, str], ...]:
    added = []
    for path, text in after.items():
        old = before.get(path, "")
        lines = [] if text == old else [line for line in text.split("\n") if line not in old]
        added += [(path, "\n".join(lines))] if lines else []
    return tuple(added[:_MOST_EXPECTED])


def _visible_files(root: str) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(folder, name) for name in sorted(files) if name[0] != ".")
