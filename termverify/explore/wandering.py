"""One sequence in the making: the ways in which its next moves are picked."""

from collections.abc import Sequence
from random import Random

from termverify.explore.faults import Subject
from termverify.explore.guide import Guide
from termverify.explore.moves import Choice, Repaint
from termverify.explore.trial import take
from termverify.explore.walk import Walk

_DARING = 0.04
"""How often a choice is offered although it is likely to end the run."""


class Wanderer:
    def __init__(
        self, subject: Subject, walk: Walk, choices: Sequence[Choice], guide: Guide, rng: Random
    ) -> None:
        self._walk, self._choices, self._guide, self._rng = walk, choices, guide, rng
        self._left = subject.exploration.length
        self._history: list[int] = []
        self._screen = walk.screen()
        self.screens = {self._screen}
        self._repaints = "redraw" in subject.exploration.properties
        # A repaint heals the screen, so some sequences let damage build up until their end.
        self._repaint_rate = rng.choice((0, 0.1, 0.3, 1)) if self._repaints else 0
        self._weights = _swarm(choices, rng)
        # The last move is kept for a way out, so that exits are tried from deep states too.
        self._exit = rng.choice(sorted(guide.quits)) if guide.quits and rng.random() < 0.6 else None
        self._left -= self._exit is not None

    @property
    def done(self) -> bool:
        return self._left <= 0 or self._walk.over

    def seek(self, count: int) -> None:
        for _ in range(count):
            if offered := self._offered():
                self.make(self._guide.novel(self._screen, self._history, offered, self._rng))

    def roam(self, count: int) -> None:
        for _ in range(count):
            if offered := self._offered():
                self.make(self._favourite(offered))

    def repeat(self, period: int, count: int) -> None:
        """Make `count` moves that go round and round `period` choices."""
        cycle: list[int] = []
        for index in range(count):
            if not (offered := self._offered()):
                return
            if len(cycle) < period:
                cycle.append(self._favourite(offered))
            choice = cycle[index % period]
            self.make(choice if choice in offered else self._favourite(offered))

    def finish(self) -> None:
        if self._repaints and self._history and self._repaint_rate < 1:
            take(self._walk, Repaint())
        if self._exit is not None and not self._walk.over and self._allowed(self._exit):
            self.make(self._exit)

    def make(self, choice: int) -> None:
        walk, before = self._walk, self._screen
        if walk.over or not self._allowed(choice):
            return
        take(walk, self._choices[choice].draw(self._rng))
        self._left -= 1
        self._history.append(choice)
        self._screen = walk.screen()
        self.screens.add(self._screen)
        if walk.over:
            self._guide.learn_end(before, self._history, faulty=walk.fault is not None)
            return
        self._guide.learn(before, self._history, self._screen)
        if self._rng.random() < self._repaint_rate:
            take(walk, Repaint())

    def _offered(self) -> list[int]:
        if self.done:
            return []
        guide = self._guide
        allowed = list(filter(self._allowed, range(len(self._choices))))
        if not allowed:
            self._left = 0
        # An action may not be offered again.
        if new := [
            c for c in allowed if self._choices[c].action is not None and not guide.tries[c]
        ]:
            return new
        if self._rng.random() < _DARING:
            return allowed
        return [choice for choice in allowed if not guide.ends(self._screen, choice)] or allowed

    def _allowed(self, choice: int) -> bool:
        action = self._choices[choice].action
        return action is None or self._walk.offers(action)

    def _favourite(self, offered: list[int]) -> int:
        return self._rng.choices(offered, [self._weights[choice] for choice in offered])[0]


def _swarm(choices: Sequence[Choice], rng: Random) -> list[float]:
    """Favour a few choices. With even odds, moves undo each other and no limit is reached."""
    families = [choice.family for choice in choices]
    shares = {family: rng.choice((0.1, 1, 1)) for family in dict.fromkeys(families)}
    steepness = rng.choice((1, 3, 8))
    return [
        1e-9 + shares[family] / families.count(family) ** 0.5 * rng.random() ** steepness
        for family in families
    ]
