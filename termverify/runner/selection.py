"""Which of the loaded scenarios are to be run."""

import os
from binascii import crc32
from collections.abc import Sequence
from typing import NamedTuple

from termverify.errors import UsageError
from termverify.scenario.model import Scenario
from termverify.scenario.shelf import Shelf


class Selection(NamedTuple):
    texts: Sequence[str] = ()
    """A scenario's name holds one of these, in any letter case."""
    tags: Sequence[str] = ()
    """It has one of these."""

    def of(self, scenarios: Shelf) -> Shelf:
        """Raises UsageError rather than select nothing, which would look like success."""
        if not scenarios:
            raise UsageError("no scenarios were found; `termverify init` writes a starter folder")
        chosen = scenarios.where(self._takes) if any(self) else scenarios
        if not chosen:
            filters = [f"-k {text}" for text in self.texts] + [f"--tag {tag}" for tag in self.tags]
            raise UsageError(f"no scenario of {len(scenarios)} matches {' '.join(filters)}")
        return chosen

    def _takes(self, scenario: Scenario) -> bool:
        name = scenario.name.casefold()
        named = not self.texts or any(text.casefold() in name for text in self.texts)
        return named and (not self.tags or any(tag in scenario.tags for tag in self.tags))


def shard(scenarios: Shelf, index: int, count: int) -> Shelf:
    """A scenario stays in its shard wherever the checkout lies, and whatever others are added."""

    def number(scenario: Scenario) -> int:
        identity = f"{os.path.basename(scenario.file)}\n{scenario.name}"
        # A checksum alone keeps the patterns of similar names; the multiplication scatters them.
        scattered = crc32(identity.encode("utf-8", "replace")) * 0x9E3779B1 % 2**32
        return (scattered * count >> 32) + 1

    return scenarios.where(lambda scenario: number(scenario) == index)
