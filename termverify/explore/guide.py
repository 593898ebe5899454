"""What the sequences of one seed have learnt, and where it pays to go next."""

from collections import Counter, deque
from collections.abc import Sequence
from random import Random

_ENDED = -1
_MOST_SCREENS = 5000
_MOST_PHRASES = 30_000
_LONGEST_PHRASE = 5
_FARTHEST_SEARCH = 100
_CANDIDATES = 8


class Guide:
    """Choices are known by their number, and screens by their digest."""

    def __init__(self) -> None:
        self.tries: Counter[int] = Counter()
        self.quits: Counter[int] = Counter()
        self._faults: Counter[int] = Counter()
        self._leads: dict[int, dict[int, int]] = {}
        self._phrases: set[int] = set()

    def learn(self, screen: int, history: Sequence[int], reached: int) -> None:
        """Note where the last choice of `history` led."""
        self.tries[history[-1]] += 1
        if screen in self._leads or len(self._leads) < _MOST_SCREENS:
            self._leads.setdefault(screen, {})[history[-1]] = reached
        if len(self._phrases) < _MOST_PHRASES:
            self._phrases.update(_endings(history))

    def learn_end(self, screen: int, history: Sequence[int], faulty: bool) -> None:
        self.learn(screen, history, _ENDED)
        (self._faults if faulty else self.quits)[history[-1]] += 1

    def absorb(self, other: "Guide") -> None:
        self.tries |= other.tries
        self.quits |= other.quits
        self._faults |= other._faults
        for screen, leads in other._leads.items():
            if screen in self._leads or len(self._leads) < _MOST_SCREENS:
                self._leads.setdefault(screen, {}).update(leads)
        if len(self._phrases) < _MOST_PHRASES:
            self._phrases |= other._phrases

    def ends(self, screen: int, choice: int) -> bool:
        """Whether a choice is likely to cut the sequence short, and so hide what lies deeper."""
        if self._leads.get(screen, {}).get(choice) == _ENDED:
            return True
        return 3 * (self.quits.get(choice, 0) + self._faults.get(choice, 0)) > self.tries[choice]

    def novel(self, screen: int, history: list[int], offered: Sequence[int], rng: Random) -> int:
        """Prefer what is untried on this screen, or the way to it, and then new phrases."""
        leads = self._leads.get(screen, {})
        untried = [choice for choice in offered if choice not in leads]
        if not untried and (first := self._way_to_untried(screen, offered)) is not None:
            return first
        pool = untried or offered
        recent = history[1 - _LONGEST_PHRASE :]
        return min(
            rng.sample(pool, min(len(pool), _CANDIDATES)),
            key=lambda choice: [each in self._phrases for each in _endings([*recent, choice])],
        )

    def _way_to_untried(self, start: int, offered: Sequence[int]) -> int | None:
        visited, wanted = {start, _ENDED}, set(offered)
        queue: deque[tuple[int, int | None]] = deque([(start, None)])
        while queue and len(visited) < _FARTHEST_SEARCH:
            screen, first = queue.popleft()
            leads = self._leads.get(screen, {})
            if not wanted <= leads.keys():
                return first
            for choice in offered:
                if leads[choice] not in visited:
                    visited.add(leads[choice])
                    queue.append((leads[choice], choice if first is None else first))
        return None


def _endings(history: Sequence[int]) -> list[int]:
    # Unlike that of text, the hash of numbers is the same in every process.
    return [hash(tuple(history[-length:])) for length in range(1, _LONGEST_PHRASE + 1)]
