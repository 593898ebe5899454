"""What every check offers. A check is a NamedTuple of JSON values, so that it can be stored."""

from typing import NamedTuple, Protocol

from termverify.transcript.observation import Observation


class Mismatch(NamedTuple):
    message: str
    expected: str = ""
    actual: str = ""
    detail: str = ""


class Needs(NamedTuple):
    """What a check asks of an epoch beyond the plain screen."""

    settled: bool = False
    """It claims that something does not happen, which only a finished reaction can show."""
    output: bool = False
    styles: bool = False
    file: str | None = None


class Check(Protocol):
    def needs(self) -> Needs: ...

    def holds(self, seen: Observation) -> bool:
        """Asked many times in each epoch, so it must be quick."""

    def explain(self, seen: Observation) -> Mismatch:
        """Say why it does not hold. Asked once, with secrets hidden in `seen`."""

    def describe(self) -> str: ...


NO_SCREEN = Mismatch("the program has shown no screen")
