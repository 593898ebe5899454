"""Replacing `${{ name }}`.

Some values are known only during a run: the root, and captures. Until then a reference to one is
kept between two surrogate code points, which no user's text can hold.
"""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from termverify.errors import suggestion
from termverify.scenario import limits
from termverify.scenario.nodes import Node

_REFERENCE = re.compile(r"\$\$\{\{|\$\{\{([^{}]*)(\}\})?")
_OPEN, _CLOSE, _CLOSE_IN_PATTERN = "\ud800", "\ud801", "\ud802"
_LATE = re.compile(f"{_OPEN}([^{_CLOSE}{_CLOSE_IN_PATTERN}]*)(.)")
RESERVED = ("here", "root", "env")
_Value = TypeVar("_Value")


class Variable(NamedTuple):
    text: str
    plain: bool = False
    """It was written without quotes, so where JSON is wanted it may be a number."""


class Scope:
    """The names that a part of a scenario may use."""

    def __init__(self) -> None:
        self.values = {name: late(name) for name in ("here", "root")}
        self.added = 0
        """The characters that references have been replaced by."""

    def expand(self, node: Node) -> Node:
        """Return a scalar with its references replaced."""
        whole = _REFERENCE.fullmatch(node.value)
        text = _REFERENCE.sub(lambda match: self._look_up(match, node).text, node.value)
        if whole and whole[2]:
            plain = self._look_up(whole, node).plain and text
            return Node(text, node.place, "plain" if plain else "quoted", node.key_place)
        return Node(text, node.place, "quoted", node.key_place)

    def _look_up(self, match: re.Match[str], node: Node) -> Variable:
        if match[1] is None:
            return Variable("${{")
        name = match[1].strip()
        if not match[2]:
            raise node.refusal("this ${{ is never closed", "for a literal ${{, write $${{")
        if name.startswith("env."):
            if name[4:] not in os.environ:
                hint = "set it; only the host's variables can be named here"
                raise node.refusal(f"the environment variable {name[4:]} is not set", hint)
            value = Variable(os.environ[name[4:]])
        elif name in self.values:
            value = self.values[name]
        else:
            otherwise = "define it under vars, matrix or an earlier capture, or write $${{ for ${{"
            raise node.refusal(f"unknown variable {name}", suggestion(name, self.values, otherwise))
        self.added += len(value.text)
        if self.added > limits.TEXT_CHARACTERS:
            limit = f"{limits.TEXT_CHARACTERS:,}"
            raise node.refusal(f"variables add more text than the limit of {limit} characters")
        return value


def late(name: str) -> Variable:
    return Variable(f"{_OPEN}{name}{_CLOSE}")


def is_late(text: str) -> bool:
    return _OPEN in text


def as_pattern(text: str) -> str:
    """Mark text as a regular expression, in which late values stand for themselves."""
    return text.replace(_CLOSE, _CLOSE_IN_PATTERN)


def literal_pattern(text: str) -> str:
    """Escape no more than is needed, so that paths and secrets can still be recognised."""
    return re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)


def bind(value: _Value, values: Mapping[str, str]) -> _Value:
    """Replace late references throughout a structure. Those that `values` lacks are kept."""

    def replacement(match: re.Match[str]) -> str:
        if match[1] not in values:
            return match[0]
        text = values[match[1]]
        return literal_pattern(text) if match[2] == _CLOSE_IN_PATTERN else text

    return map_text(value, lambda text: _LATE.sub(replacement, text) if _OPEN in text else text)


def unbind(value: _Value) -> _Value:
    """Return a structure whose text reads as it would be written in a scenario."""
    return map_text(value, lambda text: _LATE.sub(r"${{ \1 }}", text.replace("${{", "$${{")))


def replace_all(text: str, replacements: Mapping[str, str]) -> str:
    """Replace in one pass, the longest first, so that no part of a secret is left standing."""
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern, lambda match: replacements[match[0]], text) if pattern else text


def map_text(value: _Value, change: Callable[[str], str]) -> _Value:
    """Apply `change` to every string in tuples, lists and dicts."""
    changed: Any = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, tuple):
        changed = tuple.__new__(type(value), [map_text(item, change) for item in value])
    elif isinstance(value, list):
        changed = [map_text(item, change) for item in value]
    elif isinstance(value, dict):
        changed = {change(name): map_text(item, change) for name, item in value.items()}
    return cast(_Value, changed)
