"""The user's model, which says what the program should show after each input."""

import json
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from termverify.adapters.direct.deadline import Expired, call_within
from termverify.adapters.direct.imports import Imports, NoFactoryError
from termverify.checks.check import Check
from termverify.errors import InvalidFileError, RunError
from termverify.launch import Launch
from termverify.scenario.expectations import checks_of
from termverify.scenario.nodes import File, Node, Place
from termverify.scenario.validation import definition, validate
from termverify.transcript.inputs import Input
from termverify.transcript.observation import Json

_Returned = TypeVar("_Returned")
_NOWHERE = Place(File("model", []), 0, 0, 1)


class Model:
    """Raises RunError for whatever is wrong with the model itself."""

    def __init__(self, name: str, launch: Launch) -> None:
        self._name, self._launch = name, launch
        self._imports = Imports(launch.folder, name)
        self._instance = self._call(self._create)

    def handle(self, sent: Input) -> None:
        self._call(lambda: self._instance.handle(sent))

    def expectations(self) -> list[tuple[dict[str, Json], list[Check]]]:
        """Return each target that the model expects something of, as data and as checks."""
        expected = self._call(lambda: json.loads(json.dumps(self._instance.expect())))
        if expected is None:
            return []
        targets = expected if isinstance(expected, dict) else {"screen": expected}
        return [({name: value}, self._checks({name: value})) for name, value in targets.items()]

    def _create(self) -> Any:
        make: Callable[..., Any] = self._imports.factory()
        return make()

    def _checks(self, expected: Json) -> list[Check]:
        try:
            node = validate(_node(expected), definition("expectation"), None)
            return [item.check for item in checks_of(node, self._launch.adapter)]
        except InvalidFileError as error:
            problem = error.problems[0]
            message = f"the model {self._name} gave no valid expectation: {problem.message}"
            raise RunError(f"{message}\n{problem.hint}") from None

    def _call(self, work: Callable[[], _Returned]) -> _Returned:
        try:
            with self._imports:
                return call_within(self._launch.timeout, work)
        except NoFactoryError as error:
            raise RunError(f"the model cannot be loaded: {error}") from None
        except Expired:
            raise RunError(f"the model {self._name} had not returned by the deadline") from None
        except (Exception, SystemExit) as error:
            report = "".join(traceback.format_exception(error, limit=-2))
            message = f"the model {self._name} raised {type(error).__name__}"
            raise RunError(f"{message}\n{report}") from None


def _node(value: Json) -> Node:
    if isinstance(value, dict):
        return Node({name: _node(item) for name, item in value.items()}, _NOWHERE, "block")
    if isinstance(value, list):
        return Node(list(map(_node, value)), _NOWHERE, "block")
    if isinstance(value, str):
        return Node(value, _NOWHERE, "quoted")
    return Node(json.dumps(value), _NOWHERE)
