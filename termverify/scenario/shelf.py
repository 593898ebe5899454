"""A list of scenarios whose memory hardly grows with a suite."""

import io
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from typing import NamedTuple

from termverify.scenario.model import Scenario

_KEPT_AT_HAND = 1000
_LONG_TEXT = 4096


class _Packed(NamedTuple):
    data: bytes
    long_texts: list[str]


class Shelf:
    """Scenarios past the first thousand are compressed, and unpacked each time they are read."""

    def __init__(self, scenarios: Iterable[Scenario] = (), share: float = 1) -> None:
        """One that is to be joined with others leaves only its share of the thousand unpacked."""
        at_hand = round(_KEPT_AT_HAND * share)
        numbers: dict[str, int] = {}
        long_texts: list[str] = []
        self._kept = [
            scenario if index < at_hand else _Packed(_pack(scenario, numbers), long_texts)
            for index, scenario in enumerate(scenarios)
        ]
        long_texts += numbers

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, index: int) -> Scenario:
        kept = self._kept[index]
        if isinstance(kept, Scenario):
            return kept
        scenario: Scenario = _Unpacker(zlib.decompress(kept.data), kept.long_texts).load()
        return scenario

    def __iter__(self) -> Iterator[Scenario]:
        return map(self.__getitem__, range(len(self)))

    def where(self, takes: Callable[[Scenario], bool]) -> "Shelf":
        """Return some of the scenarios, without packing them again."""
        part = Shelf()
        part._kept = list(compress(self._kept, map(takes, self)))
        return part

    def extend(self, other: "Shelf") -> None:
        self._kept += other._kept


def _pack(scenario: Scenario, numbers: dict[str, int]) -> bytes:
    packer = _Packer(numbers)
    packer.dump(scenario)
    return zlib.compress(packer.data.getvalue(), 1)


class _Packer(pickle.Pickler):
    """Keeps long texts apart, once each: a matrix or a folder's defaults gives them to many."""

    def __init__(self, numbers: dict[str, int]) -> None:
        self.data, self._numbers = io.BytesIO(), numbers
        super().__init__(self.data)

    def persistent_id(self, value: object) -> int | None:
        if type(value) is str and len(value) >= _LONG_TEXT:
            return self._numbers.setdefault(value, len(self._numbers))
        return None


class _Unpacker(pickle.Unpickler):
    def __init__(self, data: bytes, long_texts: list[str]) -> None:
        super().__init__(io.BytesIO(data))
        self._long_texts = long_texts

    def persistent_load(self, number: int) -> str:
        return self._long_texts[number]
