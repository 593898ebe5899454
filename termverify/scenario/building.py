"""One YAML document turned into scenarios: one for each combination of its matrix."""

import itertools
import math
import os
import re
from collections.abc import Iterator

from termverify.checks.process import ExitChoiceCheck
from termverify.errors import InvalidFileError, Problem
from termverify.launch import Launch
from termverify.resources import schema
from termverify.scenario import limits, values
from termverify.scenario.exploration import read_exploration
from termverify.scenario.launching import program_key, read_launch
from termverify.scenario.model import Scenario, Step
from termverify.scenario.nodes import Node
from termverify.scenario.steps import LimitError, StepReader, variables_of
from termverify.scenario.syntax import Document
from termverify.scenario.validation import definition, validate
from termverify.scenario.variables import Scope, Variable, map_text, unbind
from termverify.transcript.inputs import Stop
from termverify.transcript.redaction import Redactor

_READ_APART = ("vars", "matrix", "explore")


class Builder:
    """Builds the scenarios of one file."""

    def __init__(self, path: str, lines: list[str]) -> None:
        self._path = path
        self._lines = lines
        self._folder = ""
        self._expanded = self._added_text = 0
        self.secrets: list[str] = []
        """Those seen so far, to be kept out of error messages too."""

    def scenarios(self, document: Document) -> Iterator[Scenario]:
        root = document.root
        self._folder = _home(root, self._path)
        matrix = _member(root, "matrix", Scope())
        variables_of(matrix.value)
        runs = math.prod(len(member.value) for member in matrix.value.values())
        if runs > limits.MATRIX_RUNS:
            message = f"this matrix gives more runs than the limit of {limits.MATRIX_RUNS:,}"
            raise matrix.key().refusal(message)
        # Each run holds one of the matrix's values, not all of them.
        size = max(1, document.size - sum(len(member.value) for member in matrix.value.values()))
        self._spend(runs * size, root)
        text = "\n".join(self._lines[document.lines.start : document.lines.stop]).rstrip()
        choices = itertools.product(*(member.value for member in matrix.value.values()))
        for index, choice in enumerate(choices):
            chosen = variables_of(dict(zip(matrix.value, choice, strict=True)))
            scope = _scope(root, chosen)
            scenario, steps = self._scenario(root, scope, _suffix(root, chosen))
            self._spend_text(scope.added, root)
            if index == 0:
                self._spend(runs * max(0, steps - size), root)
            first = document.lines.start + 1
            yield scenario._replace(line=first, last_line=first + text.count("\n"), text=text)

    def _scenario(self, root: Node, scope: Scope, suffix: str) -> tuple[Scenario, int]:
        secrets = self._secrets(root, scope)
        problems: list[Problem] = []
        rest = {name: member for name, member in root.value.items() if name not in _READ_APART}
        try:
            node = validate(root._replace(value=rest), schema("scenario"), scope)
            launch = read_launch(node, self._folder)
        except InvalidFileError as error:
            raise InvalidFileError([*error.problems, *_step_problems(root)]) from None
        explores = "explore" in root.value
        reader = StepReader(launch, scope, node.get("macros", {}), writing=explores)
        steps, written = reader.read(node.get("steps", []))
        exploration = None
        try:
            scenario = self._described(node, launch, steps, secrets, suffix)
            if explores:
                section = _member(root, "explore", scope)
                exploration = read_exploration(section, launch, reader, written)
        except InvalidFileError as error:
            problems += error.problems
        reader.check_unused_macros()
        if problems or reader.problems:
            raise InvalidFileError(problems + reader.problems)
        _check_order(node, steps, explores)
        return scenario._replace(exploration=exploration), reader.count

    def _described(
        self, node: Node, launch: Launch, steps: list[Step], secrets: tuple[str, ...], suffix: str
    ) -> Scenario:
        def words(name: str) -> tuple[str, ...]:
            return tuple(values.early(item, self._folder) for item in node.each(name))

        stem = os.path.splitext(os.path.basename(self._path))[0]
        return Scenario(
            (unbind(node.get("name", "")).strip() or stem) + suffix,
            self._path,
            1,
            "",
            launch,
            node.value[program_key(node)].source(),
            tuple(steps),
            tags=words("tags"),
            masks=tuple(
                values.pattern(item._replace(value=values.early(item, self._folder)))
                for item in node.each("mask")
            ),
            secrets=secrets,
            skip=_reason(node, "skip"),
            expect_failure=_reason(node, "expect_failure"),
            only_on=words("only_on"),
            needs=words("needs"),
            setup_source=node.value["setup"].source() if launch.setup else None,
            setup_sources=tuple(item.source() for item in node.each("setup")),
            require_sources=tuple(
                (name, item.source()) for name, item in node.get("require", {}).items()
            ),
            expect_failure_source=(
                node.value["expect_failure"].source() if "expect_failure" in node.value else None
            ),
        )

    def _secrets(self, root: Node, scope: Scope) -> tuple[str, ...]:
        if "secrets" not in root.value:
            return ()
        items = _member(root, "secrets", scope).items()
        secrets = tuple(filter(None, (values.early(item, self._folder) for item in items)))
        self.secrets += [secret for secret in secrets if secret not in self.secrets]
        return secrets

    def _spend(self, size: int, root: Node) -> None:
        self._expanded += size
        if self._expanded > limits.EXPANDED_SIZE:
            limit = f"{limits.EXPANDED_SIZE:,}"
            message = f"written out, this file has more nodes and steps than the limit of {limit}"
            raise LimitError([root.problem(message, "split the file, or shrink the matrix")])

    def _spend_text(self, characters: int, root: Node) -> None:
        self._added_text += characters
        if self._added_text > limits.EXPANDED_CHARACTERS:
            limit = f"{limits.EXPANDED_CHARACTERS:,} characters"
            message = f"variables add more text to this file than the limit of {limit}"
            raise LimitError([root.problem(message)])


def without_secrets(problems: list[Problem], secrets: list[str]) -> list[Problem]:
    return map_text(problems, Redactor(secrets, {}).hide) if secrets else problems


def _member(root: Node, name: str, scope: Scope | None) -> Node:
    if name not in root.value:
        return root._replace(value={})
    return validate(root.value[name], schema("scenario")["properties"][name], scope)


def _home(root: Node, path: str) -> str:
    if "here" not in root.value:
        return os.path.dirname(os.path.abspath(path))
    node = _member(root, "here", Scope())
    folder = values.host_path(node, os.path.dirname(os.path.abspath(node.place.file.path)))
    if not os.path.isdir(folder):
        raise node.refusal(f"there is no folder {folder}", "the path is relative to this file")
    return folder


def _scope(root: Node, chosen: dict[str, Variable]) -> Scope:
    """A variable may use the matrix and the variables before it; the matrix wins over `vars`."""
    scope = Scope()
    scope.values.update(chosen)
    for name, member in _member(root, "vars", None).value.items():
        if name not in chosen:
            scope.values.update(variables_of({name: validate(member, definition("text"), scope)}))
    return scope


def _suffix(root: Node, chosen: dict[str, Variable]) -> str:
    """Tell the runs of a matrix apart by whatever their name does not mention."""
    if not chosen:
        return ""
    written = root.get("name")
    mentioned = re.findall(r"\$\{\{\s*([\w-]+)", written) if isinstance(written, str) else []
    parts = [
        f"{name}={unbind(value.text)}" for name, value in chosen.items() if name not in mentioned
    ]
    return f" [{', '.join(parts)}]" if parts else ""


def _reason(node: Node, name: str) -> str:
    reason: str = unbind(node.get(name, "")).strip()
    if reason.lower() in ("false", "no", "off", "null", "~"):
        # People mean these as a switch, and a scenario skipped by mistake would never fail.
        return ""
    if name in node.value:
        values.text(node.value[name])
    return reason


def _step_problems(root: Node) -> Iterator[Problem]:
    """List what can be said of the steps of a scenario whose other keys are wrong."""
    steps = root.get("steps")
    for node in steps[: limits.STEPS] if isinstance(steps, list) else ():
        try:
            validate(node, definition("step"), None)
        except InvalidFileError as error:
            yield from error.problems


def _check_order(node: Node, steps: list[Step], explores: bool) -> None:
    if not explores and not any(step.checks and step.action != "click" for step in steps):
        place = node.value["steps"].key() if "steps" in node.value else node
        raise place.refusal("this scenario checks nothing", "add an `expect` or `snapshot` step")
    stopped = may_have_exited = False
    for step in steps:
        if stopped and step.inputs:
            problem = Problem(step.source, "no input can follow `stop`", "move it before the stop")
            raise InvalidFileError([problem])
        stopped = stopped or step.inputs == (Stop(),)
        if may_have_exited and step.inputs:
            message = "no input can follow an `exit` list that holds running"
            raise InvalidFileError([Problem(step.source, message, "expect `exit: running` there")])
        may_have_exited |= any(
            isinstance(check, ExitChoiceCheck) and check.may_run for check, _ in step.checks
        )
