"""The sequences of one seed, cut into batches in a way that does not depend on the workers."""

import math
from typing import NamedTuple

from termverify.explore.faults import Suspicion
from termverify.explore.guide import Guide

_MOST_BATCHES = 16
_MOST_SEQUENCES = 32


class Batch(NamedTuple):
    seed: int
    number: int
    sequences: int
    guide: Guide
    known: frozenset[tuple[str, str]]
    """The signatures of faults that need no further report."""
    deadline: float = math.inf
    only: tuple[int, ...] | None = None
    """Choices to make, each in a sequence of its own, in place of a search."""


class Harvest(NamedTuple):
    sequences: int
    moves: int
    screens: set[int]
    guide: Guide
    suspicions: list[Suspicion]


class Lane:
    """The batches of a round start from what all earlier rounds have learnt."""

    def __init__(self, seed: int, sequences: float) -> None:
        self.seed = seed
        self.left = sequences
        self.guide = Guide()
        self.known: set[tuple[str, str]] = set()
        self._rounds = self._batches = 0

    def next_round(self, deadline: float) -> list[Batch]:
        # Small rounds learn fast, and large ones keep many workers busy.
        count = min(2 + self._rounds // 2, _MOST_BATCHES)
        size = min(4 + 2 * self._rounds, _MOST_SEQUENCES)
        total = int(min(self.left, count * size))
        sizes = [len(range(index, total, count)) for index in range(min(count, total))]
        first, self._batches = self._batches, self._batches + len(sizes)
        self._rounds += 1
        known = frozenset(self.known)
        return [
            Batch(self.seed, number, sequences, self.guide, known, deadline)
            for number, sequences in enumerate(sizes, first)
        ]

    def take_in(self, harvest: Harvest) -> None:
        self.left -= harvest.sequences
        self.guide.absorb(harvest.guide)

    def start_over(self, sequences: float) -> None:
        self.left, self.guide = sequences, Guide()
