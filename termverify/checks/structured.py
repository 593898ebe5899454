"""What a JSONL or direct subject says of itself: its state, its events and its interface."""

import json
from typing import Literal, NamedTuple

from termverify.checks import explaining
from termverify.checks.check import Explanation, Needs
from termverify.transcript.observation import Json, Observation

_MISSING = object()


class StateCheck(NamedTuple):
    path: str
    value: Json

    def needs(self) -> Needs:
        return Needs()

    def holds(self, seen: Observation) -> bool:
        return same_json(_look_up(seen.state, self.path), self.value)

    def explain(self, seen: Observation) -> Explanation:
        actual = _look_up(seen.state, self.path)
        if actual is _MISSING:
            return Explanation(f"the state has no {self.path}", self.describe(), _shown(seen.state))
        return Explanation(f"{self.path} is {_shown(actual)}", self.describe())

    def describe(self) -> str:
        return f"{self.path} is {_dumped(self.value)}"


class EventsCheck(NamedTuple):
    """Holds if these events are among those of the last input, in this order."""

    events: list[dict[str, Json]]

    def needs(self) -> Needs:
        return Needs()

    def holds(self, seen: Observation) -> bool:
        remaining = iter(seen.events)
        return all(
            any(
                event.type == wanted["type"]
                and same_json(event.data, wanted.get("data", event.data))
                for event in remaining
            )
            for wanted in self.events
        )

    def explain(self, seen: Observation) -> Explanation:
        actual = _shown([event._asdict() for event in seen.events])
        return Explanation("not among the events of the last input", self.describe(), actual)

    def describe(self) -> str:
        return f"the events include {_dumped(self.events)}"


class UiCheck(NamedTuple):
    part: Literal["focus", "mode"]
    value: str | None

    def needs(self) -> Needs:
        return Needs()

    def holds(self, seen: Observation) -> bool:
        return bool(getattr(seen, self.part) == self.value)

    def explain(self, seen: Observation) -> Explanation:
        return Explanation(
            self._replace(value=getattr(seen, self.part)).describe(), self.describe()
        )

    def describe(self) -> str:
        return f"the {self.part} is {_dumped(self.value)}"


def same_json(left: Json, right: Json) -> bool:
    """Compare as JSON does, where true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _look_up(value: Json, path: str) -> Json:
    """Follow a dotted path. A member's own name may hold dots, and a number indexes a list."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return _MISSING
    if path in value:
        return value[path]
    for index, character in enumerate(path):
        if character == "." and path[:index] in value:
            found = _look_up(value[path[:index]], path[index + 1 :])
            if found is not _MISSING:
                return found
    return _MISSING


def _dumped(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _shown(value: Json) -> str:
    return explaining.tail(_dumped(value))
