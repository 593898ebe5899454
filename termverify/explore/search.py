"""A batch of sequences, made by a Hypothesis state machine. This runs in a worker.

No draw depends on the program and no rule raises, so Hypothesis never takes a program that is not
deterministic for a flaky test, and goes on past the first bug.
"""

import os
import time
from contextlib import ExitStack, closing
from random import Random

import hypothesis
from hypothesis import strategies
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from termverify.errors import RunError
from termverify.explore.batches import Batch, Harvest
from termverify.explore.faults import Subject, Suspicion
from termverify.explore.moves import Repaint, choices_of
from termverify.explore.trial import verdict, walking
from termverify.explore.walk import Walk
from termverify.explore.wandering import Wanderer

_SHORTEST_BURST = 3
_BURSTS = strategies.sampled_from((_SHORTEST_BURST, 4, 6, 9, 14))
_SHARES_OF_LENGTH = strategies.sampled_from((0.1, 0.15, 0.25, 0.5, 1))


def search(subject: Subject, batch: Batch, scratch: str) -> Harvest:
    with closing(_Search(subject, batch, scratch)) as searcher:
        if batch.only is None:
            set_hypothesis_home_dir(os.path.join(scratch, "hypothesis"))
            machine = hypothesis.seed(f"{batch.seed}/{batch.number}")(lambda: _Machine(searcher))
            run_state_machine_as_test(machine, settings=_settings(subject, batch))  # type: ignore[arg-type]
        for choice in batch.only or ():
            if wanderer := searcher.open():
                wanderer.make(choice)
                searcher.conclude()
    if searcher.error:
        raise searcher.error
    return searcher.harvest()


def _settings(subject: Subject, batch: Batch) -> hypothesis.settings:
    # Where CI is set, Hypothesis loads another profile.
    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=batch.sequences,
        stateful_step_count=subject.exploration.length // _SHORTEST_BURST + 1,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )


class _Search:
    def __init__(self, subject: Subject, batch: Batch, scratch: str) -> None:
        self._subject, self._batch, self._scratch = subject, batch, scratch
        self._choices = choices_of(subject.exploration)
        self._session = ExitStack()
        self._current: tuple[Walk, Wanderer] | None = None
        self._sequences = self._moves = 0
        self._screens: set[int] = set()
        self._suspicions: list[Suspicion] = []
        self.length = subject.exploration.length
        self.error: RunError | None = None

    def open(self) -> Wanderer | None:
        """Begin a sequence, unless there is something to report first."""
        batch = self._batch
        if self._current:
            # Hypothesis gave up an example halfway, and the moves made so far were not free.
            return self._current[1]
        if self.error or self.is_late() or self._sequences >= batch.sequences:
            return None
        if self._suspicions and not batch.only:
            return None
        try:
            walk = self._session.enter_context(walking(self._subject, self._scratch))
        except RunError as error:
            self.error = error
            return None
        rng = Random(f"{batch.seed}/{batch.number}/{self._sequences}")
        self._current = walk, Wanderer(self._subject, walk, self._choices, batch.guide, rng)
        return self._current[1]

    def is_late(self) -> bool:
        return time.time() > self._batch.deadline

    def conclude(self) -> None:
        assert self._current is not None
        (walk, wanderer), self._current = self._current, None
        self.close()
        self._sequences += 1
        self._moves += len(walk.moves) - walk.moves.count(Repaint())
        self._screens |= wanderer.screens
        try:
            found = verdict(self._subject, walk, self._scratch)
        except RunError as error:
            self.error = error
            return
        if found and found.fault.signature not in self._batch.known:
            self._suspicions.append(found)

    def close(self) -> None:
        self._session.close()

    def harvest(self) -> Harvest:
        return Harvest(
            self._sequences, self._moves, self._screens, self._batch.guide, self._suspicions
        )


class _Machine(RuleBasedStateMachine):
    """Each rule is a burst of moves. The simplest example takes the first by name throughout."""

    def __init__(self, searcher: _Search) -> None:
        super().__init__()
        self._search = searcher
        self._wanderer = searcher.open()

    @rule(size=_BURSTS)
    def break_new_ground(self, size: int) -> None:
        if self._wanderer:
            self._wanderer.seek(size)
            self._conclude_if_done()

    @rule(size=_BURSTS)
    def follow_favourites(self, size: int) -> None:
        if self._wanderer:
            self._wanderer.roam(size)
            self._conclude_if_done()

    @rule(size=strategies.tuples(strategies.sampled_from((1, 1, 2, 3)), _SHARES_OF_LENGTH))
    def go_round(self, size: tuple[int, float]) -> None:
        if self._wanderer:
            period, share = size
            self._wanderer.repeat(period, max(_SHORTEST_BURST, int(share * self._search.length)))
            self._conclude_if_done()

    def _conclude_if_done(self) -> None:
        assert self._wanderer is not None
        if self._wanderer.done or self._search.is_late():
            self._wanderer.finish()
            self._wanderer = None
            self._search.conclude()
