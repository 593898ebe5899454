"""What an exploration knows of a program, and of something that went wrong in it."""

from typing import Literal, NamedTuple

from termverify.explore.moves import Move
from termverify.scenario.model import Exploration, Scenario
from termverify.transcript.inputs import Input
from termverify.transcript.observation import Json
from termverify.verdict.results import Failure

Kind = Literal[
    "crash",
    "hang",
    "utf8",
    "terminal",
    "invariant",
    "action",
    "model",
    "redraw",
    "against",
    "deterministic",
    "prefix",
    "error",
]
Entry = Input | dict[str, Json]
"""An input that was sent, or a step as data for a scenario file."""


class Subject(NamedTuple):
    scenario: Scenario
    exploration: Exploration
    patience: float
    """The deadline of a move. It starts short, so that a hang is cheap to repeat."""
    reads: bool = True
    """False for a program that polls its input, and so is never seen to wait for it."""

    def more_patient(self) -> "Subject":
        return self._replace(patience=min(4 * self.patience, self.scenario.launch.timeout))

    def second(self) -> "Subject":
        """Return the program of `against`, held only to what holds for any program."""
        launch, against = self.scenario.launch, self.exploration.against
        assert against is not None
        if launch.adapter == "direct":
            launch = launch._replace(app=against[0])
        else:
            launch = launch._replace(command=against, shell=None)
        return self._replace(
            scenario=self.scenario._replace(launch=launch),
            exploration=self.exploration._replace(invariants=(), model=None, properties=()),
        )

    def ending(self) -> Json:
        """Return what a sound program may be doing, as the value of `exit`."""
        allowed = self.exploration.allow_exit
        return ["running", *allowed] if allowed else "running"


class Fault(NamedTuple):
    kind: Kind
    title: str
    """Faults with the same title are of one sort, so it holds nothing that varies."""
    closing: tuple[Json, ...] = ()
    """The steps that fail while the fault is there."""
    cause: str = ""
    """The last input, where the title alone cannot tell two bugs apart."""
    detail: str = ""
    in_second: bool = False
    """It is the program of `against` that has it."""

    @property
    def signature(self) -> tuple[str, str]:
        return self.title, self.cause

    @property
    def is_wait(self) -> bool:
        """Whether more patience might have avoided it."""
        return self.kind in ("hang", "action")


class Suspicion(NamedTuple):
    """A fault that was seen, and has yet to be confirmed."""

    fault: Fault
    moves: tuple[Move, ...]
    trail: tuple[Entry, ...]
    evidence: Failure
