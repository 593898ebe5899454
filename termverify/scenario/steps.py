"""Lists of steps, with their macros and `times` written out."""

from typing import NamedTuple

from termverify.errors import InvalidFileError, Problem, mention, suggestion
from termverify.launch import Launch
from termverify.scenario import limits, values
from termverify.scenario.actions import ACTIONS
from termverify.scenario.expectations import require_adapter
from termverify.scenario.macro_sizes import MacroSizes
from termverify.scenario.model import Step
from termverify.scenario.nodes import Node
from termverify.scenario.validation import definition, validate
from termverify.scenario.variables import RESERVED, Scope, Variable, is_late, late, unbind
from termverify.transcript.observation import Json

_ACTION_NAMES = (*ACTIONS, "use")


class LimitError(InvalidFileError):
    """Reading on would only take longer."""


class Steps(NamedTuple):
    steps: list[Step]
    written: list[Json]
    """The same as data for a scenario file, without macros or variables, if that was asked for."""


class StepReader:
    """Reads on past a bad step, so that every problem is listed."""

    def __init__(
        self, launch: Launch, scope: Scope, macros: dict[str, Node], writing: bool
    ) -> None:
        self.problems: list[Problem] = []
        self.count = 0
        """Inputs and expectations so far."""
        self._launch = launch
        self._scope = scope
        self._macros = macros
        self._sizes = MacroSizes(macros, scope.values)
        self._writing = writing
        self._using: list[str] = []
        self._used: set[str] = set()

    def read(self, nodes: list[Node]) -> Steps:
        found = Steps([], [])
        for node in nodes:
            try:
                steps, written = self._step(node)
            except LimitError:
                raise
            except InvalidFileError as error:
                self.problems += error.problems
                if len(self.problems) >= limits.PROBLEMS_PER_FILE:
                    raise LimitError(self.problems) from None
                self._declare_captures(node)
            else:
                found.steps.extend(steps)
                found.written.extend(written)
        return found

    def check_unused_macros(self) -> None:
        for name in self._macros.keys() - self._used:
            for node in self._macros[name].value:
                try:
                    _action_of(validate(node, definition("step"), None))
                except InvalidFileError as error:
                    self.problems += error.problems

    def _step(self, raw: Node) -> Steps:
        node = validate(raw, definition("step"), self._scope)
        action = _action_of(node)
        times, label = node.get("times", 1), unbind(node.get("label", ""))
        timeout = values.waiting_time(node.value["timeout"]) if "timeout" in node.value else None
        if action == "use":
            return self._use(node, times, label, timeout)
        read, adapters = ACTIONS[action]
        member = node.value[action]
        require_adapter(action, member, self._launch.adapter, adapters)
        effect = read(member, self._launch)
        self._declare_captures(node)
        self._spend((len(effect.inputs) + bool(effect.checks)) * times, node)
        step = Step(action, member.source(), (), (), label, timeout, _holds_late(member))
        steps = [step._replace(checks=effect.checks)] if effect.checks else []
        if action == "press":
            # One step, so that a check is compared with the screen before the first of its keys.
            steps, times = [step._replace(inputs=effect.inputs * times)], 1
        elif effect.inputs:
            steps.append(step._replace(inputs=effect.inputs))
        return Steps(steps * times, [unbind(node.data())] if self._writing else [])

    def _use(self, node: Node, times: int, label: str, timeout: float | None) -> Steps:
        named = node.value["use"]
        name = named.value
        if name not in self._macros:
            hint = suggestion(name, self._macros, "define it under macros")
            raise named.refusal(f"unknown macro {mention(unbind(name))}", hint)
        if name in self._using:
            raise named.refusal(f"the macro {name} uses itself", "repeat steps with `times`")
        if len(self._using) >= limits.NESTING:
            raise named.refusal(f"macros are nested deeper than the limit of {limits.NESTING}")
        arguments = variables_of(node.get("with", {}))
        if not self._using:
            texts = {each: variable.text for each, variable in arguments.items()}
            self._spend(self._sizes.least(name, texts) * times, node, trial=True)
        before = self.count
        steps, written = self._expand(name, arguments)
        self._spend((self.count - before) * (times - 1), node)
        source = named.source()
        steps = [
            step._replace(
                label=step.label or label,
                timeout=step.timeout or timeout,
                uses=(source, *step.uses),
            )
            for step in steps
        ]
        own = {"timeout": node.get("timeout")} if timeout else {}
        return Steps(steps * times, [own | data for data in written] * times)

    def _expand(self, name: str, arguments: dict[str, Variable]) -> Steps:
        known = self._scope.values
        shadowed = {name: known[name] for name in arguments if name in known}
        known.update(arguments)
        self._using.append(name)
        self._used.add(name)
        try:
            return self.read(self._macros[name].value)
        finally:
            self._using.pop()
            for argument in arguments:
                del known[argument]
            known.update(shadowed)

    def _declare_captures(self, node: Node) -> None:
        captures = node.get("capture") if isinstance(node.value, dict) else None
        if isinstance(captures, dict):
            for name, member in captures.items():
                if name in RESERVED:
                    self.problems.append(_reserved(name, member))
                self._scope.values[name] = late(name)

    def _spend(self, steps: int, node: Node, trial: bool = False) -> None:
        if self.count + steps > limits.STEPS:
            message = (
                f"there are more steps, after macros and times, than the limit of {limits.STEPS:,}"
            )
            raise LimitError([*self.problems, node.problem(message)])
        self.count += 0 if trial else steps


def variables_of(members: dict[str, Node]) -> dict[str, Variable]:
    for name in members.keys() & RESERVED:
        raise InvalidFileError([_reserved(name, members[name])])
    return {name: Variable(node.value, node.style == "plain") for name, node in members.items()}


def _reserved(name: str, node: Node) -> Problem:
    return node.key().problem(f"the variable {name} is built in", "choose another name")


def _action_of(node: Node) -> str:
    named: list[str] = [name for name in node.value if name in _ACTION_NAMES]
    if not named:
        raise node.refusal("this step has no action", "choose from " + ", ".join(_ACTION_NAMES))
    if len(named) > 1:
        message = f"a step has one action, and this has {named[0]} and {named[1]}"
        raise node.value[named[1]].key().refusal(message, f"start a new step: `- {named[1]}:`")
    if "with" in node.value and named != ["use"]:
        raise node.value["with"].key().refusal("`with` belongs to a `use` step")
    return named[0]


def _holds_late(node: Node) -> bool:
    if isinstance(node.value, dict):
        return any(is_late(name) or _holds_late(item) for name, item in node.value.items())
    if isinstance(node.value, list):
        return any(map(_holds_late, node.value))
    return isinstance(node.value, str) and is_late(node.value)
