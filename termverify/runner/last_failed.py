"""Remembers, in the working folder, which scenarios did not pass when they were last run."""

import contextlib
import json
import os
from collections.abc import Iterable

from termverify.errors import RunError
from termverify.scenario.model import Scenario
from termverify.scenario.shelf import Shelf
from termverify.storage import digested_name, write_atomically

_FOLDER = ".termverify"
_PATH = os.path.join(_FOLDER, "last-failed.json")


def among(scenarios: Shelf) -> Shelf:
    known = _read()
    return scenarios.where(lambda scenario: _key(scenario) in known)


def remember(scenarios: Shelf, outcomes: Iterable[tuple[int, bool]]) -> None:
    """Take the index of each scenario that ran, and whether it went wrong."""
    known = _read()
    failed = set(known)
    for index, went_wrong in outcomes:
        if went_wrong:
            failed.add(_key(scenarios[index]))
        elif failed:
            failed.discard(_key(scenarios[index]))
    if failed != known:
        # It is only a convenience, so a read-only checkout does without.
        with contextlib.suppress(RunError):
            write_atomically(os.path.join(_FOLDER, ".gitignore"), "*\n")
            write_atomically(_PATH, json.dumps(sorted(failed)))


def _key(scenario: Scenario) -> str:
    # A digest, as a name may hold a secret.
    file = os.path.abspath(scenario.file).removeprefix(os.getcwd())
    return digested_name(os.path.basename(file), f"{file}\n{scenario.name}")


def _read() -> set[str]:
    try:
        with open(_PATH, encoding="utf-8") as file:
            return set(map(str, json.load(file)))
    except (OSError, ValueError, TypeError):
        return set()
