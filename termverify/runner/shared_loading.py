"""Kept until `diff` loads its scenarios through `cli.arguments`."""

from collections.abc import Iterable

from termverify.runner.workers.pool import Pool
from termverify.scenario.loading import load
from termverify.scenario.model import Scenario


def load_with(pool: Pool, paths: Iterable[str]) -> list[Scenario]:
    return list(load(paths))
