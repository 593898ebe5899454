"""A list of scenarios whose memory hardly grows with a suite."""

import pickle
import zlib
from collections.abc import Iterable, Iterator

from termverify.scenario.model import Scenario

_KEPT_AT_HAND = 1000


class Shelf:
    """Scenarios past the first thousand are kept compressed, and unpacked each time they are read."""

    def __init__(self, scenarios: Iterable[Scenario]) -> None:
        self._kept = [
            scenario if index < _KEPT_AT_HAND else zlib.compress(pickle.dumps(scenario), 1)
            for index, scenario in enumerate(scenarios)
        ]

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, index: int) -> Scenario:
        kept = self._kept[index]
        return kept if isinstance(kept, Scenario) else pickle.loads(zlib.decompress(kept))

    def __iter__(self) -> Iterator[Scenario]:
        return map(self.__getitem__, range(len(self)))
