"""Finds files by a pattern with `*`, `?`, `[…]` and `**`.

`glob` would pass silently over a folder that it cannot read, and follow links in circles.
"""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence


def is_pattern(path: str) -> bool:
    return re.search(r"[*?]|\[.+\]", path) is not None


def matches(parts: Sequence[str], folder: str, known_as: Sequence[str] = ()) -> Iterator[str]:
    """Yield the paths below `folder` that match a pattern's parts. Raises OSError.

    The folder counts as lying `known_as` below the place where the pattern starts. A name that
    begins with a dot matches as any other does, and `**` does not follow links.
    """
    start = _with_skips(parts, {0})
    for name in known_as:
        start = _after(parts, start, name)
    pending = [(folder, start)]
    while pending:
        folder, positions = pending.pop()
        for name in _names(folder, [parts[at] for at in positions if at < len(parts)]):
            path = os.path.join(folder, name)
            reached = _after(parts, positions, name)
            if len(parts) in reached:
                yield path
            if reached and os.path.islink(path):
                reached = _after(parts, positions, name, descend=False)
            if reached - {len(parts)} and os.path.isdir(path):
                pending.append((path, reached))


def _names(folder: str, wanted: Sequence[str]) -> set[str]:
    plain = {part for part in wanted if os.path.lexists(os.path.join(folder, part))}
    try:
        return plain | set(os.listdir(folder) if any(map(is_pattern, wanted)) else ())
    except (FileNotFoundError, NotADirectoryError):
        return set()


def _after(parts: Sequence[str], positions: set[int], name: str, descend: bool = True) -> set[int]:
    """Return how many parts may have been used up, once `name` has been matched too."""
    reached = set()
    for at in positions - {len(parts)}:
        if parts[at] == "**":
            reached |= {at} if descend and name != ".." else set()
        elif name == parts[at] or (name != ".." and fnmatch.fnmatch(name, parts[at])):
            reached.add(at + 1)
    return _with_skips(parts, reached)


def _with_skips(parts: Sequence[str], positions: set[int]) -> set[int]:
    """`**` may stand for no folder at all."""
    for at, part in enumerate(parts):
        if part == "**" and at in positions:
            positions.add(at + 1)
    return positions
