"""Checks on how a program ended, and on the state that it left the terminal in."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from termverify.checks.check import Check, Explanation, Needs
from termverify.transcript.observation import Exit, Observation


class ExitCheck(NamedTuple):
    kind: Literal["code", "signal", "running"]
    value: int | str = 0

    def needs(self) -> Needs:
        return Needs(settled=self.kind == "running")

    def holds(self, seen: Observation) -> bool:
        return seen.exit == self._exit()

    def explain(self, seen: Observation) -> Explanation:
        return Explanation(_state(seen), self.describe())

    def describe(self) -> str:
        return str(self._exit() or "the program still runs")

    def _exit(self) -> Exit | None:
        return None if self.kind == "running" else Exit(self.kind, self.value)


class ExitChoiceCheck(NamedTuple):
    codes: list[int]
    may_run: bool

    def needs(self) -> Needs:
        return Needs(settled=self.may_run)

    def holds(self, seen: Observation) -> bool:
        return seen.exit.value in self.codes if seen.exit else self.may_run

    def explain(self, seen: Observation) -> Explanation:
        return Explanation(_state(seen), self.describe())

    def describe(self) -> str:
        ends = [f"exit code {code}" for code in self.codes]
        return " or ".join(["still running"] * self.may_run + ends)


def expects_exit(checks: Iterable[Check], seen: Observation) -> bool:
    """Whether the program has ended, and in a way that one of the checks asks for."""
    return seen.exit is not None and any(
        isinstance(check, ExitCheck | ExitChoiceCheck) and check.holds(seen) for check in checks
    )


def _state(seen: Observation) -> str:
    return f"the program ended with {seen.exit}" if seen.exit else "the program still runs"


class ResponsiveCheck(NamedTuple):
    def needs(self) -> Needs:
        return Needs(settled=True)

    def holds(self, seen: Observation) -> bool:
        return not seen.stalled

    def explain(self, seen: Observation) -> Explanation:
        return Explanation("the program has stopped reading its input")

    def describe(self) -> str:
        return "the program waits for input, or has exited"


class TerminalCheck(NamedTuple):
    mode: Literal["raw", "alternate_screen"]
    on: bool

    def needs(self) -> Needs:
        return Needs()

    def holds(self, seen: Observation) -> bool:
        return seen.terminal is not None and getattr(seen.terminal, self.mode) == self.on

    def explain(self, seen: Observation) -> Explanation:
        if seen.terminal is None:
            return Explanation("the terminal's state is known only once the program has exited")
        if getattr(seen.terminal, self.mode) is None:
            return Explanation(
                "this system does not tell a terminal's modes after the program's exit"
            )
        return Explanation(self._replace(on=not self.on).describe())

    def describe(self) -> str:
        where = "in raw mode" if self.mode == "raw" else "on the alternate screen"
        return f"the terminal is {'' if self.on else 'not '}left {where}"
