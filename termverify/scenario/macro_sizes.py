"""Counts a macro's steps without reading them, so that a runaway one is refused at once."""

import re
from collections.abc import Mapping

from termverify.scenario import limits
from termverify.scenario.nodes import Node
from termverify.scenario.variables import Variable

_REFERENCE = re.compile(r"\$\{\{\s*([\w-]+)\s*\}\}")
_LONGEST_NAME = 200
_Arguments = dict[str, str]


class MacroSizes:
    def __init__(self, macros: Mapping[str, Node], variables: Mapping[str, Variable]) -> None:
        self._variables = variables
        self._uses = {name: list(map(_use_in, macro.value)) for name, macro in macros.items()}
        # Arguments matter only if one can name a macro.
        self._named_late = any("${{" in name for uses in self._uses.values() for name, _ in uses)
        self._known: dict[tuple[object, ...], int] = {}

    def least(self, name: str, arguments: _Arguments, depth: int = 0) -> int:
        """Return at most the true number. Counting stops once it is past the limit."""
        if name not in self._uses or depth >= limits.NESTING:
            return 1
        key = (name, *arguments.items()) if self._named_late else (name,)
        if key not in self._known:
            self._known[key], size = 1, 0
            for inner, passed in self._uses[name]:
                given = {each: self._filled(text, arguments) for each, text in passed.items()}
                size += self.least(self._filled(inner, arguments), arguments | given, depth + 1)
                if size > limits.STEPS:
                    break
            self._known[key] = size
        return self._known[key]

    def _filled(self, text: str, arguments: _Arguments) -> str:
        def value(match: re.Match[str]) -> str:
            outer = self._variables.get(match[1], Variable(""))
            return arguments.get(match[1], outer.text)[:_LONGEST_NAME]

        return _REFERENCE.sub(value, text)[:_LONGEST_NAME] if "${{" in text else text


def _use_in(step: Node) -> tuple[str, _Arguments]:
    """Return the macro that a step names, if any, and what it passes. Neither is validated yet."""
    name = step.get("use") if isinstance(step.value, dict) else None
    if not isinstance(name, str):
        return "", {}
    passed = step.get("with")
    members = passed.items() if isinstance(passed, dict) else ()
    return name, {each: node.value for each, node in members if isinstance(node.value, str)}
