"""A sequence of moves put to every oracle, those that need a second run too."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from termverify.errors import TermVerifyError
from termverify.explore import comparing, oracles
from termverify.explore.faults import Fault, Subject, Suspicion
from termverify.explore.moves import Move
from termverify.explore.walk import Sight, Walk
from termverify.launch import Launch
from termverify.session import Session

_MEMORY = "/dev/shm"


@contextmanager
def walking(subject: Subject, scratch: str) -> Iterator[Walk]:
    launch = subject.scenario.launch
    with Session(launch, subject.scenario.name, _quickest_folder(launch, scratch)) as session:
        walk = Walk(subject, session)
        try:
            walk.begin()
        except TermVerifyError as error:
            walk.fault = Fault("error", str(error))
        yield walk


def _quickest_folder(launch: Launch, scratch: str) -> str:
    """On a disk, removing a run's folders can take longer than all of a direct run's moves."""
    is_light = launch.adapter == "direct" and not (launch.copy or launch.setup)
    in_memory = is_light and "TMPDIR" not in os.environ and os.access(_MEMORY, os.W_OK)
    return _MEMORY if in_memory else scratch


def take(walk: Walk, move: Move) -> None:
    try:
        if not walk.over:
            walk.take(move)
    except TermVerifyError as error:
        walk.fault = Fault("error", str(error))


def walked(subject: Subject, moves: Sequence[Move], scratch: str) -> Walk:
    with walking(subject, scratch) as walk:
        for move in moves:
            take(walk, move)
    return walk


def attempt(subject: Subject, moves: Sequence[Move], scratch: str) -> Suspicion | None:
    return verdict(subject, walked(subject, moves, scratch), scratch)


def verdict(subject: Subject, walk: Walk, scratch: str) -> Suspicion | None:
    """Judge a walk whose session has been left."""
    if walk.fault:
        return walk.suspicion(walk.fault)
    found = None
    if "deterministic" in subject.exploration.properties:
        found = _against_itself(subject, walk, scratch)
    if found is None and subject.exploration.against:
        found = _against_second(subject, walk, scratch)
    return found


def _against_itself(subject: Subject, walk: Walk, scratch: str) -> Suspicion | None:
    again = walked(subject, walk.moves, scratch)
    if again.fault:
        return again.suspicion(again.fault)
    for sight, found in _differences(walk, again, comparing.any_difference):
        detail = found.detail or f"the {found.aspect} differs"
        closing = oracles.closing(subject, {})
        title = "the same inputs give different results"
        return walk.suspicion(Fault("deterministic", title, closing, detail=detail), sight)
    return None


def _against_second(subject: Subject, walk: Walk, scratch: str) -> Suspicion | None:
    second = walked(subject.second(), walk.moves, scratch)
    if fault := second.fault:
        second.sights[-1:] = []
    for sight, found in _differences(walk, second, comparing.behaviour_difference):
        title = f"the {found.aspect} differs from the second program's"
        closing = oracles.closing(subject, found.expected)
        return walk.suspicion(Fault("against", title, closing, detail=found.detail), sight)
    if fault is None:
        return None
    title = f"in the second program, {fault.title}"
    kind = "error" if fault.kind == "prefix" else fault.kind
    return second.suspicion(fault._replace(kind=kind, title=title, in_second=True))


def _differences(
    walk: Walk,
    other: Walk,
    compare: Callable[[comparing.View, comparing.View], comparing.Difference | None],
) -> Iterator[tuple[Sight, comparing.Difference]]:
    for sight, right in zip(walk.sights, other.sights, strict=False):
        if found := compare(sight.view, right.view):
            yield sight, found
