"""What every check offers. A check is a NamedTuple of JSON values, so that it can be stored."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from termverify.transcript.observation import Observation


class Explanation(NamedTuple):
    message: str
    expected: str = ""
    actual: str = ""
    detail: str = ""


class Needs(NamedTuple):
    """What checks ask of an epoch, and of its observation beyond the plain screen."""

    settled: bool = False
    """It claims that something does not happen, which only a finished reaction can show."""
    lasting: bool = False
    """More output could undo it, so as the last check of a reaction it must hold once settled."""
    output: bool = False
    styles: bool = False
    files: tuple[str, ...] = ()

    def including(self, checks: "Iterable[Check]") -> "Needs":
        needs = self
        for check in checks:
            needs = needs.merged(check.needs())
        return needs

    def merged(self, other: "Needs") -> "Needs":
        return Needs._make(map(_either, self, other))


def _either(ours: Any, theirs: Any) -> Any:
    return tuple(dict.fromkeys(ours + theirs)) if isinstance(ours, tuple) else ours or theirs


class Check(Protocol):
    def needs(self) -> Needs: ...

    def holds(self, seen: Observation) -> bool:
        """Asked many times in each epoch, so it must be quick."""

    def explain(self, seen: Observation) -> Explanation:
        """Say why it does not hold. Asked once, with secrets hidden in `seen`."""

    def describe(self) -> str: ...


NO_SCREEN = Explanation("the program has shown no screen")
