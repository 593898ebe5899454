"""Checks on how a program ended, and on the state that it left the terminal in."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from termverify.checks.check import Check, Explanation, Needs
from termverify.checks.registry import TERMINAL, Found, Reader, Written, expect_key, register
from termverify.transcript.observation import Exit, Observation


@register("exit")
class ExitCheck(NamedTuple):
    kind: Literal["code", "signal", "running", "nonzero"]
    value: int | str = 0

    def needs(self) -> Needs:
        return Needs(settled=self.kind == "running")

    def holds(self, seen: Observation) -> bool:
        ended = exit_of(seen)
        if ended is None:
            return self.kind == "running"
        if self.kind == "nonzero":
            return ended.kind == "code" and ended.value != 0
        return (ended.kind, ended.value) == (self.kind, self.value)

    def explain(self, seen: Observation) -> Explanation:
        return Explanation(_state(seen), self.describe())

    def describe(self) -> str:
        if self.kind == "running":
            return "the program still runs"
        if self.kind == "nonzero":
            return "an exit code other than 0"
        return str(Exit(self.kind, self.value))


@register("exit-choice")
class ExitChoiceCheck(NamedTuple):
    codes: list[int | Literal["nonzero"]]
    may_run: bool

    def needs(self) -> Needs:
        return Needs(settled=self.may_run)

    def holds(self, seen: Observation) -> bool:
        if exit_of(seen) is None:
            return self.may_run
        return any(_exit_check(code).holds(seen) for code in self.codes)

    def explain(self, seen: Observation) -> Explanation:
        return Explanation(_state(seen), self.describe())

    def describe(self) -> str:
        ends = [_exit_check(code).describe() for code in self.codes]
        return " or ".join(["still running"] * self.may_run + ends)


def exit_of(seen: Observation) -> Exit | None:
    """Return the exit that `exit` means: the last `run`'s, or else the current program's."""
    return seen.command.exit if seen.command and seen.command.is_current else seen.exit


def checks_exit(checks: Iterable[Check]) -> bool:
    return any(isinstance(check, ExitCheck | ExitChoiceCheck) for check in checks)


def expects_exit(checks: Iterable[Check], seen: Observation) -> bool:
    """Whether the program that `exit` means has ended, in a way that one of the checks asks for."""
    return exit_of(seen) is not None and any(
        checks_exit([check]) and check.holds(seen) for check in checks
    )


def _exit_check(written: int | Literal["running", "nonzero"]) -> ExitCheck:
    return ExitCheck("code", written) if isinstance(written, int) else ExitCheck(written)


def _state(seen: Observation) -> str:
    who = "the command" if seen.command and seen.command.is_current else "the program"
    ended = exit_of(seen)
    return f"{who} ended with {ended}" if ended else f"{who} still runs"


@register("responsive")
class ResponsiveCheck(NamedTuple):
    def needs(self) -> Needs:
        return Needs(settled=True)

    def holds(self, seen: Observation) -> bool:
        return not seen.stalled

    def explain(self, seen: Observation) -> Explanation:
        return Explanation("the program has stopped reading its input")

    def describe(self) -> str:
        return "the program waits for input, or has exited"


@register("terminal")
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


@expect_key("exit", looks_at="program")
def _read_exit(node: Written, reader: Reader) -> Found:
    if isinstance(node.value, dict):
        yield ExitCheck("signal", reader.signal_name(node.value["signal"])), node
    elif isinstance(node.value, list):
        codes = [code for code in node.data() if code != "running"]
        yield ExitChoiceCheck(codes, may_run="running" in node.data()), node
    else:
        yield _exit_check(node.value), node


@expect_key("responsive")
def _read_responsive(node: Written, reader: Reader) -> Found:
    yield ResponsiveCheck(), node


@expect_key("terminal", TERMINAL)
def _read_terminal(node: Written, reader: Reader) -> Found:
    for mode, member in node.value.items():
        yield TerminalCheck(mode, member.value), member
