"""Files and folders turned into scenarios, or into a list of all that is wrong with them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from termverify.errors import InvalidFileError, Problem, Source, suggestion
from termverify.scenario import limits
from termverify.scenario.building import Builder, without_secrets
from termverify.scenario.defaults import Defaults
from termverify.scenario.discovery import scenario_files
from termverify.scenario.model import Scenario
from termverify.scenario.shelf import Shelf
from termverify.scenario.steps import LimitError
from termverify.scenario.syntax import read_documents


class Part(NamedTuple):
    """What some of a suite's files hold."""

    scenarios: Shelf
    problems: list[Problem]


def read_part(files: Sequence[str], share: float = 1) -> Part:
    problems: list[Problem] = []
    return Part(Shelf(_load_files(files, problems), share), problems)


def load(
    paths: Iterable[str],
    read: Callable[[Sequence[str]], list[Part]] = lambda files: [read_part(files)],
) -> Shelf:
    """Raises InvalidFileError with the problems of every file."""
    problems: list[Problem] = []
    scenarios = Shelf()
    for part in read(scenario_files(paths, problems)):
        scenarios.extend(part.scenarios)
        problems += part.problems
    if problems:
        raise InvalidFileError(dict.fromkeys(problems))
    return scenarios


def _load_files(files: Iterable[str], problems: list[Problem]) -> Iterator[Scenario]:
    defaults = Defaults(problems)
    for path in files:
        if os.path.lexists(path):
            yield from _load_file(path, defaults, problems)
        else:
            problems.append(_missing(path))


def _load_file(path: str, defaults: Defaults, all_problems: list[Problem]) -> list[Scenario]:
    problems: list[Problem] = []
    try:
        documents = read_documents(path, problems)
    except InvalidFileError as error:
        documents = []
        problems += error.problems
    builder = Builder(path, documents[0].root.place.file.lines if documents else [])
    scenarios: list[Scenario] = []
    for document in documents:
        try:
            if not isinstance(document.root.value, dict):
                hint = "it needs keys such as command and steps; keep other YAML under fixtures/"
                raise document.root.refusal("this is not a scenario", hint)
            if root := defaults.apply(document.root, path):
                scenarios += builder.scenarios(document._replace(root=root))
        except InvalidFileError as error:
            problems += error.problems
            if isinstance(error, LimitError) or len(problems) >= limits.PROBLEMS_PER_FILE:
                break
    problems.sort(key=lambda problem: problem.source[:3])
    all_problems += without_secrets(problems[: limits.PROBLEMS_PER_FILE], builder.secrets)
    return _named_apart(scenarios)


def _named_apart(scenarios: list[Scenario]) -> list[Scenario]:
    """Number repeated names, so that a file and a name always mean one scenario."""
    taken = {scenario.name for scenario in scenarios}
    counts: Counter[str] = Counter()
    named = []
    for scenario in scenarios:
        counts[scenario.name] += 1
        if counts[scenario.name] > 1:
            while (name := f"{scenario.name} #{counts[scenario.name]}") in taken:
                counts[scenario.name] += 1
            scenario = scenario._replace(name=name)
        named.append(scenario)
    return named


def _missing(path: str) -> Problem:
    folder, name = os.path.split(path)
    try:
        beside = os.listdir(folder or ".")
    except OSError:
        beside = []
    hint = suggestion(name, beside, "`termverify init` writes a starter folder")
    return Problem(Source(path), "there is no such file or folder", hint)
