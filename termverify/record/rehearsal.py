"""Sends the recorded inputs again, to learn what stays the same. This runs in a worker."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from termverify.checks.check import Check, Needs
from termverify.checks.process import ExitCheck
from termverify.launch import Launch
from termverify.record.expectations import Sighting
from termverify.record.moments import View, view_of
from termverify.session import Goal, Session
from termverify.transcript.inputs import Input

_SPARE_SECONDS = 1.0


class Cue(NamedTuple):
    inputs: tuple[Input, ...]
    """Empty for the start."""
    checks: tuple[Check, ...]
    seconds: float
    """How long the reaction took when it was recorded."""
    files: tuple[str, ...]


def rehearse(launch: Launch, cues: Sequence[Cue], scratch: str) -> list[Sighting]:
    """Return a sighting for each cue that the program lived to take. No failure stops it."""
    sightings: list[Sighting] = []
    with Session(launch, "rehearsal", scratch) as session:
        session.negotiate()
        for cue in cues:
            began = time.monotonic()
            # What varies is never going to appear, so it is not given a whole deadline.
            exits = any(isinstance(check, ExitCheck) for check in cue.checks)
            timeout = 1.5 * cue.seconds + (launch.timeout if exits else _SPARE_SECONDS)
            waits = [Goal(launch.timeout, next_input=coming) for coming in cue.inputs[1:]]
            detail = Needs(output=True, styles=True, files=cue.files)
            waits.append(Goal(timeout, cue.checks, detail, settle=not cue.checks))
            for sent, wait in zip(cue.inputs or [None], waits, strict=True):
                if session.over or not session.exchange(sent, wait):
                    return sightings
            seen = session.last
            assert seen is not None
            before = sightings[-1].after if sightings else View()
            took = 0.0 if seen.ended == "deadline" else time.monotonic() - began
            sightings.append(Sighting(before, view_of(seen), took))
    return sightings
