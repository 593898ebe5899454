"""Where snapshots are kept, and how they get into a run and out of it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from termverify.checks.snapshot import SnapshotCheck
from termverify.errors import InvalidFileError, RunError
from termverify.scenario.discovery import is_searched
from termverify.scenario.model import Scenario, Step
from termverify.storage import read_text, safe_name, write_atomically
from termverify.transcript.model import Transcript
from termverify.transcript.redaction import Redactor

if TYPE_CHECKING:
    from termverify.plan import Plan

FOLDER = "__snapshots__"
_MOST_BYTES = 64_000_000


def folder_of(file: str) -> str:
    folder, name = os.path.split(file)
    return os.path.join(folder, FOLDER, os.path.splitext(name)[0])


def path_of(scenario: Scenario, name: str) -> str:
    return os.path.join(
        folder_of(scenario.file), safe_name(scenario.name), f"{safe_name(name)}.txt"
    )


def paths_of(scenario: Scenario) -> set[str]:
    return {path_of(scenario, check.name) for check in map(_snapshot_in, scenario.steps) if check}


def with_stored(scenario: Scenario, redactor: Redactor, updating: bool) -> list[Step]:
    """Return the scenario's steps with each snapshot's stored text filled in."""
    steps = []
    for step in scenario.steps:
        if check := _snapshot_in(step):
            path = path_of(scenario, check.name)
            check = check._replace(
                masks=scenario.masks,
                path=path,
                stored=_stored(path, updating),
                redactor=redactor,
                updating=updating,
            )
            step = step._replace(checks=(step.checks[0]._replace(check=check),))
        steps.append(step)
    return steps


def update(plan: "Plan", transcript: Transcript) -> list[str]:
    """Write the snapshots of a run that passed where they differ, and return their paths."""
    texts: dict[str, str] = {}
    changed = []
    for index, epoch in enumerate(plan):
        if check := epoch.waiter and _snapshot_in(epoch.waiter):
            # After an exit, the remaining checks share the last observation.
            seen = transcript.exchanges[min(index, len(transcript.exchanges) - 1)].observation
            assert seen is not None
            assert seen.frame is not None
            text = check.render(seen.frame)
            if texts.setdefault(check.path, text) != text:
                raise RunError(f"the snapshot {check.name} is taken of two different screens")
            if not check.is_current(seen.frame) and check.path not in changed:
                changed.append(check.path)
    for path in changed:
        write_atomically(path, texts[path])
    return changed


def unused(paths: Sequence[str], scenarios: Iterable[Scenario]) -> list[str]:
    """Return the stored snapshots under `paths` that none of their scenarios names."""
    stored = {file for path in paths for folder in _stores(path) for file in _texts(folder)}
    if not stored:
        return []
    used = {os.path.realpath(path) for scenario in scenarios for path in paths_of(scenario)}
    return sorted(os.path.normpath(file) for file in stored if os.path.realpath(file) not in used)


def _snapshot_in(step: Step) -> SnapshotCheck | None:
    check = step.checks[0].check if step.checks else None
    return check if isinstance(check, SnapshotCheck) else None


def _stored(path: str, updating: bool) -> str | None:
    try:
        return read_text(path, _MOST_BYTES) if os.path.lexists(path) else None
    except InvalidFileError as error:
        if updating:
            return None
        raise RunError(f"the snapshot cannot be used: {error}") from None


def _stores(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield folder_of(path)
    for folder, inner, _ in os.walk(path):
        if FOLDER in inner:
            yield os.path.join(folder, FOLDER)
        inner[:] = filter(is_searched, inner)


def _texts(store: str) -> Iterator[str]:
    for folder, _, names in os.walk(store):
        yield from (os.path.join(folder, name) for name in names if name.endswith(".txt"))
